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
	// verdicts asks for all the evidence that links are judged by, and links for
	// what tells which devices share one.
	verdicts, links bool
	// statistics says that ethtool's statistics are both allowed and needed.
	statistics bool
}

func wantsOf(enabled *source.Enabled, options Options) wants {
	m := &enabled.Metrics
	verdicts := enabled.Verdicts()
	// Later sources need to know each port's interfaces, and that its adapter answers.
	cables := cmp.Or(m.RdmaPortMtu.Enabled, m.RdmaPfcEnabled.Enabled, m.RdmaPortNeighborInfo.Enabled, m.RdmaDeviceTemperature.Enabled,
		m.RdmaModuleInfo.Enabled, m.RdmaModulePower.Enabled, m.RdmaModuleTemperature.Enabled, enabled.Events.RdmaModuleReplaced.Enabled)
	w := wants{
		Options:       options,
		counters:      wantedCounters(enabled, options, verdicts),
		verdicts:      verdicts,
		statistics:    options.Ethtool.Enabled && (verdicts || wantsEthernet(m, options)),
		deviceInfo:    cmp.Or(verdicts, m.RdmaDeviceInfo.Enabled, m.RdmaDeviceMissing.Enabled, m.RdmaDeviceVanished.Enabled),
		portInfo:      m.RdmaPortInfo.Enabled,
		gids:          m.RdmaPortGidInfo.Enabled,
		state:         cmp.Or(verdicts, cables, m.RdmaPortUp.Enabled, m.RdmaPortState.Enabled, m.RdmaWorkloadIdleTime.Enabled),
		physicalState: verdicts || m.RdmaPortPhysicalState.Enabled,
		speed:         verdicts || m.RdmaPortSpeed.Enabled,
		trafficClass:  m.RdmaDeviceTrafficClass.Enabled,
		pcieLink: cmp.Or(verdicts, m.RdmaPcieSpeed.Enabled, m.RdmaPcieSpeedLimit.Enabled,
			m.RdmaPcieLanes.Enabled, m.RdmaPcieLanesLimit.Enabled),
		pcieErrors: verdicts || m.RdmaPcieErrors.Enabled,
	}
	// A link's errors are reported once, whichever metric they are in.
	w.links = cmp.Or(cables, w.deviceInfo, w.statistics, w.speed, w.counters.Errors, w.counters.Saturation, slices.Contains(w.counters.Named[:], true))
	return w
}

func wantedCounters(enabled *source.Enabled, options Options, verdicts bool) drivers.Selection {
	m := &enabled.Metrics
	sel := drivers.Selection{
		Filter:          options.Counters,
		Named:           enabled.NamedCounters,
		Sums:            m.RdmaDriverCounter.Enabled,
		Gauges:          m.RdmaDriverGauge.Enabled,
		Bytes:           enabled.Status || m.RdmaPortIo.Enabled,
		Packets:         cmp.Or(verdicts, m.RdmaPortPackets.Enabled, m.RdmaWorkloadIdleTime.Enabled),
		Retransmits:     enabled.Status || m.RdmaPortRetransmits.Enabled,
		Timeouts:        cmp.Or(verdicts, m.RdmaPortTimeouts.Enabled, m.RdmaWorkloadIdleTime.Enabled),
		RetriesExceeded: verdicts,
		Errors:          verdicts || m.RdmaPortErrors.Enabled,
		Saturation:      m.RdmaCounterSaturated.Enabled || enabled.Events.RdmaCounterSaturated.Enabled,
	}
	if verdicts {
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
		m.RdmaGlobalPauseFrames.Enabled, m.RdmaGlobalPauseTime.Enabled, m.RdmaPortErrors.Enabled,
		m.RdmaPhyCorrectedBits.Enabled, m.RdmaPhyErrors.Enabled, m.RdmaPhyLinkDowns.Enabled,
		m.RdmaEthtoolCounter.Enabled && len(options.Ethtool.ExtraStatistics) > 0,
	)
}
