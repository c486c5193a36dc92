package model

import (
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
	// GUID is the node's, and Board the board's id. Either may be empty.
	GUID, Board string
	Kind        DeviceKind
	// Parent names the device that reports this one's link, if that is another
	// device and is visible.
	Parent string

	Readings
	Use

	// Fatal is a fatal fault that the driver has reported since the last snapshot.
	Fatal Optional[DriverReport]
	// EarlierFatal is the latest one of this boot, if that came before the receiver started.
	// It stays for as long as the device keeps its registration.
	EarlierFatal Optional[DriverReport]
	// ReadErrors adds up FailedReads and FailedLists.
	ReadErrors Total
	// Verdicts has an entry for each condition that could be judged on each port.
	Verdicts []Verdict
	// Ignored says that health.ignore names the whole device, so that it has no verdicts.
	Ignored bool
}

// IsAdapter reports whether the device is hardware that the host is meant to keep. In a
// virtual machine that is a function which the machine has been given.
func (d *Device) IsAdapter() bool {
	return (d.Kind == PhysicalFunction || d.Kind == GuestFunction) && (d.PCIAddress != "" || d.Board != "")
}

// WorkloadsOn returns the device's owner and the workloads that use one of its ports.
func (d *Device) WorkloadsOn(port int) (workloads []Workload) {
	if d.Owner != Host {
		workloads = append(workloads, d.Owner)
	}
	for i := range d.Users {
		if usage := &d.Users[i]; usage.Workload != d.Owner && usage.IsOn(port) {
			workloads = append(workloads, usage.Workload)
		}
	}
	return workloads
}

// DeviceKind says how a device stands to its hardware.
type DeviceKind int

// The kinds of device.
const (
	// PhysicalFunction is a PCI function of an adapter, or a software device.
	PhysicalFunction DeviceKind = iota
	// VirtualFunction is a virtual function or subfunction of an adapter in this host.
	VirtualFunction
	// GuestFunction is a virtual function in a virtual machine, which sees no parent.
	GuestFunction
	// SubDevice is a second view of its parent, such as smi0 with a port for each plane.
	SubDevice
)

// Virtual reports whether the device is only a part of an adapter.
func (k DeviceKind) Virtual() bool {
	return k != PhysicalFunction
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
	// Answering says that the adapter has just answered, and that none of its reads hangs.
	Answering bool
	// CountersFailed says that the driver refuses its hardware counters, or has not answered.
	CountersFailed bool
	// Temperature is that of its chip, in degrees Celsius.
	Temperature Optional[float64]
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
