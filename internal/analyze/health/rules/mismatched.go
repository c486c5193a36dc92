package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func init() { register(model.Mismatched, mismatched) }

// differences has the ways in which a port is compared with its group. Each is given
// the reason for which the port is mismatched already, if any.
var differences = []func(p *Port, g *group, held model.Reason) faults.Finding{
	otherActivity, otherSpeed, otherAddress, otherMTU, otherPFC, otherFirmware,
}

// mismatched finds a fault that was there before the receiver first ran.
func mismatched(p *Port, held *faults.Fault) faults.Finding {
	switch {
	case !p.Read.State.Valid || !p.Device.Read.Identity.Valid || p.Leader != nil && held == nil:
		return unknown
	case reasonOf(held) == model.ReasonSpeed && !p.Active():
		return dormant
	case !isRaised(held):
		held = nil
	}
	found := healthy
	for _, g := range p.groups {
		for _, differ := range differences {
			f := differ(p, g, reasonOf(held))
			if f.Outcome == faults.Faulty {
				return f
			}
			if f.Outcome == faults.Unknown {
				found = unknown
			}
		}
	}
	return found
}

// otherActivity holds until the port is active, whatever becomes of its peers.
func otherActivity(p *Port, g *group, held model.Reason) faults.Finding {
	holds := held != "" && !slices.Contains([]model.Reason{model.ReasonSpeed, model.ReasonMTU, model.ReasonPFC, model.ReasonFirmwareVersion}, held)
	if p.Active() || p.has(model.Down) || p.SetDown || !holds && !g.activity.compare(p.activity()).isOdd() {
		return healthy
	}
	f := p.whyDown()
	f.Detail = "the other like ports became active, but " + f.Detail
	if p.IsStarting() {
		f.Wait = evidence.StartTime
	}
	return f
}

func otherSpeed(p *Port, g *group, held model.Reason) faults.Finding {
	if p.Expected.BitsPerSecond != 0 || p.isSlow() {
		return healthy
	}
	c := g.speed.compare(p.speed())
	switch outcome := c.outcome(held == model.ReasonSpeed); {
	case outcome != faults.Faulty:
		return faults.Finding{Outcome: outcome}
	case p.Fell && held == "": // The speed may be that of the fallen link.
		return unknown
	default:
		return fault(model.ReasonSpeed, fmt.Sprintf("it runs at %s, and the other like ports at %s", gbps(p.speed()), gbps(c.other)))
	}
}

// otherAddress finds a RoCE port that lacks the kind of GID through which jobs reach its peers.
func otherAddress(p *Port, g *group, held model.Reason) faults.Finding {
	c := g.addressKind.compare(p.addressKind())
	switch outcome := c.outcome(held == model.ReasonNoAddress); {
	case outcome != faults.Faulty:
		return faults.Finding{Outcome: outcome}
	case c.other < p.addressKind(): // An address more than the others have harms no job.
		return healthy
	}
	f := fault(model.ReasonNoAddress, fmt.Sprintf("it has no %s address, and the other like ports have one", addressNames[c.other]))
	// GIDs are read once a minute, and an interface gets its address after its link.
	if p.Host.Since(p.Links[0].CameUp) < 2*evidence.StartTime {
		f.Wait = 2 * evidence.StartTime
	}
	return f
}

func otherMTU(p *Port, g *group, held model.Reason) faults.Finding {
	c := g.mtu.compare(p.mtu())
	if outcome := c.outcome(held == model.ReasonMTU); outcome != faults.Faulty {
		return faults.Finding{Outcome: outcome}
	}
	return fault(model.ReasonMTU, fmt.Sprintf("its MTU is %d, and that of the other like ports is %d", p.mtu(), c.other))
}

func otherPFC(p *Port, g *group, held model.Reason) faults.Finding {
	c := g.pfc.compare(p.pfc())
	if outcome := c.outcome(held == model.ReasonPFC); outcome != faults.Faulty {
		return faults.Finding{Outcome: outcome}
	}
	return fault(model.ReasonPFC, fmt.Sprintf("it has PFC on %s, and the other like ports on %s", p.pfc(), c.other))
}

func otherFirmware(p *Port, g *group, held model.Reason) faults.Finding {
	c := g.firmware.compare(p.firmware())
	if outcome := c.outcome(held == model.ReasonFirmwareVersion); outcome != faults.Faulty {
		return faults.Finding{Outcome: outcome}
	}
	card := evidence.SlotOf(p.Device.Read.PCIAddress) + p.Device.Read.Identity.Value.SysImageGUID
	return faultAt("firmware of "+card, model.ReasonFirmwareVersion, fmt.Sprintf("it has firmware %s, and the other like adapters have %s", p.firmware(), c.other))
}

// activity is 0 until the port's state has been read.
func (p *Port) activity() model.PortState {
	if p.State == 0 || p.State == model.PortActive {
		return p.State
	}
	return model.PortInit
}

// speed is the last known speed of the port's slowest link that is up. It is 0 if
// there is none, or if the port is degraded and so no measure for others.
func (p *Port) speed() (slowest int64) {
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
func (p *Port) isSlow() bool {
	return slices.ContainsFunc(p.Links, func(l *evidence.Link) bool {
		return l.Latest != 0 && l.Latest < max(l.Best, p.Expected.BitsPerSecond)
	})
}

// addressKind ranks a port's best GID as RoCE applications do. It is 0 if that is not known.
type addressKind int

const (
	linkLocalOnly addressKind = iota + 1
	ipv6Address
	ipv4Address
)

var addressNames = map[addressKind]string{ipv6Address: "IPv6", ipv4Address: "IPv4"}

func (p *Port) addressKind() addressKind {
	switch gids := p.Read.GIDs; {
	case p.Read.LinkLayer != model.LinkEthernet || !p.Active() || p.IsTenants() || len(gids) == 0 || len(p.Links) == 0:
		return 0
	case gids[0].Is4In6():
		return ipv4Address
	case !gids[0].IsLinkLocalUnicast():
		return ipv6Address
	default:
		return linkLocalOnly
	}
}

func (p *Port) firmware() string {
	return p.Device.Read.Identity.Value.Firmware
}

// mtu is 0 unless it is known. A port that has never been active may not have been set up.
func (p *Port) mtu() int {
	if len(p.Links) == 0 || !p.ShouldWork() {
		return 0
	}
	return p.Links[0].Read.MTU.Value
}

// pfc names the priorities that have PFC on. It is empty unless they are known.
func (p *Port) pfc() string {
	if len(p.Links) == 0 || !p.ShouldWork() || !p.Links[0].Read.PFC.Valid {
		return ""
	}
	switch priorities := p.Links[0].Read.Priorities(); len(priorities) {
	case 0:
		return "no priority"
	case 1:
		return fmt.Sprint("priority ", priorities[0])
	default:
		return "priorities " + strings.ReplaceAll(strings.Trim(fmt.Sprint(priorities), "[]"), " ", ", ")
	}
}
