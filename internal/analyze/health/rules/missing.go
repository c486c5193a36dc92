package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// The condition missing belongs to no port, so its rules take what the host lacks instead.

// untilGone is the wait of an adapter whose absence the inventory has yet to confirm.
const untilGone = time.Duration(math.MaxInt64)

// MissingAdapter judges an adapter that the host has had, and that is not listed. expected
// says that health.expect names it, and mayBeHidden that it may be in a pod that cannot be seen.
func MissingAdapter(a identity.Absence, device *evidence.Device, expected, mayBeHidden bool) faults.Finding {
	f := fault("", "the host had the adapter at "+cmp.Or(a.Address, "an unknown address"))
	switch {
	case a.Whereabouts != identity.Gone && a.Whereabouts != identity.Awaited:
		f = healthy
	case mayBeHidden:
		f = dormant
	case a.Whereabouts == identity.Awaited:
		f.Detail, f.Wait = "it has not shown since the collector started", untilGone
	}
	return lack(f, faults.Subject{PortRef: model.PortRef{Device: a.Key}}, expected || wasDependedOn(device))
}

// UnusableFunction judges a PCI function that has no RDMA device, unlike several others of
// its kind. One that works as an ordinary network card may have been set up so on purpose.
func UnusableFunction(function model.BareFunction, like *evidence.Device, booting bool) faults.Finding {
	has := "no driver"
	if function.Driver != "" {
		has = "the driver " + function.Driver + " but no RDMA device"
	}
	f := fault("", fmt.Sprintf("it is like %s, but has %s, so no job can use it", like.Name, has))
	if booting { // Drivers take their adapters one after the other.
		f.Wait = evidence.StartTime
	}
	return lack(f, faults.Subject{Place: function.Address}, wasDependedOn(like) && !function.HasInterface)
}

// UnmetExpectation judges the number of expected devices that nothing else accounts for.
func UnmetExpectation(lacking int) faults.Finding {
	f := healthy
	if lacking > 0 {
		f = fault("", fmt.Sprintf("health.expect asks for %d more than the host has", lacking))
	}
	return lack(f, faults.Subject{Place: "health.expect"}, true)
}

func lack(f faults.Finding, subject faults.Subject, dependedOn bool) faults.Finding {
	f.Observer, f.Subject, f.Condition, f.Scope = subject, subject, model.Missing, model.ScopePort
	if dependedOn {
		f.Scope = model.ScopeNode
	}
	return f
}

func wasDependedOn(device *evidence.Device) bool {
	return slices.ContainsFunc(device.Ports, func(p *evidence.Port) bool { return p.ReliedOn && !p.IsRetired() })
}
