package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// brokenHost has three adapters, of which the first is down, the second slow and the third gone.
func brokenHost(t *testing.T) (*host, []*nic) {
	t.Helper()
	h := newHost(t)
	all := h.plugAdapters(3)
	h.quiet(2)
	all[0].down()
	all[1].gbps(200)
	all[2].hidden = true
	h.scrape("removed a2", "down a0", "degraded a1")
	return h, all
}

func (h *host) requireStillBroken() {
	require.Equal(h.t, []string{"a0 1 down no_link", "a1 1 degraded speed"}, h.report.holding())
	require.Equal(h.t, []string{"a2 node"}, h.report.missing())
}

func TestFaultsOutlastABootUnderAnotherName(t *testing.T) {
	h, _ := brokenHost(t)
	for _, name := range []string{"localhost", "node"} {
		h.reboot()
		saved := h.Save(h.now)
		h.host.Name = name
		h.restartWith(saved)
		h.quiet(window)
		h.requireStillBroken()
	}
}

func TestMemoryIsKeptUntilAnAdapterShowsWhoseItIs(t *testing.T) {
	h, all := brokenHost(t)
	all[0].hidden, all[1].hidden = true, true
	h.reboot()
	h.host.Name = "dhcp-17"
	h.quiet(window)
	h.restart()
	h.scrape()
	h.reload(all[0])
	h.reload(all[1])
	h.scrape("added a0", "added a1")
	h.requireStillBroken()
}

func TestEachHistoryFollowsItsGUIDWhenAddressesShift(t *testing.T) {
	for address, late := range map[string]bool{"0000:00:00.0": true, "0000:00:01.0": false} {
		h, all := brokenHost(t)
		h.renumber()
		card := h.plug("new").at(address)
		card.Identity = model.Some(model.Identity{BoardID: "another", NodeGUID: "new"})
		h.nics = append([]*nic{card}, all...)
		if late { // The new card's driver is done first.
			all[0].hidden, all[1].hidden = true, true
			h.scrape()
			h.restart()
			h.scrape()
			h.reload(all[0])
			h.reload(all[1])
			h.scrape("added a0", "added a1")
		}
		h.quiet(window)
		h.requireStillBroken()
	}
}

func TestDeadAdapterThatIsReplacedInAnotherSlotIsNotMissing(t *testing.T) {
	for _, name := range []string{"a2", "renumbered"} {
		h, all := brokenHost(t)
		h.reboot()
		h.reload(all[2]).at("0000:99:00.0").Name, all[2].Identity.Value.NodeGUID = name, "new"
		for range 2 {
			h.quiet(window)
			assert.Equal(t, model.Some(0), h.report.Missing)
			h.restart()
		}
	}
}

func TestCardOfAnotherModelReplacesNothing(t *testing.T) {
	h, all := brokenHost(t)
	h.reboot()
	h.reload(all[2]).at("0000:99:00.0").Identity.Value = model.Identity{BoardID: "storage", NodeGUID: "new"}
	h.quiet(window)
	h.requireStillBroken()
}

func TestFunctionOfAVirtualMachineThatVanishesIsMissing(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(8)
	for _, n := range all {
		n.ethernet(model.InterfaceUp).Kind = model.GuestFunction
	}
	h.scrape()
	all[3].down()
	h.scrape("down a3")
	all[3].hidden = true
	assert.Equal(t, []string{"removed a3"}, h.runFor(time.Minute, interval))
	assert.Equal(t, []string{"a3 node"}, h.report.missing())
}

func TestAdapterThatIsHandedToAGuestIsNotMissing(t *testing.T) {
	h := newHost(t, expect("a*", 2, 0))
	n := h.plugAdapters(2)[0]
	h.scrape()
	n.hidden, n.passedThrough = true, true
	h.scrape("removed a0")
	h.reboot()
	h.quiet(window)
	assert.Equal(t, model.Some(0), h.report.Missing)
	n.passedThrough = false
	h.scrape()
	assert.Equal(t, h.now, h.report.Lacks[0].Since, "it has the whole grace to get its driver back")
	assert.Equal(t, []string{"a0 node"}, h.report.missing())
}

func TestAgeOfWhatIsMissingOutlastsARestart(t *testing.T) {
	h := newHost(t, expect("a*", 6, 0))
	all := h.plugAdapters(4)
	h.scrape()
	began := h.now
	all[3].hidden, h.bare = true, []model.BareFunction{{Address: "0000:17:00.0", Like: all[0].Key}}
	h.scrape("removed a3")
	h.quiet(minute)
	h.restart()
	h.scrape()
	require.Equal(t, []string{"a3 node", "0000:17:00.0 node", "node"}, h.report.missing())
	assert.Equal(t, model.Some(3), h.report.Missing, "each of the three counts once")
	for i, since := range []time.Time{began.Add(interval), began.Add(interval), began} {
		assert.Equal(t, since, h.report.Lacks[i].Since)
	}
}

func TestMemoryThatIsReadLateJoinsWhatHasBeenLearned(t *testing.T) {
	h, all := brokenHost(t)
	since, saved := h.fault(all[0], model.Down).Since, h.Save(h.now)
	h.restartWith(nil)
	all[0].carried()
	h.scrape("down a0")
	require.NoError(t, h.Restore(saved))
	h.quiet(minute)
	h.requireStillBroken()
	assert.Equal(t, since, h.fault(all[0], model.Down).Since)
}

func TestPortsWhoseDriverLoadsAfterTheCollectorHaveTheirMinute(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(2)
	h.scrape()
	all[0].hidden, all[1].hidden = true, true
	h.reboot()
	h.scrape()
	h.reload(all[0]).down()
	h.reload(all[1]).down()
	h.scrape("added a0", "added a1")
	h.quiet(minute - 1)
	all[0].up()
	h.scrape("down a1")
}

func TestCardOfAnotherModelInTheSameSlotIsAReplacement(t *testing.T) {
	h, all := brokenHost(t)
	h.reboot()
	h.reload(all[2]).Identity.Value = model.Identity{BoardID: "newer", NodeGUID: "new"}
	h.quiet(window)
	assert.Equal(t, model.Some(0), h.report.Missing)
}

func TestCardThatAShiftPutsAtTheAddressOfAMissingAdapterIsNoReplacement(t *testing.T) {
	h, all := brokenHost(t)
	h.reboot()
	all[0].at("0000:10:00.0")
	h.plug("storage").at(all[2].PCIAddress).Identity = model.Some(model.Identity{BoardID: "storage", NodeGUID: "new"})
	for range 2 {
		h.quiet(window)
		h.requireStillBroken()
		h.restart()
	}
}

func TestOnlyCardOfAHost(t *testing.T) {
	deadCard := func() (*host, []*nic) {
		h := newHost(t)
		both := h.plugAdapters(2)
		both[1].at("0000:00:00.1")
		h.scrape()
		both[0].down()
		h.scrape("down a0")
		return h, both
	}
	t.Run("is replaced", func(t *testing.T) {
		h, both := deadCard()
		h.reboot()
		for _, n := range both {
			n.up().Identity.Value.NodeGUID += " new"
		}
		assert.Equal(t, []string{"recovered down a0"}, h.runFor(time.Hour, interval))
		assert.Empty(t, h.report.Problems)
	})
	t.Run("is gone when the host boots without its name", func(t *testing.T) {
		h, _ := deadCard()
		h.nics = nil
		for _, name := range []string{"localhost", "node"} {
			saved := h.Save(h.now)
			h.host.Name = name
			h.restartWith(saved)
			h.observe()
			assert.Equal(t, []string{"a0 node", "a1 node"}, h.report.missing())
		}
	})
}

func TestUndecidedMemoryKeepsNoOtherFromBeingSaved(t *testing.T) {
	h, _ := brokenHost(t)
	clone := h.Save(h.now)
	h.nics, h.host.Name = nil, "other"
	h.restartWith(clone)
	software := h.plug("rxe0")
	h.scrape()
	software.down()
	h.scrape("down rxe0")
	h.restart()
	h.restart()
	h.scrape()
	assert.Equal(t, []string{"rxe0 1 down no_link"}, h.report.holding())
}

func TestSecondFunctionOfABondIsNotMissingWhileTheBondIsAway(t *testing.T) {
	h := newHost(t)
	both := h.plugAdapters(2)
	both[1].at("0000:00:00.1")
	h.plug("other")
	h.scrape()
	both[0].bond().onOwnFunctions()
	both[1].hidden = true
	h.runFor(time.Hour, interval)
	both[0].hidden = true
	h.reboot()
	h.scrape()
	assert.Empty(t, h.report.missing())
}

func TestSlowMemberOfABondOutlastsTheTimeBeforeTheBondForms(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0].bond().onOwnFunctions()
	h.quiet(2)
	n.port.Links[1].BitsPerSecond.Value = 100 * giga
	h.scrape("degraded a0")
	h.reboot()
	n.port.Bond = false
	h.observe()
	n.port.Bond = true
	h.runFor(time.Minute, interval)
	assert.Equal(t, []string{"a0 1 degraded speed"}, h.report.holding())
}

func TestDeadPortIsNotRepairedByWaitingForItsInterfaceAfterABoot(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0].ethernet(model.InterfaceUp).carried()
	h.scrape()
	n.down()
	h.scrape("down a0")
	h.reboot()
	n.ethernet(model.InterfaceSetDown)
	h.quiet(2)
	n.ethernet(model.InterfaceUp)
	h.quiet(window)
	assert.Equal(t, []string{"a0 down node"}, h.report.scopes())
}
