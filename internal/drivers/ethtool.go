package drivers

import (
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// row says what a statistic means. In its name, <dir> stands for "rx" and "tx",
// and <prio> for each Ethernet priority.
type row struct {
	name   string
	kind   model.EthernetKind
	errors model.Sum
}

// EthtoolStatistics says what each driver's statistics mean. It is keyed by the name that `ethtool -i` prints. mlx5's representors
// ("mlx5e_rep") are absent on purpose: they repeat a function's traffic with
// the directions swapped.
var EthtoolStatistics = map[string]Statistics{
	// mellanox/mlx5/core/en_stats.c. rx_prioN_buf_discard and
	// rx_prioN_cong_discard count by traffic class, despite their names. Linux
	// 6.12 has no tx_prioN_discards, but spiderpool would report it.
	"mlx5_core": newTable([]row{
		{name: "<dir>_vport_rdma_unicast_bytes", kind: model.VportUnicastBytes},
		{name: "<dir>_vport_rdma_unicast_packets", kind: model.VportUnicastPackets},
		{name: "<dir>_vport_rdma_multicast_bytes", kind: model.VportMulticastBytes},
		{name: "<dir>_vport_rdma_multicast_packets", kind: model.VportMulticastPackets},
		{name: "<dir>_prio<prio>_pause", kind: model.PauseFrames},
		{name: "<dir>_prio<prio>_pause_duration", kind: model.PauseMicroseconds},
		{name: "<dir>_prio<prio>_discards", kind: model.PriorityDiscards},
		{name: "<dir>_global_pause", kind: model.GlobalPauseFrames},
		{name: "<dir>_global_pause_duration", kind: model.GlobalPauseMicroseconds},
		{name: "rx_corrected_bits_phy", kind: model.CorrectedBits},
		{name: "rx_crc_errors_phy", kind: model.PHYErrors, errors: model.CRCErrors},
		{name: "rx_symbol_err_phy", kind: model.PHYErrors, errors: model.SymbolErrors},
		{name: "rx_pcs_symbol_err_phy", kind: model.PHYErrors, errors: model.PCSSymbolErrors},
		{name: "link_down_events_phy", kind: model.LinkDowns},
	}),
	// mellanox/mlx5/core/ipoib/ipoib.c lists Ethernet's statistics too, which mean nothing on InfiniBand.
	"mlx5_core[ib_ipoib]": newTable([]row{
		{name: "rx_corrected_bits_phy", kind: model.CorrectedBits},
		{name: "rx_pcs_symbol_err_phy", kind: model.PHYErrors, errors: model.PCSSymbolErrors},
		{name: "link_down_events_phy", kind: model.LinkDowns},
	}),
	// broadcom/bnxt/bnxt_ethtool.c. rx_discard_packets_cosN counts by hardware
	// queue, which several priorities can share.
	"bnxt_en": newTable([]row{
		{name: "<dir>_pfc_ena_frames_pri<prio>", kind: model.PauseFrames},
		{name: "pfc_pri<prio>_<dir>_duration_us", kind: model.PauseMicroseconds},
		{name: "<dir>_pause_frames", kind: model.GlobalPauseFrames},
		{name: "rx_corrected_bits", kind: model.CorrectedBits},
		{name: "rx_fcs_err_frames", kind: model.PHYErrors, errors: model.CRCErrors},
		{name: "rx_pcs_symbol_err", kind: model.PHYErrors, errors: model.PCSSymbolErrors},
		{name: "rx_fec_uncorrectable_blocks", kind: model.PHYErrors, errors: model.UncorrectableBlocks},
		{name: "link_down_events", kind: model.LinkDowns},
	}),
	// pensando/ionic/ionic_stats.c. The driver does not say whether
	// frames_rx_pri_N counts pause frames or all frames of the priority.
	"ionic": newTable([]row{
		{name: "<dir>_pripause_<prio>_1us_count", kind: model.PauseMicroseconds},
		{name: "frames_<dir>_pause", kind: model.GlobalPauseFrames},
		{name: "rx_pause_1us_count", kind: model.GlobalPauseMicroseconds},
		{name: "frames_rx_bad_fcs", kind: model.PHYErrors, errors: model.CRCErrors},
	}),
}

const priorities = 8

var directions = map[string]model.Direction{"rx": model.Receive, "tx": model.Transmit}

// Statistics maps a driver's names to keys whose Interface is not yet set.
type Statistics map[string]model.EthernetKey

func newTable(rows []row) Statistics {
	t := Statistics{}
	for _, r := range rows {
		for prefix, direction := range directions {
			for priority := range priorities {
				key := model.EthernetKey{Kind: r.kind, Name: model.ErrorTypes[r.errors]}
				if strings.Contains(r.name, "<dir>") {
					key.Direction = direction
				}
				if strings.Contains(r.name, "<prio>") {
					key.Priority = priority
				}
				name := strings.ReplaceAll(r.name, "<dir>", prefix)
				t[strings.ReplaceAll(name, "<prio>", strconv.Itoa(priority))] = key
			}
		}
	}
	return t
}
