package counter

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
)

// Driver is what is known of one kernel driver's counters.
type Driver struct {
	// modules are the targets of a device's device/driver link.
	modules []string
	// devices are the names that the kernel gives its devices. They decide only
	// where there is no such link, since udev renames devices.
	devices glob.List
	// traffic lists where bytes and packets can come from, best first.
	traffic []source
	// gauges are the hardware counters that are levels.
	gauges glob.List
	// readFirst is the hardware counter whose file fills the kernel's cache for
	// the others. Until it is read, each of them costs firmware commands.
	readFirst string
	// sharedErrors says that the error counters in ports/N/counters describe
	// the physical port, and so are the same on all its virtual functions.
	sharedErrors bool
	// Representors says that a device with counters of its own and several
	// ports is in switchdev mode, with a port for each virtual function.
	Representors bool
}

// source names the counters that add up to each Flow.
type source struct {
	dir Dir
	// unit is the number of bytes that the byte counters count as one.
	unit  int64
	flows [Flows][]string
}

func hardware(flows [Flows][]string) source {
	return source{dir: PortHardware, unit: 1, flows: flows}
}

func standard(unit int64) source {
	return source{Standard, unit, [Flows][]string{{"port_rcv_data"}, {"port_xmit_data"}, {"port_rcv_packets"}, {"port_xmit_packets"}}}
}

// Each row of flows is: bytes received, bytes sent, packets received, packets sent.
var (
	extended     = source{Extended, 4, [Flows][]string{{"port_rcv_data_64"}, {"port_xmit_data_64"}, {"port_rcv_packets_64"}, {"port_xmit_packets_64"}}}
	bytesAndPkts = hardware([Flows][]string{{"rx_bytes"}, {"tx_bytes"}, {"rx_pkts"}, {"tx_pkts"}})
)

// drivers is all the knowledge of vendors' counters. To add a driver, add a row.
var drivers = []Driver{
	{
		modules: []string{"mlx5_core", "mlx5_core.sf"},
		devices: glob.List{"mlx5_*"},
		traffic: []source{
			standard(4),
			// Optional counters, which netlink gives where sysfs has no counters.
			hardware([Flows][]string{{"rdma_rx_bytes"}, {"rdma_tx_bytes"}, {"rdma_rx_packets"}, {"rdma_tx_packets"}}),
		},
		readFirst:    "rx_write_requests",
		sharedErrors: true,
		Representors: true,
	},
	{
		modules: []string{"mlx4_core"},
		devices: glob.List{"mlx4_*"},
		traffic: []source{standard(4), extended},
	},
	{
		modules: []string{"hfi1"},
		devices: glob.List{"hfi1_*", "opa*"},
		traffic: []source{
			{PortHardware, 4, [Flows][]string{{"RxWords"}, {"TxWords"}, {"RxPkt"}, {"TxPkt"}}},
			standard(8), // Omni-Path counts flits where InfiniBand counts words.
		},
		gauges: glob.List{"DRIVER_CtxtsOpen"},
	},
	{
		modules: []string{"efa"},
		devices: glob.List{"efa_*"},
		traffic: []source{bytesAndPkts},
	},
	{
		modules: []string{"ice", "i40e", "idpf", "iavf", "irdma"},
		devices: glob.List{"irdma*", "i40iw*"},
		traffic: []source{hardware([Flows][]string{
			{"ip4InOctets", "ip6InOctets"},
			{"ip4OutOctets", "ip6OutOctets"},
			{"ip4InPkts", "ip6InPkts"},
			{"ip4OutPkts", "ip6OutPkts"},
		})},
	},
	{
		modules: []string{"bnxt_en", "bnxt_re"},
		devices: glob.List{"bnxt_re*"},
		traffic: []source{bytesAndPkts},
		gauges:  glob.List{"active_*", "watermark_*", "db_fifo_register"},
	},
	{
		modules: []string{"erdma"},
		devices: glob.List{"erdma_*"},
		traffic: []source{
			hardware([Flows][]string{{"rx_bytes_cnt"}, {"tx_bytes_cnt"}, {"rx_packets_cnt"}, {"tx_packets_cnt"}}),
			// Alibaba's own driver.
			hardware([Flows][]string{{"hw_rx_bytes_cnt"}, {"hw_tx_bytes_cnt"}, {"hw_rx_packets_cnt"}, {"hw_tx_packets_cnt"}}),
		},
	},
	{
		modules: []string{"ionic"},
		devices: glob.List{"ionic_*"},
		traffic: []source{hardware([Flows][]string{
			{"rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"},
			{"tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"},
			{"rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts"},
			{"tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts"},
		})},
	},
	{
		modules: []string{"mana"},
		devices: glob.List{"mana_*"},
		traffic: []source{hardware([Flows][]string{{"rx_bytes"}, {"tx_bytes"}, {"rx_packets"}, {"tx_packets"}})},
		gauges:  glob.List{"current_rate", "num_qps_*"},
	},
	{
		modules: []string{"hns3"},
		devices: glob.List{"hns_*"},
		traffic: []source{hardware([Flows][]string{nil, nil, {"rx_pkt"}, {"tx_pkt"}})},
	},
	{
		devices: glob.List{"rxe*"},
		traffic: []source{hardware([Flows][]string{nil, nil, {"rcvd_pkts"}, {"sent_pkts"}})},
	},
}

// unknown stands in for a driver that is not recognised. Vendors' names rarely
// clash, so it tries them all, and then what InfiniBand defines.
var unknown = func() Driver {
	var all Driver
	for _, d := range drivers {
		all.gauges = append(all.gauges, d.gauges...)
		for _, s := range d.traffic {
			if s.dir == PortHardware {
				all.traffic = append(all.traffic, s)
			}
		}
	}
	all.traffic = append(all.traffic, standard(4), extended)
	return all
}()

// DriverOf returns the knowledge for a device. The module is the name that its
// device/driver link points to, or empty.
func DriverOf(module, device string) *Driver {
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
	return d != &unknown && slices.ContainsFunc(d.traffic, func(s source) bool { return s.dir == Standard })
}
