package model

import (
	"net/netip"
	"time"
)

// Condition is a value of the attribute rdma.port.condition.
type Condition string

// The conditions.
const (
	Down         Condition = "down"
	Flapping     Condition = "flapping"
	Degraded     Condition = "degraded"
	Unresponsive Condition = "unresponsive"
	Failing      Condition = "failing"
	Congested    Condition = "congested"
	Stalled      Condition = "stalled"
	Mismatched   Condition = "mismatched"
)

// Conditions are all that a port is judged for, the gravest first.
var Conditions = [...]Condition{Unresponsive, Down, Flapping, Degraded, Stalled, Failing, Congested, Mismatched}

// IsOfLink reports whether the condition is shared by all the functions on a cable.
func (c Condition) IsOfLink() bool {
	return c != Stalled
}

// Event returns the event with which the condition begins.
func (c Condition) Event() EventName {
	return EventName("rdma.port." + c)
}

// Verdict says whether a port is in one condition.
type Verdict struct {
	Port      int
	Condition Condition
	Holds     bool
	// Fault is set on the one port that has raised the condition's event. Other
	// ports with the same fault only show that the condition holds.
	Fault *Fault
	// Suspicion is set for a fault that has not yet lasted long enough to hold.
	Suspicion *Fault
	// Spared has the workloads on the port that the condition does not affect.
	Spared []Workload
}

// Fault is a condition that holds, with its cause.
type Fault struct {
	Reason Reason
	Scope  Scope
	// Detail says what was seen, without a final stop.
	Detail string
	Since  time.Time
	// Cable says what was measured on the cable when the fault began, and how to find the cable.
	Cable string
	// Workloads has the labels of those that were on the link when the fault began.
	Workloads []string
	Accounts  Accounts
	// Peers are some of the addresses that stalled workloads were connected to.
	Peers []netip.Addr
}

// Scope is a value of the attribute rdma.fault.scope. It says who suffers from a fault.
type Scope string

// The scopes.
const (
	// ScopeNode makes the host less fit for RDMA jobs. The cause is in the host or its cable.
	ScopeNode Scope = "node"
	// ScopeFabric has its cause beyond the cable, so other hosts probably suffer too.
	ScopeFabric Scope = "fabric"
	// ScopePort is on a port that jobs do not depend on, or was caused by its user or administrator.
	ScopePort Scope = "port"
)

// Reason is a value of the attribute rdma.fault.reason.
type Reason string

// The reasons.
const (
	ReasonNoLink          Reason = "no_link"
	ReasonDisabled        Reason = "disabled"
	ReasonNoSubnetManager Reason = "no_subnet_manager"
	ReasonNoAddress       Reason = "no_address"
	ReasonFunctionDown    Reason = "function_down"
	ReasonFalls           Reason = "falls"
	ReasonSpeed           Reason = "speed"
	ReasonBondMember      Reason = "bond_member"
	ReasonPCIe            Reason = "pcie"
	ReasonOffTheBus       Reason = "off_the_bus"
	ReasonFirmware        Reason = "firmware"
	ReasonSymbolErrors    Reason = "symbol_errors"
	ReasonReceiveErrors   Reason = "receive_errors"
	ReasonPaused          Reason = "paused"
	ReasonPausing         Reason = "pausing"
	ReasonTimeouts        Reason = "timeouts"
	ReasonRetriesExceeded Reason = "retries_exceeded"
	ReasonFirmwareVersion Reason = "firmware_version"
	ReasonNoCable         Reason = "no_cable"
	ReasonBadSignal       Reason = "bad_signal"
	ReasonLinkSettings    Reason = "link_settings"
	ReasonModule          Reason = "module"
	ReasonPower           Reason = "power"
	ReasonTemperature     Reason = "temperature"
	ReasonLight           Reason = "light"
	ReasonFirmwareFault   Reason = "firmware_fault"
	ReasonMTU             Reason = "mtu"
	ReasonPFC             Reason = "pfc"
)

// Advice says what to do about each reason. Events and alerts all take it from here.
var Advice = map[Reason]string{
	ReasonNoLink:          "check the cable and the switch port",
	ReasonDisabled:        "check who disabled the port or its interface, and that its cable is plugged in",
	ReasonNoSubnetManager: "check that the subnet manager is running and can reach the port",
	ReasonNoAddress:       "check that its network interface has an address",
	ReasonFunctionDown:    "check the function's link state in `ip link show` of its parent",
	ReasonFalls:           "reseat or replace the cable or the optic",
	ReasonSpeed:           "check the cable and the switch port's settings",
	ReasonBondMember:      "check that member's cable and switch port",
	ReasonPCIe:            "reseat the adapter, and check its riser and the slot's settings",
	ReasonOffTheBus:       "power-cycle the host, and reseat or replace the adapter if that recurs",
	ReasonFirmware:        "look in the kernel log, then reset the adapter or reboot the host",
	ReasonSymbolErrors:    "clean or replace the cable or the optic",
	ReasonReceiveErrors:   "clean or replace the cable or the optic",
	ReasonPaused:          "look for congestion or a pause storm at the switch and at the receiving hosts",
	ReasonPausing:         "look for a slow PCIe link or a stuck receiver on this host",
	ReasonTimeouts:        "check that the peers are up, then look for a switch or route on the way that drops packets",
	ReasonRetriesExceeded: "check the peers and the way to them, then restart the job, since the connection does not recover",
	ReasonFirmwareVersion: "install the firmware that the other adapters have",
	ReasonNoCable:         "plug the cable in, or reseat it",
	ReasonBadSignal:       "clean or replace the cable or the optic",
	ReasonLinkSettings:    "give the port and the switch port the same speed and FEC settings",
	ReasonModule:          "reseat the cable or the optic, or replace it with a supported one",
	ReasonPower:           "check the slot's power and the adapter's power cable, and that the optic is supported",
	ReasonTemperature:     "check the airflow around the adapter and its optic",
	ReasonLight:           "clean the fibre and its connectors, then replace the optic at the end that sends",
	ReasonFirmwareFault:   "look in the kernel log, then reset the adapter or reboot the host",
	ReasonMTU:             "give it the MTU that the other ports have",
	ReasonPFC:             "give it the PFC priorities that the other ports have",
}
