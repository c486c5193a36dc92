package nixl

import (
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

const captureDir = "../../../testdata/nixl"

func TestCaptures(t *testing.T) {
	testCaptures(t, nixltest.Captures(t, captureDir))
}

func TestAllCaptures(t *testing.T) {
	testCaptures(t, nixltest.AllCaptures(t))
}

func testCaptures(t *testing.T, captures []nixltest.Capture) {
	t.Helper()
	for _, c := range captures {
		t.Run(c.Name, func(t *testing.T) {
			g := newRig(t)
			path := c.Install(t, g.dir)
			g.start()
			g.Shutdown()

			after, err := os.ReadFile(path)
			require.NoError(t, err)
			want := slices.Clone(c.Content)
			binary.NativeEndian.PutUint64(want[8:], binary.NativeEndian.Uint64(want))
			assert.Equal(t, want, after, "only the read position changes, to the write position")

			if c.Unread == 0 {
				assert.Empty(t, g.agents())
				return
			}
			require.Len(t, g.agents(), 1)
			checkTotals(t, &c, g.agents()[0])
			checkRecords(t, &c, g.takeTransfers())
		})
	}
}

func checkTotals(t *testing.T, c *nixltest.Capture, a model.Agent) {
	t.Helper()
	assert.Equal(t, c.Name, a.Name)
	for name, got := range map[string]int64{
		"agent_tx_bytes":                 a.Operations[model.Write].Bytes,
		"agent_rx_bytes":                 a.Operations[model.Read].Bytes,
		"agent_tx_requests_num":          a.Operations[model.Write].Requests,
		"agent_rx_requests_num":          a.Operations[model.Read].Requests,
		"agent_memory_registered":        a.Registered,
		"agent_memory_deregistered":      a.Deregistered,
		"agent_telemetry_events_dropped": a.Dropped,
	} {
		assert.Equal(t, c.Totals[name].Sum, got, name)
	}
	assert.Equal(t, c.Header.Version == 4, a.HasDropped)
	for i, name := range model.AgentErrorTypes {
		assert.Equal(t, c.Errors()[name], a.Errors[i], name)
	}
	assert.Equal(t, map[bool]int64{true: 1}[c.Full()], a.Overflows)

	for name, h := range map[string]struct {
		got     model.Histogram
		perUnit float64
	}{
		"agent_xfer_time":      {a.Duration.Histogram(), 1e6},
		"agent_xfer_post_time": {a.PostDuration.Histogram(), 1e6},
		"agent_tx_bytes":       {a.Operations[model.Write].Size.Histogram(), 1},
		"agent_rx_bytes":       {a.Operations[model.Read].Size.Histogram(), 1},
	} {
		want := model.Histogram{
			Bounds: h.got.Bounds, Counts: make([]uint64, len(h.got.Bounds)+1),
			Count: uint64(c.Totals[name].Count), Sum: float64(c.Totals[name].Sum) / h.perUnit,
		}
		for _, e := range c.Events {
			if e.Name == name {
				bucket, _ := slices.BinarySearch(want.Bounds, float64(e.Value)/h.perUnit)
				want.Counts[bucket]++
			}
		}
		assert.Equal(t, want, h.got, name)
	}
}

func checkRecords(t *testing.T, c *nixltest.Capture, transfers []model.Transfer) {
	t.Helper()
	posts := map[nixltest.Record][]int64{}
	for _, x := range c.Transfers {
		record := nixltest.Record{Operation: x.Operation, Bytes: x.Bytes, Duration: x.Duration}
		posts[record] = append(posts[record], x.Post)
	}
	var ends []int64
	for _, e := range c.Events {
		if e.Name == "agent_xfer_time" {
			ends = append(ends, e.Time)
		}
	}

	var records []nixltest.Record
	var withPost int
	for _, x := range transfers {
		record := nixltest.Record{Operation: x.Operation.String(), Bytes: x.Bytes, Duration: x.Duration.Microseconds()}
		records = append(records, record)
		if x.HasPostDuration {
			withPost++
			assert.Contains(t, posts[record], x.PostDuration.Microseconds(), "the post time of %v", record)
		}
		if c.Header.Version == 1 {
			assert.Contains(t, ends, x.Start.Add(x.Duration).UnixMicro())
		} else {
			assert.Zero(t, x.Start)
		}
	}
	assert.ElementsMatch(t, c.Records(), records)

	// A torn ring may begin after a post time. In the interleaved one, a post
	// time waits while 15 transfers pass it.
	unknown := map[string]int{"v1.3.2-interleaved": 16, "main-8770b655a-filtered": len(records)}[c.Name]
	if c.Events[0].Name == "agent_xfer_time" {
		unknown = max(unknown, 1)
	}
	assert.Equal(t, len(records)-unknown, withPost, "records with a post time")
}
