package health

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestFunctionsFollowTheUplinkInSwitchdevMode(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	pf.port.Number, pf.port.Uplink = 4, true
	pf.Ports = append([]model.Port{{Number: 1, State: model.Some(model.PortActive)}}, pf.Ports...) // A representor.
	pf.port = &pf.Ports[1]
	owned, shared := h.plugVirtual("owned", pf, model.PodWorkload("p")), h.plugVirtual("shared", pf, model.Host)
	shared.Users = []model.Usage{{Workload: job("1"), QueuePairs: []model.QueuePairCount{{Port: 1, Count: 1}}}}
	h.scrape()

	pf.linkDowned(3)
	h.scrape("flapping pf p 1")
	assert.Equal(t, "flapping", h.conditions(owned))
	for _, n := range h.nics {
		n.down()
	}
	h.scrape("down pf p 1")
	h.quiet(3)
	for _, n := range h.nics {
		n.up()
	}
	h.scrape("up pf p 1")
	shared.usedBy().down()
	h.quiet(3)
}

func TestUsersThatCannotBeListedAreStillThere(t *testing.T) {
	h := newHost(t)
	vf := h.plugVirtual("vf", h.plug("pf"), model.Host).usedBy(job("1"))
	h.scrape()
	vf.usedBy().UsersListed = false
	h.quiet(3)
	vf.down()
	h.scrape()
	h.scrape("down vf 1")
	h.quiet(3)
	assert.Equal(t, "down", h.conditions(vf))

	vf.UsersListed = true
	h.scrape()
	assert.Empty(t, h.conditions(vf))
}

func TestUsersStayBehindWhenADeviceMoves(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").usedBy(job("1"))
	h.scrape()
	n.usedBy().UsersListed = false
	n.Owner = model.PodWorkload("p")
	h.quiet(2)
	n.down()
	h.scrape("down a p")
}

func TestDownOfADeviceThatWasBeingReleasedEnds(t *testing.T) {
	for _, c := range []struct {
		layer   string
		scrapes int
		want    string
	}{{"Ethernet", 0, ""}, {"Ethernet", 1, "down"}, {"InfiniBand", 0, "down"}} {
		h := newHost(t)
		n := h.plug("a")
		n.Owner, n.port.LinkLayer = model.PodWorkload("p"), c.layer
		h.scrape()
		n.down()
		h.scrape("down a p")
		h.quiet(c.scrapes)
		n.Owner = model.Host
		h.quiet(3)
		assert.Equal(t, c.want, h.conditions(n), c)
	}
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
