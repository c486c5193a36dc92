// Package model holds what a scrape found, as plain data. Sources fill a
// Snapshot, the analysis adds to it, and package emit turns it into pdata.
//
// The model holds only what was read: a value that is missing is absent, never zero.
package model

import "time"

// Optional is a value that may not have been read.
type Optional[T any] struct {
	Value T
	Valid bool
}

// Some returns an Optional that holds v.
func Some[T any](v T) Optional[T] {
	return Optional[T]{Value: v, Valid: true}
}

// Snapshot is the result of one scrape. Sources reuse the memory of its slices,
// so it is valid only until the next scrape.
type Snapshot struct {
	Time time.Time

	// Devices has every device that was listed, even if nothing of it could be read.
	Devices []Device
	// Complete says that every place that can be listed was, so that a device
	// that is in neither Devices nor OutOfView is really gone.
	Complete bool
	// Exclusive says that each device is visible in one network namespace only.
	Exclusive bool
	// Changes are those to the list of devices since the last snapshot.
	Changes []Change
	// Searched says that every other network namespace was searched for devices.
	Searched bool
	// OutOfView names the devices that a complete snapshot lacks, but that are in a
	// namespace that was not searched, or may be on their way back from a deleted pod.
	OutOfView []string
	// BareFunctions are PCI functions without an RDMA device, among several like ones that have one.
	BareFunctions []BareFunction
	// Missing is how many expected or remembered devices are absent. It is valid
	// if there are any such devices and the number is known.
	Missing Optional[int]
	// Lacks has the faults of those, and of devices that still have time to show.
	Lacks []Lack
	// Ignore has the entries of health.ignore, and the names of the devices that those stand for.
	Ignore []string
	// PassedThrough has the last names of the adapters that have been handed to guests.
	PassedThrough []string
	// BackFromBoot is when the receiver started, if it has the faults of an earlier boot.
	BackFromBoot time.Time
	// Events are those about devices that have been raised since the last snapshot.
	Events []Event

	// Agents are the NIXL agents. No two have the same workload and name.
	Agents []Agent
	// Pods describes the pods among the snapshot's workloads, as far as they are known.
	Pods Pods
	// Accounts says whose the workloads are, as far as that is known.
	Accounts map[Workload]Account
	// Activities has an entry for each workload that is on a port.
	Activities []Activity

	// Sources says which sources of data worked.
	Sources []SourceStatus
	// Runs says how each source did.
	Runs []SourceRun
	// Problems are all that the receiver has at the time.
	Problems []Problem
}

// MayHideDevices reports whether a device may be in a pod that cannot be looked into.
func (s *Snapshot) MayHideDevices() bool {
	return s.Exclusive && !s.Searched
}

// Workloads returns every workload that owns or uses a device, or has an agent.
// It may repeat one.
func (s *Snapshot) Workloads() []Workload {
	var all []Workload
	for i := range s.Devices {
		all = append(all, s.Devices[i].Owner)
		for _, user := range s.Devices[i].Users {
			all = append(all, user.Workload)
		}
	}
	for i := range s.Agents {
		all = append(all, s.Agents[i].Workload)
	}
	return all
}

// Lack is a fault with the condition Missing.
type Lack struct {
	// Name is the adapter's last one, or its address if it has had none. It is empty for
	// expected devices that have never been seen.
	Name, PCIAddress string
	// Expected says that health.expect asks for it.
	Expected bool
	// Suspected says that it still has time to show.
	Suspected bool
	Advice    string
	Fault
}

// BareFunction is a PCI function that has no RDMA device.
type BareFunction struct {
	// Driver is empty if none is bound.
	Address, Driver string
	HasInterface    bool
	// Like is a device on a function of the same kind.
	Like DeviceKey
}

// Change is one change to the list of devices.
type Change struct {
	Kind  ChangeKind
	Key   DeviceKey
	Name  string
	Owner Workload
}

// ChangeKind says what happened to a device.
type ChangeKind int

// The kinds of change. A reload gives Reloaded at once, and Removed and Added in
// the first snapshot that is complete.
const (
	Added     ChangeKind = iota
	Removed              // It is gone, but is remembered in case it returns.
	Reloaded             // It was registered again, or has returned after Removed or from a hidden namespace.
	Forgotten            // Its key will never be used again.
)

// SourceRun is how one source did in one scrape.
type SourceRun struct {
	Source   string
	Duration time.Duration
	Failed   bool
}

// SourceStatus is one point of the metric rdma.source.up.
type SourceStatus struct {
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
