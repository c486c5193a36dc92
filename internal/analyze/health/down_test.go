package health

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestDownAndUp(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").usedBy(job("2"), job("1"), model.Host)
	h.scrape()
	n.down().usedBy(job("2")) // Job 1 died with the link.
	h.scrape("down a 1 2")
	assert.Equal(t, "a port 1 is down: it has no link; check the cable and the switch port", h.detail())
	h.quiet(3)
	assert.Equal(t, "down", h.conditions(n))
	n.up()
	h.scrape("up a 2")
	assert.Equal(t, "a port 1 is up, 1m after it was first seen down", h.detail())
	assert.Empty(t, h.conditions(n))
}

func TestUnusedPortRaisesNothing(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").down().gbps(10).pcie(2, 1)
	for _, downs := range []int64{0, 100, 255} {
		n.linkDowned(downs)
		h.scrape()
	}
	assert.Equal(t, model.Some(false), h.status(n, model.Down))
	assert.Empty(t, h.conditions(n))
	n.up().gbps(400).pcie(32, 16).linkDowned(0)
	h.scrape()
}

func TestExpectedPort(t *testing.T) {
	h := newHost(t, expect("*", 0, 0))
	n := h.plug("a").down()
	n.unread = true
	h.scrape()
	assert.Empty(t, h.report.Devices[0].Verdicts, "nothing is known yet")
	n.unread = false
	h.scrape("down a")
	assert.Equal(t, "down", h.conditions(n))
	n.up()
	h.scrape("up a")
	h.plug("b").down()
	h.scrape("added b")
	h.quiet(minute - 1)
	h.scrape("down b")
}

func TestDownOfADeviceThatAPodGaveBackEnds(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").ethernet(model.InterfaceUp)
	n.Owner = pod
	h.scrape()
	n.down().ethernet(model.InterfaceSetDown)
	h.scrape()
	h.scrape("down a p")
	n.Owner = model.Host
	h.scrape("recovered down a p")
	h.quiet(hour)
	assert.Empty(t, h.report.holding())
}

func TestReasonsForDown(t *testing.T) {
	for want, spoil := range map[model.Reason]func(*nic){
		model.ReasonNoLink:          func(n *nic) { n.down().ethernet(model.InterfaceUp).port.PhysicalState = model.Some(3) },
		model.ReasonDisabled:        func(n *nic) { n.down().port.PhysicalState = model.Some(3) },
		model.ReasonNoSubnetManager: func(n *nic) { n.state(model.PortInit) },
		model.ReasonNoAddress:       func(n *nic) { n.state(model.PortInit).ethernet(model.InterfaceUp) },
	} {
		h := newHost(t)
		n := h.plug("a")
		n.port.LinkLayer = "" // Each case chooses its own.
		h.scrape()
		n.port.LinkLayer = model.LinkInfiniBand
		spoil(n)
		h.scrape("down a")
		assert.Equal(t, want, h.report.Events[0].Reason)
		assert.Equal(t, []string{"a 1 down " + string(want)}, h.report.holding())
		assert.Contains(t, h.detail(), model.Advice[want])
	}
}

func TestReasonChangesOnlyIfTheNewOneLasts(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.down()
	h.scrape("down a")
	n.state(model.PortInit)
	h.quiet(minute)
	assert.Equal(t, []string{"a 1 down no_link"}, h.report.holding())
	h.scrape()
	assert.Equal(t, []string{"a 1 down no_subnet_manager"}, h.report.holding())
}

func TestRestartsOfTheSubnetManagerAreNoFalls(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	for range 5 {
		n.state(model.PortInit)
		h.scrape("down a")
		assert.NotContains(t, h.detail(), "cable")
		n.up()
		h.scrape("up a")
	}
}

func TestPortThatHasCarriedTrafficIsDownFromTheStart(t *testing.T) {
	h := newHost(t)
	h.plug("a").down().port.HasCarried = true
	h.scrape("down a")
}

func TestLinkThatNeverBecomesActive(t *testing.T) {
	h := newHost(t)
	h.plug("a").state(model.PortInit)
	h.quiet(minute)
	h.scrape("down a")
}

func TestInterfaceThatIsSetDownMattersOnlyIfItIsNeeded(t *testing.T) {
	h := newHost(t, expect("expected", 0, 0))
	h.cfg.FlapCount = 1
	h.plug("idle").ethernet(model.InterfaceUp)
	h.plug("expected").ethernet(model.InterfaceUp)
	h.plug("used").ethernet(model.InterfaceUp).usedBy(job("1"))
	h.scrape()
	for _, n := range h.nics {
		n.down().ethernet(model.InterfaceSetDown).linkDowned(1)
	}
	h.scrape("down expected", "down used 1")
	assert.Equal(t, []string{"expected 1 down disabled", "used 1 down disabled"}, h.report.holding())
}

func TestDeadFirmware(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf").usedBy(job("1"))
	vf := h.plugVirtual("vf", pf, pod)
	h.scrape()
	pf.dead = true
	h.quiet(2)
	pf.dead = false
	h.scrape() // A reset of the firmware is over within the wait.

	pf.dead, vf.dead = true, true
	h.quiet(2)
	h.scrape("unresponsive pf p 1")
	h.quiet(hour)
	assert.Equal(t, []string{"pf 1 unresponsive firmware", "vf 1 unresponsive"}, h.report.holding())
	assert.False(t, h.status(pf, model.Down).Valid, "what cannot be judged is not reported as 0")
	pf.dead, vf.dead = false, false
	h.scrape("recovered unresponsive pf p 1")
}

func TestAdapterOffTheBusIsOneFaultForAllItsPorts(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	second := *n.port
	second.Number = 2
	n.Ports = append(n.Ports, second)
	n.port = &n.Ports[0]
	h.scrape()
	n.down().pcie(2, 1).PCIe.Gone = true
	h.scrape("unresponsive a")
	assert.Equal(t, []string{"a 1 unresponsive off_the_bus", "a 2 unresponsive"}, h.report.holding())
}

func TestLinkThatIsSeenOnItsWayBackDoesNotBlameTheSubnetManager(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.linkDowned(1).state(model.PortInit)
	h.scrape("down a")
	assert.Equal(t, []string{"a 1 down no_link"}, h.report.holding())
}

func TestExpectedPortMayTakeItsTimeAfterAReboot(t *testing.T) {
	h := newHost(t, expect("*", 0, 0))
	all := h.plugAdapters(2)
	h.scrape()
	h.reboot()
	all[0].down()
	all[1].down()
	h.quiet(minute)
	all[0].up()
	h.scrape("down a1")
}

func TestDriversFatalReportHoldsUntilTheAdapterAnswers(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.Fatal = model.Some(model.DriverReport{Reason: model.ReasonFirmwareFault, Fatal: true})
	h.scrape("unresponsive a")
	n.Fatal = model.Optional[model.DriverReport]{}
	h.quiet(hour) // Its driver still gives the port's state.
	h.restart()
	h.quiet(minute)
	n.Answering = true
	h.scrape("recovered unresponsive a")
}

func TestPortThatIsRecoveringFromALinkErrorIsNotDown(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	n.state(model.PortActiveDefer)
	h.quiet(minute)
}

var firmwareStopped = model.DriverReport{Reason: model.ReasonFirmwareFault, Meaning: "the firmware has stopped", Fatal: true}

func TestLastingFatalReportHoldsUntilTheDeviceRegistersAgain(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0]
	n.Answering = true
	h.scrape()
	n.Fatal = model.Some(firmwareStopped)
	n.Fatal.Value.Lasting = true
	h.scrape("unresponsive a0")
	n.Fatal.Valid = false
	h.quiet(hour)
	h.restart()
	h.quiet(hour)
	h.reload(n)
	h.scrape("removed a0", "added a0", "recovered unresponsive a0")
}

func TestFatalLineFromBeforeTheStartCountsForAPortThatIsNotActive(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(8)
	for _, n := range all[:2] {
		n.Answering, n.EarlierFatal = true, model.Some(firmwareStopped)
	}
	all[0].down()
	h.scrape("unresponsive a0")
	assert.Equal(t, []string{"a0 unresponsive node"}, h.report.scopes())
	h.restart()
	h.quiet(minute)

	all[1].down() // It has worked since the line, so this is another fault.
	h.restart()
	h.scrape("down a1")
	all[0].up()
	h.scrape("recovered unresponsive a0")
}

func TestEFAIsJudgedByItsHardwareCounters(t *testing.T) {
	h := newHost(t)
	efa, other := h.plug("efa"), h.plug("mlx5_0")
	efa.Driver = "efa"
	h.scrape()
	efa.CountersFailed, other.CountersFailed = true, true
	h.quiet(2)
	h.scrape("unresponsive efa")
	efa.CountersFailed = false
	h.scrape("recovered unresponsive efa")
}
