package health

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestReloadIsToldOnceTheSnapshotIsComplete(t *testing.T) {
	h := newHost(t)
	h.searched = true
	n := h.plug("a")
	h.quiet(transitScrapes + 1)
	h.reload(n)
	h.incomplete = true
	h.scrape()
	h.incomplete = false
	h.scrape("removed a", "added a")
}

func TestReloadKeepsAFault(t *testing.T) {
	for _, f := range standingFaults {
		h := newHost(t)
		n := h.plug("a")
		h.scrape()
		f.spoil(n)
		h.scrape(f.begins + " a")

		h.reload(n)
		h.scrape("removed a", "added a")
		assert.Equal(t, f.begins, h.conditions(n))

		n.hidden = true
		h.scrape("removed a")
		h.quiet(2 * hour)
		h.reload(n)
		h.scrape("added a")
		assert.Equal(t, f.begins, h.conditions(n))

		h.quiet(2 * minute)
		f.mend(n)
		h.scrape(f.ends + " a")
	}
}

func TestHealthyReloadIsNeitherDownNorAFlap(t *testing.T) {
	h := newHost(t, expect("*", 0, 0))
	h.cfg.FlapCount = 1
	pf := h.plug("pf")
	vf := h.plugVirtual("vf", pf, pod)
	h.scrape()
	h.reload(pf).down().linkDowned(1)
	vf.down()
	h.scrape("removed pf p", "added pf p")
	h.quiet(minute - 1)
	pf.up()
	vf.up()
	h.quiet(2)
}

func TestPortThatAReloadLeavesDown(t *testing.T) {
	h := newHost(t)
	used, unused := h.plug("a"), h.plug("b").down()
	h.scrape()
	h.reload(used).down()
	h.reload(unused)
	h.scrape("removed a", "removed b", "added a", "added b")
	h.quiet(minute - 1)
	h.scrape("down a")
}

func TestPortThatCameUpAfterAReloadHasSettled(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	h.scrape()
	h.reload(n)
	h.scrape("removed a", "added a")
	n.down()
	h.scrape("down a")
}

func TestFaultFollowsThePCIAddress(t *testing.T) {
	h := newHost(t)
	h.searched = true
	slow, fast := h.plug("a").at("0000:01:00.0").gbps(100), h.plug("b").at("0000:02:00.0")
	h.scrape()
	fast.gbps(200)
	h.scrape("degraded b")
	h.reload(slow).Name, h.reload(fast).Name = "b", "c"
	h.scrape("removed a", "removed b", "added b", "added c")
	assert.Empty(t, h.conditions(slow))
	assert.Equal(t, "degraded", h.conditions(fast))
}

func TestSubfunctionsAreNotTakenForEachOther(t *testing.T) {
	const address = "0000:01:00.0"
	h := newHost(t)
	pf := h.plug("pf").at(address)
	first := h.plugVirtual("sf0", pf, model.Host).at(address)
	h.quiet(transitScrapes + 1)
	first.hidden = true
	h.plugVirtual("sf1", pf, model.Host).at(address).gbps(100)
	h.scrape("added sf1")
	first.hidden = false
	h.quiet(2)
}
