package model

import "time"

// Event is one change on a link or device, or one NIXL transfer.
type Event struct {
	Name EventName
	Time time.Time
	// Owner is the workload on whose resource the event is reported.
	Owner Workload
	// Pods describes the pods among Owner and Workloads, as far as they are known.
	Pods Pods

	// Transfer is set for NIXLTransfer, and the fields after it for all other events.
	Transfer *Transfer

	Device string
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
	Workloads []Workload
}

// EventName is an event's public name.
type EventName string

// The events.
const (
	PortDown         EventName = "rdma.port.down"
	PortUp           EventName = "rdma.port.up"
	PortFlapping     EventName = "rdma.port.flapping"
	PortDegraded     EventName = "rdma.port.degraded"
	PortRecovered    EventName = "rdma.port.recovered"
	CounterSaturated EventName = "rdma.counter.saturated"
	DeviceAdded      EventName = "rdma.device.added"
	DeviceRemoved    EventName = "rdma.device.removed"
	NIXLTransfer     EventName = "nixl.transfer"
)

// Condition is a value of the attribute rdma.port.condition.
type Condition string

// The conditions that end with PortRecovered.
const (
	Flapping Condition = "flapping"
	Degraded Condition = "degraded"
)

// PortVerdicts says which conditions a port is in. A condition is valid once it
// could be judged, and a failed read does not change it.
type PortVerdicts struct {
	Port                     int
	Down, Flapping, Degraded Optional[bool]
}
