package device

import (
	"path"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// pcie is what is kept for reading a physical function's way to the processor.
type pcie struct {
	steps []*step
	// hops has what is known of each hop before a scrape reads it.
	hops []model.PCIeHop
}

// wayTo returns the path from a device's directory to that of its PCI function,
// or of one above it.
func wayTo(h *handle, function string) string {
	return "device" + strings.Repeat("/..", strings.Count(strings.TrimPrefix(h.Base, function), "/"))
}

// planPCIe makes steps for the function's own link, and for those above it.
func (r *reader) planPCIe() {
	r.pcie = pcie{}
	for i, end := range r.layout.hops {
		r.pcie.hops = append(r.pcie.hops, model.PCIeHop{Port: path.Base(path.Dir(end))})
		r.planHop(i, end)
		r.planErrors(end, i == 0)
		r.planErrors(path.Dir(end), false)
	}
	if len(r.layout.hops) == 1 {
		r.planRootErrors(r.layout.hops[0])
	}
	r.addHops()
}

func (r *reader) addHops() {
	r.out.PCIe.Hops = append([]model.PCIeHop(nil), r.pcie.hops...)
}

func (r *reader) planHop(i int, end string) {
	// Both ends show the same link. A copy may have only one of them.
	dir := wayTo(r.handle, end)
	if i > 0 && !r.layout.has(dir+"/current_link_speed") {
		dir += "/.."
	}
	r.pcie.steps = append(r.pcie.steps,
		optionalFile(r, dir+"/current_link_speed", sysfs.ParseLinkSpeed, func(speed int64) {
			r.out.PCIe.Hops[i].Speed = model.Optional[int64]{Value: speed, Valid: speed != 0}
		}),
		optionalFile(r, dir+"/current_link_width", sysfs.ParseLinkWidth, func(lanes int64) {
			r.out.PCIe.Gone = r.out.PCIe.Gone || i == 0 && lanes == sysfs.AllOnes
			r.out.PCIe.Hops[i].Lanes = model.Optional[int64]{Value: lanes, Valid: lanes != 0 && lanes != sysfs.AllOnes}
		}),
		steps.New(wayTo(r.handle, end)+"/max_link_*",
			func(h *handle) (model.PCIeLimits, error) { return h.Tree.LinkLimits(end) },
			func(limits model.PCIeLimits) {
				r.pcie.hops[i].PCIeLimits, r.out.PCIe.Hops[i].PCIeLimits = limits, limits
			}).Every(layoutPeriod).Partial())
}

// planErrors reads the errors of one function. Correctable ones are read only
// for the device's own.
func (r *reader) planErrors(function string, own bool) {
	for _, severity := range []string{"correctable", "nonfatal", "fatal"} {
		uncorrected := severity != "correctable"
		if !own && !uncorrected {
			continue
		}
		keep := func(total int64) {
			errs, out := model.PCIeErrors{Place: path.Base(function), Severity: severity, Total: model.Total{Value: total}}, &r.out.PCIe
			if own {
				out.Errors = append(out.Errors, errs)
			}
			if uncorrected {
				out.Uncorrected = append(out.Uncorrected, errs)
			}
		}
		r.pcie.steps = append(r.pcie.steps, optionalFile(r, wayTo(r.handle, function)+"/aer_dev_"+severity, sysfs.ParseAER, keep))
	}
}

// planRootErrors reads how many fatal errors a root port has been told of. After
// one, the kernel does not trust the function enough to count it there. The root
// port counts for everything below it, so this is only for an adapter that is alone.
func (r *reader) planRootErrors(function string) {
	root := path.Dir(function)
	r.pcie.steps = append(r.pcie.steps,
		optionalFile(r, wayTo(r.handle, root)+"/aer_rootport_total_err_fatal", sysfs.ParseCounter, func(total int64) {
			errs := model.PCIeErrors{Place: "the link to " + path.Base(root), Severity: "fatal", Total: model.Total{Value: total}}
			r.out.PCIe.Uncorrected = append(r.out.PCIe.Uncorrected, errs)
		}))
}

func (r *reader) pcieSteps(*run) []*step {
	if r.layout == nil {
		return nil
	}
	return r.pcie.steps
}
