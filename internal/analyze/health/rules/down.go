package rules

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// releaseTime is how long a pod's port may be down, with no process on it,
	// before the network plugin takes it back.
	releaseTime = 5 * time.Second
	// physicalDisabled is the physical state of a port that is switched off. Some
	// adapters also show it without a cable, and on Ethernet all do.
	physicalDisabled = 3
)

func init() { register(model.Down, down) }

// down needs a sign that the port should work, since healthy hosts have spare ports.
func down(p *Port, held *faults.Fault) faults.Finding {
	if !p.Read.State.Valid || p.IsMirror() {
		return unknown
	}
	// After a boot, the interface of a dead port has yet to be set up. That is no repair.
	if p.SetDown && p.IsStarting() && held != nil && held.Scope != model.ScopePort {
		return unknown
	}
	waitsToBeActivated := p.State.HasLink() && (!p.isOptional() || p.IsNeeded())
	if p.Active() || !p.ShouldWork() && !waitsToBeActivated {
		return healthy
	}
	f := p.whyDown()
	switch {
	case p.IsStarting(), !p.ShouldWork():
		f.Wait = evidence.StartTime
	case p.isOptional() && !p.isExpected() && !p.hasProcess():
		f.Wait = releaseTime
	}
	return f
}

// whyDown explains a port that is not active.
func (p *Port) whyDown() faults.Finding {
	infiniBand := p.Read.LinkLayer == model.LinkInfiniBand
	switch {
	case p.State.HasLink() && p.Fell:
		return fault(model.ReasonNoLink, "its link fell, and is not active again yet")
	case p.State.HasLink() && infiniBand:
		return fault(model.ReasonNoSubnetManager, "it has a link that no subnet manager has activated")
	case p.State.HasLink():
		return fault(model.ReasonNoAddress, "it has a link but is not active")
	case p.Read.InterfaceState == model.InterfaceSetDown:
		return fault(model.ReasonDisabled, "its network interface is set down")
	case p.Device.Kind == model.VirtualFunction && p.Leader != nil && p.Leader.Active():
		return fault(model.ReasonFunctionDown, "its physical port is up, but the function is not")
	case p.trouble() != "":
		return fault(p.trouble(), troubles[p.trouble()])
	case infiniBand && p.Read.PhysicalState == model.Some(physicalDisabled):
		return fault(model.ReasonDisabled, "it is disabled")
	default:
		return fault(model.ReasonNoLink, "it has no link")
	}
}

// troubles says what each reason that an adapter gives for a link means.
var troubles = map[model.Reason]string{
	model.ReasonNoCable:      "no cable is plugged in",
	model.ReasonBadSignal:    "bad signal",
	model.ReasonLinkSettings: "its two ends do not agree on speed or FEC",
	model.ReasonModule:       "its cable or optic is faulty or not supported",
	model.ReasonPower:        "its optic needs more power than the port gives",
	model.ReasonTemperature:  "it has overheated",
}

// trouble returns the adapter's reason for a port whose links are all down, if it gives one.
func (p *Port) trouble() model.Reason {
	for _, l := range p.cables() {
		if l.Read.Trouble != "" {
			return l.Read.Trouble
		}
	}
	return ""
}
