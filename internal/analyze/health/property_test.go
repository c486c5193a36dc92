package health

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// disturb makes any change to a device's link, or to what can be read of it.
func disturb(t *rapid.T, h *host, n *nic) {
	rapid.SampledFrom([]func(){
		func() { n.up() },
		func() { n.down() },
		func() { n.gbps(rapid.SampledFrom([]int64{100, 200, 400}).Draw(t, "speed")) },
		func() { n.pcie(32, rapid.SampledFrom([]int64{8, 16}).Draw(t, "lanes")) },
		func() { n.linkDowned(rapid.SampledFrom([]int64{0, 1, 2, 5, 255}).Draw(t, "link_downed")) },
		func() { n.ethtoolDowns(rapid.SliceOfN(rapid.Int64Range(0, 9), 0, 2).Draw(t, "ethtool")...) },
		func() { n.unread = !n.unread },
		func() {
			n.Owner = rapid.SampledFrom([]model.Workload{model.Host, model.PodWorkload("p")}).Draw(t, "owner")
		},
		func() { h.reload(n) },
		func() { h.now = h.now.Add(h.cfg.FlapWindow / 2) },
	}).Draw(t, "change")()
}

// story is what events have said of each device's conditions.
type story map[string]map[model.Condition]bool

func (s story) hear(t *rapid.T, events []model.Event) {
	for _, e := range events {
		c, ok := map[model.EventName]model.Condition{model.PortDown: "down", model.PortUp: "down", model.PortFlapping: model.Flapping, model.PortDegraded: model.Degraded, model.PortRecovered: e.Condition}[e.Name]
		if ok {
			begins := e.Name != model.PortUp && e.Name != model.PortRecovered
			require.NotEqual(t, s[e.Device][c], begins, "%s changes nothing on %s", e.Name, e.Device)
			s[e.Device][c] = begins
		}
	}
}

func TestEventsAloneTellTheStatus(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The function is expected, since the down of an unused one ends without an event.
		h := newHost(t, expect(rapid.SampledFrom([]glob.Pattern{"vf", "*"}).Draw(t, "expect"), 0, 200))
		pf, vf := h.plug("pf"), h.plug("vf")
		vf.Virtual, vf.Parent = true, pf.Name
		h.scrape()
		told := story{"pf": {}, "vf": {}}
		late := map[model.Condition]int{}
		for range 160 {
			disturb(t, h, h.nics[rapid.IntRange(0, 1).Draw(t, "device")])
			told.hear(t, h.observe().Events)

			s := h.status(pf)
			require.Equal(t, told["pf"]["down"], s.Down.Value)
			require.Equal(t, told["pf"][model.Flapping], s.Flapping.Value)
			require.Equal(t, told["pf"][model.Degraded] && h.devices[pf.Key].ports[0].active, s.Degraded.Value)

			if vf.unread {
				continue
			}
			s = h.status(vf)
			patience := 1
			if pf.unread {
				patience = unreadScrapes
			}
			for c, holds := range map[model.Condition]bool{"down": s.Down.Value, model.Flapping: s.Flapping.Value, model.Degraded: s.Degraded.Value} {
				if told["vf"][c] && (c != model.Degraded || vf.port.State.Value == model.PortActive) {
					require.True(t, holds, "the end of %s went untold", c)
				}
				if late[c]++; !holds || told["vf"][c] || told["pf"][c] {
					late[c] = 0
				}
				require.LessOrEqual(t, late[c], patience, "%s went untold", c)
			}
		}
	})
}

// disturbed returns a parent and its virtual function after a random history.
func disturbed(t *rapid.T) *host {
	h := newHost(t, rapid.SliceOfN(rapid.Just(expect("*", 2, 200)), 0, 1).Draw(t, "expect")...)
	vf := h.plug("vf")
	vf.Virtual, vf.Parent = true, h.plug("pf").Name
	h.scrape()
	for range rapid.IntRange(1, 60).Draw(t, "scrapes") {
		disturb(t, h, h.nics[rapid.IntRange(0, 1).Draw(t, "device")])
		h.observe()
	}
	return h
}

func TestEveryVerdictClears(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := disturbed(t)
		for _, n := range h.nics {
			n.up().gbps(400).pcie(32, 16).unread = false
		}
		for range window + 1 {
			h.observe()
		}
		require.Empty(t, h.conditions(h.nics[0])+h.conditions(h.nics[1]))
		h.quiet(window)
	})
}

func TestAFailedScrapeChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := disturbed(t)
		before := h.report
		for _, n := range h.nics {
			n.unread = true
		}
		h.quiet(rapid.IntRange(1, 2*window).Draw(t, "failed scrapes"))
		require.Equal(t, before.verdicts(), h.report.verdicts())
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
			require.Equal(t, fall >= h.cfg.FlapCount, h.status(n).Flapping.Value, "after %d falls", fall)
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
