package model

// CounterDir is a place where the kernel publishes counters. When a name occurs in
// several, the one in the lowest Dir has the first claim to it.
type CounterDir int

// The places where counters are found.
const (
	Standard       CounterDir = iota // ports/N/counters
	PortHardware                     // ports/N/hw_counters, or netlink
	DeviceHardware                   // hw_counters
	Extended                         // ports/N/counters_ext, from old vendor drivers
)

// CounterForm is the metric that a counter is reported as.
type CounterForm int

// The forms of a counter.
const (
	Named        CounterForm = iota // a metric of its own
	GenericSum                      // rdma.driver.counter
	GenericGauge                    // rdma.driver.gauge
)

// CounterSpec describes one counter of a port or device. It never changes.
type CounterSpec struct {
	// Name is exactly as the kernel spells it.
	Name string
	Dir  CounterDir
	Form CounterForm
	// Index is the position of Name in drivers.NamedCounters, if Form is Named.
	Index int
	// Max is the value at which the counter sticks, or 0 if it does not.
	Max int64
	// Share is the counter's part in its port's traffic, if it has one.
	Share TrafficShare
	// Terms are the sums that the counter's rises are added to.
	Terms []Term
	// Modulus is set for a counter that wraps before 32 bits are full, and Swapped
	// for one of 16 bits whose bytes the driver has put in the wrong order.
	Modulus int64
	Swapped bool
}

// TrafficShare is one term of the sum that gives a Flow.
type TrafficShare struct {
	Flow Flow
	// Scale turns the counter's unit into bytes or packets. It is 0 for a
	// counter that has no share.
	Scale int64
	// Terms is the number of counters in the whole sum.
	Terms int
}

// Flow is one of the four totals that every vendor's traffic is reduced to.
type Flow int

// The flows, and their number.
const (
	BytesReceived Flow = iota
	BytesSent
	PacketsReceived
	PacketsSent
	Flows
)

// Sum is a total that has one meaning on every driver.
type Sum int

// The sums, and their number. Those from FirstError on count errors on the wire.
const (
	Retransmits Sum = iota
	Timeouts
	// These four have no metric. EarlyResends come before the first timeout. FailedSends have
	// failed for any reason, and UnansweredSends because their peer did not answer.
	RetriesExceeded
	EarlyResends
	FailedSends
	UnansweredSends
	SymbolErrors
	ReceiveErrors
	LinkRecoveries
	IntegrityErrors
	CRCErrors
	PCSSymbolErrors
	UncorrectableBlocks
	Sums

	FirstError = SymbolErrors
)

// ErrorTypes has the value of error.type for each sum of errors.
var ErrorTypes = [Sums]string{
	SymbolErrors: "symbol", ReceiveErrors: "receive", LinkRecoveries: "link_recovery", IntegrityErrors: "link_integrity",
	CRCErrors: "crc", PCSSymbolErrors: "pcs_symbol", UncorrectableBlocks: "fec_uncorrectable",
}

// Term is a counter's part in a Sum. A driver may count the same thing by two
// methods, and then the one that has risen more counts.
type Term struct {
	Sum    Sum
	Method int
}

// Methods is the number of methods by which a Sum can be counted.
const Methods = 2

// The names of the counters of times that a link went down, and that it trained
// again without going down.
const (
	LinkDowned    = "link_downed"
	LinkRecovered = "link_error_recovery"
)
