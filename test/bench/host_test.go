//go:build lab && linux

package bench

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

// comparison holds the figures for one size of host.
type comparison struct {
	pace                           pace
	collector, nodeExporter, floor rounds
	// These two are scraped with gzip.
	packaged, gzipNodeExporter rounds
	idle                       time.Duration
	trace                      trace
}

func (c comparison) advantage() float64 {
	return c.nodeExporter.median().perSeries() / c.collector.median().perSeries()
}

func (c comparison) packagedAdvantage() float64 {
	return c.gzipNodeExporter.median().perSeries() / c.packaged.median().perSeries()
}

func (c comparison) callsPerCounter() float64 { return per(c.trace.total, c.floor[0].series) }

func syntheticHost(tb testing.TB, devices int) (root string, p pace) {
	tb.Helper()
	raiseDescriptorLimit(tb)
	host := hosttest.New(tb)
	for i := range devices {
		host.MLX5(fmt.Sprint("mlx5_", i))
	}
	// The packaged collector must have served one scrape before its receiver begins the next.
	return host.Root, newPace(tb, 100*time.Millisecond+time.Duration(devices)*4*time.Millisecond)
}

func TestSyntheticHost(t *testing.T) {
	sizes, count := setting(t, "RDMA_BENCH_DEVICES", 8), setting(t, "RDMA_BENCH_ROUNDS", 1)[0]
	results := map[int]comparison{}
	for _, devices := range sizes {
		root, p := syntheticHost(t, devices)
		receiver := "root_path: " + root
		c := comparison{pace: p}
		for range count {
			ours, points := measureCollector(t, p, receiver)
			require.Len(t, points.Find("rdma.out_of_buffer"), devices)
			theirs, points := measureNodeExporter(t, p, root, uncompressed)
			require.Len(t, points.Find("node_infiniband_out_of_buffer_drops_total"), devices)
			packaged, points := measurePackaged(t, p, root)
			require.Len(t, points.Find("rdma_out_of_buffer_total"), devices)
			compressed, _ := measureNodeExporter(t, p, root, withGzip)
			c.packaged, c.gzipNodeExporter = append(c.packaged, packaged), append(c.gzipNodeExporter, compressed)
			floor := measureFloor(t, p, root)
			require.Equal(t, devices*hosttest.MLX5Counters, floor.series)
			require.Greater(t, ours.series, floor.series)
			c.collector, c.nodeExporter, c.floor = append(c.collector, ours), append(c.nodeExporter, theirs), append(c.floor, floor)
		}
		c.idle = measureIdle(t, receiver, time.Duration(count)*3*time.Second)
		c.trace = traceCollector(t, p.interval, receiver)
		require.GreaterOrEqual(t, c.trace.total, c.floor[0].series, "the trace misses reads")
		results[devices] = c
	}
	fmt.Printf("%s, %d CPUs, descriptor limit %d, %s. Medians of %d rounds of %d scrapes.\n\n%s\n%s\n%s\n",
		procField(t, "/proc/cpuinfo", "model name"), runtime.NumCPU(), descriptorLimit(t), runtime.Version(),
		count, results[sizes[0]].pace.scrapes, costTable(sizes, results), callTable(sizes, results), targetTable(results))
}

func costTable(sizes []int, results map[int]comparison) *table {
	out := newTable("Devices", "Program", "Series", "CPU per scrape, ms (range)", "CPU per series, µs",
		"RSS, MB (anonymous)", "Descriptors")
	for _, devices := range sizes {
		c := results[devices]
		for _, program := range []struct {
			name string
			rounds
		}{
			{"otelcol-rdma, packaged, gzip", c.packaged},
			{"node_exporter, gzip", c.gzipNodeExporter},
			{"otelcol-rdma, OTLP", c.collector},
			{"node_exporter", c.nodeExporter},
			{"floor: one `pread` per counter", c.floor},
		} {
			m, process := program.median(), "|"
			if m.rss > 0 {
				process = fmt.Sprintf("%.0f (%.0f) | %d", float64(m.rss)/1e6, float64(m.anon)/1e6, m.descriptors)
			}
			lowest, highest := program.cpuRange()
			out.row("%d | %s | %d | %.2f (%.2f–%.2f) | %.2f | %s", devices, program.name, m.series,
				1e3*m.cpu.Seconds(), 1e3*lowest.Seconds(), 1e3*highest.Seconds(), m.perSeries()/1e3, process)
		}
	}
	return out
}

func callTable(sizes []int, results map[int]comparison) *table {
	out := newTable("Devices", "Interval", "CPU between scrapes, µs/s", "System calls per counter", "Commonest in a scrape",
		"Go scheduler's calls per counter, under strace")
	for _, devices := range sizes {
		c := results[devices]
		out.row("%d | %s | %d | %.2f | %s | %.2f", devices, c.pace.interval, c.idle.Microseconds(), c.callsPerCounter(),
			c.trace.commonest(), per(c.trace.scheduling, c.floor[0].series))
	}
	return out
}

func targetTable(results map[int]comparison) *table {
	out := newTable("Measure", "Devices", "Target", "Measured", "Met")
	const atLeast, atMost = "at least", "at most"
	judge := func(measure string, devices int, bound string, target float64, value func(comparison) float64) {
		if c, ok := results[devices]; ok {
			got, verdict := value(c), "yes"
			if (bound == atLeast && got < target) || (bound == atMost && got > target) {
				verdict = "**no**"
			}
			out.row("%s | %d | %s %g | %.2f | %s", measure, devices, bound, target, got, verdict)
		}
	}
	const advantage = "Times less CPU per series than node_exporter"
	judge(advantage+", packaged", 8, atLeast, 1.2, comparison.packagedAdvantage)
	judge("RSS, MB, packaged", 8, atMost, 75, func(c comparison) float64 { return float64(c.packaged.median().rss) / 1e6 })
	judge(advantage+", OTLP", 8, atLeast, 2.5, comparison.advantage)
	judge(advantage+", OTLP", 128, atLeast, 7, comparison.advantage)
	if base, ok := results[128]; ok {
		judge("CPU per series, relative to 128 devices", 1280, atMost, 1.3, func(c comparison) float64 {
			return c.collector.median().perSeries() / base.collector.median().perSeries()
		})
	}
	for _, devices := range []int{8, 128, 1280} {
		judge("System calls per counter", devices, atMost, 1.3, comparison.callsPerCounter)
	}
	megabytes := func(c comparison) float64 { return float64(c.collector.median().rss) / 1e6 }
	judge("RSS, MB", 8, atMost, 70, megabytes)
	judge("RSS, MB", 128, atMost, 90, megabytes)
	return out
}
