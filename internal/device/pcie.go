package device

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
)

// severities are the kinds of PCIe error, as the kernel's aer_dev_* files name them.
var severities = [...]string{"correctable", "nonfatal", "fatal"}

// pcie is what is kept for reading a device's PCIe link. A file is nil if it is
// absent or not wanted.
type pcie struct {
	limits       snapshot.PCIe
	needsLimits  bool
	speed, lanes *file
	errors       [len(severities)]*file
}

// layOutPCIe leaves the link of a virtual function to its physical function.
func (r *Reader) layOutPCIe() {
	r.pcie = pcie{}
	if r.place.Function == "" || r.place.Virtual() || !r.wants.PCIeLink && !r.wants.PCIeErrors {
		return
	}
	dir := "device"
	if r.place.Function != r.place.Base {
		dir = "device/.."
	}
	names := r.list(dir)
	optional := func(name string, wanted bool) *file {
		if !wanted || !slices.Contains(names, name) {
			return nil
		}
		return r.file(dir + "/" + name)
	}
	r.pcie.speed = optional("current_link_speed", r.wants.PCIeLink)
	r.pcie.lanes = optional("current_link_width", r.wants.PCIeLink)
	for i, severity := range severities {
		r.pcie.errors[i] = optional("aer_dev_"+severity, r.wants.PCIeErrors)
	}
	r.pcie.needsLimits = r.wants.PCIeLink
}

func (r *Reader) readPCIe() {
	if r.pcie.needsLimits {
		r.pcie.needsLimits = !r.pass.Try("device/max_link_*", func() (err error) {
			r.pcie.limits, err = r.tree.LinkLimits(r.place.Function)
			return err
		})
	}
	link := r.pcie.limits
	if speed, ok := read(r, r.pcie.speed, sysfs.ParseLinkSpeed); ok && speed != 0 {
		link.Speed = snapshot.Some(speed)
	}
	if lanes, ok := read(r, r.pcie.lanes, sysfs.ParseLinkWidth); ok && lanes != 0 {
		link.Lanes = snapshot.Some(lanes)
	}
	for i, f := range r.pcie.errors {
		if total, ok := read(r, f, sysfs.ParseAER); ok {
			link.Errors = append(link.Errors, snapshot.PCIeErrors{Severity: severities[i], Total: snapshot.Total{Value: total}})
		}
	}
	r.pass.Keep(func() { r.out.PCIe = link })
}
