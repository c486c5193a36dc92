package receiver

import (
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/source/kube"
	"github.com/otel-rdma/rdmareceiver/internal/sources"
)

// sourceOptions returns the part of the configuration that says what to read.
func (c *Config) sourceOptions(selected *selection, history *identity.History, node string) sources.Options {
	sections := c.Sections
	sections.NIXL = c.NIXL.ScrapedEvery(c.CollectionInterval)
	return sources.Options{
		Sections: sections, History: history,
		Devices: selected.devices, Counters: selected.counters, StatisticWatch: selected.statisticWatch,
		Representors: c.Devices.Representors, Pods: kube.New(c.Kubernetes, node),
	}
}
