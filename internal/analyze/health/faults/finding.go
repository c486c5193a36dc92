package faults

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Subject is something that can be broken, or that can show a fault: a port, a device
// as a whole, or a place that belongs to no one device, such as a PCIe hop.
type Subject struct {
	model.PortRef
	Place string
}

// Key names one condition of one subject.
type Key struct {
	Subject   Subject
	Condition model.Condition
}

// Outcome is what the evidence says of one condition.
type Outcome int

// The outcomes.
const (
	// Unknown changes nothing, because the evidence could not be read.
	Unknown Outcome = iota
	Healthy
	// Expired ends a fault whose evidence has grown old, though nothing shows health.
	Expired
	Faulty
	// Dormant is for a fault that cannot show just now, as a low speed cannot while
	// the link is down. The fault stays, but does not hold meanwhile.
	Dormant
)

// Finding is what one observer says of one condition.
type Finding struct {
	Observer  Subject
	Condition model.Condition
	Outcome   Outcome

	// The rest is set if the outcome is Faulty. Subject is what is broken.
	Subject Subject
	Reason  model.Reason
	Scope   model.Scope
	// Detail continues "mlx5_0 port 1 is down: ". It is an attribute of a metric,
	// so it has no figure that changes from one scrape to the next.
	Detail string
	// Wait is how long the fault must last before it is raised.
	Wait time.Duration
	// Since is from when the fault is known to have held, if that is before now.
	Since time.Time
	// FirstSign is when its first evidence came, if that was earlier still.
	FirstSign time.Time
}
