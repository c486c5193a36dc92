// Package sources lists every source, for the receiver and for rdmactl.
package sources

import (
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/accounts"
	"github.com/otel-rdma/rdmareceiver/internal/source/cable"
	"github.com/otel-rdma/rdmareceiver/internal/source/device"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/kernellog"
	"github.com/otel-rdma/rdmareceiver/internal/source/linkwatch"
	"github.com/otel-rdma/rdmareceiver/internal/source/neighbors"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/source/optics"
	"github.com/otel-rdma/rdmareceiver/internal/source/topology"
	"github.com/otel-rdma/rdmareceiver/internal/source/usage"
)

// Sections are the parts of the receiver's configuration that belong to one source each.
type Sections struct {
	Ethtool    device.EthtoolConfig `mapstructure:"ethtool"`
	InfiniBand topology.Config      `mapstructure:"infiniband"`
	KernelLog  kernellog.Config     `mapstructure:"kernel_log"`
	LLDP       neighbors.Config     `mapstructure:"lldp"`
	Optics     optics.Config        `mapstructure:"optics"`
	Workloads  usage.Config         `mapstructure:"workloads"`
	Slurm      accounts.Config      `mapstructure:"slurm"`
	NIXL       nixl.Config          `mapstructure:"nixl"`
}

// DefaultSections returns the defaults.
func DefaultSections() Sections {
	return Sections{
		Ethtool:   device.DefaultEthtoolConfig(),
		KernelLog: kernellog.Config{Enabled: true},
		LLDP:      neighbors.Config{Enabled: true},
		Optics:    optics.Config{Enabled: true},
		Workloads: usage.DefaultConfig(),
		Slurm:     accounts.DefaultConfig(),
		NIXL:      nixl.DefaultConfig(),
	}
}

// Options says what the sources read.
type Options struct {
	Sections
	Devices, Counters glob.Filter
	// History is the memory of which devices exist.
	History *identity.History
	// Representors also reads the ports that stand for virtual functions.
	Representors bool
	// StatisticWatch, if set, is shown the names of ethtool's statistics.
	StatisticWatch *glob.Watch
	// Pods, if set, describes pods. The receiver makes it, so that rdmactl need not
	// link a Kubernetes client.
	Pods source.Source
}

// Stages returns every source of a machine. The sources of a stage run at the same
// time, and may use what earlier stages have put in the snapshot.
func Stages(m *machine.Machine, o Options) [][]source.Source {
	devices := inventory.New(m.Tree, o.Devices, m.Kernel, m.Processes, o.History)
	return [][]source.Source{
		{devices},
		{
			device.New(devices, device.Options{Counters: o.Counters, Representors: o.Representors, Ethtool: o.Ethtool, StatisticWatch: o.StatisticWatch}),
			usage.New(o.Workloads, devices, m.OwnProcesses, m.Boot),
			nixl.New(o.NIXL, m.Processes),
		},
		{
			o.Pods,
			accounts.New(o.Slurm, m.Root, m.Processes, m.OwnProcesses),
			cable.New(devices, m.Cables),
		},
		{
			optics.New(o.Optics, m.ReadModule),
			neighbors.New(o.LLDP, m.ListenLLDP),
			topology.New(o.InfiniBand),
		},
		{
			kernellog.New(o.KernelLog, m.OpenLog),
			linkwatch.New(m.ListenLinks),
		},
	}
}
