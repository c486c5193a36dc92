package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestFlapsSeenInTheState(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	n.port.Counters = nil
	h.scrape()
	for range 2 {
		n.down()
		h.scrape("down a")
		n.up()
		h.scrape("up a")
	}
	n.down()
	h.scrape("down a", "flapping a")
	n.up()
	h.scrape("up a")
	h.quiet(window - 2)
	assert.Equal(t, "flapping", h.conditions(n))
	h.scrape("recovered flapping a")
	assert.Empty(t, h.conditions(n))
}

func TestStayingDownIsNoRecovery(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.down().linkDowned(3)
	h.scrape("down a", "flapping a")
	h.quiet(2 * window)
	assert.Equal(t, "down flapping", h.conditions(n))
	n.up()
	h.scrape("up a", "recovered flapping a")
}

func TestFlappingEndsOnAPortThatFellOutOfUse(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").ethernet(model.InterfaceUp)
	h.scrape()
	n.linkDowned(3)
	h.scrape("bounced a", "flapping a")
	n.down().ethernet(model.InterfaceSetDown).Owner = pod
	h.quiet(window - 1)
	h.scrape("recovered flapping a p")
}

func TestFlapsTooShortToSee(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").linkDowned(40)
	h.scrape()
	n.linkDowned(42)
	h.scrape("bounced a")
	h.quiet(evidence.LongWindows*window - 1)
	n.linkDowned(44) // The first two have just left the longer window.
	h.scrape("bounced a")
	n.linkDowned(45)
	h.scrape("bounced a", "flapping a")
	assert.Contains(t, h.report.Events[1].Detail, "its link went down 3 or more times within 10m")
	n.linkDowned(46)
	h.scrape()
}

func TestFlapsOfABondMember(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").bond().ethtoolDowns(5, 5)
	h.scrape()
	n.ethtoolDowns(7, 7)
	h.scrape("bounced a", "bounced a")
	n.ethtoolDowns(7, 8)
	h.scrape("bounced a", "flapping a")
	assert.Contains(t, h.report.Events[1].Detail, "the link of eth1")
}

func TestChangeOfTheMTUHidesNoFallThatTheAdapterCounts(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").bond()
	member := &n.port.Links[0]
	member.MTU, member.CarrierFalls = model.Some(1500), model.Some[int64](0)
	h.scrape()
	h.restart()
	member.MTU.Value = 9000
	h.scrape()
	member.CarrierFalls.Value++ // It was read just before the change, and the MTU just after.
	h.scrape()
	n.linkDowned(1)
	h.scrape("bounced a")
}

func TestLinkDownedThatSaysNothing(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").linkDowned(255)
	h.scrape("saturated link_downed a")
	h.quiet(3)
	n.linkDowned(9) // It was cleared, at an unknown time.
	h.scrape()
	n.unread = true
	h.quiet(window)
	n.unread = false
	n.linkDowned(20) // These may have been hours apart.
	h.scrape()
	n.linkDowned(255)
	h.scrape("bounced a", "flapping a", "saturated link_downed a")
}

func TestRxeCountsAnOutageTwice(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	n.port.Counters[0].CounterSpec = softwareDowns
	h.scrape()
	n.down().linkDowned(2)
	h.scrape("down a")
	n.up()
	h.scrape("up a")
	n.down().linkDowned(3)
	h.scrape("down a")
	n.linkDowned(4)
	h.scrape()
	n.up().linkDowned(5)
	h.scrape("up a")
	n.linkDowned(6)
	h.scrape("bounced a", "flapping a")
}

func TestFallOfABondIsNotBlamedOnAMemberThatWasDownAlready(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").bond()
	h.scrape()
	n.port.Links[0].Carrier.Value = false
	h.scrape("degraded a")
	for _, want := range [][]string{{"down a"}, {"down a"}, {"down a", "flapping a"}} {
		n.up().port.Links[1].Carrier.Value = true
		h.observe()
		n.down().port.Links[1].Carrier.Value = false
		h.scrape(want...)
	}
	assert.Contains(t, h.report.Events[1].Detail, "the link of eth1")
}

func TestLinkThatFlapsUntilItsCounterSticksIsFlappingUntilThatIsCleared(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").linkDowned(250)
	h.scrape()
	n.linkDowned(255)
	h.scrape("bounced a", "flapping a", "saturated link_downed a")
	h.quiet(2 * hour)
	h.restart()
	h.quiet(hour)
	assert.Equal(t, []string{"a 1 flapping falls"}, h.report.holding())
	n.linkDowned(0)
	h.scrape("recovered flapping a")
	h.quiet(hour)
}

func TestCounterOfFallsThatFillsOverYearsIsNoFault(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").linkDowned(254)
	h.scrape()
	n.linkDowned(255)
	h.scrape("bounced a", "saturated link_downed a")
	h.quiet(hour)
}

func TestFallsThatOnlyTheCarrierShowsCountOnceAMinute(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").ethernet(model.InterfaceUp)
	n.Kind, n.port.Counters, n.carrierFalls = model.GuestFunction, nil, model.Some[int64](0)
	h.scrape()
	var told []string
	for range 3 { // A script changes the MTU, the rings and the channels. Early scrapes catch each.
		n.down().carrierFalls.Value++
		told = append(told, h.runFor(earlyScrape, earlyScrape)...)
		n.up().carrierFalls.Value++
		told = append(told, h.runFor(time.Second, time.Second)...)
	}
	assert.NotContains(t, told, "flapping a")
	assert.EqualValues(t, 1, h.report.Devices[0].Ports[0].Falls.Value.Value)

	for range 2 {
		h.runFor(time.Minute, interval)
		n.carrierFalls.Value++
		h.observe()
	}
	assert.Equal(t, "flapping", h.conditions(n), "a link that keeps falling is still found")
}
