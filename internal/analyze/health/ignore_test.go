package health

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// ignore restarts the receiver with another health.ignore.
func (h *host) ignore(patterns ...glob.Pattern) {
	h.cfg.Ignore = patterns
	h.restart()
}

func TestFaultReturnsOnceItsDeviceIsNoLongerIgnored(t *testing.T) {
	for _, f := range faults {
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

func TestFallsOfAnIgnoredDeviceNeverCount(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	h.ignore("a")
	h.scrape()
	n.linkDowned(5)
	h.scrape()
	h.ignore()
	h.quiet(window)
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
