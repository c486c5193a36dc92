package nixl

import (
	"math"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/nixl/ring"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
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

// ErrorTypes are the values of error.type, in the order of Totals.Errors.
var ErrorTypes = ring.ErrorNames

// Agent is what one agent has done since Start. No two agents of a Reader have
// the same workload and name: their rings are added up.
type Agent struct {
	// Name is the name of the agent's file, made valid UTF-8.
	Name     string
	Workload workload.ID
	Start    time.Time
	Totals
}

// Totals are sums of single events. A sum that reaches math.MaxInt64 stays
// there. Totals share no memory, so assignment copies them.
type Totals struct {
	// Operations is indexed by Operation.
	Operations             [2]OperationTotals
	Duration, PostDuration DurationHistogram
	// Errors is indexed like ErrorTypes.
	Errors                   [len(ErrorTypes)]int64
	Registered, Deregistered int64
	// Dropped is the events that NIXL says it dropped. It means nothing unless
	// HasDropped is set, as only format version 4 tells.
	Dropped    int64
	HasDropped bool
	// Overflows is how often the ring was found full.
	Overflows int64
	// RecordsDropped is the Transfers that did not fit in the queue.
	RecordsDropped int64
}

// OperationTotals are an agent's completed reads, or its writes.
type OperationTotals struct {
	Bytes, Requests int64
	Size            SizeHistogram
}

// Add adds other to t.
func (t *Totals) Add(other *Totals) {
	for i := range t.Operations {
		to, from := &t.Operations[i], &other.Operations[i]
		add(&to.Bytes, from.Bytes)
		add(&to.Requests, from.Requests)
		to.Size.add(&from.Size.histogram)
	}
	t.Duration.add(&other.Duration.histogram)
	t.PostDuration.add(&other.PostDuration.histogram)
	for i, n := range other.Errors {
		add(&t.Errors[i], n)
	}
	add(&t.Registered, other.Registered)
	add(&t.Deregistered, other.Deregistered)
	add(&t.Dropped, other.Dropped)
	t.HasDropped = t.HasDropped || other.HasDropped
	add(&t.Overflows, other.Overflows)
	add(&t.RecordsDropped, other.RecordsDropped)
}

// count adds single events, which are right even where their neighbours are lost.
func (t *Totals) count(events []ring.Event) {
	for i := range events {
		switch kind, value := events[i].Type, events[i].Value; kind {
		case ring.TxBytes, ring.RxBytes:
			op := &t.Operations[kind-ring.TxBytes]
			add(&op.Bytes, value)
			op.Size.observe(sizeScale, value)
		case ring.TxRequests, ring.RxRequests:
			add(&t.Operations[kind-ring.TxRequests].Requests, value)
		case ring.TransferTime:
			t.Duration.observe(durationScale, value)
		case ring.PostTime:
			t.PostDuration.observe(durationScale, value)
		case ring.MemoryRegistered:
			add(&t.Registered, value)
		case ring.MemoryDeregistered:
			add(&t.Deregistered, value)
		case ring.EventsDropped:
			add(&t.Dropped, value)
		case ring.Unknown:
		default:
			add(&t.Errors[kind-ring.FirstError], value)
		}
	}
}

// add adds two values that are not negative, and stops at the largest.
func add(sum *int64, value int64) {
	*sum = int64(min(uint64(*sum)+uint64(value), math.MaxInt64))
}

// Transfer is one completed transfer.
type Transfer struct {
	Agent     string
	Workload  workload.ID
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
