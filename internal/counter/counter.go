// Package counter knows what the kernel's RDMA counters mean: which are levels,
// where they stop, and which of them add up to a port's bytes and packets.
package counter

// Dir is a place where the kernel publishes counters. When a name occurs in
// several, the one in the lowest Dir has the first claim to it.
type Dir int

// The places where counters are found.
const (
	Standard       Dir = iota // ports/N/counters
	PortHardware              // ports/N/hw_counters, or netlink
	DeviceHardware            // hw_counters
	Extended                  // ports/N/counters_ext, from old vendor drivers
)

// Form is the metric that a counter is reported as.
type Form int

// The forms of a counter.
const (
	Named        Form = iota // a metric of its own
	GenericSum               // rdma.driver.counter
	GenericGauge             // rdma.driver.gauge
)

// Spec describes one counter of a port or device. It never changes.
type Spec struct {
	// Name is exactly as the kernel spells it.
	Name string
	Dir  Dir
	Form Form
	// Index is the place of Name in Names, if Form is Named.
	Index int
	// Max is the value at which the counter sticks, or 0 if it does not.
	Max int64
	// Share is the counter's part in its port's traffic, if it has one.
	Share Share
}

// Share is one term of the sum that gives a Flow.
type Share struct {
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

// LinkDowned is the name of the counter of times that a link went down.
const LinkDowned = "link_downed"
