package health

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// minPeers is how many ports must be alike before one that differs stands out.
const minPeers = 4

// likeness is what the ports of one group have in common. The function's and the
// port's numbers keep a card's second port, which clouds disable, apart from its first.
type likeness struct {
	board, linkLayer, function string
	port                       int
	// planesOf is set instead for the group of one adapter's planes.
	planesOf *device
}

// likenesses returns the groups that the port is in. It has none if it cannot be compared.
func (p *port) likenesses() []likeness {
	d := p.device
	alike := likeness{board: d.seen.Identity.Value.BoardID, linkLayer: p.read.LinkLayer, function: path.Ext(d.Address), port: p.Number}
	switch {
	case d.ignored || alike.board == "" || alike.linkLayer == "" || p.leader != nil || p.isMirror() || d.kind == model.VirtualFunction:
		return nil
	case p.read.Role == model.OrdinaryPort:
		return []likeness{alike}
	default:
		return []likeness{alike, {planesOf: d}}
	}
}

func groupPeers(ports []*port) map[likeness][]*port {
	groups := map[likeness][]*port{}
	for _, p := range ports {
		for _, l := range p.likenesses() {
			groups[l] = append(groups[l], p)
		}
	}
	return groups
}

// comparison is how one value of a port stands to that of its peers.
type comparison[T comparable] struct {
	// alike is how many peers have the port's value, and unlike how many have another.
	alike, unlike int
	// other is one of those other values, and varied says that there are several.
	other  T
	varied bool
}

// compare leaves out the ports whose value is the zero value, which is not known.
func compare[T comparable](p *port, group []*port, valueOf func(*port) T) (c comparison[T]) {
	var none T
	own := valueOf(p)
	for _, peer := range group {
		switch value := valueOf(peer); {
		case peer == p || value == none || own == none:
		case value == own:
			c.alike++
		default:
			c.other = cmp.Or(c.other, value)
			c.varied = c.varied || value != c.other
			c.unlike++
		}
	}
	return c
}

// isOdd reports whether the port is the only one that differs.
func (c comparison[T]) isOdd() bool {
	return c.alike == 0 && !c.varied && 1+c.unlike >= minPeers
}

// outcome keeps a mismatch that holds until most ports are like this one. It is no
// repair that a peer has gone down, or has the same fault.
func (c comparison[T]) outcome(holds bool) outcome {
	switch {
	case c.isOdd() || holds && c.unlike > c.alike:
		return faulty
	case holds && c.alike == 0:
		return unknown
	default:
		return healthy
	}
}

func (m *Monitor) mismatched(p *port, peers map[likeness][]*port) finding {
	v := p.Verdicts[model.Mismatched]
	switch {
	case !p.read.State.Valid || !p.device.seen.Identity.Valid || p.leader != nil && v == nil:
		return finding{}
	case v != nil && v.Reason == model.ReasonSpeed && !p.active():
		return finding{outcome: dormant}
	}
	var held model.Reason
	if v != nil && v.State != suspected {
		held = v.Reason
	}

	found := finding{outcome: healthy}
	for _, l := range p.likenesses() {
		// A port that is left without peers can differ in nothing.
		if len(peers[l]) == 1 {
			continue
		}
		for _, differ := range []func(*port, []*port, model.Reason) finding{m.otherActivity, otherSpeed, otherMTU, otherPFC, otherFirmware} {
			switch f := differ(p, peers[l], held); f.outcome {
			case faulty:
				return f
			case unknown:
				found = f
			case healthy, dormant, lapsed:
			}
		}
	}
	return found
}

// otherActivity holds until the port is active, whatever becomes of its peers.
func (m *Monitor) otherActivity(p *port, group []*port, held model.Reason) finding {
	holds := held != "" && !slices.Contains([]model.Reason{model.ReasonSpeed, model.ReasonMTU, model.ReasonPFC, model.ReasonFirmwareVersion}, held)
	if p.active() || p.Verdicts[model.Down] != nil || p.SetDown || !holds && !compare(p, group, (*port).activity).isOdd() {
		return finding{outcome: healthy}
	}
	f := p.whyDown()
	f.detail = "the other like ports became active, but " + f.detail
	if m.now.Before(p.UpBy) {
		f.wait = startTime
	}
	return f
}

func otherSpeed(p *port, group []*port, held model.Reason) finding {
	if p.device.want.bitsPerSecond != 0 || p.isSlow() {
		return finding{outcome: healthy}
	}
	c := compare(p, group, (*port).speed)
	switch o := c.outcome(held == model.ReasonSpeed); {
	case o != faulty:
		return finding{outcome: o}
	case p.fell && held == "": // The speed may be that of the fallen link.
		return finding{}
	default:
		return fault(model.ReasonSpeed, fmt.Sprintf("it runs at %s, and the other like ports at %s", gbps(p.speed()), gbps(c.other)))
	}
}

func otherMTU(p *port, group []*port, held model.Reason) finding {
	c := compare(p, group, (*port).mtu)
	if o := c.outcome(held == model.ReasonMTU); o != faulty {
		return finding{outcome: o}
	}
	return fault(model.ReasonMTU, fmt.Sprintf("its MTU is %d, and that of the other like ports is %d", p.mtu(), c.other))
}

func otherPFC(p *port, group []*port, held model.Reason) finding {
	c := compare(p, group, (*port).pfc)
	if o := c.outcome(held == model.ReasonPFC); o != faulty {
		return finding{outcome: o}
	}
	return fault(model.ReasonPFC, fmt.Sprintf("it has PFC on %s, and the other like ports on %s", p.pfc(), c.other))
}

func otherFirmware(p *port, group []*port, held model.Reason) finding {
	c := compare(p, group, (*port).firmware)
	if o := c.outcome(held == model.ReasonFirmwareVersion); o != faulty {
		return finding{outcome: o}
	}
	f := fault(model.ReasonFirmwareVersion, fmt.Sprintf("it has firmware %s, and the other like adapters have %s", p.firmware(), c.other))
	f.cause = "firmware of " + slotOf(p.device.Address) + p.device.seen.Identity.Value.SysImageGUID
	return f
}

// activity is 0 until the port's state has been read.
func (p *port) activity() model.PortState {
	if p.State == 0 || p.State == model.PortActive {
		return p.State
	}
	return model.PortInit
}

// speed is the last known speed of the port's slowest link that is up. It is 0 if
// there is none, or if the port is degraded and so no measure for others.
func (p *port) speed() (slowest int64) {
	if p.isSlow() {
		return 0
	}
	for _, l := range p.Links {
		if l.Latest != 0 && (slowest == 0 || l.Latest < slowest) {
			slowest = l.Latest
		}
	}
	return slowest
}

// isSlow reports whether the condition degraded covers the port's speed.
func (p *port) isSlow() bool {
	return slices.ContainsFunc(p.Links, func(l *link) bool { return l.Latest != 0 && l.Latest < max(l.Best, p.device.want.bitsPerSecond) })
}

func (p *port) firmware() string {
	return p.device.seen.Identity.Value.Firmware
}

// mtu is 0 unless it is known. A port that has never been active may not have been set up.
func (p *port) mtu() int {
	if len(p.Links) == 0 || !p.shouldWork() {
		return 0
	}
	return p.Links[0].read.MTU.Value
}

// pfc names the priorities that have PFC on. It is empty unless they are known.
func (p *port) pfc() string {
	if len(p.Links) == 0 || !p.shouldWork() || !p.Links[0].read.PFC.Valid {
		return ""
	}
	switch priorities := p.Links[0].read.Priorities(); len(priorities) {
	case 0:
		return "no priority"
	case 1:
		return fmt.Sprint("priority ", priorities[0])
	default:
		return "priorities " + strings.ReplaceAll(strings.Trim(fmt.Sprint(priorities), "[]"), " ", ", ")
	}
}
