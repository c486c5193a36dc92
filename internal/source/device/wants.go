package device

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// wants says which values some metric or event will use. No other is read,
// since most reads are commands to the adapter's firmware.
type wants struct {
	Options
	counters drivers.Selection

	deviceInfo, portInfo, gids  bool
	state, physicalState, speed bool
	trafficClass                bool
	pcieLink, pcieErrors        bool
}

func wantsOf(enabled *source.Enabled, options Options) wants {
	m, e := &enabled.Metrics, &enabled.Events
	verdicts := m.RdmaPortStatus.Enabled || e.RdmaPortRecovered.Enabled
	flapping := verdicts || e.RdmaPortFlapping.Enabled
	degraded := verdicts || e.RdmaPortDegraded.Enabled

	options.Ethtool.Enabled = options.Ethtool.Enabled && (flapping || wantsEthernet(m, options))
	return wants{
		Options:       options,
		counters:      wantedCounters(enabled, options, flapping),
		deviceInfo:    m.RdmaDeviceInfo.Enabled,
		portInfo:      m.RdmaPortInfo.Enabled,
		gids:          m.RdmaPortGidInfo.Enabled,
		state:         cmp.Or(flapping, degraded, e.RdmaPortDown.Enabled, e.RdmaPortUp.Enabled, m.RdmaPortUp.Enabled, m.RdmaPortState.Enabled),
		physicalState: m.RdmaPortPhysicalState.Enabled,
		speed:         degraded || m.RdmaPortSpeed.Enabled,
		trafficClass:  m.RdmaDeviceTrafficClass.Enabled,
		pcieLink: cmp.Or(degraded, m.RdmaPcieSpeed.Enabled, m.RdmaPcieSpeedLimit.Enabled,
			m.RdmaPcieLanes.Enabled, m.RdmaPcieLanesLimit.Enabled),
		pcieErrors: m.RdmaPcieErrors.Enabled,
	}
}

func wantedCounters(enabled *source.Enabled, options Options, flapping bool) drivers.Selection {
	m := &enabled.Metrics
	sel := drivers.Selection{
		Filter:     options.Counters,
		Named:      enabled.NamedCounters,
		Sums:       m.RdmaDriverCounter.Enabled,
		Gauges:     m.RdmaDriverGauge.Enabled,
		Bytes:      m.RdmaPortIo.Enabled,
		Packets:    m.RdmaPortPackets.Enabled,
		Saturation: m.RdmaCounterSaturated.Enabled || enabled.Events.RdmaCounterSaturated.Enabled,
	}
	if flapping {
		sel.Named[slices.Index(drivers.NamedCounters[:], model.LinkDowned)] = true
	}
	return sel
}

func wantsEthernet(m *metadata.MetricsConfig, options Options) bool {
	return cmp.Or(
		m.RdmaRxVportRdmaUnicastBytes.Enabled, m.RdmaRxVportRdmaUnicastPackets.Enabled,
		m.RdmaRxVportRdmaMulticastBytes.Enabled, m.RdmaRxVportRdmaMulticastPackets.Enabled,
		m.RdmaTxVportRdmaUnicastBytes.Enabled, m.RdmaTxVportRdmaUnicastPackets.Enabled,
		m.RdmaTxVportRdmaMulticastBytes.Enabled, m.RdmaTxVportRdmaMulticastPackets.Enabled,
		m.RdmaPfcPauseFrames.Enabled, m.RdmaPfcPauseTime.Enabled, m.RdmaPfcDiscards.Enabled,
		m.RdmaPhyCorrectedBits.Enabled, m.RdmaPhyErrors.Enabled, m.RdmaPhyLinkDowns.Enabled,
		m.RdmaEthtoolCounter.Enabled && len(options.Ethtool.ExtraStatistics) > 0,
	)
}
