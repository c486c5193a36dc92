package health

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// window is the default flap window in scrapes.
const window = 40

func TestDownAndUp(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").usedBy(job("2"), job("1"), model.Host)
	h.scrape()
	n.down().usedBy(job("2")) // Job 1 died with the link.
	h.scrape("down a 1 2")
	assert.Equal(t, "a port 1 is down: check the cable and the switch port", h.detail())
	h.quiet(3)
	assert.Equal(t, "down", h.conditions(n))
	n.up()
	h.scrape("up a 2")
	assert.Equal(t, "a port 1 is up, 1m0s after it was first seen down", h.detail())
	assert.Empty(t, h.conditions(n))
}

func TestDownAdvice(t *testing.T) {
	initializing := model.Some[model.PortState](2)
	for want, port := range map[string]model.Port{
		"subnet manager":  {State: initializing, LinkLayer: "InfiniBand"},
		"has an address":  {State: initializing, LinkLayer: "Ethernet"},
		"interface is up": {PhysicalState: model.Some(3), LinkLayer: "Ethernet"},
		"it is disabled":  {PhysicalState: model.Some(3), LinkLayer: "InfiniBand"},
	} {
		assert.Contains(t, downAdvice(&port), want)
	}
}

func TestUnusedPortRaisesNothing(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").down().gbps(10).pcie(2, 1)
	for _, downs := range []int64{0, 100, 255} {
		n.linkDowned(downs)
		h.scrape()
	}
	no := model.Some(false)
	assert.Equal(t, model.PortVerdicts{Port: 1, Down: no, Flapping: no, Degraded: no}, h.status(n))
	n.up().gbps(400).pcie(32, 16).linkDowned(0)
	h.scrape()
}

func TestExpectedPort(t *testing.T) {
	h := newHost(t, expect("*", 0, 0))
	n := h.plug("a").down()
	n.unread = true
	h.scrape()
	assert.Equal(t, model.PortVerdicts{Port: 1}, h.status(n), "nothing is known yet")
	n.unread = false
	h.scrape()
	assert.Equal(t, "down", h.conditions(n))
	n.up()
	h.scrape("up a")
	h.plug("b").down()
	h.scrape("added b", "down b")
}

func TestEventsNameOnlyTheWorkloadsOnThePort(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	second := *n.port
	second.Number = 2
	n.Ports = append(n.Ports, second)
	n.Users = []model.Usage{
		{Workload: job("first"), QueuePairs: []model.QueuePairCount{{Port: 0}, {Port: 1}}},
		{Workload: job("second"), QueuePairs: []model.QueuePairCount{{Port: 2}}},
		{Workload: job("unplaced"), QueuePairs: []model.QueuePairCount{{Port: 0}}},
	}
	h.scrape()
	n.Ports[1].State.Value = 1
	h.scrape("down a second unplaced")
	assert.Equal(t, 2, h.report.Events[0].Port)
}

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
	n := h.plug("a")
	h.scrape()
	n.linkDowned(3)
	h.scrape("flapping a")
	n.down().Owner = model.PodWorkload("p")
	h.quiet(window - 1)
	h.scrape("recovered flapping a p")
	assert.Contains(t, h.detail(), "it is down, but not in use")
}

func TestFlapsTooShortToSee(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").linkDowned(40)
	h.scrape()
	n.linkDowned(42)
	h.quiet(window)
	n.linkDowned(44) // The first two have just left the window.
	h.scrape()
	n.linkDowned(45)
	h.scrape("flapping a")
	assert.Contains(t, h.detail(), "its link went down 3 or more times within 10m0s")
}

func TestFlapsOfABondMember(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").ethtoolDowns(5, 5)
	h.scrape()
	n.ethtoolDowns(7, 7)
	h.scrape()
	n.ethtoolDowns(7, 8)
	h.scrape("flapping a")
	assert.Contains(t, h.detail(), "the link of eth1")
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
	h.scrape("flapping a", "saturated link_downed a")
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
	h.scrape("flapping a")
}

func TestDegraded(t *testing.T) {
	for want, spoil := range map[string]func(*nic){
		"it runs at 200 Gb/s, not the 400 Gb/s it had before; check the cable": func(n *nic) { n.gbps(200) },
		"PCIe runs at 16 of 32 GT/s; reseat":                                   func(n *nic) { n.pcie(16, 16) },
		"PCIe runs at 8 of 32 GT/s, and PCIe uses 8 of 16 lanes":               func(n *nic) { n.pcie(8, 8) },
	} {
		h := newHost(t)
		n := h.plug("a")
		h.scrape()
		spoil(n)
		h.scrape("degraded a")
		assert.Contains(t, h.detail(), want)

		n.port.BitsPerSecond.Valid, n.PCIe = false, model.PCIe{}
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
	h.plug("a").pcie(32, 8).PCIe.LanesLimit.Valid = false
	h.plug("b").pcie(16, 8).PCIe.SlotUnknown = true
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

func TestOneCableIsOneEvent(t *testing.T) {
	h := newHost(t)
	parent := &nic{Device: model.Device{Name: "pf"}}
	owned := h.plugVirtual("vf0", parent, model.PodWorkload("p")) // Listed before its parent.
	shared := h.plugVirtual("vf1", parent, model.Host).usedBy(job("1"))
	unused := h.plugVirtual("vf2", parent, model.Host).down()
	pf := h.plug("pf")
	h.plugVirtual("vf3", h.plug("other"), model.PodWorkload("elsewhere"))
	h.scrape()

	for _, n := range []*nic{pf, owned, shared} {
		n.down()
	}
	shared.usedBy()
	h.scrape("down pf p 1")
	assert.Equal(t, "down", h.conditions(owned))

	for _, n := range []*nic{pf, owned, shared} {
		n.up().gbps(200)
	}
	pf.linkDowned(3)
	h.scrape("up pf p", "flapping pf p", "degraded pf p")
	assert.Equal(t, "degraded flapping", h.conditions(owned))
	assert.Empty(t, h.conditions(unused))
}

func TestVirtualFunctionDownAlone(t *testing.T) {
	h := newHost(t)
	vf := h.plugVirtual("vf", h.plug("pf"), model.PodWorkload("p"))
	h.scrape()
	vf.down()
	h.scrape()
	assert.Equal(t, "down", h.conditions(vf), "only the event waits for the parent")
	h.scrape("down vf p")
	assert.Equal(t, model.PodWorkload("p"), h.report.Events[0].Owner)
	vf.Owner = model.Host
	h.scrape()
	assert.Empty(t, h.conditions(vf), "nobody needs it any more")
}

// faults can be given to a parent or to a virtual function, with the events
// that begin and end them.
var faults = []struct {
	begins, ends string
	spoil, mend  func(*nic)
}{
	{"down", "up", func(n *nic) { n.down() }, func(n *nic) { n.up() }},
	{"degraded", "recovered degraded", func(n *nic) { n.gbps(200) }, func(n *nic) { n.gbps(400) }},
}

func TestVirtualFunctionThatOutlastsItsParentsFault(t *testing.T) {
	for _, f := range faults {
		h := newHost(t)
		pf := h.plug("pf")
		stuck, late := h.plugVirtual("stuck", pf, model.PodWorkload("p")), h.plugVirtual("late", pf, model.PodWorkload("p"))
		h.scrape()
		for _, n := range h.nics {
			f.spoil(n)
		}
		h.scrape(f.begins + " pf p")
		h.quiet(3)
		f.mend(pf)
		h.scrape(f.ends + " pf p")
		f.mend(late)
		h.scrape(f.begins + " stuck p")
		h.quiet(3)
		f.mend(stuck)
		h.scrape(f.ends + " stuck p")
	}
}

func TestVirtualFunctionThatFlapsOnAlone(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf").ethtoolDowns(0)
	stuck := h.plugVirtual("stuck", pf, model.PodWorkload("p")).ethtoolDowns(0)
	late := h.plugVirtual("late", pf, model.PodWorkload("p")).ethtoolDowns(0)
	h.scrape()
	for _, n := range h.nics {
		n.ethtoolDowns(3)
	}
	h.scrape("flapping pf p")
	h.quiet(9)
	stuck.ethtoolDowns(6)
	late.ethtoolDowns(4)
	h.quiet(window - 10)
	h.scrape("recovered flapping pf p")
	h.scrape("flapping stuck p")
	h.quiet(8)
	h.scrape("recovered flapping stuck p")
}

func TestParentThatIsLate(t *testing.T) {
	for _, f := range faults {
		for unread := range unreadScrapes {
			h := newHost(t)
			pf := h.plug("pf")
			vf0, vf1 := h.plugVirtual("vf0", pf, model.PodWorkload("p")), h.plugVirtual("vf1", pf, model.PodWorkload("p"))
			h.scrape()
			f.spoil(vf0) // The cable is pulled after the parent was read.
			f.spoil(vf1)
			h.scrape()
			f.spoil(pf)
			pf.unread = true
			h.quiet(unread)
			pf.unread = false
			h.scrape(f.begins + " pf p")
			h.quiet(3)
		}
	}
}

func TestUnreadableParentHidesNothing(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	vf := h.plugVirtual("vf", pf, model.PodWorkload("p"))
	h.scrape()
	pf.unread = true
	vf.down()
	h.quiet(unreadScrapes)
	h.scrape("down vf p")
}

func TestVirtualFunctionInAVirtualMachine(t *testing.T) {
	h := newHost(t)
	vf := h.plugVirtual("vf", &nic{}, model.Host)
	h.scrape()
	vf.down()
	h.scrape("down vf")
}

func TestPodsComeAndGoQuietly(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	vf, whole := h.plugVirtual("vf", pf, model.Host), h.plug("whole")
	shared := h.plugVirtual("shared", pf, model.Host)
	h.scrape()
	for i := range int64(5) {
		vf.Owner, whole.Owner = model.PodWorkload("p"), model.PodWorkload("p")
		vf.down()
		whole.down().linkDowned(2*i + 1)
		h.quiet(2)
		vf.up()
		whole.up()
		shared.up().usedBy(model.PodWorkload("q"))
		h.scrape()
		vf.Owner, whole.Owner = model.Host, model.Host
		vf.down()
		whole.down().linkDowned(2*i + 2)
		shared.down().usedBy()
		h.quiet(2)
		assert.Empty(t, h.conditions(vf)+h.conditions(whole)+h.conditions(shared))
	}
}
