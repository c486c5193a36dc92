package model

import (
	"math"
	"time"
)

// Operation is what an agent asked for. Only the agent that starts a transfer
// records it.
type Operation uint8

// The operations.
const (
	Write Operation = iota
	Read
)

// String returns the value of the attribute nixl.operation.
func (o Operation) String() string {
	return [...]string{Write: "write", Read: "read"}[o]
}

// AgentErrorTypes are the values of error.type, in the order of AgentTotals.Errors.
var AgentErrorTypes = [...]string{
	"not_posted", "invalid_param", "backend", "not_found", "mismatch", "not_allowed",
	"repost_active", "unknown", "not_supported", "remote_disconnect", "canceled", "no_telemetry",
}

// Agent is what a NIXL agent has done between Start and Time. Agents that have
// the same workload and name are added up into one.
type Agent struct {
	// Name is the name of the agent's file, passed through OneLine.
	Name     string
	Workload Workload
	Start    time.Time
	// Time is when the totals were taken. It rises by at least a millisecond from
	// one snapshot to the next, as Prometheus keeps one sample for a millisecond.
	Time time.Time
	AgentTotals
}

// AgentTotals are sums of single events. A sum that reaches math.MaxInt64 stays
// there. AgentTotals share no memory, so assignment copies them.
type AgentTotals struct {
	// Operations is indexed by Operation.
	Operations             [2]OperationTotals
	Duration, PostDuration DurationHistogram
	// Errors is indexed like AgentErrorTypes.
	Errors                   [len(AgentErrorTypes)]int64
	Registered, Deregistered int64
	// Dropped is the events that NIXL says it dropped. It means nothing unless
	// HasDropped is set, as only format version 4 tells.
	Dropped    int64
	HasDropped bool
	// Overflows is how often the ring was found full.
	Overflows int64
	// RecordsDropped is the Transfers that did not fit in the event queue.
	RecordsDropped int64
}

// OperationTotals are an agent's completed reads, or its writes.
type OperationTotals struct {
	Bytes, Requests int64
	Size            SizeHistogram
}

// Add adds other to t.
func (t *AgentTotals) Add(other *AgentTotals) {
	for i := range t.Operations {
		to, from := &t.Operations[i], &other.Operations[i]
		AddUp(&to.Bytes, from.Bytes)
		AddUp(&to.Requests, from.Requests)
		to.Size.add(&from.Size.histogram)
	}
	t.Duration.add(&other.Duration.histogram)
	t.PostDuration.add(&other.PostDuration.histogram)
	for i, n := range other.Errors {
		AddUp(&t.Errors[i], n)
	}
	AddUp(&t.Registered, other.Registered)
	AddUp(&t.Deregistered, other.Deregistered)
	AddUp(&t.Dropped, other.Dropped)
	t.HasDropped = t.HasDropped || other.HasDropped
	AddUp(&t.Overflows, other.Overflows)
	AddUp(&t.RecordsDropped, other.RecordsDropped)
}

// AddUp adds two values that are not negative, and stops at the largest.
func AddUp(sum *int64, value int64) {
	*sum = int64(min(uint64(*sum)+uint64(value), math.MaxInt64))
}

// Transfer is one completed transfer.
type Transfer struct {
	// Agent and Workload are as in the Agent that counts the transfer.
	Agent     string
	Workload  Workload
	Operation Operation
	Bytes     int64
	Duration  time.Duration
	// PostDuration is valid if HasPostDuration is set.
	PostDuration    time.Duration
	HasPostDuration bool
	// Start is zero except in format version 1.
	Start time.Time
	// Observed is when the transfer was taken from the ring.
	Observed time.Time
}
