// Package drivers holds all that is known of particular vendors: what their
// counters and ethtool statistics mean, and which of them add up to a port's
// bytes and packets.
package drivers

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Driver is what is known of one kernel driver's counters.
type Driver struct {
	// modules are the targets of a device's device/driver link.
	modules []string
	// devices are the names that the kernel gives its devices. They decide only
	// where there is no such link, since udev renames devices.
	devices glob.List
	// traffic lists where bytes and packets can come from, best first.
	traffic []trafficSource
	// sums names the hardware counters that add up to each sum of sends.
	sums sums
	// messages are the lines of the kernel's log that report a fault.
	messages []message
	// gauges are the hardware counters that are levels.
	gauges glob.List
	// readFirst is the hardware counter whose file fills the kernel's cache for
	// the others. Until it is read, each of them costs firmware commands.
	readFirst string
	// sharedErrors says that the error counters in ports/N/counters describe
	// the physical port, and so are the same on all its virtual functions.
	sharedErrors bool
	// rawErrors says that the driver lets the error counters in ports/N/counters
	// wrap, and puts the bytes of symbol_error in the wrong order.
	rawErrors bool
	// unknownRate is the speed that the driver gives an Ethernet port when it does
	// not know the true one.
	unknownRate int64
	// SubDevices says that one PCI function may have a second RDMA device, which
	// only shows the planes of the first.
	SubDevices bool
	// Representors says that a device with counters of its own and several
	// ports is in switchdev mode, with a port for each virtual function.
	Representors bool
	// CounterSets says that queue pairs can be bound to counter sets, which the
	// kernel then adds to the port's hardware counters.
	CounterSets bool
	// LiveSequences says that a query of a queue pair gives its present sequence
	// numbers, and not the ones that it began with.
	LiveSequences bool
	// HidesAcks says that received packets may leave out acknowledgements, so that
	// a healthy port that only sends may seem to hear nothing.
	HidesAcks bool
	// AlwaysActive says that the port's state is a constant, so that only the hardware
	// counters show whether the device answers.
	AlwaysActive bool
}

type sums [model.FirstError]methods

// methods has the counters for each method by which a driver counts one thing. The
// first is mlx5's, which other drivers imitate beside their own.
type methods [model.Methods][]string

func own(names ...string) methods { return methods{1: names} }

var (
	mlx5Retransmits     = []string{"packet_seq_err", "implied_nak_seq_err", "local_ack_timeout_err", "roce_adp_retrans"}
	mlx5Timeouts        = []string{"local_ack_timeout_err"}
	mlx5RetriesExceeded = []string{"req_transport_retries_exceeded"}
)

// trafficSource names the counters that add up to each Flow.
type trafficSource struct {
	dir model.CounterDir
	// unit is the number of bytes that the byte counters count as one.
	unit  int64
	flows [model.Flows][]string
}

func hardware(flows [model.Flows][]string) trafficSource {
	return trafficSource{dir: model.PortHardware, unit: 1, flows: flows}
}

func standard(unit int64) trafficSource {
	return trafficSource{model.Standard, unit, [model.Flows][]string{{"port_rcv_data"}, {"port_xmit_data"}, {"port_rcv_packets"}, {"port_xmit_packets"}}}
}

// Each row of flows is: bytes received, bytes sent, packets received, packets sent.
var (
	extended     = trafficSource{model.Extended, 4, [model.Flows][]string{{"port_rcv_data_64"}, {"port_xmit_data_64"}, {"port_rcv_packets_64"}, {"port_xmit_packets_64"}}}
	bytesAndPkts = hardware([model.Flows][]string{{"rx_bytes"}, {"tx_bytes"}, {"rx_pkts"}, {"tx_pkts"}})
)

// drivers is all the knowledge of vendors' counters. To add a driver, add a row.
var drivers = []Driver{
	{
		modules:  []string{"mlx5_core", "mlx5_core.sf"},
		devices:  glob.List{"mlx5_*"},
		messages: mlx5Messages,
		traffic: []trafficSource{
			standard(4),
			// Optional counters, which netlink gives where sysfs has no counters.
			hardware([model.Flows][]string{{"rdma_rx_bytes"}, {"rdma_tx_bytes"}, {"rdma_rx_packets"}, {"rdma_tx_packets"}}),
		},
		sums: sums{
			model.Retransmits:     methods{mlx5Retransmits},
			model.Timeouts:        methods{mlx5Timeouts},
			model.RetriesExceeded: methods{mlx5RetriesExceeded},
			model.EarlyResends:    own("roce_adp_retrans"),
			model.FailedSends:     own("req_cqe_error"),
		},
		LiveSequences: true,
		unknownRate:   40e9,
		SubDevices:    true,
		readFirst:     "rx_write_requests",
		sharedErrors:  true,
		Representors:  true,
		CounterSets:   true,
	},
	{
		modules: []string{"mlx4_core"},
		devices: glob.List{"mlx4_*"},
		sums: sums{
			model.Retransmits:     own("sq_num_oos", "sq_num_to"),
			model.Timeouts:        own("sq_num_to"),
			model.RetriesExceeded: own("sq_num_tree"),
		},
		LiveSequences: true,
		traffic:       []trafficSource{standard(4), extended},
	},
	{
		modules: []string{"hfi1"},
		devices: glob.List{"hfi1_*", "opa*"},
		sums: sums{
			model.Retransmits: own("RcTimeOut", "SeqNak", "RdmaSeq"),
			model.Timeouts:    own("RcTimeOut"),
		},
		traffic: []trafficSource{
			{model.PortHardware, 4, [model.Flows][]string{{"RxWords"}, {"TxWords"}, {"RxPkt"}, {"TxPkt"}}},
			standard(8), // Omni-Path counts flits where InfiniBand counts words.
		},
		gauges: glob.List{"DRIVER_CtxtsOpen"},
	},
	{
		modules:      []string{"efa"},
		devices:      glob.List{"efa_*"},
		messages:     efaMessages,
		AlwaysActive: true,
		sums: sums{
			model.Retransmits:     own("retrans_pkts"),
			model.Timeouts:        own("retrans_timeout_events"),
			model.UnansweredSends: own("unresponsive_remote_events"),
		},
		HidesAcks: true,
		traffic:   []trafficSource{bytesAndPkts},
	},
	{
		modules: []string{"ice", "i40e", "idpf", "iavf", "irdma"},
		devices: glob.List{"irdma*", "i40iw*"},
		sums: sums{
			model.Retransmits: methods{{"RetransSegs"}, {"tcpRetransSegs"}},
			model.Timeouts:    own("RTO"),
		},
		traffic: []trafficSource{hardware([model.Flows][]string{
			{"ip4InOctets", "ip6InOctets"},
			{"ip4OutOctets", "ip6OutOctets"},
			{"ip4InPkts", "ip6InPkts"},
			{"ip4OutPkts", "ip6OutPkts"},
		})},
	},
	{
		modules:  []string{"bnxt_en", "bnxt_re"},
		devices:  glob.List{"bnxt_re*"},
		messages: bnxtMessages,
		sums: sums{
			model.Retransmits:     methods{mlx5Retransmits, {"to_retransmits", "seq_err_naks_rcvd", "missing_resp"}},
			model.Timeouts:        methods{mlx5Timeouts, {"to_retransmits"}},
			model.RetriesExceeded: methods{mlx5RetriesExceeded, {"max_retry_exceeded"}},
		},
		rawErrors: true,
		traffic:   []trafficSource{bytesAndPkts},
		gauges:    glob.List{"active_*", "watermark_*", "db_fifo_register"},
	},
	{
		modules: []string{"erdma"},
		devices: glob.List{"erdma_*"},
		traffic: []trafficSource{
			hardware([model.Flows][]string{{"rx_bytes_cnt"}, {"tx_bytes_cnt"}, {"rx_packets_cnt"}, {"tx_packets_cnt"}}),
			// Alibaba's own driver.
			hardware([model.Flows][]string{{"hw_rx_bytes_cnt"}, {"hw_tx_bytes_cnt"}, {"hw_rx_packets_cnt"}, {"hw_tx_packets_cnt"}}),
		},
	},
	{
		modules:  []string{"ionic"},
		devices:  glob.List{"ionic_*"},
		messages: ionicMessages,
		sums: sums{
			model.Retransmits:     methods{{"tx_rdma_retx_pkts"}, {"req_rx_pkt_seq_err", "req_rx_impl_nak_seq_err", "tx_rdma_ack_timeout"}},
			model.Timeouts:        own("tx_rdma_ack_timeout"),
			model.RetriesExceeded: own("req_tx_retry_excd_err"),
		},
		CounterSets: true,
		traffic: []trafficSource{hardware([model.Flows][]string{
			{"rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"},
			{"tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"},
			{"rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts"},
			{"tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts"},
		})},
	},
	{
		modules: []string{"mana"},
		devices: glob.List{"mana_*"},
		sums: sums{
			model.Retransmits:     own("requester_timeout", "requester_oos_nak", "requester_implicit_nak"),
			model.Timeouts:        own("requester_timeout"),
			model.RetriesExceeded: own("requester_retries_exceeded"),
		},
		HidesAcks: true,
		traffic:   []trafficSource{hardware([model.Flows][]string{{"rx_bytes"}, {"tx_bytes"}, {"rx_packets"}, {"tx_packets"}})},
		gauges:    glob.List{"current_rate", "num_qps_*"},
	},
	{
		modules: []string{"hns3"},
		devices: glob.List{"hns_*"},
		traffic: []trafficSource{hardware([model.Flows][]string{nil, nil, {"rx_pkt"}, {"tx_pkt"}})},
	},
	{
		devices: glob.List{"rxe*"},
		sums: sums{
			model.Retransmits:     own("completer_retry_err"),
			model.Timeouts:        own("completer_retry_err"),
			model.RetriesExceeded: own("retry_exceeded_err"),
		},
		LiveSequences: true,
		traffic:       []trafficSource{hardware([model.Flows][]string{nil, nil, {"rcvd_pkts"}, {"sent_pkts"}})},
	},
}

// unknown stands in for a driver that is not recognised. Vendors' names rarely
// clash, so it tries them all, and then what InfiniBand defines.
var unknown = func() Driver {
	var all Driver
	for _, d := range drivers {
		all.gauges = append(all.gauges, d.gauges...)
		for _, s := range d.traffic {
			if s.dir == model.PortHardware {
				all.traffic = append(all.traffic, s)
			}
		}
		for sum := range d.sums {
			for method, names := range d.sums[sum] {
				all.sums[sum][method] = append(all.sums[sum][method], names...)
			}
		}
	}
	all.traffic = append(all.traffic, standard(4), extended)
	return all
}()

// Of returns the knowledge for a device. The module is the name that its
// device/driver link points to, or empty.
func Of(module, device string) *Driver {
	for i := range drivers {
		d := &drivers[i]
		if slices.Contains(d.modules, module) || module == "" && d.devices.Match(device) {
			return d
		}
	}
	return &unknown
}

// HasStandardCounters reports whether the driver's ports have a counters
// directory, when seen from their own network namespace.
func (d *Driver) HasStandardCounters() bool {
	return d != &unknown && slices.ContainsFunc(d.traffic, func(s trafficSource) bool { return s.dir == model.Standard })
}

// IsMadeUp reports whether an Ethernet port's rate may only mean that its speed is
// not known. The kernel's core then says 10 Gb/s, and some drivers have their own.
func (d *Driver) IsMadeUp(bitsPerSecond int64) bool {
	return bitsPerSecond == 10e9 || bitsPerSecond == d.unknownRate
}
