package receiver

import (
	"github.com/otel-rdma/rdmareceiver/internal/source/kube"
	"github.com/otel-rdma/rdmareceiver/internal/sources"
)

// sourceOptions returns the part of the configuration that says what to read.
func (c *Config) sourceOptions(selected *selection, node string) sources.Options {
	return sources.Options{
		Sections: sources.Sections{
			Ethtool: c.Ethtool, KernelLog: c.KernelLog, LLDP: c.LLDP, Optics: c.Optics,
			Workloads: c.Workloads, Slurm: c.Slurm, NIXL: c.NIXL,
		},
		Devices: selected.devices, Counters: selected.counters, StatisticWatch: selected.statisticWatch,
		Representors: c.Devices.Representors, Pods: kube.New(c.Kubernetes, node),
	}
}
