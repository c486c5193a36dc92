package health

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestDegraded(t *testing.T) {
	for want, spoil := range map[string]func(*nic){
		"it runs at 200 Gb/s, not the 400 Gb/s it had before; check the cable": func(n *nic) { n.gbps(200) },
		"PCIe runs at 16 of 32 GT/s; reseat":                                   func(n *nic) { n.pcie(16, 16) },
		"PCIe runs at 8 of 32 GT/s and uses 8 of 16 lanes":                     func(n *nic) { n.pcie(8, 8) },
	} {
		h := newHost(t)
		n := h.plug("a")
		h.scrape()
		spoil(n)
		h.scrape("degraded a")
		assert.Contains(t, h.detail(), want)

		n.port.BitsPerSecond.Valid, n.PCIe.Hops[0] = false, model.PCIeHop{}
		h.quiet(2)
		assert.Equal(t, "degraded", h.conditions(n))

		n.down()
		h.scrape("down a")
		assert.Equal(t, "down", h.conditions(n))
		n.up().gbps(400).pcie(32, 16)
		h.scrape("up a", "recovered degraded a")
	}
}

func TestSlowerThanExpectedFromTheStart(t *testing.T) {
	h := newHost(t, expect("a", 1, 800), expect("*", 0, 100))
	h.plug("a")
	h.plug("b")
	h.scrape("degraded a")
	assert.Contains(t, h.detail(), "400 Gb/s, not the 800 Gb/s expected")
}

func TestPCIeIsNotJudgedWithoutItsLimits(t *testing.T) {
	h := newHost(t)
	h.plug("a").pcie(32, 8).PCIe.Hops[0].LanesLimit.Valid = false
	h.plug("b").pcie(16, 8).PCIe.Hops[0].PortUnknown = true
	h.scrape()
}

func TestSpeedReadAsThePortFellIsNotItsBest(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").gbps(25)
	h.scrape()
	n.gbps(40) // What mlx5 shows without a link.
	h.scrape()
	n.down()
	h.scrape("down a")
	n.up().gbps(25)
	h.scrape("up a")
}

func TestSpeedSeenOnceIsNotTheBest(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").gbps(25)
	h.quiet(2)
	n.gbps(40) // What mlx5 shows if the link falls between the reads of state and speed.
	h.scrape()
	n.gbps(25)
	h.quiet(3)
}

func TestBondThatLosesAMember(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").bond()
	h.scrape()
	member := &n.port.Links[1]
	member.Carrier.Value, member.BitsPerSecond.Valid = false, false
	h.scrape("degraded a")
	assert.Equal(t, "a port 1 is degraded: the bond's member eth1 is down; check that member's cable and switch port", h.detail())
	member.Carrier.Value, member.BitsPerSecond.Valid = true, true
	h.scrape("recovered degraded a")
}

func TestSlowUplinkIsOneFaultForAllAdaptersBehindIt(t *testing.T) {
	h := newHost(t)
	uplink := hop("root")
	uplink.Lanes.Value = 8
	for i, n := range h.plugAdapters(2) {
		n.usedBy(job(fmt.Sprint(i)))
		n.PCIe.Hops = append(n.PCIe.Hops, uplink)
	}
	h.scrape("degraded a0 0 1")
	assert.Contains(t, h.detail(), "the PCIe switch's uplink to root uses 8 of 16 lanes")
	assert.Equal(t, []string{"a0 1 degraded pcie", "a1 1 degraded"}, h.report.holding())
}

func TestExpectingALowerSpeedAcceptsIt(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.quiet(2)
	n.gbps(200)
	h.scrape("degraded a")
	h.cfg.Expect = []Expectation{expect("a", 0, 200)}
	h.restart()
	h.scrape("recovered degraded a")
}

func TestSlowUplinkStandsWhileThePortThatRaisedItIsIdle(t *testing.T) {
	h := newHost(t)
	uplink := hop("root")
	uplink.Lanes.Value = 8
	all := h.plugAdapters(2)
	for _, n := range all {
		n.ethernet(model.InterfaceUp)
		n.PCIe.Hops = append(n.PCIe.Hops, uplink)
	}
	h.scrape("degraded a0")
	all[0].down().ethernet(model.InterfaceSetDown)
	h.quiet(window)
	assert.Equal(t, []string{"a0 1 degraded pcie", "a1 1 degraded"}, h.report.holding())
	all[1].PCIe.Hops[1].Lanes.Value = 16
	h.scrape()
	assert.Empty(t, h.report.holding())
}

func TestEachSlotOfASocketDirectAdapterHasItsOwnFault(t *testing.T) {
	h := newHost(t)
	both := h.plugAdapters(2)
	for _, n := range both {
		n.Identity.Value.SysImageGUID, n.port.PhysicalName = "card", "p0"
	}
	h.quiet(2)
	both[0].gbps(200)
	h.scrape("degraded a0")
	both[1].pcie(16, 16)
	h.scrape()
	h.scrape("degraded a1")
}

func TestJobThatDiedAsTheLinkRetrainedIsNamed(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").usedBy(job("1"))
	h.quiet(2)
	n.linkDowned(1).gbps(200).usedBy()
	h.scrape("bounced a 1")
	h.scrape("degraded a 1")
}

func TestFaultNamesTheMemberThatIsDownNow(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").bond()
	n.port.Links[0].Carrier.Value = false
	h.scrape("degraded a")
	n.port.Links[0].Carrier.Value, n.port.Links[1].Carrier.Value = true, false
	h.quiet(minute + 1)
	i := slices.IndexFunc(h.report.Devices[0].Verdicts, func(v model.Verdict) bool { return v.Fault != nil })
	assert.Equal(t, "the bond's member eth1 is down", h.report.Devices[0].Verdicts[i].Fault.Detail)
}

func TestMembersOfABondMayComeUpOneByOneAfterABoot(t *testing.T) {
	h := newHost(t)
	late, dead := h.plug("late").bond(), h.plug("dead").bond()
	h.scrape()
	h.reboot()
	late.port.Links[1].Carrier.Value, dead.port.Links[1].Carrier.Value = false, false
	h.quiet(minute)
	late.port.Links[1].Carrier.Value = true
	h.scrape("degraded dead")
}

func TestPortThatChangesItsLinkLayerStartsAfresh(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(2)
	h.quiet(2)
	h.reboot()
	all[0].ethernet(model.InterfaceUp).gbps(200)
	all[1].ethernet(model.InterfaceUp).down()
	h.quiet(window)
}

func TestMemberThatLeavesItsBondIsLostUntilItHasADeviceOfItsOwn(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0].bond().onOwnFunctions()
	h.scrape()
	n.port.Links = n.port.Links[:1]
	h.scrape("degraded a0")
	assert.Contains(t, h.detail(), "the bond's member 0000:00:00.1 is down")
	h.reboot()
	h.quiet(window)
	assert.Equal(t, "degraded", h.conditions(n))
	h.plug("former member").at("0000:00:00.1")
	h.scrape("added former member", "recovered degraded a0")
}

func TestBondInAnotherSlotLacksNoMember(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0].bond().onOwnFunctions()
	h.scrape()
	h.reboot()
	n.at("0000:99:00.0").onOwnFunctions()
	h.quiet(window)
}

func TestMembersOnOneFunctionAreSeparateLinks(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0].bond()
	n.port.Links[0].PCIAddress, n.port.Links[1].PCIAddress = n.PCIAddress, n.PCIAddress
	h.quiet(2)
	n.port.Links[0].Carrier.Value = false
	h.scrape("degraded a0")
}

func TestLinkThatIsForcedToTheExpectedSpeedIsHealthy(t *testing.T) {
	h := newHost(t, expect("a", 0, 100))
	n := h.plug("a").gbps(200)
	h.quiet(minute)
	n.gbps(100)
	h.quiet(minute)
	h.cfg.Expect = nil
	h.restart()
	h.quiet(minute)
}

func TestMemberThatLACPHasLeftOut(t *testing.T) {
	h := newHost(t)
	member := &h.plug("a").bond().port.Links[1]
	member.LeftOut = true
	h.scrape("degraded a")
	assert.Contains(t, h.detail(), "eth1 has a link, but LACP has left it out")
	member.LeftOut = false
	h.scrape("recovered degraded a")
}

func TestMemberThatIsStillNegotiatingIsNoFault(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").bond().down()
	h.scrape()
	n.up().port.Links[1].LeftOut = true
	h.quiet(2)
	n.port.Links[1].LeftOut = false
	h.quiet(window)
}
