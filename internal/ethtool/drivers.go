package ethtool

import (
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

// row says what a statistic means. In its name, <dir> stands for "rx" and "tx",
// and <prio> for each Ethernet priority.
type row struct {
	name      string
	kind      snapshot.EthernetKind
	errorType string
}

// The values of error.type on rdma.phy.errors.
const (
	errorCRC              = "crc"               // frames with a bad checksum
	errorSymbol           = "symbol"            // frames with an invalid symbol
	errorPCSSymbol        = "pcs_symbol"        // symbols that FEC did not repair
	errorFECUncorrectable = "fec_uncorrectable" // blocks that FEC did not repair
)

// drivers is keyed by the name that `ethtool -i` prints. mlx5's representors
// ("mlx5e_rep") are absent on purpose: they repeat a function's traffic with
// the directions swapped.
var drivers = map[string]table{
	// mellanox/mlx5/core/en_stats.c. rx_prioN_buf_discard and
	// rx_prioN_cong_discard count by traffic class, despite their names. Linux
	// 6.12 has no tx_prioN_discards, but spiderpool would report it.
	"mlx5_core": newTable([]row{
		{name: "<dir>_vport_rdma_unicast_bytes", kind: snapshot.VportUnicastBytes},
		{name: "<dir>_vport_rdma_unicast_packets", kind: snapshot.VportUnicastPackets},
		{name: "<dir>_vport_rdma_multicast_bytes", kind: snapshot.VportMulticastBytes},
		{name: "<dir>_vport_rdma_multicast_packets", kind: snapshot.VportMulticastPackets},
		{name: "<dir>_prio<prio>_pause", kind: snapshot.PauseFrames},
		{name: "<dir>_prio<prio>_pause_duration", kind: snapshot.PauseMicroseconds},
		{name: "<dir>_prio<prio>_discards", kind: snapshot.PriorityDiscards},
		{name: "rx_corrected_bits_phy", kind: snapshot.CorrectedBits},
		{name: "rx_crc_errors_phy", kind: snapshot.PHYErrors, errorType: errorCRC},
		{name: "rx_symbol_err_phy", kind: snapshot.PHYErrors, errorType: errorSymbol},
		{name: "rx_pcs_symbol_err_phy", kind: snapshot.PHYErrors, errorType: errorPCSSymbol},
		{name: "link_down_events_phy", kind: snapshot.LinkDowns},
	}),
	// broadcom/bnxt/bnxt_ethtool.c. rx_discard_packets_cosN counts by hardware
	// queue, which several priorities can share.
	"bnxt_en": newTable([]row{
		{name: "<dir>_pfc_ena_frames_pri<prio>", kind: snapshot.PauseFrames},
		{name: "pfc_pri<prio>_<dir>_duration_us", kind: snapshot.PauseMicroseconds},
		{name: "rx_corrected_bits", kind: snapshot.CorrectedBits},
		{name: "rx_fcs_err_frames", kind: snapshot.PHYErrors, errorType: errorCRC},
		{name: "rx_pcs_symbol_err", kind: snapshot.PHYErrors, errorType: errorPCSSymbol},
		{name: "rx_fec_uncorrectable_blocks", kind: snapshot.PHYErrors, errorType: errorFECUncorrectable},
		{name: "link_down_events", kind: snapshot.LinkDowns},
	}),
	// pensando/ionic/ionic_stats.c. The driver does not say whether
	// frames_rx_pri_N counts pause frames or all frames of the priority.
	"ionic": newTable([]row{
		{name: "<dir>_pripause_<prio>_1us_count", kind: snapshot.PauseMicroseconds},
		{name: "frames_rx_bad_fcs", kind: snapshot.PHYErrors, errorType: errorCRC},
	}),
}

const priorities = 8

var directions = map[string]snapshot.Direction{"rx": snapshot.Receive, "tx": snapshot.Transmit}

// table maps a driver's names to keys whose Interface is not yet set.
type table map[string]snapshot.EthernetKey

func newTable(rows []row) table {
	t := table{}
	for _, r := range rows {
		for prefix, direction := range directions {
			for priority := range priorities {
				key := snapshot.EthernetKey{Kind: r.kind, Name: r.errorType}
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
