package health

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestScopeOfALinkThatFalls(t *testing.T) {
	roce := func(n *nic) *nic { return n.ethernet(model.InterfaceUp) }
	for name, c := range map[string]struct {
		adapters int
		prepare  func(*host, *nic)
		want     model.Scope
	}{
		"InfiniBand":                      {1, func(*host, *nic) {}, model.ScopeNode},
		"a management port that can RoCE": {3, func(_ *host, n *nic) { roce(n) }, model.ScopePort},
		"one of four RoCE ports":          {4, func(_ *host, n *nic) { roce(n) }, model.ScopeNode},
		"RoCE that has carried traffic":   {1, func(_ *host, n *nic) { roce(n).carried() }, model.ScopeNode},
		"RoCE whose function has":         {1, func(h *host, n *nic) { roce(h.plugVirtual("vf", roce(n), pod)).carried() }, model.ScopeNode},
		"RoCE that is expected":           {1, func(h *host, n *nic) { roce(n); h.cfg.Expect = []Expectation{expect("a0", 0, 0)}; h.restart() }, model.ScopeNode},
		"a virtual machine's function":    {1, func(_ *host, n *nic) { roce(n).carried().Kind = model.GuestFunction }, model.ScopeNode},
		"an adapter in a pod":             {1, func(_ *host, n *nic) { roce(n).carried().Owner = pod }, model.ScopeNode},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			all := h.plugAdapters(c.adapters)
			for _, n := range all {
				c.prepare(h, n)
			}
			h.scrape()
			all[0].down()
			require.Equal(t, c.want, h.observe().Events[0].Scope)
			h.reboot() // The counters no longer show any traffic.
			h.runFor(2*time.Minute, interval)
			assert.Equal(t, []string{"a0 down " + string(c.want)}, h.report.scopes())
			all[0].hidden = true
			h.runFor(time.Minute, interval)
			assert.Equal(t, []string{"a0 " + string(c.want)}, h.report.missing())
		})
	}
}

func TestCausesBeyondTheCableAreOfTheFabric(t *testing.T) {
	f := newFabric(t, false, interval)
	unmanaged, paused := f.plug("unmanaged"), f.plug("paused").pause(priority3, 0)
	w := f.start("1", 1e6)
	f.run(time.Minute)
	unmanaged.state(model.PortInit)
	paused.pause(priority3, 1)
	w.dropped = true
	f.run(interval)
	assert.Equal(t, []string{"mlx5_0 stalled fabric", "unmanaged down fabric", "paused congested fabric"}, f.report.scopes())
}

func TestInterfaceThatIsSetDownOverridesAllButAnExpectation(t *testing.T) {
	h := newHost(t, expect("a1", 0, 0))
	all := h.plugAdapters(4)
	for _, n := range all {
		n.ethernet(model.InterfaceUp).carried()
	}
	h.scrape()
	for _, n := range all[:2] {
		n.down().ethernet(model.InterfaceSetDown).usedBy(job("1"))
	}
	h.runFor(time.Hour, interval)
	require.Equal(t, []string{"a0 down port", "a1 down node"}, h.report.scopes())

	all[0].ethernet(model.InterfaceUp)
	h.quiet(minute)
	require.Contains(t, h.report.scopes(), "a0 down port", "the link has a minute to train")
	h.scrape()
	require.Contains(t, h.report.scopes(), "a0 down node")
}

func TestAdapterThatWasSetDownLongBeforeItWentIsNotNeeded(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(2)
	for _, n := range all {
		n.ethernet(model.InterfaceUp).carried()
	}
	h.scrape()
	all[0].down().ethernet(model.InterfaceSetDown)
	h.quiet(window)
	all[1].down().ethernet(model.InterfaceSetDown) // Its driver is giving up on it.
	h.scrape()
	h.nics = nil
	h.observe()
	assert.Equal(t, []string{"a0 port", "a1 node"}, h.report.missing())
}

func TestSharedFaultHasTheGravestScopeOfItsPorts(t *testing.T) {
	h := newHost(t)
	uplink := hop("root")
	uplink.Lanes.Value = 8
	all := h.plugAdapters(2)
	for _, n := range all {
		n.PCIe.Hops = append(n.PCIe.Hops, uplink)
	}
	all[0].ethernet(model.InterfaceUp)
	h.scrape("degraded a0")
	assert.Equal(t, []string{"a0 degraded node"}, h.report.scopes())
}

// A tenant has an Ethernet function, or a whole adapter, in its pod. Any user can open any device.
func TestNoTenantCanGiveAHealthyHostAFaultOfTheNode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFabric(t, rapid.Bool().Draw(t, "listed"), interval)
		all := f.plugAdapters(6)
		for _, n := range all {
			n.ethernet(model.InterfaceUp).carried().ethtoolDowns(0).carrierFalls = model.Some[int64](0)
		}
		spare, whole, guest := all[0], all[1], all[2]
		owned, unused := f.plugVirtual("owned", all[3], pod).ethernet(model.InterfaceUp), f.plugVirtual("unused", all[3], model.Host)
		whole.Owner, guest.Owner, guest.Kind = pod, pod, model.GuestFunction
		f.run(interval)
		spare.down().ethernet(model.InterfaceSetDown)
		unused.down().ethernet(model.InterfaceSetDown)

		toggle := func(n *nic) {
			n.carrierFalls.Value++
			n.statistic(model.EthernetKey{Kind: model.LinkDowns, Interface: "eth0"}).Value++
		}
		onItsOwn := func(act func(*nic)) func(*rapid.T) {
			return func(t *rapid.T) { act(rapid.SampledFrom([]*nic{owned, whole, guest}).Draw(t, "own")) }
		}
		t.Repeat(map[string]func(*rapid.T){
			"open":           func(t *rapid.T) { f.nics[rapid.IntRange(1, len(f.nics)-1).Draw(t, "device")].usedBy(job("1")) },
			"close":          func(t *rapid.T) { f.nics[rapid.IntRange(1, len(f.nics)-1).Draw(t, "device")].usedBy() },
			"set down":       onItsOwn(func(n *nic) { toggle(n.down().ethernet(model.InterfaceSetDown)) }),
			"set up":         onItsOwn(func(n *nic) { n.up().ethernet(model.InterfaceUp) }),
			"change rings":   onItsOwn(toggle),
			"force a speed":  onItsOwn(func(n *nic) { toggle(n.gbps(100)) }),
			"call dead peer": func(*rapid.T) { f.start(fmt.Sprint(len(f.flows)), 1e6).dropped = true },
			"": func(t *rapid.T) {
				f.step = rapid.SampledFrom([]time.Duration{earlyScrape, interval, 2 * time.Minute}).Draw(t, "step")
				f.run(f.step)
				for _, fault := range f.report.scopes() {
					if fault != "mlx5_0 stalled fabric" { // That does not fail the check.
						require.Regexp(t, " port$", fault)
					}
				}
				require.Empty(t, f.report.missing())
			},
		})
	})
}

func TestFallsThatATenantCausedStayItsOwnAfterItHasLeft(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0].ethernet(model.InterfaceUp).carried()
	n.Owner = pod
	h.scrape()
	n.linkDowned(3)
	h.observe()
	n.Owner = model.Host
	h.restart()
	h.quiet(window - 2)
	assert.Equal(t, []string{"a0 flapping port"}, h.report.scopes())
}

func TestCableThatIsPulledWhileTheSubnetManagerIsAwayIsBlamedAtOnce(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0]
	h.scrape()
	n.state(model.PortInit)
	h.runFor(2*time.Minute, interval)
	n.down()
	h.observe()
	assert.Equal(t, []string{"a0 down node"}, h.report.scopes())
	assert.Equal(t, []string{"a0 1 down no_link"}, h.report.holding())
}

func TestAdaptersThatDiedAtBootAreNoSparesIfMostLikeThemWork(t *testing.T) {
	for dead, want := range map[int]model.Scope{1: model.ScopeNode, 3: model.ScopeNode, 4: model.ScopePort} {
		h := newHost(t)
		all := h.plugAdapters(8)
		for _, n := range all[:dead] {
			n.down().EarlierFatal = model.Some(model.DriverReport{Reason: model.ReasonFirmwareFault, Fatal: true})
		}
		h.runFor(2*time.Minute, interval)
		assert.Contains(t, h.report.scopes(), "a0 unresponsive "+string(want), "%d are dead", dead)
	}
}

func TestVirtualFunctionNeverDrainsItsNodeEvenOutsideAPod(t *testing.T) {
	h := newHost(t)
	function := h.plugVirtual("vf", h.plugAdapters(1)[0], model.Host).carried().usedBy(job("1"))
	h.scrape()
	function.down()
	h.runFor(time.Minute, interval)
	assert.Equal(t, []string{"vf down port"}, h.report.scopes())
}

func TestFirmwareThatHasStalledIsNotForgottenForALaterLine(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0]
	n.Answering = true
	h.scrape()
	for _, lasting := range []bool{true, false} {
		n.Fatal = model.Some(model.DriverReport{Reason: model.ReasonFirmwareFault, Fatal: true, Lasting: lasting})
		h.observe()
	}
	n.Fatal.Valid = false
	h.quiet(window)
	assert.Equal(t, []string{"a0 unresponsive node"}, h.report.scopes())
}
