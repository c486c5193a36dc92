// Package capture writes a host's evidence to an archive, and reads it back.
//
// An archive has the sysfs files that the sources read, under their own paths. What a
// direct reading learns in other ways is in capture.json and in the ethtool directory, and
// [Replay] gives that to the same sources. So a replay is judged anew, by the rules of the
// release that reads it. The other files are for people.
package capture

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Version is that of the format. Files and fields may be added within a version. It
// rises when an older reader would misunderstand the archive.
const Version = 1

// The limits of an archive, which hold for both writing and reading.
const (
	// MaxSize limits the archive once it is decompressed, with tar's headers.
	MaxSize = 256 << 20
	// MaxEntries limits its files, links and directories.
	MaxEntries = 250_000
	// MaxFileSize limits each file.
	MaxFileSize = 16 << 20
	maxPath     = 512
)

// The files beside sys.
const (
	manifestFile = "capture.json"
	hostnameFile = "etc/hostname"
	statusFile   = "status.json"
	logFile      = "kernel.log"
	ethtoolDir   = "ethtool"
	moduleDir    = "modules"
)

// manifest is capture.json. Its types are its own, so that the model can change without it.
type manifest struct {
	Version  int       `json:"version"`
	Time     time.Time `json:"time"`
	Rdmactl  string    `json:"rdmactl"`
	Kernel   string    `json:"kernel,omitempty"`
	Redacted bool      `json:"redacted"`
	// Live says that a kernel could be asked, which it cannot in a copied tree.
	Live bool `json:"live"`
	// Boot is when the host started. Links are given time to come up after that.
	Boot time.Time `json:"boot,omitzero"`
	// LogRead says that the kernel's log was searched for fatal faults, and Searched
	// that the other network namespaces were searched for devices.
	LogRead  bool `json:"log_read,omitempty"`
	Searched bool `json:"searched,omitempty"`
	// Omissions say in words what the capture lacks.
	Omissions  []string         `json:"omissions,omitempty"`
	Devices    []device         `json:"devices,omitempty"`
	Interfaces map[string]iface `json:"interfaces,omitempty"`
}

// device has what sysfs does not say of an RDMA device.
type device struct {
	Name string `json:"name"`
	// Owner is the workload whose network namespace holds the device.
	Owner workload `json:"owner,omitzero"`
	// FailedPorts are those whose state the driver refused or did not give in time.
	FailedPorts    []int  `json:"failed_ports,omitempty"`
	CountersFailed bool   `json:"counters_failed,omitempty"`
	Fatal          *fatal `json:"fatal,omitempty"`
	Users          []user `json:"users,omitempty"`
}

// fatal is the last fatal fault that a driver has written to the kernel's log.
type fatal struct {
	Reason  model.Reason `json:"reason"`
	Meaning string       `json:"meaning"`
	Lasting bool         `json:"lasting,omitempty"`
}

// workload is a job, pod or process. It is zero for the host.
type workload struct {
	Kind model.WorkloadKind `json:"kind"`
	Key  string             `json:"key"`
	model.Account
}

// user is a workload on some ports of a device.
type user struct {
	workload
	Ports []int `json:"ports"`
}

// iface has the kernel's answers about a network interface.
type iface struct {
	Trouble             model.Reason `json:"trouble,omitempty"`
	PFC                 *uint8       `json:"pfc,omitempty"`
	UncorrectableBlocks *int64       `json:"uncorrectable_blocks,omitempty"`
}

// entry is a file of an archive if it has data, a link if it has a target, and otherwise a directory.
type entry struct {
	data []byte
	// target is a path from the archive's top.
	target string
}

func (e entry) isDir() bool { return e.data == nil && e.target == "" }

func pointerTo[T any](o model.Optional[T]) *T {
	if !o.Valid {
		return nil
	}
	return &o.Value
}

func optionalOf[T any](p *T) model.Optional[T] {
	if p == nil {
		return model.Optional[T]{}
	}
	return model.Some(*p)
}
