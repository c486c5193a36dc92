package health

import (
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// Report is the verdict on one snapshot. It shares no memory with the Monitor.
type Report struct {
	Ports []PortStatus
	// Missing is how many expected devices are absent. It is valid if anything
	// is expected and the number is known.
	Missing snapshot.Optional[int]
	// Unmatched says for each of Config.Expect that it is known to match no device.
	Unmatched []bool
	// Events are the changes since the last snapshot.
	Events []Event
}

// PortStatus says which conditions a port is in. A condition is valid once it
// could be judged, and a failed read does not change it.
type PortStatus struct {
	// Device is an index in Snapshot.Devices, and Port is the port's number.
	Device, Port             int
	Down, Flapping, Degraded snapshot.Optional[bool]
}

// Event is one change.
type Event struct {
	Kind   EventKind
	Device string
	Owner  workload.ID
	// Port is 0 for the device as a whole.
	Port int
	// Counter is set for CounterSaturated, and Condition for PortRecovered.
	Counter   string
	Condition Condition
	// Detail is one sentence that names the port and says what to do. It has no
	// final stop.
	Detail string
	// Workloads are those on the port or on its virtual functions, in this
	// snapshot or the one before. They are distinct and sorted.
	Workloads []workload.ID
}

// EventKind is an event's public name.
type EventKind string

// The kinds of event.
const (
	PortDown         EventKind = "rdma.port.down"
	PortUp           EventKind = "rdma.port.up"
	PortFlapping     EventKind = "rdma.port.flapping"
	PortDegraded     EventKind = "rdma.port.degraded"
	PortRecovered    EventKind = "rdma.port.recovered"
	CounterSaturated EventKind = "rdma.counter.saturated"
	DeviceAdded      EventKind = "rdma.device.added"
	DeviceRemoved    EventKind = "rdma.device.removed"
)

// Condition is a value of the attribute rdma.port.condition.
type Condition string

// The conditions that end with PortRecovered.
const (
	Flapping Condition = "flapping"
	Degraded Condition = "degraded"
)
