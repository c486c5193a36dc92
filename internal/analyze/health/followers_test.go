package health

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestOneCableIsOneEvent(t *testing.T) {
	h := newHost(t)
	parent := &nic{Device: model.Device{Name: "pf"}}
	owned := h.plugVirtual("vf0", parent, pod) // Listed before its parent.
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
	h.scrape("up pf p", "flapping pf p 1")
	h.scrape("degraded pf p")
	assert.Equal(t, "flapping degraded", h.conditions(owned))
	assert.Empty(t, h.conditions(unused))
}

func TestVirtualFunctionDownAlone(t *testing.T) {
	h := newHost(t)
	vf := h.plugVirtual("vf", h.plug("pf"), pod)
	h.scrape()
	vf.down()
	h.scrape() // The parent may yet follow.
	h.scrape("down vf p")
	assert.Equal(t, []string{"vf 1 down function_down"}, h.report.holding())
	assert.Equal(t, pod, h.report.Events[0].Owner)
	vf.Owner = model.Host
	h.scrape("recovered down vf p")
	assert.Empty(t, h.conditions(vf), "nobody needs it any more")
}

// standingFaults can be given to a port, with the events
// that begin and end them.
var standingFaults = []struct {
	begins, ends string
	spoil, mend  func(*nic)
}{
	{"down", "up", func(n *nic) { n.down() }, func(n *nic) { n.up() }},
	{"degraded", "recovered degraded", func(n *nic) { n.gbps(200) }, func(n *nic) { n.gbps(400) }},
}

func TestVirtualFunctionThatOutlastsItsParentsFault(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	stuck, late := h.plugVirtual("stuck", pf, pod), h.plugVirtual("late", pf, pod)
	h.scrape()
	for _, n := range h.nics {
		n.down()
	}
	h.scrape("down pf p")
	h.quiet(3)
	pf.up()
	h.scrape("up pf p")
	late.up()
	h.scrape("down stuck p")
	h.quiet(3)
	stuck.up()
	h.scrape("up stuck p")
}

func TestParentThatIsLate(t *testing.T) {
	for _, f := range standingFaults {
		for unread := range minute {
			h := newHost(t)
			pf := h.plug("pf")
			vf0, vf1 := h.plugVirtual("vf0", pf, pod), h.plugVirtual("vf1", pf, pod)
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
	vf := h.plugVirtual("vf", pf, pod)
	h.scrape()
	pf.unread = true
	vf.down()
	h.quiet(minute + 1)
	h.scrape("down vf p")
}

func TestVirtualFunctionInAVirtualMachine(t *testing.T) {
	h := newHost(t)
	vf := h.plug("vf")
	vf.Kind = model.GuestFunction
	h.scrape()
	vf.down()
	h.scrape("down vf")
}

func TestPodsComeAndGoQuietly(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	vf, whole := h.plugVirtual("vf", pf, model.Host), h.plug("whole").ethernet(model.InterfaceUp)
	shared := h.plugVirtual("shared", pf, model.Host)
	h.scrape()
	for i := range int64(5) {
		vf.Owner, whole.Owner = pod, pod
		vf.down()
		whole.down().ethernet(model.InterfaceSetDown).linkDowned(2*i + 1)
		h.quiet(2)
		vf.up()
		whole.up().ethernet(model.InterfaceUp)
		shared.up().usedBy(model.PodWorkload("q"))
		h.scrape()
		vf.Owner, whole.Owner = model.Host, model.Host
		vf.down()
		whole.down().ethernet(model.InterfaceSetDown).linkDowned(2*i + 2)
		shared.down().usedBy()
		h.quiet(2)
		assert.Empty(t, h.conditions(vf)+h.conditions(whole)+h.conditions(shared))
	}
}

func TestFunctionsFollowTheUplinkInSwitchdevMode(t *testing.T) {
	h := newHost(t)
	pf := h.plug("pf")
	pf.port.Number, pf.port.Role = 4, model.FirstUplink
	pf.Ports = append([]model.Port{{Number: 1, Role: model.Representor, State: model.Some(model.PortActive)}}, pf.Ports...)
	pf.port = &pf.Ports[1]
	owned, shared := h.plugVirtual("owned", pf, pod), h.plugVirtual("shared", pf, model.Host)
	shared.Users = []model.Usage{{Workload: job("1"), QueuePairs: []model.QueuePairCount{{Port: 1, Count: 1}}}}
	h.scrape()

	pf.linkDowned(3)
	h.scrape("bounced pf p 1", "flapping pf p 1")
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

// In shared mode the device stays on the host, and only its interface goes to the pod.
func TestLinkIsJudgedWhileItsInterfaceIsInAPod(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").ethernet(model.InterfaceUp)
	h.scrape()
	n.ethernet(model.InterfaceHidden).usedBy(pod).linkDowned(1)
	h.quiet(2)
	for _, want := range [][]string{nil, nil, {"failing a p"}} {
		n.count(symbolErrors, 100)
		h.scrape(want...)
	}
	n.linkDowned(4)
	h.scrape("bounced a p", "flapping a p")
}

func TestInterfaceThatGoesFromPodToPodDoesNotFlap(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").ethernet(model.InterfaceUp)
	h.scrape()
	for i := range int64(10) {
		n.ethernet(model.InterfaceHidden).usedBy(model.PodWorkload(fmt.Sprint(i))).linkDowned(i+1).count(symbolErrors, 100)
		h.quiet(2)
	}
}

// Often only one of a socket-direct port's two interfaces is configured.
func TestSocketDirectLinkWhoseFirstInterfaceIsSetDown(t *testing.T) {
	h := newHost(t)
	both := h.plugAdapters(2)
	for _, n := range both {
		n.ethernet(model.InterfaceUp).Identity.Value.SysImageGUID, n.port.PhysicalName = "card", "p0"
	}
	both[1].usedBy(job("1"))
	h.scrape()
	both[0].down().ethernet(model.InterfaceSetDown)
	h.quiet(window)
	for _, n := range both {
		n.linkDowned(3)
	}
	h.scrape("bounced a1 1", "flapping a1 1")
}
