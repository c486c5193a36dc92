package model

import (
	"net/netip"
	"slices"
	"time"
)

// Condition says what is wrong. It is a value of the attribute rdma.port.condition.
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
	// Missing is that of an adapter that should be there and is not. It belongs to no
	// port, and has no event of its own.
	Missing Condition = "missing"
)

// declaration is all that is known of a condition, apart from its rule.
type declaration struct {
	name Condition
	// severity is that of the event rdma.port.NAME, with which the condition begins.
	severity Severity
	// failsCheck says that rdmactl check counts it by default.
	failsCheck bool
	// ofFunction says that the other functions on the same cable do not share it.
	ofFunction bool
}

// declarations has every condition, the gravest first.
var declarations = [...]declaration{
	{name: Missing, failsCheck: true},
	{name: Unresponsive, severity: SeverityError, failsCheck: true},
	{name: Down, severity: SeverityError, failsCheck: true},
	{name: Flapping, severity: SeverityWarn, failsCheck: true},
	{name: Degraded, severity: SeverityWarn, failsCheck: true},
	{name: Stalled, severity: SeverityWarn, ofFunction: true},
	{name: Failing, severity: SeverityWarn},
	{name: Congested, severity: SeverityWarn},
	{name: Mismatched, severity: SeverityWarn},
}

// AllConditions are those that a fault can have, the gravest first.
var AllConditions = func() (all [len(declarations)]Condition) {
	for i, d := range declarations {
		all[i] = d.name
	}
	return all
}()

// Conditions are those that a port is judged for, which is all but Missing.
var Conditions = [len(declarations) - 1]Condition(AllConditions[1:])

// Gravity orders conditions: the lower, the graver. One that this release does not know comes last.
func (c Condition) Gravity() int {
	if i := slices.Index(AllConditions[:], c); i >= 0 {
		return i
	}
	return len(AllConditions)
}

// Index returns the condition's place in Conditions.
func (c Condition) Index() int { return c.Gravity() - 1 }

// FailsCheck reports whether rdmactl check counts the condition by default.
func (c Condition) FailsCheck() bool { return declarations[c.Gravity()].failsCheck }

// IsOfLink reports whether the condition is shared by all the functions on a cable.
func (c Condition) IsOfLink() bool { return !declarations[c.Gravity()].ofFunction }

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
	// Unaffected has the workloads on the port that the condition does not affect.
	Unaffected []Workload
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
