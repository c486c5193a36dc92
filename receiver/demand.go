package receiver

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/collect"
	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
)

// demand is the metrics and events that are both enabled and have a pipeline.
// Only what they need is read.
type demand struct {
	cfg     *Config
	metrics metadata.MetricsConfig
	events  metadata.EventsConfig
}

func newDemand(cfg *Config, withMetrics, withLogs bool) *demand {
	d := &demand{cfg: cfg}
	if withMetrics {
		d.metrics = cfg.Metrics
	}
	if withLogs {
		d.events = cfg.Events
	}
	return d
}

func (d *demand) collectOptions() collect.Options {
	m, e := &d.metrics, &d.events
	// These events name the workloads on a port.
	portEvents := cmp.Or(e.RdmaPortDown.Enabled, e.RdmaPortUp.Enabled, e.RdmaPortFlapping.Enabled,
		e.RdmaPortDegraded.Enabled, e.RdmaPortRecovered.Enabled)
	users := cmp.Or(portEvents, e.RdmaCounterSaturated.Enabled, e.RdmaDeviceAdded.Enabled, e.RdmaDeviceRemoved.Enabled)

	verdicts := m.RdmaPortStatus.Enabled || e.RdmaPortRecovered.Enabled
	flapping := verdicts || e.RdmaPortFlapping.Enabled
	degraded := verdicts || e.RdmaPortDegraded.Enabled

	wants := device.Wants{
		Devices:       glob.Filter{Include: d.cfg.Devices.Include, Exclude: d.cfg.Devices.Exclude},
		Counters:      d.counters(flapping),
		Representors:  d.cfg.Devices.Representors,
		DeviceInfo:    m.RdmaDeviceInfo.Enabled,
		PortInfo:      m.RdmaPortInfo.Enabled,
		GIDs:          m.RdmaPortGidInfo.Enabled,
		State:         cmp.Or(verdicts, portEvents, m.RdmaPortUp.Enabled, m.RdmaPortState.Enabled),
		PhysicalState: m.RdmaPortPhysicalState.Enabled,
		Speed:         degraded || m.RdmaPortSpeed.Enabled,
		TrafficClass:  m.RdmaDeviceTrafficClass.Enabled,
		PCIeLink: cmp.Or(degraded, m.RdmaPcieSpeed.Enabled, m.RdmaPcieSpeedLimit.Enabled,
			m.RdmaPcieLanes.Enabled, m.RdmaPcieLanesLimit.Enabled),
		PCIeErrors: m.RdmaPcieErrors.Enabled,
		Ethtool:    d.cfg.Ethtool,
	}
	wants.Ethtool.Enabled = wants.Ethtool.Enabled && (flapping || d.ethernet())

	return collect.Options{
		Root:    cmp.Or(d.cfg.RootPath, "/"),
		Netlink: d.cfg.Netlink.Enabled,
		Wants:   wants,
		Usage: collect.UsageWants{
			Totals:      m.RdmaDeviceObjectCount.Enabled,
			Objects:     users || m.RdmaWorkloadObjectCount.Enabled,
			QueuePairs:  users || m.RdmaWorkloadQueuePairCount.Enabled,
			Memory:      m.RdmaWorkloadMemoryUsage.Enabled,
			CounterSets: m.RdmaWorkloadCounter.Enabled || m.RdmaWorkloadIo.Enabled,
		},
	}
}

func (d *demand) counters(flapping bool) counter.Selection {
	m := &d.metrics
	sel := counter.Selection{
		Filter:     d.cfg.Counters,
		Sums:       m.RdmaDriverCounter.Enabled,
		Gauges:     m.RdmaDriverGauge.Enabled,
		Bytes:      m.RdmaPortIo.Enabled,
		Packets:    m.RdmaPortPackets.Enabled,
		Saturation: m.RdmaCounterSaturated.Enabled || d.events.RdmaCounterSaturated.Enabled,
	}
	for i, named := range namedCounters(m) {
		sel.Named[i] = named.enabled
	}
	if flapping {
		sel.Named[slices.Index(counter.Names[:], counter.LinkDowned)] = true
	}
	return sel
}

func (d *demand) ethernet() bool {
	m := &d.metrics
	return cmp.Or(
		m.RdmaRxVportRdmaUnicastBytes.Enabled, m.RdmaRxVportRdmaUnicastPackets.Enabled,
		m.RdmaRxVportRdmaMulticastBytes.Enabled, m.RdmaRxVportRdmaMulticastPackets.Enabled,
		m.RdmaTxVportRdmaUnicastBytes.Enabled, m.RdmaTxVportRdmaUnicastPackets.Enabled,
		m.RdmaTxVportRdmaMulticastBytes.Enabled, m.RdmaTxVportRdmaMulticastPackets.Enabled,
		m.RdmaPfcPauseFrames.Enabled, m.RdmaPfcPauseTime.Enabled, m.RdmaPfcDiscards.Enabled,
		m.RdmaPhyCorrectedBits.Enabled, m.RdmaPhyErrors.Enabled, m.RdmaPhyLinkDowns.Enabled,
		m.RdmaEthtoolCounter.Enabled && len(d.cfg.Ethtool.ExtraStatistics) > 0,
	)
}
