package model

import (
	"net/netip"
	"time"
)

// Event is one change on a link or device, or one NIXL transfer.
type Event struct {
	Name EventName
	Time time.Time
	// Owner is the workload on whose resource the event is reported.
	Owner Workload
	// Pods describes Owner, if that is a pod that is known.
	Pods Pods
	// Account says whose Owner is.
	Account Account

	// Transfer is set for NIXLTransfer, and the fields after it for all other events.
	Transfer *Transfer

	Device string
	// Port is 0 for the device as a whole.
	Port int
	// Counter is set for CounterSaturated. Condition, Reason and Scope are set for the
	// beginning and the end of a condition.
	Counter   string
	Condition Condition
	Reason    Reason
	Scope     Scope
	// Fatal is set for a DeviceFault that has stopped the adapter.
	Fatal bool
	// Detail is one sentence that names the port and says what to do. It has no
	// final stop.
	Detail string
	// Workloads has the labels of those that were on the link. They are distinct and sorted.
	Workloads []string
	Accounts  Accounts
	// Peers is set for PortStalled.
	Peers []netip.Addr
}

// EventName is an event's public name.
type EventName string

// The events.
const (
	PortDown         EventName = "rdma.port.down"
	PortUp           EventName = "rdma.port.up"
	PortFlapping     EventName = "rdma.port.flapping"
	PortDegraded     EventName = "rdma.port.degraded"
	PortUnresponsive EventName = "rdma.port.unresponsive"
	PortFailing      EventName = "rdma.port.failing"
	PortCongested    EventName = "rdma.port.congested"
	PortStalled      EventName = "rdma.port.stalled"
	PortMismatched   EventName = "rdma.port.mismatched"
	PortBounced      EventName = "rdma.port.bounced"
	PortRecovered    EventName = "rdma.port.recovered"
	CounterSaturated EventName = "rdma.counter.saturated"
	DeviceFault      EventName = "rdma.device.fault"
	ModuleReplaced   EventName = "rdma.module.replaced"
	DeviceAdded      EventName = "rdma.device.added"
	DeviceRemoved    EventName = "rdma.device.removed"
	NIXLTransfer     EventName = "nixl.transfer"
)
