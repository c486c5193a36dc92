package health

import (
	"fmt"
	"path"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// minPeers is how many ports must be alike before one that differs stands out.
const minPeers = 4

// likeness is what the ports of one group have in common. The function's and the
// port's numbers keep a card's second port, which clouds disable, apart from its first.
type likeness struct {
	board, linkLayer, function string
	port                       int
}

func (p *port) likeness() (l likeness, hasPeers bool) {
	d := p.device
	l = likeness{d.seen.Identity.Value.BoardID, p.read.LinkLayer, path.Ext(d.Address), p.Number}
	return l, l.board != "" && l.linkLayer != "" && p.leader == nil && !p.isMirror() && d.kind != model.VirtualFunction
}

func groupPeers(ports []*port) map[likeness][]*port {
	groups := map[likeness][]*port{}
	for _, p := range ports {
		if l, ok := p.likeness(); ok {
			groups[l] = append(groups[l], p)
		}
	}
	return groups
}

// oddOneOut reports whether p is the only port whose value differs, and returns the
// others' value. Ports whose value is the zero value are not compared.
func oddOneOut[T comparable](p *port, group []*port, valueOf func(*port) T) (others T, odd bool) {
	var none T
	own, compared := valueOf(p), 1
	for _, peer := range group {
		switch value := valueOf(peer); {
		case peer == p || value == none:
		case value == own || others != none && value != others:
			return none, false
		default:
			others = value
			compared++
		}
	}
	return others, own != none && compared >= minPeers
}

func (m *Monitor) mismatched(p *port, peers map[likeness][]*port) finding {
	l, ok := p.likeness()
	v := p.Verdicts[model.Mismatched]
	switch {
	case !p.read.State.Valid || !p.device.seen.Identity.Valid || p.leader != nil && v == nil:
		return finding{}
	case !ok:
		return finding{outcome: healthy}
	case v != nil && v.Reason == model.ReasonSpeed && !p.active():
		return finding{outcome: dormant}
	}

	group := peers[l]
	if _, odd := oddOneOut(p, group, (*port).activity); odd && !p.active() && p.Verdicts[model.Down] == nil && !p.SetDown {
		f := p.whyDown()
		f.detail = fmt.Sprintf("it is the only one of %d like ports that is not active, and %s", len(group), f.detail)
		if m.now.Before(p.UpBy) {
			f.wait = startTime
		}
		return f
	}
	if others, odd := oddOneOut(p, group, (*port).speed); odd && p.device.want.bitsPerSecond == 0 && !p.isSlow() {
		if p.fell && v == nil { // The speed may be that of the fallen link.
			return finding{}
		}
		return fault(model.ReasonSpeed, fmt.Sprintf("it runs at %s, and the other like ports at %s", gbps(p.speed()), gbps(others)))
	}
	if others, odd := oddOneOut(p, group, (*port).firmware); odd {
		f := fault(model.ReasonFirmwareVersion, fmt.Sprintf("it has firmware %s, and the other like adapters have %s", p.firmware(), others))
		f.cause = "firmware of " + p.device.Address[:len(p.device.Address)-len(l.function)] + p.device.seen.Identity.Value.SysImageGUID
		return f
	}
	return finding{outcome: healthy}
}

// activity is 0 until the port's state has been read.
func (p *port) activity() model.PortState {
	if p.State == 0 || p.State == model.PortActive {
		return p.State
	}
	return model.PortInit
}

// speed is the last known speed of the port's slowest link that is up, or 0.
func (p *port) speed() (slowest int64) {
	for _, l := range p.Links {
		if l.Latest != 0 && (slowest == 0 || l.Latest < slowest) {
			slowest = l.Latest
		}
	}
	return slowest
}

// isSlow reports whether the condition degraded covers the port's speed.
func (p *port) isSlow() bool {
	return slices.ContainsFunc(p.Links, func(l *link) bool { return l.Latest != 0 && l.Latest < l.Best })
}

func (p *port) firmware() string {
	return p.device.seen.Identity.Value.Firmware
}
