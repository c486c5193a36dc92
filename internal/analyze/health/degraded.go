package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const giga = 1e9

// updateSpeeds learns each link's best speed. A port may go down between the reads
// of its state and its speed, and then shows a wrong one. So a speed counts only
// as far as the next look bears it out.
func (p *port) updateSpeeds() {
	if !p.read.State.Valid {
		return
	}
	for _, l := range p.Links {
		speed := l.read.BitsPerSecond
		switch {
		case !p.active() || l.Lost:
			l.Best, l.Latest = cmp.Or(l.Best, l.Latest), 0
		case speed.Valid:
			l.Best, l.Latest = max(cmp.Or(l.Best, l.Latest), min(l.Latest, speed.Value)), speed.Value
		}
	}
}

func (p *port) forgetSpeeds() {
	for _, l := range p.Links {
		l.Best, l.Latest = 0, 0
	}
}

// degraded judges only a port that is active: an idle adapter may slow its PCIe
// link to save power.
func (m *Monitor) degraded(p *port) finding {
	switch {
	case !p.read.State.Valid || p.isMirror():
		return finding{}
	case !p.active():
		return finding{outcome: dormant}
	}
	f := p.worstOf(model.Degraded, []aspect{
		{model.ReasonBondMember, m.lostMember(p)},
		{model.ReasonSpeed, p.slowLink()},
		{model.ReasonPCIe, slowHop(p.device.seen.PCIe.Hops)},
	})
	// A link changes its speed by falling, which is what its jobs die of.
	if fall := p.lastFall(); f.reason == model.ReasonSpeed && m.now.Sub(fall) < m.cfg.FlapWindow {
		f.began = fall
	}
	return f
}

func (m *Monitor) lostMember(p *port) finding {
	if !p.read.Described {
		return finding{}
	}
	f := finding{outcome: lapsed}
	for _, l := range p.Links {
		switch {
		case l.Lost:
			f = fault(model.ReasonBondMember, fmt.Sprintf("the bond's member %s is down", l.interfaceName()))
			if l.read.Trouble != "" {
				f.detail += " (" + troubles[l.read.Trouble] + ")"
			}
			if m.now.Before(l.UpBy) {
				f.wait = startTime
			}
			return f
		case l.read.Carrier.Valid:
			f.outcome = healthy
		}
	}
	return f
}

// slowLink compares a port that follows another only with what is expected of it.
func (p *port) slowLink() finding {
	f := finding{outcome: healthy}
	if len(p.Links) == 0 {
		f.outcome = unknown
	}
	for _, l := range p.Links {
		want, basis := p.device.want.bitsPerSecond, "expected"
		if l.Best > want && p.leader == nil {
			want, basis = l.Best, "it had before"
		}
		switch speed := l.read.BitsPerSecond; {
		case l.Lost:
		case !speed.Valid || p.fell: // The speed may be that of the fallen link.
			f.outcome = unknown
		case speed.Value < want:
			subject := "it"
			if l.Member != "" {
				subject = l.read.Interface
			}
			return fault(model.ReasonSpeed, fmt.Sprintf("%s runs at %s, not the %s %s", subject, gbps(speed.Value), gbps(want), basis))
		}
	}
	return f
}

func gbps(bitsPerSecond int64) string {
	return fmt.Sprintf("%g Gb/s", float64(bitsPerSecond)/giga)
}

// slowHop compares each PCIe hop with the lesser of its two ends.
func slowHop(hops []model.PCIeHop) finding {
	f := finding{outcome: lapsed}
	for i, hop := range hops {
		if hop.PortUnknown {
			continue
		}
		var short []string
		if hop.Speed.Valid && hop.SpeedLimit.Valid && hop.Speed.Value < hop.SpeedLimit.Value {
			short = append(short, fmt.Sprintf("runs at %g of %g GT/s", float64(hop.Speed.Value)/giga, float64(hop.SpeedLimit.Value)/giga))
		}
		if hop.Lanes.Valid && hop.LanesLimit.Valid && hop.Lanes.Value < hop.LanesLimit.Value {
			short = append(short, fmt.Sprintf("uses %d of %d lanes", hop.Lanes.Value, hop.LanesLimit.Value))
		}
		switch {
		case short != nil:
			subject := "PCIe"
			if i > 0 {
				subject = "the PCIe switch's uplink to " + hop.Port
			}
			f = fault(model.ReasonPCIe, subject+" "+strings.Join(short, " and "))
			f.cause = "hop " + hop.Port
			return f
		case !hop.Speed.Valid || !hop.SpeedLimit.Valid || !hop.Lanes.Valid || !hop.LanesLimit.Valid:
			f.outcome = unknown
		case f.outcome == lapsed:
			f.outcome = healthy
		}
	}
	return f
}
