package health

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestAddedAndRemoved(t *testing.T) {
	h := newHost(t, expect("mlx5_?", 2, 0))
	a := h.plug("mlx5_0").usedBy(job("1"))
	h.scrape()
	assert.Equal(t, model.Some(1), h.report.Missing)
	h.plug("mlx5_1")
	h.scrape("added mlx5_1")
	assert.Equal(t, model.Some(0), h.report.Missing)

	a.hidden, h.incomplete = true, true
	h.quiet(5)
	assert.False(t, h.report.Missing.Valid)
	h.incomplete = false
	h.scrape("removed mlx5_0 1")
	assert.Equal(t, model.Some(1), h.report.Missing)
}

func TestNothingIsMissingIfNothingIsExpected(t *testing.T) {
	assert.False(t, newHost(t).observe().Missing.Valid)
}

func TestUnmatchedExpectation(t *testing.T) {
	h := newHost(t, expect("a", 0, 0), expect("b", 0, 0))
	h.plug("a")
	for i, complete := range []bool{false, true, false} {
		h.incomplete = !complete
		h.observe()
		assert.Equal(t, []bool{false, i > 0}, h.unmatched)
		assert.Equal(t, i > 0, len(h.report.Problems) == 1)
	}
	h.plug("b")
	assert.Empty(t, h.observe().Problems)
}

func TestRenameKeepsTheVerdict(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.down()
	h.scrape("down a")
	n.Name = "b"
	h.scrape()
	n.up()
	h.scrape("up b")
}

func TestTransit(t *testing.T) {
	for name, movable := range map[string]func(*host, *nic){
		"owned":      func(_ *host, n *nic) { n.Owner = model.PodWorkload("") },
		"virtual":    func(_ *host, n *nic) { n.Kind = model.VirtualFunction },
		"namespaces": func(h *host, _ *nic) { h.searched = true },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, expect("a", 1, 0))
			n := h.plug("a")
			movable(h, n)
			for range 2 { // The first time, it is in transit at start-up.
				n.hidden = true
				h.quiet(2)
				n.hidden = false
				h.scrape()
			}
			n.hidden = true
			h.quiet(2)
			assert.Equal(t, model.Some(0), h.report.Missing)
			h.scrape("removed a")
			assert.Equal(t, model.Some(1), h.report.Missing)
		})
	}
}

func TestFirstSeenAfterAnIncompleteStart(t *testing.T) {
	h := newHost(t)
	h.incomplete = true
	h.scrape()
	h.incomplete = false
	h.plug("a")
	h.quiet(2)
}

func TestRemovedParentNamesTheUsersOfItsFunctions(t *testing.T) {
	h := newHost(t)
	h.plugVirtual("vf", h.plug("pf"), pod)
	h.scrape()
	h.nics = nil
	h.scrape("removed pf p")
	h.scrape()
	h.scrape("removed vf p")
}

func TestSaturatedCounterOfTheDevice(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	n.Counters = []model.Counter{{CounterSpec: &model.CounterSpec{Name: "c", Max: 15}, Total: model.Total{Value: 15}}}
	h.scrape("saturated c a")
	n.unread = true
	h.scrape()
	n.unread = false
	h.scrape()
}

func TestForgottenDeviceIsNotNew(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.hidden, h.incomplete = true, true
	for i := range identity.MaxAbsent {
		h.plug(fmt.Sprint(i))
	}
	h.scrape()
	h.nics = h.nics[:1]
	h.scrape()
	require.False(t, slices.ContainsFunc(h.history.Absent(), func(a identity.Absence) bool { return a.Key == n.Key }))
	n.hidden, h.incomplete = false, false
	h.scrape()
}

func TestValidate(t *testing.T) {
	require.NoError(t, DefaultConfig().Validate())
	require.NoError(t, expect("mlx5_?", 8, 2.5).Validate())
	for want, bad := range map[string]interface{ Validate() error }{
		"flap_window is 600ns": Config{FlapWindow: 600, FlapCount: 3},
		"flap_count is 0":      Config{FlapWindow: time.Minute},
		"flap_count is 1001":   Config{FlapWindow: time.Minute, FlapCount: 1001},
		"error_limit is -1":    Config{ErrorLimit: -1},
		"pause_limit is 10":    Config{PauseLimit: 10},
		"devices is empty":     Expectation{Count: 1},
		"count is -1":          expect("*", -1, 0),
		"speed_gbps is -1":     expect("*", 1, -1),
		"speed_gbps is NaN":    expect("*", 1, math.NaN()),
		"speed_gbps is 400000": expect("*", 1, 400000),
	} {
		assert.ErrorContains(t, bad.Validate(), want)
	}
}

func BenchmarkObserve1280Devices(b *testing.B) {
	h := newHost(b, expect("pf*", 10, 400))
	for i := range 10 {
		pf := h.plug(fmt.Sprint("pf", i))
		for j := range 127 {
			h.plugVirtual(fmt.Sprint("vf", i, j), pf, model.PodWorkload(fmt.Sprint(j)))
		}
	}
	for _, n := range h.nics {
		for i := range 50 {
			n.port.Counters = append(n.port.Counters, model.Counter{CounterSpec: &model.CounterSpec{Name: fmt.Sprint("counter_", i)}})
		}
	}
	s := h.observe().Snapshot
	b.ReportAllocs()
	for b.Loop() {
		h.Observe(s)
	}
}
