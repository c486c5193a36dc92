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
	// Index is the place of Name in Names, if Form is Named.
	Index int
	// Max is the value at which the counter sticks, or 0 if it does not.
	Max int64
	// Share is the counter's part in its port's traffic, if it has one.
	Share TrafficShare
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

// LinkDowned is the name of the counter of times that a link went down.
const LinkDowned = "link_downed"
