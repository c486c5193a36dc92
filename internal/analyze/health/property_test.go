package health

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// A step is one thing that happens to a host between two scrapes.
type step struct {
	name string
	do   func(*host, *nic)
}

// incidents are changes to a link, or to who uses it.
var incidents = []step{
	{"nothing", func(*host, *nic) {}},
	{"up", func(_ *host, n *nic) { n.up() }},
	{"down", func(_ *host, n *nic) { n.down() }},
	{"init", func(_ *host, n *nic) { n.state(model.PortInit) }},
	{"slow", func(_ *host, n *nic) { n.gbps(200) }},
	{"fast", func(_ *host, n *nic) { n.gbps(400) }},
	{"narrow", func(_ *host, n *nic) { n.pcie(32, 8) }},
	{"wide", func(_ *host, n *nic) { n.pcie(32, 16) }},
	{"fall", func(_ *host, n *nic) { n.count(hardwareDowns, 1) }},
	{"errors", func(_ *host, n *nic) { n.count(symbolErrors, 30_000) }},
	{"clear", func(_ *host, n *nic) { n.count(symbolErrors, -symbolErrors.Max) }},
	{"fatal", func(h *host, n *nic) { n.fatalErrors(h.now.Unix()) }},
	{"firmware", func(_ *host, n *nic) { n.Identity.Value.Firmware = "0.9" }},
	{"die or revive", func(_ *host, n *nic) { n.dead = !n.dead }},
	{"failed reads", func(_ *host, n *nic) { n.unread = !n.unread }},
	{"to a pod", func(_ *host, n *nic) { n.Owner = pod }},
	{"to the host", func(_ *host, n *nic) { n.Owner = model.Host }},
	{"set down", func(_ *host, n *nic) { n.down().port.InterfaceState = model.InterfaceSetDown }},
	{"set up", func(_ *host, n *nic) { n.port.InterfaceState = model.InterfaceUp }},
	{"lose or regain a member", func(_ *host, n *nic) {
		if n.port.Bond {
			n.port.Links[1].Carrier.Value = !n.port.Links[1].Carrier.Value
		}
	}},
	{"fill a counter", func(_ *host, n *nic) { n.count(symbolErrors, symbolErrors.Max) }},
	{"early scrape", func(h *host, _ *nic) { h.now = h.now.Add(earlyScrape - interval) }},
	{"rename", func(h *host, n *nic) {
		if n.Kind == model.PhysicalFunction {
			n.Name += "'"
			h.nics[6].Parent = h.nics[0].Name
		}
	}},
	{"step the clock", func(h *host, _ *nic) { h.setClock(8 * time.Hour) }},
	{"step the clock back", func(h *host, _ *nic) { h.setClock(-8 * time.Hour) }},
	{"rename the host", func(h *host, _ *nic) { h.host.Name += "'" }},
	{"minutes pass", func(h *host, _ *nic) { h.now = h.now.Add(h.cfg.FlapWindow / 4) }},
}

// upheavals are what a restart at the wrong moment may see differently: a reload
// while no receiver runs raises no event, and the last minute's pauses are not saved.
var upheavals = []step{
	{"pause", func(_ *host, n *nic) { n.pause(priority3, 1) }},
	{"reload", func(h *host, n *nic) { h.reload(n) }},
	{"vanish", func(_ *host, n *nic) { n.hidden = true }},
	{"restart", func(h *host, _ *nic) { h.restart() }},
	{"reboot", func(h *host, _ *nic) { h.reboot() }},
	{"add a card", func(h *host, _ *nic) {
		h.renumber()
		name := fmt.Sprint("card", len(h.nics))
		h.plug(name).at("0000:00:00.0").Identity = model.Some(model.Identity{BoardID: name, NodeGUID: name})
	}},
}

// cluster returns a healthy host. Of its four like adapters, the first has a virtual
// function and the second a bond. Its last two devices share a socket-direct port.
func cluster(t *rapid.T, expected bool) *host {
	h := newHost(t)
	if expected {
		h.cfg.Expect = []Expectation{expect("*", 7, 400)}
	}
	h.useMonotonicClock()
	all := h.plugAdapters(6)
	for _, n := range all {
		n.ethernet(model.InterfaceUp)
	}
	all[1].bond().onOwnFunctions()
	for _, n := range all[4:] {
		n.Identity.Value.BoardID, n.Identity.Value.SysImageGUID, n.port.PhysicalName = "socket-direct", "card", "p0"
	}
	h.plugVirtual("vf", all[0], pod)
	h.restartWith(nil)
	h.quiet(2)
	return h
}

// turn is a step on one of the devices, and whether a restart comes before it.
type turn struct {
	step
	device  int
	restart bool
}

func (t turn) GoString() string { return fmt.Sprint(t.name, " ", t.device, " ", t.restart) }

func (t turn) take(h *host) { t.do(h, h.nics[t.device]) }

// drawHistory has the first adapter and its function more often than the others.
func drawHistory(t *rapid.T, steps []step) []turn {
	one := rapid.Custom(func(t *rapid.T) turn {
		return turn{rapid.SampledFrom(steps).Draw(t, "step"), rapid.SampledFrom([]int{0, 6, 0, 6, 1, 4, 5}).Draw(t, "device"), rapid.Bool().Draw(t, "restart")}
	})
	return slices.Concat(rapid.SliceOfN(rapid.SliceOf(one), 12, 12).Draw(t, "history")...)
}

// story has the conditions that have begun and not ended, as "device condition".
type story map[string]bool

// firstName returns the name that a device had before the step "rename".
func firstName(device string) string { return strings.TrimRight(device, "'") }

func (s story) hear(t *rapid.T, events []model.Event) {
	for _, e := range events {
		if e.Condition == "" {
			continue
		}
		key, begins := firstName(e.Device)+" "+string(e.Condition), e.Name == e.Condition.Event()
		require.NotEqual(t, s[key], begins, "%s changes nothing of %s", e.Name, key)
		if s[key] = true; !begins {
			delete(s, key)
		}
	}
}

func TestEventsAlternateAndEveryConditionEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, told := cluster(t, rapid.Bool().Draw(t, "expected")), story{}
		for _, turn := range drawHistory(t, slices.Concat(incidents, upheavals)) {
			turn.take(h)
			told.hear(t, h.observe().Events)
			for _, d := range h.report.Devices {
				for _, v := range d.Verdicts {
					require.True(t, v.Fault == nil || told[firstName(d.Name)+" "+string(v.Condition)], "%s of %s went untold", v.Condition, d.Name)
				}
			}
		}

		for _, n := range h.nics {
			if n.hidden {
				h.reload(n)
			}
			n.up().gbps(400).pcie(32, 16).count(symbolErrors, -symbolErrors.Max).pause(priority3, 0)
			n.unread, n.dead, n.Identity.Value.Firmware = false, false, "1.0"
			n.port.InterfaceState = model.InterfaceUp
			for i := range n.port.Links {
				n.port.Links[i].Carrier.Value = true
			}
		}
		for range 4 * (evidence.LongWindows + 1) {
			h.now = h.now.Add(h.cfg.FlapWindow / 4)
			told.hear(t, h.observe().Events)
		}
		require.Empty(t, told)
		require.Empty(t, h.report.holding())
		require.Equal(t, model.Some(0), h.report.Missing)
	})
}

func TestRestartsChangeNoVerdict(t *testing.T) {
	names := func(r report) (all []string) {
		for _, e := range r.Events {
			all = append(all, words(string(e.Name), e.Device, string(e.Condition), string(e.Reason)))
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		expected := rapid.Bool().Draw(t, "expected")
		steady, restarted := cluster(t, expected), cluster(t, expected)
		for _, turn := range drawHistory(t, incidents) {
			if turn.restart {
				restarted.restart()
			}
			turn.take(steady)
			turn.take(restarted)
			want, got := steady.observe(), restarted.observe()
			require.Equal(t, want.holding(), got.holding())
			require.Equal(t, names(want), names(got))
		}
	})
}

// Scrapes that come between two others, while nothing changes, raise nothing new and end nothing.
func TestEarlyScrapesChangeNoVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		timed, hurried := cluster(t, false), cluster(t, false)
		history := drawHistory(t, incidents[:slices.IndexFunc(incidents, func(s step) bool { return s.name == "early scrape" })])
		for _, turn := range history[:min(len(history), 10)] {
			turn.take(timed)
			turn.take(hurried)
			// Each change lasts for longer than any wait, since a fault's age counts from when it is seen.
			const lasts = 4 * time.Minute
			timed.runFor(lasts, interval)
			hurried.step = earlyScrape
			for range rapid.IntRange(0, 3).Draw(t, "early scrapes") {
				hurried.observe()
			}
			hurried.step = timed.now.Sub(hurried.now) - lasts + 2*interval
			hurried.observe()
			hurried.runFor(lasts-2*interval, interval)
			require.Equal(t, timed.report.holding(), hurried.report.holding())
		}
	})
}

func TestFailedReadsChangeNoVerdict(t *testing.T) {
	faults := func(r report) (all []string) {
		for _, d := range r.Devices {
			for _, v := range d.Verdicts {
				if v.Fault != nil {
					all = append(all, words(d.Name, string(v.Condition)))
				}
			}
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		h := cluster(t, rapid.Bool().Draw(t, "expected"))
		for _, turn := range drawHistory(t, incidents) {
			turn.take(h)
			h.observe()
		}
		before := h.report
		for _, n := range h.nics {
			n.unread, n.dead = true, false
		}
		h.quiet(rapid.IntRange(1, 2*window).Draw(t, "failed scrapes"))
		require.Equal(t, faults(before), faults(h.report))
		require.Equal(t, before.Missing, h.report.Missing)
	})
}

// The state and each counter may show a fall in a different scrape.
func TestAFallCountsOnceHoweverItIsSeen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHost(t)
		h.cfg.FlapCount = rapid.IntRange(1, 6).Draw(t, "flap_count")
		n := h.plug("a").ethtoolDowns(0)
		h.scrape()
		for fall := 1; fall <= 6; fall++ {
			const scrapes = 3
			in := rapid.IntRange(0, scrapes-1)
			state, sysfs, ethtool := rapid.IntRange(-1, scrapes-1).Draw(t, "state"), in.Draw(t, "sysfs"), in.Draw(t, "ethtool")
			for i := range scrapes + 1 {
				n.up()
				if i == state {
					n.down()
				}
				if i == sysfs {
					n.linkDowned(int64(fall))
				}
				if i == ethtool {
					n.ethtoolDowns(int64(fall))
				}
				h.observe()
			}
			require.Equal(t, fall >= h.cfg.FlapCount, h.status(n, model.Flapping).Value, "after %d falls", fall)
		}
	})
}

func TestEventsAloneTellWhichDevicesExist(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHost(t)
		h.scrape()
		told := map[string]bool{}
		for range 40 {
			name := fmt.Sprint("d", rapid.IntRange(0, 3).Draw(t, "device"))
			for _, n := range h.nics {
				n.hidden = n.hidden || n.Name == name
			}
			if rapid.Bool().Draw(t, "register") {
				h.plug(name)
			}
			h.incomplete = rapid.Bool().Draw(t, "incomplete")
			for _, e := range h.observe().Events {
				require.Equal(t, e.Name == model.DeviceRemoved, told[e.Device], "%s %s", e.Name, e.Device)
				if told[e.Device] = true; e.Name == model.DeviceRemoved {
					delete(told, e.Device)
				}
			}
			if !h.incomplete {
				exist := map[string]bool{}
				for _, d := range h.snapshot().Devices {
					exist[d.Name] = true
				}
				require.Equal(t, exist, told)
			}
		}
	})
}
