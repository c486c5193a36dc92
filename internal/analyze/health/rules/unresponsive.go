package rules

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// unresponsiveTime is how long an adapter must fail to answer. A reset of its firmware is over sooner.
const unresponsiveTime = 30 * time.Second

func init() { register(model.Unresponsive, unresponsive) }

// unresponsive finds a fault of the whole adapter, whichever of its ports shows it.
func unresponsive(p *Port, _ *faults.Fault) faults.Finding {
	var f faults.Finding
	switch device, fatal := p.Device.Read, p.Device.Fatal; {
	case p.IsMirror():
		return unknown
	case device.PCIe.Gone:
		f = fault(model.ReasonOffTheBus, "its PCI function reads as all ones")
	case fatal.Stands:
		f = fault(fatal.Report.Reason, FatalPrefix+fatal.Report.Meaning)
		if fatal.Earlier && p.IsStarting() { // The port may yet come up.
			f.Wait = evidence.StartTime
		}
	case p.Read.StateFailed, device.CountersFailed && drivers.Of(device.Driver, device.Name).AlwaysActive:
		f = fault(model.ReasonFirmware, "its firmware does not answer")
		f.Wait = unresponsiveTime
	case p.Read.State.Valid:
		return healthy
	default:
		return unknown
	}
	f.Subject.Device = p.Device.Key
	return f
}

// FatalPrefix begins the detail of a fault that the kernel's log has shown.
const FatalPrefix = "its driver reports that "
