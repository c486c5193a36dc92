//go:build lab && linux

package bench

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

const mebibyte = 1 << 20

// comparison holds the figures for one size of host.
type comparison struct {
	packaged, nodeExporter, pushing rounds
	floor                           cost
	trace                           trace
}

// advantage is node_exporter's CPU for a scrape, divided by the packaged collector's.
func (c comparison) advantage() float64 {
	return float64(c.nodeExporter.median().cpu) / float64(c.packaged.median().cpu)
}

func (c comparison) anonymousMiB() float64 { return float64(c.packaged.median().anon) / mebibyte }

func (c comparison) callsPerCounter() float64 { return per(c.trace.total, c.floor.series) }

// quickInterval is enough for a scrape of that many devices.
func quickInterval(devices int) time.Duration {
	return 100*time.Millisecond + time.Duration(devices)*4*time.Millisecond
}

func TestSyntheticHost(t *testing.T) {
	sizes, count := setting(t, "RDMA_BENCH_DEVICES", 8), setting(t, "RDMA_BENCH_ROUNDS", 1)[0]
	p := newPace(t, quickInterval(slices.Max(sizes)))
	hosts := map[int]*busyHost{}
	for _, devices := range sizes {
		hosts[devices] = newBusyHost(t, devices)
	}
	// One round has a process of each program for each size.
	starters := []starter{packaged, nodeExporter, pushing}
	var entrants []*entrant
	for range count {
		for _, devices := range sizes {
			for _, start := range starters {
				entrants = append(entrants, &entrant{start: start, host: hosts[devices]})
			}
		}
	}
	measureTogether(t, p, entrants)

	results := map[int]comparison{}
	for three := range slices.Chunk(entrants, len(starters)) {
		devices := len(three[0].host.devices)
		c := results[devices]
		c.packaged = append(c.packaged, three[0].cost)
		c.nodeExporter = append(c.nodeExporter, three[1].cost)
		c.pushing = append(c.pushing, three[2].cost)
		results[devices] = c
	}
	for devices, c := range results {
		c.floor = measureFloor(t, p, hosts[devices].root)
		require.Equal(t, devices*hosttest.MLX5Counters, c.floor.series)
		require.Greater(t, c.packaged.median().series, c.nodeExporter.median().series)
		require.Greater(t, c.pushing.median().series, c.floor.series)
		c.trace = traceCollector(t, quickInterval(devices), "root_path: "+hosts[devices].root)
		require.GreaterOrEqual(t, c.trace.total, c.floor.series, "the trace misses reads")
		results[devices] = c
	}
	fmt.Printf("%s, %d CPUs, descriptor limit %d, %s. Medians of %d processes, each scraped %d times, once in %v.\n\n%s\n%s\n%s\n",
		procField(t, "/proc/cpuinfo", "model name"), runtime.NumCPU(), descriptorLimit(t), runtime.Version(),
		count, p.scrapes, p.interval, costTable(sizes, results), callTable(sizes, results), targetTable(results))
}

func costTable(sizes []int, results map[int]comparison) *table {
	out := newTable("Devices", "Program", "Series", "CPU per scrape, ms (range)", "Anonymous memory, MiB", "RSS, MiB")
	for _, devices := range sizes {
		c := results[devices]
		for _, program := range []struct {
			name string
			rounds
		}{
			{"otelcol-rdma as packaged", c.packaged},
			{"node_exporter", c.nodeExporter},
			{"otelcol-rdma with OTLP", c.pushing},
		} {
			m := program.median()
			lowest, highest := program.cpuRange()
			out.row("%d | %s | %d | %.1f (%.1f–%.1f) | %.1f | %.0f", devices, program.name, m.series,
				1e3*m.cpu.Seconds(), 1e3*lowest.Seconds(), 1e3*highest.Seconds(), float64(m.anon)/mebibyte, float64(m.rss)/mebibyte)
		}
	}
	return out
}

func callTable(sizes []int, results map[int]comparison) *table {
	out := newTable("Devices", "Floor: one `pread` per counter, ms", "System calls per counter", "Commonest in a scrape",
		"Go scheduler's calls per counter, under strace")
	for _, devices := range sizes {
		c := results[devices]
		out.row("%d | %.1f | %.2f | %s | %.2f", devices, 1e3*c.floor.cpu.Seconds(), c.callsPerCounter(),
			c.trace.commonest(), per(c.trace.scheduling, c.floor.series))
	}
	return out
}

func targetTable(results map[int]comparison) *table {
	out := newTable("Measure", "Devices", "Target", "Measured", "Met")
	const atLeast, atMost = "at least", "at most"
	judge := func(measure string, devices int, bound string, target float64, value func(comparison) float64) {
		c, ok := results[devices]
		if !ok {
			return
		}
		got, verdict := value(c), "yes"
		if (bound == atLeast && got < target) || (bound == atMost && got > target) {
			verdict = "**no**"
		}
		out.row("%s | %d | %s %g | %.2f | %s", measure, devices, bound, target, got, verdict)
	}
	const advantage = "node_exporter's CPU per scrape, divided by the packaged collector's"
	judge(advantage, 8, atLeast, 1.5, comparison.advantage)
	judge(advantage, 128, atLeast, 2.5, comparison.advantage)
	judge("Anonymous memory as packaged, MiB", 8, atMost, 16, comparison.anonymousMiB)
	if base, ok := results[128]; ok {
		judge("CPU per series, relative to 128 devices", 1280, atMost, 1.3, func(c comparison) float64 {
			return c.packaged.median().perSeries() / base.packaged.median().perSeries()
		})
	}
	for _, devices := range []int{8, 128, 1280} {
		judge("System calls per counter", devices, atMost, 1.3, comparison.callsPerCounter)
	}
	return out
}
