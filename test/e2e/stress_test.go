//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func hostWithAdapters(t *testing.T, count int) (*hosttest.Host, []*hosttest.Device) {
	t.Helper()
	host := hosttest.New(t)
	var devices []*hosttest.Device
	for i := range count {
		devices = append(devices, host.MLX5(fmt.Sprint("mlx5_", i)))
	}
	return host, devices
}

// keptDescriptors returns the number of the collector's descriptors once three
// counts in a row agree. One count alone can be too high, during a scrape, or too
// low, because some descriptors are opened only in the scrape after a listing.
func keptDescriptors(collector *harness.Collector, sink *harness.Sink) int {
	var kept, agreeing int
	collector.Await("a steady number of descriptors", func() bool {
		sink.Next()
		if count := len(collector.Descriptors()); count != kept {
			kept, agreeing = count, 0
		}
		agreeing++
		return agreeing == 3
	})
	return kept
}

func TestReloadsTakeEffectAndLeakNoDescriptors(t *testing.T) {
	host, _ := hostWithAdapters(t, 4)
	settings := "root_path: " + host.Root + "\ntags: {generation: %d}"
	collector, sink := harness.Run(t, fmt.Sprintf(settings, 0))
	first := sink.WaitPoint("rdma.out_of_buffer", onFirstDevice)
	before := keptDescriptors(collector, sink)
	require.Greater(t, before, 4*hosttest.MLX5Counters, "counter files are kept open")

	for generation := 1; generation <= 10; generation++ {
		collector.Reload(sink.Config(fmt.Sprintf(settings, generation)))
		point := sink.WaitPoint("rdma.out_of_buffer", onFirstDevice, fmt.Sprint("generation=", generation))
		assert.Equal(t, first.Start, point.Start, "a reload is no counter reset")
	}
	assert.Equal(t, before, keptDescriptors(collector, sink))
	assert.Empty(t, sink.Events())
}

func TestLowDescriptorLimitLosesNothing(t *testing.T) {
	host, devices := hostWithAdapters(t, 64)
	_, unlimited := harness.Run(t, "collection_interval: 1h\ntimeout: 1m\nroot_path: "+host.Root)
	want := len(unlimited.At(0))

	collector, sink := harness.Run(t, "timeout: 1m\nroot_path: "+host.Root,
		harness.Under("sh", "-c", `ulimit -n 64 && exec "$@"`, "sh"))
	sink.At(2)
	// The exporter now needs a new descriptor.
	sink.Down()
	sink.Up()
	devices[63].Set(outOfBufferFile, "7")
	sink.WaitValue(7, "rdma.out_of_buffer", "rdma.device.name=mlx5_63")

	for i := range sink.Count() {
		assert.Equal(t, want, len(sink.At(i)), "points in scrape %d", i) //nolint:testifylint // Len would print them all.
	}
	assert.Empty(t, collector.Lines("too many open files"))
}

func TestBlockedDeviceCostsTheOthersNoDescriptors(t *testing.T) {
	host, devices := hostWithAdapters(t, 64)
	devices[0].Block(outOfBufferFile)
	collector, sink := harness.Run(t, "collection_interval: 1h\ntimeout: 4s\nroot_path: "+host.Root,
		harness.Under("sh", "-c", `ulimit -n 64 && exec "$@"`, "sh"))
	assert.Len(t, sink.At(0).Find("rdma.out_of_buffer").Values("rdma.device.name"), 63)
	assert.Empty(t, collector.Lines("too many open files"))
}

func TestBlockedDevicesCostOnlyThemselves(t *testing.T) {
	const blocked = 32
	host, devices := hostWithAdapters(t, 1+blocked)
	for _, device := range devices[1:] {
		device.Block(outOfBufferFile)
	}
	collector, sink := harness.Run(t, "timeout: 3s\nroot_path: "+host.Root)
	threads := func() int {
		tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", collector.PID()))
		require.NoError(t, err)
		return len(tasks)
	}
	collector.Await("every read to block", func() bool { return threads() > blocked })
	sink.Next()
	before := threads()

	sink.At(sink.Count() + 10)
	devices[0].Set(outOfBufferFile, "7")
	points := sink.WaitValue(7, "rdma.out_of_buffer", onFirstDevice)
	assert.Len(t, points.Find("rdma.out_of_buffer"), 1)
	assert.Positive(t, points.One(t, "rdma.device.read_errors", onSecondDevice).Int)
	assert.Less(t, threads(), before+blocked, "threads pile up")
	assert.Len(t, collector.Lines(`"mlx5_1"`), 1)
	assert.Zero(t, collector.Stop())
}

func TestShutdownDoesNotWaitForABlockedRead(t *testing.T) {
	host, devices := hostWithAdapters(t, 2)
	devices[0].Block(outOfBufferFile)
	// With this timeout, only the shutdown can end the first scrape.
	collector, sink := harness.Run(t, "timeout: 1h\nroot_path: "+host.Root)
	collector.Await("the scrape to begin", func() bool {
		return slices.ContainsFunc(collector.Descriptors(), func(path string) bool { return strings.HasSuffix(path, outOfBufferFile) })
	})
	require.Zero(t, sink.Count())
	assert.Zero(t, collector.Stop())
}

func TestBackendThatComesBackGetsWhatItMissed(t *testing.T) {
	host, devices := hostWithAdapters(t, 2)
	collector, sink := harness.Run(t, "root_path: "+host.Root)
	before := keptDescriptors(collector, sink)

	sink.Down()
	down := time.Now()
	devices[0].Set("ports/1/state", "1: DOWN")
	collector.Await("two failed exports of metrics", func() bool {
		return strings.Count(strings.Join(collector.Lines("Exporting failed"), ""), `"otelcol.signal": "metrics"`) >= 2
	})
	up, next := time.Now(), sink.Count()
	sink.Up()

	sink.WaitEvent("rdma.port.down", onFirstDevice)
	for sink.At(next)[0].Time.Before(down) {
		next++
	}
	assert.WithinRange(t, sink.At(next)[0].Time, down, up, "a scrape from the outage is delivered")
	devices[1].Set(outOfBufferFile, "7")
	sink.WaitValue(7, "rdma.out_of_buffer", onSecondDevice)
	assert.Equal(t, before, keptDescriptors(collector, sink))
}
