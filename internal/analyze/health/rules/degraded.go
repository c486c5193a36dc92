package rules

import (
	"fmt"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const giga = 1e9

func init() { register(model.Degraded, degraded) }

// degraded judges only a port that is active: an idle adapter may slow its PCIe
// link to save power.
func degraded(p *Port, held *faults.Fault) faults.Finding {
	switch {
	case !p.Read.State.Valid || p.IsMirror():
		return unknown
	case !p.Active():
		return dormant
	}
	f := worstOf(held,
		aspect{model.ReasonBondMember, p.lostMember()},
		aspect{model.ReasonSpeed, p.slowLink()},
		aspect{model.ReasonPCIe, slowHop(p.Device.Read.PCIe.Hops)},
	)
	// A link changes its speed by falling, which is what its jobs die of.
	if f.Reason == model.ReasonSpeed && p.Host.Since(p.LastFall()) < p.Host.FlapWindow {
		f.FirstSign = p.LastFall()
	}
	return f
}

func (p *Port) lostMember() faults.Finding {
	if !p.Read.Described {
		return unknown
	}
	f := expired
	for _, l := range p.Links {
		switch {
		case l.Lost:
			f = fault(model.ReasonBondMember, fmt.Sprintf("the bond's member %s is down", l.InterfaceName()))
			if l.Read.Trouble != "" {
				f.Detail += " (" + troubles[l.Read.Trouble] + ")"
			}
			if p.Host.Now.Before(l.UpBy) {
				f.Wait = evidence.StartTime
			}
			return f
		case l.Read.LeftOut:
			f = fault(model.ReasonBondMember, fmt.Sprintf("the bond's member %s has a link, but LACP has left it out", l.InterfaceName()))
			if p.Host.Since(l.CameUp) < evidence.StartTime { // LACP may still be negotiating.
				f.Wait = evidence.StartTime
			}
			return f
		case l.Read.Carrier.Valid:
			f = healthy
		}
	}
	return f
}

// slowLink compares a port that follows another only with what is expected of it.
func (p *Port) slowLink() faults.Finding {
	f := healthy
	if len(p.Links) == 0 {
		f = unknown
	}
	for _, l := range p.Links {
		want, basis := p.Expected.BitsPerSecond, "expected"
		if want == 0 && p.Leader == nil {
			want, basis = l.Best, "it had before"
		}
		switch speed := l.Read.BitsPerSecond; {
		case l.Lost:
		case !speed.Valid || p.Fell: // The speed may be that of the fallen link.
			f = unknown
		case speed.Value < want:
			subject := "it"
			if l.Member != "" {
				subject = l.Read.Interface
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
func slowHop(hops []model.PCIeHop) faults.Finding {
	f := expired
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
			return faultAt("hop "+hop.Port, model.ReasonPCIe, subject+" "+strings.Join(short, " and "))
		case !hop.Speed.Valid || !hop.SpeedLimit.Valid || !hop.Lanes.Valid || !hop.LanesLimit.Valid:
			f = unknown
		case f.Outcome == faults.Expired:
			f = healthy
		}
	}
	return f
}
