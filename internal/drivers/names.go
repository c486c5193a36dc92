package drivers

import "github.com/otel-rdma/rdmareceiver/internal/model"

// NamedCounters lists the counters that have a metric of their own, "rdma." plus the
// name in lower case. The list is closed: giving a counter its own metric
// later would take it away from queries on rdma.driver.counter.
var NamedCounters = [...]string{
	"VL15_dropped", "excessive_buffer_overrun_errors", "link_downed", "link_error_recovery",
	"local_link_integrity_errors", "multicast_rcv_packets", "multicast_xmit_packets",
	"port_rcv_constraint_errors", "port_rcv_data", "port_rcv_errors", "port_rcv_packets",
	"port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors", "port_xmit_constraint_errors",
	"port_xmit_data", "port_xmit_discards", "port_xmit_packets", "port_xmit_wait", "symbol_error",
	"unicast_rcv_packets", "unicast_xmit_packets",

	"duplicate_request", "implied_nak_seq_err", "local_ack_timeout_err", "np_cnp_sent",
	"np_ecn_marked_roce_packets", "out_of_buffer", "out_of_sequence", "packet_seq_err", "req_cqe_error",
	"req_cqe_flush_error", "req_remote_access_errors", "req_remote_invalid_request",
	"req_rnr_retries_exceeded", "req_transport_retries_exceeded", "resp_cqe_error", "resp_cqe_flush_error",
	"resp_local_length_error", "resp_remote_access_errors", "rnr_nak_retry_err", "roce_adp_retrans",
	"roce_adp_retrans_to", "roce_slow_restart", "roce_slow_restart_cnps", "roce_slow_restart_trans",
	"rp_cnp_handled", "rp_cnp_ignored", "rx_atomic_requests", "rx_dct_connect", "rx_icrc_encapsulated",
	"rx_read_requests", "rx_write_requests",
}

// errorBits has the width of each error counter in ports/N/counters.
// InfiniBand stops them at their maximum, where other counters wrap.
var errorBits = map[string]int{
	"VL15_dropped":                    16,
	"excessive_buffer_overrun_errors": 4,
	"link_downed":                     8,
	"link_error_recovery":             8,
	"local_link_integrity_errors":     4,
	"port_rcv_constraint_errors":      8,
	"port_rcv_errors":                 16,
	"port_rcv_remote_physical_errors": 16,
	"port_rcv_switch_relay_errors":    16,
	"port_xmit_constraint_errors":     8,
	"port_xmit_discards":              16,
	"port_xmit_wait":                  32,
	"symbol_error":                    16,
}

// wireErrors has the counters in ports/N/counters that tell of damage on the
// port's own cable. The others count drops, or damage further away.
var wireErrors = map[string]model.Sum{
	"symbol_error":                model.SymbolErrors,
	"port_rcv_errors":             model.ReceiveErrors,
	"link_error_recovery":         model.LinkRecoveries,
	"local_link_integrity_errors": model.IntegrityErrors,
}

// The kernel does not publish the width of the four traffic counters. They
// have 64 bits where wideTrafficProof exists, and may have 32 elsewhere.
var narrowTraffic = []string{"port_rcv_data", "port_xmit_data", "port_rcv_packets", "port_xmit_packets"}

const (
	narrowTrafficBits = 32
	wideTrafficProof  = "unicast_xmit_packets"
)

// lifespan lies among the hardware counters, but is a setting.
const lifespan = "lifespan"

// IsLinkError reports whether a counter is one of the error counters in
// ports/N/counters. One firmware command fetches these, and another the rest.
func IsLinkError(s *model.CounterSpec) bool {
	return s.Dir == model.Standard && errorBits[s.Name] != 0
}
