//go:build linux

package e2e_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// nixlSettings reads the rings in dir into tagged metrics and records.
func nixlSettings(dir string) string {
	return fmt.Sprintf("tags: {cluster: east}\nnixl: {directories: [%q]}\nevents: {nixl.transfer: {enabled: true}}", dir)
}

// waitTransfers returns an agent's records once there are at least n.
func waitTransfers(t *testing.T, sink *harness.Sink, agent string, n int) (records harness.Events) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("%d records of %s", n, agent), func() bool {
		records = sink.Events().Find("nixl.transfer", "nixl.agent.name="+agent)
		return len(records) >= n
	})
	return records
}

func TestNIXLCaptures(t *testing.T) {
	testNIXLCaptures(t, nixltest.Captures(t, harness.Path(t, "testdata/nixl")))
}

func TestNIXLAllCaptures(t *testing.T) {
	testNIXLCaptures(t, nixltest.AllCaptures(t))
}

func testNIXLCaptures(t *testing.T, captures []nixltest.Capture) {
	t.Helper()
	dir := t.TempDir()
	for _, c := range captures {
		c.Install(t, dir)
	}
	collector, sink := harness.Run(t, nixlSettings(dir))
	zeros, first, later := sink.At(0), sink.At(1), sink.At(3)
	assert.EqualValues(t, 1, zeros.One(t, "rdma.source.up", "rdma.source.name=nixl").Int)
	assert.Len(t, zeros.Find("", "nixl.agent.name"), len(first.Find("", "nixl.agent.name")))
	for _, point := range zeros.Find("", "nixl.agent.name") {
		require.Zero(t, point.Value, "every series begins at zero: %v", point)
	}

	assert.True(t, first.Find("nixl.transfer.io")[0].Time.After(first.Find("rdma.source.up")[0].Time),
		"an agent's points have the time at which they were taken, not the start of the scrape")

	for _, c := range captures {
		t.Run(c.Name, func(t *testing.T) {
			for _, points := range []harness.Points{first, later} {
				checkNIXLTotals(t, &c, points.Find("", "nixl.agent.name="+c.Name, "cluster=east", "!rdma.workload.kind"))
			}
			checkNIXLRecords(t, &c, waitTransfers(t, sink, c.Name, len(c.Records())))
		})
	}
	assert.Empty(t, collector.Warnings())
}

func checkNIXLTotals(t *testing.T, c *nixltest.Capture, points harness.Points) {
	t.Helper()
	if c.Unread == 0 {
		assert.Empty(t, points)
		return
	}
	const read, write = "nixl.operation=read", "nixl.operation=write"
	for event, point := range map[string]harness.Point{
		"agent_tx_bytes":            points.One(t, "nixl.transfer.io", write),
		"agent_rx_bytes":            points.One(t, "nixl.transfer.io", read),
		"agent_tx_requests_num":     points.One(t, "nixl.transfer.requests", write),
		"agent_rx_requests_num":     points.One(t, "nixl.transfer.requests", read),
		"agent_memory_registered":   points.One(t, "nixl.memory.registered"),
		"agent_memory_deregistered": points.One(t, "nixl.memory.deregistered"),
	} {
		assert.Equal(t, c.Totals[event].Sum, point.Int, event)
	}
	for event, point := range map[string]harness.Point{
		"agent_tx_bytes":       points.One(t, "nixl.transfer.size", write),
		"agent_rx_bytes":       points.One(t, "nixl.transfer.size", read),
		"agent_xfer_time":      points.One(t, "nixl.transfer.duration"),
		"agent_xfer_post_time": points.One(t, "nixl.transfer.post.duration"),
	} {
		require.Equal(t, pmetric.MetricTypeHistogram, point.Type, event)
		sum := math.Round(point.Value * map[string]float64{"By": 1, "s": 1e6}[point.Unit])
		assert.Equal(t, c.Totals[event].Sum, int64(sum), event)
		assert.Equal(t, c.Totals[event].Count, point.Int, event)
	}
	if c.Header.Version == 4 {
		assert.Equal(t, c.Totals["agent_telemetry_events_dropped"].Sum, points.One(t, "nixl.telemetry.dropped").Int)
	} else {
		assert.Empty(t, points.Find("nixl.telemetry.dropped"))
	}
	for _, name := range model.AgentErrorTypes {
		assert.Equal(t, c.Errors()[name], points.One(t, "nixl.errors", "error.type="+name).Int, name)
	}
	assert.Equal(t, c.Full(), points.One(t, "nixl.telemetry.overflows").Int == 1)
	assert.Zero(t, points.One(t, "nixl.transfer.records.dropped").Int)
}

func checkNIXLRecords(t *testing.T, c *nixltest.Capture, events harness.Events) {
	t.Helper()
	number := func(text string, scale float64) int64 {
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		return int64(math.Round(value * scale))
	}
	var records []nixltest.Record
	for _, e := range events {
		records = append(records, nixltest.Record{
			Operation: e.Attrs["nixl.operation"],
			Bytes:     number(e.Attrs["nixl.transfer.bytes"], 1),
			Duration:  number(e.Attrs["nixl.transfer.duration"], 1e6),
		})
		assert.Equal(t, "east", e.Resource["cluster"])
		start, dated := e.Attrs["nixl.transfer.start_time"]
		if assert.Equal(t, c.Header.Version == 1, dated) && dated {
			assert.Equal(t, e.Time.UTC().Format(time.RFC3339Nano), start)
		}
	}
	assert.ElementsMatch(t, c.Records(), records)
}

func TestNIXLLiveWriter(t *testing.T) {
	dir := t.TempDir()
	collector, sink := harness.Run(t, nixlSettings(dir))

	// The second writer is a restart, with another version and a smaller file.
	var bytes, count int
	for _, format := range []struct{ version, capacity int }{{4, 1024}, {2, 512}} {
		writer := nixltest.Spawn(t, "prefill", filepath.Join(dir, "agent"), format.version, format.capacity)
		owner, err := proc.NewResolver("/proc").Begin().Of(writer.PID)
		require.NoError(t, err)

		// Each burst fits in the ring, and together they go round it.
		for range 4 {
			for range 100 {
				count++
				bytes += count
				writer.Push(nixltest.Events(nixltest.Transfer{Bytes: uint64(count), Post: 20, Duration: 500})...)
			}
			sink.WaitValue(float64(count), "nixl.transfer.requests", "nixl.operation=write")
		}
		writer.Stop()

		point := sink.Next().One(t, "nixl.transfer.io", "nixl.agent.name=agent", "nixl.operation=write", "cluster=east")
		assert.EqualValues(t, bytes, point.Int)
		assert.Equal(t, string(owner.Kind), point.Resource["rdma.workload.kind"])
		assert.Equal(t, owner.Key, point.Resource["rdma.workload.name"])

		records := waitTransfers(t, sink, "agent", count)
		require.Len(t, records, count)
		for i, record := range records {
			require.Equal(t, strconv.Itoa(i+1), record.Attrs["nixl.transfer.bytes"])
			require.Equal(t, point.Resource, record.Resource)
		}
	}

	for i := range sink.Count() {
		assert.Empty(t, sink.At(i).Find("", "nixl.agent.name", "!rdma.workload.kind"), "the agent was on the host")
	}
	collector.Await("the ring to be closed", func() bool { return !strings.Contains(strings.Join(collector.Descriptors(), " "), dir) })
	assert.Empty(t, collector.Warnings())
}

func TestNIXLStopAndReloadLoseNothing(t *testing.T) {
	dir := t.TempDir()
	writer := nixltest.Create(t, filepath.Join(dir, "agent"), 4, 64)
	// Each receiver scrapes only once, before the agent's events.
	settings := nixlSettings(dir) + "\ncollection_interval: 1h"
	collector, sink := harness.Run(t, settings)
	scrapes := 0
	for i, end := range []func(){func() { collector.Reload(sink.Config(settings)) }, func() { collector.Stop() }} {
		sink.At(scrapes)
		writer.Push(nixltest.Events(nixltest.Transfer{Bytes: uint64(100 + i), Post: 1, Duration: 2})...)
		harness.Eventually(t, "the ring to be read", func() bool { return writer.Unread() == 0 })
		end()

		zero := sink.At(scrapes+1).One(t, "nixl.transfer.io", "nixl.operation=write")
		total := sink.At(scrapes+2).One(t, "nixl.transfer.io", "nixl.operation=write")
		assert.Equal(t, []int64{0, int64(100 + i)}, []int64{zero.Int, total.Int})
		assert.Less(t, zero.Time.UnixMilli(), total.Time.UnixMilli())
		assert.Len(t, waitTransfers(t, sink, "agent", i+1), i+1)
		scrapes += 3
	}
}

func TestNIXLAgentsNameStaysOnOneLine(t *testing.T) {
	dir := t.TempDir()
	nixltest.Create(t, filepath.Join(dir, "a\nforged\x1b[2J"), 4, 64).Push(nixltest.Events(nixltest.Transfer{Bytes: 7, Post: 1, Duration: 2})...)
	_, sink := harness.Run(t, nixlSettings(dir))
	const escaped = `a\nforged\x1b[2J`
	assert.Equal(t, escaped, sink.WaitEvent("nixl.transfer").Attrs["nixl.agent.name"])
	assert.Equal(t, escaped, sink.WaitPoint("nixl.transfer.io").Attrs["nixl.agent.name"])
}

func TestNIXLExample(t *testing.T) {
	dir, state, address := t.TempDir(), filepath.Join(t.TempDir(), "absent"), harness.FreeAddress(t)
	nixltest.Create(t, filepath.Join(dir, "decode"), 4, 64).Push(nixltest.Events(
		nixltest.Transfer{Read: true, Bytes: 1000, Post: 10, Duration: 99_999},
		nixltest.Transfer{Read: true, Bytes: 2000, Post: 10, Duration: 100_000},
	)...)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "job7"), 0o755))
	nixltest.Create(t, filepath.Join(dir, "job7", "prefill"), 4, 64).Push(nixltest.Events(nixltest.Transfer{Bytes: 1, Post: 1, Duration: 2})...)
	collector := harness.Start(t, "receivers: {rdma: {collection_interval: 250ms, nixl: {hold_time: 0s}}}", harness.Base(harness.Path(t, "examples/nixl.yaml")),
		harness.Env("NIXL_TELEMETRY_DIR="+dir, "STATE_DIRECTORY="+state, "RDMA_LISTEN="+address, "RDMA_TAGS=model=llama"))

	harness.Scrape(t, address, "nixl_transfer_io_bytes_total", "nixl_agent_name=prefill")
	var points harness.Points
	harness.Eventually(t, "the totals that follow the zeros", func() bool {
		points = harness.Scrape(t, address, "nixl_transfer_io_bytes_total", "nixl_agent_name=decode").Find("", "nixl_agent_name=decode", "model=llama")
		return points.One(t, "nixl_transfer_io_bytes_total", "nixl_operation=read").Value > 0
	})
	assert.InDelta(t, 3000, points.One(t, "nixl_transfer_io_bytes_total", "nixl_operation=read").Value, 0)
	assert.InDelta(t, 2, points.One(t, "nixl_transfer_duration_seconds_bucket", "le=0.1").Value, 0)
	assert.Len(t, points, 93, "docs/backends.md gives this number of series for an agent")
	assert.Empty(t, collector.Lines("Ignoring"), "a job's directory is no stray file")

	collector.Stop()
	records, err := os.ReadFile(filepath.Join(state, "transfers.jsonl"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(records), `"eventName":"nixl.transfer"`))
	assert.Contains(t, string(records), "2000 bytes")
}
