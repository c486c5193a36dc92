package receiver

import (
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/accounts"
	"github.com/otel-rdma/rdmareceiver/internal/source/cable"
	"github.com/otel-rdma/rdmareceiver/internal/source/device"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/kernellog"
	"github.com/otel-rdma/rdmareceiver/internal/source/kube"
	"github.com/otel-rdma/rdmareceiver/internal/source/linkwatch"
	"github.com/otel-rdma/rdmareceiver/internal/source/neighbors"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/source/optics"
	"github.com/otel-rdma/rdmareceiver/internal/source/usage"
)

// sources lists every source. Each line is a stage, whose sources run at the same
// time and may use what earlier stages have put in the snapshot.
func sources(cfg *Config, m *machine.Machine, selected *selection, node string) [][]source.Source {
	devices := inventory.New(m.Tree, selected.devices, m.Kernel, m.Processes)
	return [][]source.Source{
		{devices},
		{
			device.New(devices, device.Options{
				Counters: selected.counters, Representors: cfg.Devices.Representors, Ethtool: cfg.Ethtool, StatisticWatch: selected.statisticWatch,
			}),
			usage.New(cfg.Workloads, devices, m.OwnProcesses, m.Boot),
			nixl.New(cfg.NIXL, m.Processes),
		},
		{kube.New(cfg.Kubernetes, node), accounts.New(cfg.Slurm, m.Root, m.Processes, m.OwnProcesses), cable.New(devices, m.Cables)},
		{optics.New(cfg.Optics, m.ReadModule), neighbors.New(cfg.LLDP, m.ListenLLDP)},
		{kernellog.New(cfg.KernelLog, m.OpenLog), linkwatch.New(m.ListenLinks)},
	}
}
