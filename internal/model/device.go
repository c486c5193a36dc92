package model

import (
	"net/netip"
	"time"
)

// DeviceID identifies one registration of a device. It survives a rename and
// a move to another network namespace, but not a reload of the driver.
type DeviceID struct {
	Inode uint64
	// Birth tells apart two directories of a copied tree that had one inode.
	Birth int64
}

// DeviceKey identifies a piece of hardware for as long as the receiver runs. Unlike
// a DeviceID it also survives a reload of the driver.
type DeviceKey int

// Device is one RDMA device.
type Device struct {
	Key  DeviceKey
	ID   DeviceID
	Name string
	// Owner is the workload whose network namespace holds the device.
	Owner Workload
	// AtStartUp says that the device was there when the receiver started.
	AtStartUp bool
	// Driver and PCIAddress are empty for a software device.
	Driver, PCIAddress string
	// Virtual is true for a virtual function or subfunction. Parent then names
	// the RDMA device of its physical function, if that is visible.
	Virtual bool
	Parent  string

	Readings
	Use

	// ReadErrors adds up FailedReads and FailedLists.
	ReadErrors Total
	// Verdicts has an entry for each port that has ever been read.
	Verdicts []PortVerdicts
}

// Readings are the values that a device itself gives.
type Readings struct {
	Identity Optional[Identity]
	// Counters are those of the device as a whole.
	Counters []Counter
	Ports    []Port
	PCIe     PCIe
	// FailedReads counts the reads that failed or hung in this scrape.
	FailedReads int64
}

// Identity describes a device. An empty string was not available.
type Identity struct {
	Firmware     string
	BoardID      string
	NodeGUID     string
	SysImageGUID string
	NUMANode     Optional[int]
	Uverbs       string
	NearestGPU   string
	// ParentInterface is the network interface of the physical function.
	ParentInterface string
}

// PortState is the kernel's number for a port's logical state.
type PortState int

// PortActive is the only state in which a port carries traffic.
const PortActive PortState = 4

// The values of Port.LinkLayer that decide what else a port has.
const (
	LinkEthernet   = "Ethernet"
	LinkInfiniBand = "InfiniBand"
)

// Port is one port of a device.
type Port struct {
	Number int
	// Uplink marks a port to the wire on a device in switchdev mode, where its
	// number is not that of the same port on a virtual function.
	Uplink        bool
	State         Optional[PortState]
	PhysicalState Optional[int]
	// BitsPerSecond is the nominal speed.
	BitsPerSecond Optional[int64]
	// Described says that the port's interface and GIDs have been looked for.
	Described bool
	Lanes     Optional[int]
	LID       Optional[int]
	LinkLayer string
	Interface string
	// GIDs are distinct, with the one that peers most likely use first.
	GIDs         []netip.Addr
	TrafficClass Optional[int]
	Counters     []Counter
	// HasCounterSets says that the hardware counters may include counter sets.
	HasCounterSets bool
	// Traffic is derived from Counters, and indexed by Flow.
	Traffic  [Flows]Optional[Total]
	Ethernet []EthernetCounter
}

// Total is a cumulative value and the time from which it counts.
type Total struct {
	Value int64
	Start time.Time
}

// Counter is one kernel counter.
type Counter struct {
	*CounterSpec
	Total
}

// Saturated reports whether the counter is stuck at its maximum.
func (c Counter) Saturated() bool {
	return c.Max != 0 && c.Value == c.Max
}

// PCIe describes the link between a physical function and its slot.
type PCIe struct {
	// Speed is in transfers per second.
	Speed, Lanes Optional[int64]
	PCIeLimits
	Errors []PCIeErrors
}

// PCIeLimits are the lower of what an adapter and its slot allow.
type PCIeLimits struct {
	SpeedLimit, LanesLimit Optional[int64]
	// SlotUnknown says that the limits are the adapter's alone, as in a virtual
	// machine, so that a link below them may be all that the slot can do.
	SlotUnknown bool
}

// PCIeErrors is the total of one severity of PCIe errors.
type PCIeErrors struct {
	Severity string
	Total
}
