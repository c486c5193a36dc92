package evidence

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Fatal is the latest fatal fault that a device's driver has written to the kernel's log.
type Fatal struct {
	Report model.DriverReport
	// Stands says that nothing has shown the adapter to work since.
	Stands bool
	// Earlier says that the line was written while no receiver ran. An adapter that has
	// died while its driver was loading answers, but its ports never come up.
	Earlier bool
}

func (f *Fatal) update(read *model.Device) {
	switch {
	case f.Stands && f.Report.Lasting: // Only a new registration ends it.
		return
	case read.Fatal.Valid:
		*f = Fatal{Report: read.Fatal.Value, Stands: true}
		return
	case read.EarlierFatal.Valid && !f.Report.Fatal:
		*f = Fatal{Report: read.EarlierFatal.Value, Stands: true, Earlier: true}
	case read.EarlierFatal.Value.Lasting:
		*f = Fatal{Report: read.EarlierFatal.Value, Stands: true}
	}
	// Some drivers know a port's state without their firmware, so the state is no answer.
	works := read.Answering
	if f.Earlier {
		works = slices.ContainsFunc(read.Ports, func(p model.Port) bool { return p.State.Value.IsActive() })
	}
	f.Stands = f.Stands && (f.Report.Lasting || !works)
}
