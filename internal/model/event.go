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
	// Peers is set for the beginning of a stall.
	Peers []netip.Addr
}

// EventName is an event's public name.
type EventName string

// The events, apart from those with which conditions begin.
const (
	PortUp           EventName = "rdma.port.up"
	PortBounced      EventName = "rdma.port.bounced"
	PortRecovered    EventName = "rdma.port.recovered"
	CounterSaturated EventName = "rdma.counter.saturated"
	DeviceFault      EventName = "rdma.device.fault"
	ModuleReplaced   EventName = "rdma.module.replaced"
	DeviceAdded      EventName = "rdma.device.added"
	DeviceRemoved    EventName = "rdma.device.removed"
	NIXLTransfer     EventName = "nixl.transfer"
)

// Severity says how much an event matters.
type Severity int

// The severities.
const (
	SeverityInfo Severity = iota
	SeverityWarn
	SeverityError
)

// Severity returns that of the event.
func (e *Event) Severity() Severity {
	switch {
	case e.Fatal:
		return SeverityError
	case e.Condition != "" && e.Name == e.Condition.Event():
		return declarations[e.Condition.Gravity()].severity
	case e.Name == PortBounced || e.Name == CounterSaturated || e.Name == DeviceFault || e.Name == DeviceRemoved:
		return SeverityWarn
	default:
		return SeverityInfo
	}
}
