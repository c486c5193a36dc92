package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// ignore restarts the receiver with another health.ignore.
func (h *host) ignore(patterns ...glob.PortPattern) {
	h.cfg.Ignore = patterns
	h.restart()
}

func TestFaultReturnsOnceItsDeviceIsNoLongerIgnored(t *testing.T) {
	for _, f := range standingFaults {
		h := newHost(t)
		n := h.plug("a")
		h.scrape()
		f.spoil(n)
		h.scrape(f.begins + " a")

		h.ignore("a")
		h.scrape("recovered " + f.begins + " a")
		assert.Equal(t, "a port 1 no longer counts as "+f.begins+": health.ignore names it", h.detail())
		h.reboot() // The kernel's counters no longer show that the port has worked.
		h.quiet(2 * hour)
		assert.Empty(t, h.conditions(n))

		h.ignore()
		h.scrape(f.begins + " a")
	}
}

func TestIgnoredDeviceRaisesNothing(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	vf := h.plugVirtual("vf", pf, pod)
	h.ignore("vf")
	h.scrape()
	pf.down()
	vf.down()
	h.scrape("down pf p")
	assert.Equal(t, []string{"pf 1 down no_link"}, h.report.holding())

	h.ignore("vf", "pf")
	pf.up()
	h.scrape("recovered down pf p")
	pf.linkDowned(5)
	h.quiet(window + 1)
	h.ignore()
	vf.up()
	h.quiet(2)
}

func TestIgnoredFunctionDoesNotMakeItsLinkNeeded(t *testing.T) {
	t.Run("a job uses it", func(t *testing.T) {
		h := newHost(t)
		pf := h.plug("pf").ethernet(model.InterfaceUp)
		vf := h.plugVirtual("vf", pf, model.Host).ethernet(model.InterfaceUp).usedBy(job("1"))
		h.ignore("vf")
		h.scrape()
		pf.down().ethernet(model.InterfaceSetDown)
		vf.down()
		h.quiet(2 * minute)
	})
	t.Run("health.expect names it", func(t *testing.T) {
		h := newHost(t, expect("vf", 0, 0))
		h.plugVirtual("vf", h.plug("pf").down(), model.Host).down()
		h.ignore("vf")
		h.quiet(2 * minute)
	})
}

func TestCounterThatFillsWhileIgnoredIsReportedAfterwards(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	n.count(symbolErrors, symbolErrors.Max)
	h.scrape("saturated symbol_error a")

	h.ignore("a")
	n.count(symbolErrors, -symbolErrors.Max)
	n.down()
	h.scrape()
	n.count(symbolErrors, symbolErrors.Max)
	n.up()
	h.quiet(minute)
	h.ignore()
	h.scrape("saturated symbol_error a")
}

func TestRepairWhileIgnoredIsNoticed(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	for range 4 {
		n.count(symbolErrors, 20000) // This fills the counter, which then hides further errors.
		h.observe()
	}
	require.Equal(t, "failing", h.conditions(n))

	h.ignore("a")
	h.scrape("recovered failing a")
	n.down().linkDowned(1)
	h.scrape()
	n.up()
	h.quiet(hour)
	h.ignore()
	h.quiet(2)
}

func TestPortThatStartsWhileIgnoredHasItsMinute(t *testing.T) {
	for name, start := range map[string]func(*host, *nic){
		"the driver is reloaded": func(h *host, n *nic) { h.reload(n).down() },
		"the interface is set up": func(h *host, n *nic) {
			n.down().ethernet(model.InterfaceSetDown)
			h.quiet(2 * minute)
			n.ethernet(model.InterfaceUp)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			n := h.plug("a").ethernet(model.InterfaceUp)
			h.scrape()
			h.ignore("a")
			h.scrape()
			start(h, n)
			h.observe()
			h.ignore()
			h.quiet(minute - 1)
			h.scrape("down a")
		})
	}
}

func TestBestSpeedIsLearnedWhileIgnored(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.ignore("a")
	h.quiet(2)
	n.gbps(200)
	h.scrape()
	h.ignore()
	h.scrape("degraded a")
}

func TestFunctionOfAnIgnoredDeviceIsJudgedOnItsOwn(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	vf := h.plugVirtual("vf", pf, model.Host).usedBy(job("1"))
	h.scrape()
	h.ignore("pf")
	h.scrape()
	pf.down()
	vf.down()
	h.scrape("down vf 1")
}

func TestIgnoringOnePortLeavesTheOtherJudged(t *testing.T) {
	h := newHost(t)
	n := h.plugAdapters(1)[0]
	second := n.addPort()
	h.ignore("a0:1")
	h.scrape()
	n.down()
	second.State.Value = 1
	h.scrape("down a0")
	assert.Equal(t, []string{"a0 2 down no_link"}, h.report.holding())
	n.hidden = true
	h.scrape("removed a0")
	assert.Equal(t, model.Some(1), h.report.Missing)
}

func TestExpectingOnePortLeavesTheOtherSpare(t *testing.T) {
	h := newHost(t, expect("a:1", 0, 0))
	h.plug("a").down().addPort()
	h.scrape("down a")
	assert.Equal(t, []string{"a 1 down no_link"}, h.report.holding())
}

func TestAdviceIgnoresTheRemovedAdapterAndNotTheHeirOfItsName(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(3)
	h.scrape()
	all[1].hidden, all[2].Name = true, "a1"
	h.reboot()
	h.runFor(2*time.Minute, interval)
	require.Contains(t, h.report.Lacks[0].Advice, `add "guid1" to health.ignore`)

	h.ignore("guid1")
	all[2].down()
	h.scrape("down a1")
	assert.Equal(t, model.Some(0), h.report.Missing)
	assert.Equal(t, []string{"guid1"}, h.report.Ignore)
}

func TestIgnoringLosesNothing(t *testing.T) {
	h := newHost(t)
	all := h.plugAdapters(2)
	h.scrape()
	all[0].hidden, all[1].Fatal = true, model.Some(firmwareStopped)
	h.scrape("removed a0", "unresponsive a1")
	all[1].Fatal.Valid = false
	h.ignore("a*")
	h.scrape("recovered unresponsive a1")
	h.restart()
	h.quiet(hour)
	h.ignore()
	h.scrape("unresponsive a1")
	assert.Equal(t, []string{"a0 node"}, h.report.missing())
}
