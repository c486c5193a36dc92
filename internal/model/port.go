package model

import (
	"net/netip"
	"time"
)

// PortState is the kernel's number for a port's logical state.
type PortState int

// The states that matter. Only an active port carries traffic.
const (
	PortInit   PortState = 2
	PortArmed  PortState = 3
	PortActive PortState = 4
	// PortActiveDefer is that of an active port while it recovers from an error of its link.
	PortActiveDefer PortState = 5
)

// IsActive reports whether the port is in service.
func (s PortState) IsActive() bool {
	return s == PortActive || s == PortActiveDefer
}

// HasLink reports whether the state needs a physical link.
func (s PortState) HasLink() bool {
	return s >= PortInit
}

// The values of Port.LinkLayer that decide what else a port has.
const (
	LinkEthernet   = "Ethernet"
	LinkInfiniBand = "InfiniBand"
)

// Port is one port of a device.
type Port struct {
	Number int
	Role   PortRole
	// Leader is the port that reports this one's link, if that is another port.
	Leader Optional[PortRef]
	// Group is the same for ports that are alike. It is empty for one that cannot be compared.
	Group string
	// Ignored says that health.ignore names the port, so that it has no verdicts.
	Ignored bool
	// ExpectedBitsPerSecond is the speed that health.expect asks of the port, or 0.
	ExpectedBitsPerSecond int64

	State Optional[PortState]
	// StateFailed says that the driver refused the state, or has not answered.
	StateFailed   bool
	PhysicalState Optional[int]
	// BitsPerSecond is the nominal speed. For a bond it is that of one member.
	BitsPerSecond Optional[int64]
	// Links has the port's cable, or one for each member of its bond.
	Links []Link
	Bond  bool
	// InterfaceState is read only on Ethernet.
	InterfaceState InterfaceState

	// Described says that the port's interface and GIDs have been looked for.
	Described bool
	Lanes     Optional[int]
	LID       Optional[int]
	LinkLayer string
	Interface string
	// PhysicalName is the adapter's name for the port to the wire, such as "p0".
	PhysicalName string
	// GIDs are distinct, with the one that peers most likely use first.
	GIDs         []netip.Addr
	TrafficClass Optional[int]

	Counters []Counter
	// HasCounterSets says that the hardware counters may include counter sets.
	HasCounterSets bool
	Ethernet       []EthernetCounter

	// Traffic and Sums are derived from the counters.
	Traffic [Flows]Optional[Total]
	Sums    [Sums]Optional[Total]
	// Falls counts those of the port's links, if it reports them.
	Falls Optional[Total]
	// HasCarried says that the port has sent or received since its counters began.
	HasCarried bool
}

// PortRole says what a port is on a device in switchdev mode.
type PortRole int

// The roles.
const (
	OrdinaryPort PortRole = iota // The device is not in switchdev mode.
	FirstUplink                  // It leads to the wire, and reports the device's counters.
	OtherUplink                  // It is a further plane, with a cable but no counters of its own.
	Representor                  // It stands for a virtual function.
)

// PortRef names a port in a snapshot.
type PortRef struct {
	Device DeviceKey
	Port   int
}

// Link is one cable.
type Link struct {
	// Interface is empty unless the link is Ethernet and its interface is visible.
	// PCIAddress is then that of the interface's function.
	Interface, PCIAddress string
	// Carrier says whether a bond's member is up.
	Carrier Optional[bool]
	// LeftOut says that LACP keeps a member that has a carrier out of its bond's active aggregator.
	LeftOut bool
	// CarrierFalls is how often the interface has lost its carrier.
	CarrierFalls Optional[int64]
	// RecentFalls has the times of the latest falls that the verdicts remember, oldest first.
	RecentFalls []time.Time
	// BitsPerSecond is valid only for a speed that can be believed: some drivers
	// make one up when they do not know it.
	BitsPerSecond Optional[int64]
	// Local says that the interface is in the receiver's own network namespace.
	Local bool
	Cable
}

// InterfaceState is what an administrator has done with a network interface.
type InterfaceState int

// The states of an interface.
const (
	InterfaceUnknown InterfaceState = iota
	InterfaceUp
	InterfaceSetDown
	// InterfaceHidden is in another network namespace, or does not exist.
	InterfaceHidden
)
