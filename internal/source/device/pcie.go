package device

import (
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// severities are the kinds of PCIe error, as the kernel's aer_dev_* files name them.
var severities = []string{"correctable", "nonfatal", "fatal"}

// pcie is what is kept for reading a device's PCIe link.
type pcie struct {
	steps  []*step
	limits model.PCIeLimits
}

// functionDir returns the way from a device's directory to its PCI function's.
func functionDir(h *handle) string {
	if h.Function != h.Base {
		return "device/.."
	}
	return "device"
}

// planPCIe leaves the link of a virtual function to its physical function.
func (r *reader) planPCIe() {
	r.pcie = pcie{}
	if r.handle.Function == "" || r.handle.Virtual() {
		return
	}
	w, dir := r.wants, functionDir(r.handle)
	known := func(to *model.Optional[int64]) func(int64) {
		return func(value int64) { *to = model.Optional[int64]{Value: value, Valid: value != 0} }
	}
	r.pcie.steps = []*step{
		optionalFile(r, w.pcieLink, dir+"/current_link_speed", sysfs.ParseLinkSpeed, known(&r.out.PCIe.Speed)),
		optionalFile(r, w.pcieLink, dir+"/current_link_width", sysfs.ParseLinkWidth, known(&r.out.PCIe.Lanes)),
	}
	if w.pcieLink {
		r.pcie.steps = append(r.pcie.steps, steps.New(dir+"/max_link_*",
			func(h *handle) (model.PCIeLimits, error) { return h.Tree.LinkLimits(h.Function) },
			func(limits model.PCIeLimits) { r.pcie.limits = limits }).Every(layoutPeriod).Partial())
	}
	for _, severity := range severities {
		r.pcie.steps = append(r.pcie.steps, optionalFile(r, w.pcieErrors, dir+"/aer_dev_"+severity, sysfs.ParseAER, func(total int64) {
			r.out.PCIe.Errors = append(r.out.PCIe.Errors, model.PCIeErrors{Severity: severity, Total: model.Total{Value: total}})
		}))
	}
}

func (r *reader) pcieSteps(*run) []*step {
	if r.layout == nil {
		return nil
	}
	return r.pcie.steps
}
