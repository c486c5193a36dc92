package health

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestPauseStorm(t *testing.T) {
	sent := priority3
	sent.Direction = model.Transmit
	for want, key := range map[string]model.EthernetKey{
		"the switch paused priority 3 of eth0 for more than 10% of the last minute": priority3,
		"priority 3 of eth0 paused the switch for more than 10% of the last minute": sent,
		"the switch paused eth0 for more than 10% of the last minute":               {Kind: model.GlobalPauseMicroseconds, Interface: "eth0"},
	} {
		h := newHost(t)
		n := h.plug("a").pause(key, 1000) // Old pauses prove nothing.
		h.quiet(2)
		n.pause(key, 1)
		h.scrape("congested a")
		assert.Contains(t, h.detail(), want)
		h.quiet(minute - 1)
		h.scrape("recovered congested a")
	}
}

func TestPausesNearTheLimitRaiseOneEvent(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").pause(priority3, 0)
	var told []string
	for scrape := range hour {
		n.pause(priority3, []float64{0.09, 0.11}[scrape/window%2])
		told = append(told, h.observe().told()...)
		assert.True(t, scrape >= window || told == nil, "below the limit")
	}
	assert.Equal(t, []string{"congested a"}, told)
}

func TestPrioritiesAreNotAddedUp(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	for range window {
		for priority := range 8 {
			key := priority3
			key.Priority = priority
			n.pause(key, 0.05)
		}
		h.scrape()
	}
	assert.Equal(t, model.Some(false), h.status(n, model.Congested))
}

func TestPortWithoutPauseCountersIsNotJudged(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.quiet(2 * window)
	assert.False(t, h.status(n, model.Congested).Valid)
}
