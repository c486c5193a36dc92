package health

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// unresponsiveTime is how long a port's state must fail.
	unresponsiveTime = 30 * time.Second
	// releaseTime is how long a pod's port may be down, with no process on it,
	// before the network plugin takes it back.
	releaseTime = 5 * time.Second
	// physicalDisabled is the physical state of a port that is switched off. Some
	// adapters also show it without a cable, and on Ethernet all do.
	physicalDisabled = 3
)

func (m *Monitor) unresponsive(p *port) finding {
	var f finding
	switch v := p.Verdicts[model.Unresponsive]; {
	case p.isMirror():
		return finding{}
	case p.device.seen.PCIe.Gone:
		f = fault(model.ReasonOffTheBus, "its PCI function reads as all ones")
	case p.device.seen.Fatal.Valid:
		f = fault(model.ReasonFirmwareFault, "its driver reports that "+p.device.seen.Fatal.Value.Meaning)
	case p.read.StateFailed:
		f = fault(model.ReasonFirmware, "its firmware does not answer")
		f.wait = unresponsiveTime
	// Some drivers know a port's state without their firmware.
	case v != nil && v.Reason == model.ReasonFirmwareFault && !p.device.seen.Answering:
		return finding{}
	case p.read.State.Valid:
		return finding{outcome: healthy}
	default:
		return finding{}
	}
	f.cause = "device " + p.device.Address + " " + p.device.Name
	return f
}

func (m *Monitor) down(p *port) finding {
	if !p.read.State.Valid || p.isMirror() {
		return finding{}
	}
	waitsToBeActivated := p.State.HasLink() && (!p.isOptional() || p.isNeeded())
	if p.active() || !p.shouldWork() && !waitsToBeActivated {
		return finding{outcome: healthy}
	}
	f := p.whyDown()
	switch {
	case m.now.Before(p.UpBy), !p.shouldWork():
		f.wait = startTime
	case p.isOptional() && !p.isExpected() && !p.hasProcess():
		f.wait = releaseTime
	}
	return f
}

// whyDown explains a port that is not active.
func (p *port) whyDown() finding {
	infiniBand := p.read.LinkLayer == model.LinkInfiniBand
	switch {
	case p.State.HasLink() && p.fell:
		return fault(model.ReasonNoLink, "its link fell, and is not active again yet")
	case p.State.HasLink() && infiniBand:
		return fault(model.ReasonNoSubnetManager, "it has a link that no subnet manager has activated")
	case p.State.HasLink():
		return fault(model.ReasonNoAddress, "it has a link but is not active")
	case p.read.InterfaceState == model.InterfaceSetDown:
		return fault(model.ReasonDisabled, "its network interface is set down")
	case p.device.kind == model.VirtualFunction && p.leader != nil && p.leader.active():
		return fault(model.ReasonFunctionDown, "its physical port is up, but the function is not")
	case p.trouble() != "":
		return fault(p.trouble(), troubles[p.trouble()])
	case infiniBand && p.read.PhysicalState == model.Some(physicalDisabled):
		return fault(model.ReasonDisabled, "it is disabled")
	default:
		return fault(model.ReasonNoLink, "it has no link")
	}
}
