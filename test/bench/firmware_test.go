//go:build lab && linux

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// commandTime is how long the simulated firmware takes for each command. It is not
// measured on an adapter, but is long enough to show beside the cost of emulation.
const commandTime = time.Millisecond

// TestFirmware compares what a scrape asks of the firmware, and how long it takes.
func TestFirmware(t *testing.T) {
	reportFromGuest(t, lab.Guest{SimNIC: true}, func(t *testing.T) string { //nolint:thelper // This is the test itself.
		count, p := setting(t, "RDMA_BENCH_ADAPTERS", 1)[0], newPace(t, 2*time.Second)
		p.scrapes = max(p.scrapes, 6) // So that at least one of them is steady.
		out := newTable("Link layer", "Program", "Commands for a port in a scrape: median", "Most", "Scrape time, ms", "Target")
		for _, c := range []struct {
			layer lab.LinkLayer
			// documented is the figure in docs/performance.md.
			documented, target int
		}{{lab.InfiniBand, 29, 30}, {lab.Ethernet, 65, 68}} {
			t.Run(string(c.layer), func(t *testing.T) {
				var adapters []*lab.Adapter
				for slot := 1; slot <= count; slot++ {
					adapters = append(adapters, lab.AddAdapter(t, slot, c.layer, 0))
					adapters[slot-1].Set("firmware/*/delay_us", commandTime.Microseconds())
				}
				ours, theirs := collectorsUse(t, p, adapters), nodeExportersUse(t, p, adapters)
				out.row("%s | otelcol-rdma | %s | %d", c.layer, ours, c.target)
				out.row("%s | node_exporter | %s |", c.layer, theirs)
				// Once a minute a scrape costs more, and on a busy host a count can take in a part of the next scrape.
				assert.LessOrEqual(t, median(ours.commands), c.target)
				assert.LessOrEqual(t, slices.Min(ours.commands), c.documented)
				assert.GreaterOrEqual(t, slices.Max(ours.commands), c.documented)
			})
		}
		return fmt.Sprintf("%d simulated adapters on Linux %s, emulated, with %v for each command. %d scrapes, %v apart.\n\n%s",
			count, lab.Linux612, commandTime, p.scrapes, p.interval, out)
	})
}

// firmwareUse has the commands to one adapter in each scrape, and each scrape's duration.
type firmwareUse struct {
	commands []int
	times    []time.Duration
}

func (u firmwareUse) String() string {
	return fmt.Sprintf("%d | %d | %d", median(u.commands), slices.Max(u.commands), median(u.times).Milliseconds())
}

// measureUse takes a function that returns at the end of the next scrape, with its duration.
func measureUse(p pace, adapter *lab.Adapter, scrape func() time.Duration) (u firmwareUse) {
	for range p.warmUp {
		scrape()
	}
	before := adapter.Commands(lab.AnyCommand)
	for range p.scrapes {
		u.times = append(u.times, scrape())
		after := adapter.Commands(lab.AnyCommand)
		u.commands, before = append(u.commands, after-before), after
	}
	return u
}

// collectorsUse times a scrape from its start until its metrics have arrived.
func collectorsUse(t *testing.T, p pace, adapters []*lab.Adapter) firmwareUse {
	t.Helper()
	c := startCollector(t, p.interval, "timeout: 2m")
	defer c.Stop()
	return measureUse(p, adapters[0], func() time.Duration {
		metrics, arrived := c.await(1), time.Now()
		points := harness.Flatten(metrics).Find("rdma.out_of_buffer")
		require.Len(t, points, len(adapters))
		return arrived.Sub(points[0].Time)
	})
}

func nodeExportersUse(t *testing.T, p pace, adapters []*lab.Adapter) firmwareUse {
	t.Helper()
	process, address := startNodeExporter(t, "/")
	defer process.Stop()
	return measureUse(p, adapters[0], func() time.Duration {
		time.Sleep(p.interval)
		began := time.Now()
		text, err := harness.Get("http://" + address + "/metrics")
		took := time.Since(began)
		require.NoError(t, err)
		require.Len(t, harness.ParseText(t, text).Find("node_infiniband_out_of_buffer_drops_total"), len(adapters))
		return took
	})
}
