// Package snapshot holds what one scrape read from the kernel, as plain data.
// It holds only what was read: a value that is missing is absent, never zero.
package snapshot

import (
	"net/netip"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// Optional is a value that may not have been read.
type Optional[T any] struct {
	Value T
	Valid bool
}

// Some returns an Optional that holds v.
func Some[T any](v T) Optional[T] {
	return Optional[T]{Value: v, Valid: true}
}

// Snapshot is the result of one scrape. Its slices are reused, so it is valid
// only until the next scrape.
type Snapshot struct {
	Time time.Time
	// Devices has every device that was listed, even if nothing of it could be read.
	Devices []Device
	// Complete says that every place a device can be was listed, so that a
	// device that is not in Devices is really gone.
	Complete bool
	Sources  []Source
}

// Source says whether one source of data worked.
type Source struct {
	Name SourceName
	Up   bool
}

// SourceName is a value of the attribute rdma.source.name.
type SourceName string

// The sources of data.
const (
	SourceSysfs      SourceName = "sysfs"
	SourceNetlink    SourceName = "netlink"
	SourceEthtool    SourceName = "ethtool"
	SourceNamespaces SourceName = "namespaces"
	SourceWorkloads  SourceName = "workloads"
	SourceKubernetes SourceName = "kubernetes"
	SourceNIXL       SourceName = "nixl"
)

// DeviceID identifies one registration of a device. It survives a rename and
// a move to another network namespace, but not a reload of the driver.
type DeviceID struct {
	Inode uint64
	// Birth tells apart two directories of a copied tree that had one inode.
	Birth int64
}

// Device is one RDMA device.
type Device struct {
	ID   DeviceID
	Name string
	// Owner is the workload whose network namespace holds the device.
	Owner    workload.ID
	Identity Optional[Identity]
	// Counters are those of the device as a whole.
	Counters   []Counter
	Ports      []Port
	PCIe       PCIe
	ReadErrors Total
	// Objects are the device's totals, and Users each workload's part of them.
	Objects []workload.ObjectCount
	Users   []workload.Usage
	// UsersListed tells a device without users from one whose list is missing.
	UsersListed bool
}

// Identity describes a device. An empty string was not available.
type Identity struct {
	Driver       string
	Firmware     string
	BoardID      string
	NodeGUID     string
	SysImageGUID string
	PCIAddress   string
	NUMANode     Optional[int]
	Uverbs       string
	NearestGPU   string
	// Virtual is true for a virtual function or subfunction. Parent then names
	// the RDMA device of its physical function, if that is visible.
	Virtual bool
	Parent  string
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
	// Described says that the scrape got as far as the next five fields.
	Described bool
	Lanes     Optional[int]
	LID       Optional[int]
	LinkLayer string
	Interface string
	// GIDs are distinct, with the one that peers most likely use first.
	GIDs         []netip.Addr
	TrafficClass Optional[int]
	Counters     []Counter
	// Traffic is derived from Counters, and indexed by counter.Flow.
	Traffic  [counter.Flows]Optional[Total]
	Ethernet []EthernetCounter
}

// Total is a cumulative value and the time from which it counts.
type Total struct {
	Value int64
	Start time.Time
}

// Counter is one kernel counter.
type Counter struct {
	*counter.Spec
	Total
}

// Saturated reports whether the counter is stuck at its maximum.
func (c Counter) Saturated() bool {
	return c.Max != 0 && c.Value == c.Max
}

// PCIe describes the link between a physical function and its slot.
type PCIe struct {
	// Speeds are in transfers per second. A limit is the lower of what the
	// adapter and the slot allow.
	Speed, SpeedLimit Optional[int64]
	Lanes, LanesLimit Optional[int64]
	// SlotUnknown says that the limits are the adapter's alone, as in a virtual
	// machine, so that a link below them may be all that the slot can do.
	SlotUnknown bool
	Errors      []PCIeErrors
}

// PCIeErrors is the total of one severity of PCIe errors.
type PCIeErrors struct {
	Severity string
	Total
}
