package health

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestErrorsThatKeepRising(t *testing.T) {
	for want, counter := range map[string]*model.CounterSpec{"symbol_errors": symbolErrors, "receive_errors": receiveErrors} {
		h := newHost(t)
		n := h.plug("a").count(counter, 29_000).usedBy(job("1")) // Old errors prove nothing.
		h.scrape()
		for range 2 {
			n.count(counter, 7).usedBy()
			h.quiet(minute)
		}
		n.count(counter, 7)
		h.scrape("failing a 1")
		h.quiet(window - 1)
		assert.Equal(t, []string{"a 1 failing " + want}, h.report.holding())
		h.scrape("recovered failing a")
	}
}

func TestErrorsOfAHealthyLink(t *testing.T) {
	for name, step := range map[string]func(n *nic, scrape int){
		"one burst": func(n *nic, scrape int) {
			if scrape == 1 || scrape == 2 {
				n.count(symbolErrors, 5000)
			}
		},
		"a trickle": func(n *nic, scrape int) { n.count(symbolErrors, int64(scrape%2)) },
		"a cable that is being plugged in": func(n *nic, scrape int) {
			if n.up(); scrape < 10 {
				n.down().count(symbolErrors, 5000)
			}
		},
	} {
		h := newHost(t)
		n := h.plug("a")
		for scrape := range 2 * window {
			step(n, scrape)
			assert.Empty(t, h.observe().told(), name)
		}
	}
}

func TestErrorsThatFillTheirCounterLastUntilItIsCleared(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.count(symbolErrors, 40_000)
	h.scrape()
	n.count(symbolErrors, 40_000)
	h.scrape("failing a", "saturated symbol_error a")
	h.quiet(hour)
	n.count(symbolErrors, -symbolErrors.Max)
	h.scrape("recovered failing a")
}

func TestCounterThatWasFullBeforeKeepsNoOtherErrorsAlive(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").count(symbolErrors, symbolErrors.Max)
	h.scrape("saturated symbol_error a")
	for _, want := range [][]string{nil, nil, {"failing a"}} {
		n.count(receiveErrors, 100)
		h.scrape(want...)
	}
	h.quiet(window - 1)
	h.scrape("recovered failing a")
}

func TestShortOutageEveryFewMinutes(t *testing.T) {
	const apart = 11 * minute / 2
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	for fall := range int64(20) {
		want := []string{"bounced a"}
		if fall == 2 {
			want = append(want, "failing a")
		}
		n.linkDowned(fall + 1)
		h.scrape(want...)
		h.quiet(apart - 1)
	}
	assert.Equal(t, []string{"a 1 failing falls"}, h.report.holding())
	h.quiet(hour - 3*apart)
	h.scrape("recovered failing a")
}

func TestLinkThatHasStoppedFlappingIsNotBlamedAgain(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.linkDowned(3)
	h.scrape("bounced a", "flapping a")
	h.quiet(window - 1)
	h.scrape("recovered flapping a")
	h.quiet(hour)
}

func TestUncorrectedPCIeError(t *testing.T) {
	h := newHost(t)
	behindOneSwitch := h.plugAdapters(2)
	for _, want := range [][]string{nil, {"failing a0"}} {
		for _, n := range behindOneSwitch {
			n.fatalErrors(3 + int64(len(want))) // Many hosts have some from their boot.
		}
		h.scrape(want...)
	}
	assert.Equal(t, []string{"a0 1 failing pcie", "a1 1 failing"}, h.report.holding())
	h.quiet(window - 1)
	h.scrape("recovered failing a0")
}

func TestErrorsThatCannotBeReadAreNotJudged(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	n.unread = true
	h.scrape()
	assert.False(t, slices.ContainsFunc(h.report.Devices[0].Verdicts, func(v model.Verdict) bool { return v.Condition == model.Failing }))
}

func TestErrorsThatFillTheirCounterInOneJump(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.count(symbolErrors, symbolErrors.Max)
	h.scrape("saturated symbol_error a")
	h.scrape("failing a")
	assert.Contains(t, h.detail(), "errors have filled its counter symbol_error, which must be cleared after the repair")
	h.quiet(hour)
	n.count(symbolErrors, -symbolErrors.Max)
	h.scrape("recovered failing a")
}

func TestCounterThatIsFilledByAHealthyLink(t *testing.T) {
	t.Run("as its cable is pulled", func(t *testing.T) {
		h := newHost(t)
		n := h.plug("a")
		h.scrape()
		n.count(symbolErrors, symbolErrors.Max) // The state was read just before.
		h.scrape("saturated symbol_error a")
		n.down()
		h.scrape("down a")
		n.up()
		h.scrape("up a")
		h.quiet(hour)
	})
	t.Run("over years", func(t *testing.T) {
		h := newHost(t)
		n := h.plug("a").count(symbolErrors, symbolErrors.Max-2)
		h.scrape()
		n.count(symbolErrors, 2)
		h.scrape("saturated symbol_error a")
		h.quiet(hour)
	})
}

func TestErrorsAreFoundWithALongInterval(t *testing.T) {
	for _, apart := range []time.Duration{5 * time.Minute, time.Hour} {
		h := newHost(t)
		n := h.plug("a")
		for _, want := range [][]string{nil, nil, nil, {"failing a"}, nil, nil} {
			h.now = h.now.Add(apart)
			n.count(symbolErrors, 1000)
			h.scrape(want...)
		}
		h.now = h.now.Add(h.cfg.FlapWindow)
		h.scrape("recovered failing a")
	}
}

func TestTrickleOfErrorsIsNoFaultWithALongInterval(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	for range 10 {
		h.now = h.now.Add(time.Hour)
		n.count(symbolErrors, 30)
		h.scrape()
	}
}

func TestNoiseOnALostMemberIsNoSecondFault(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").bond()
	h.scrape()
	n.port.Links[1].Carrier.Value = false
	h.scrape("degraded a")
	for range window {
		n.count(symbolErrors, 100)
		h.scrape()
	}
}

func TestErrorsAreJudgedByTimeAndNotByScrapes(t *testing.T) {
	for _, step := range []time.Duration{earlyScrape, time.Second, interval} {
		h := newHost(t)
		n := h.plug("a")
		errorsFor := func(d time.Duration) (told []string) {
			for range d / step {
				n.count(symbolErrors, 50)
				told = append(told, h.runFor(step, step)...)
			}
			return told
		}
		h.runFor(time.Minute, step)
		assert.Empty(t, errorsFor(interval), "one burst, with scrapes %v apart", step)
		assert.Empty(t, h.runFor(h.cfg.FlapWindow, interval))
		assert.Equal(t, []string{"failing a"}, errorsFor(3*interval), step)
	}
}

func TestEarlyScrapeForgetsNoErrorsOfALongInterval(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	var told []string
	for range 3 {
		n.count(symbolErrors, 1000)
		told = slices.Concat(told, h.runFor(time.Hour, time.Hour), h.runFor(earlyScrape, earlyScrape))
	}
	assert.Equal(t, []string{"failing a"}, told)
}
