package health

import (
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// useMonotonicClock gives the host's times a monotonic reading, as those of time.Now have.
// Call it before the first scrape.
func (h *host) useMonotonicClock() {
	h.now = onClockOf(time.Now(), h.now)
	h.host.Boot = onClockOf(h.now, h.host.Boot)
}

// setClock steps the wall clock, and leaves the monotonic one alone. Package time has no way
// to do that, so this puts the old reading back, and then checks that it has.
func (h *host) setClock(step time.Duration) {
	type layout struct {
		_         uint64
		monotonic int64
	}
	stepped := h.now.Add(step)
	(*layout)(unsafe.Pointer(&stepped)).monotonic -= int64(step)
	require.Zero(h.t, stepped.Sub(h.now))
	require.Equal(h.t, step, stepped.Round(0).Sub(h.now))
	h.now = stepped
}

func TestCorrectingTheClockChangesNoVerdict(t *testing.T) {
	for name, correct := range map[string]func(*host, time.Duration){
		"before a reload": func(h *host, step time.Duration) {
			h.setClock(step)
			h.restart()
		},
		"while the collector is stopped": func(h *host, step time.Duration) {
			saved := h.Save(h.now)
			h.setClock(step)
			h.restartWith(saved)
		},
	} {
		for _, step := range []time.Duration{-8 * time.Hour, 8 * time.Hour} {
			t.Run(name+" "+step.String(), func(t *testing.T) {
				h := newHost(t)
				h.useMonotonicClock()
				n := h.plug("a")
				h.scrape()
				n.linkDowned(3)
				h.scrape("bounced a", "flapping a")
				correct(h, step)
				h.quiet(window - 1)
				fault := h.fault(n, model.Flapping)
				assert.Equal(t, h.cfg.FlapWindow-interval, h.now.Round(0).Sub(fault.Since), "its age by the clock")
				h.scrape("recovered flapping a")
			})
		}
	}
}

func TestClockThatARebootCorrectsKeepsNoFaultAlive(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.linkDowned(3)
	h.scrape("bounced a", "flapping a")
	saved := h.Save(h.now)
	h.now = h.now.Add(-8 * time.Hour)
	h.host.Boot, h.host.BootID = h.now, "second"
	h.restartWith(saved)
	assert.Equal(t, []string{"recovered flapping a"}, h.runFor(h.cfg.FlapWindow+interval, interval))
}
