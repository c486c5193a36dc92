//go:build linux

package receiver

import (
	"flag"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/golden"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/pdatatest/pmetrictest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func sampleHost(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "sh", "../testdata/sample-host.sh", root).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return root
}

func TestSampleHostsUnhealthyLink(t *testing.T) {
	const path = "../testdata/golden/sample-host-mlx5_5.yaml"
	r := newRig(t, sampleHost(t), `{devices: {include: [mlx5_5]}, health: {expect: [{devices: ["mlx5_*"], count: 1, speed_gbps: 400}]}}`)
	got := r.receiver.scrape(t.Context())
	if *update {
		require.NoError(t, golden.WriteMetricsToFile(path, got))
	}
	want, err := golden.ReadMetrics(path)
	require.NoError(t, err)
	assert.NoError(t, pmetrictest.CompareMetrics(want, got,
		pmetrictest.IgnoreTimestamp(), pmetrictest.IgnoreStartTimestamp(), pmetrictest.IgnoreMetricDataPointsOrder()))
	assert.Empty(t, r.log.All())
}

func TestEachNamedCounterReachesItsMetric(t *testing.T) {
	host := hosttest.New(t)
	port := host.Device("dev0").Port(1)
	for i, name := range drivers.NamedCounters {
		port.Set("hw_counters/"+name, strconv.Itoa(100+i))
	}
	got := newRig(t, host.Root, "").scrape()
	for i, name := range drivers.NamedCounters {
		assert.EqualValues(t, 100+i, got.One(t, "rdma."+strings.ToLower(name), "dev0", "rdma.port.number=1").Value, name)
	}
	assert.Empty(t, got.Of("rdma.driver.counter"))
}

func TestTrafficOfEveryDriver(t *testing.T) {
	const absent = -1
	for _, c := range []struct {
		module, name, dir string
		// counters are given the values 1, 10, 100 and so on.
		counters string
		// want is bytes received and sent, then packets received and sent.
		want [4]int64
	}{
		{"mlx5_core", "ibp24s0", "counters", "port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets", [4]int64{4, 40, 100, 1000}},
		{"mlx4_core", "ibp1s0", "counters", "port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets", [4]int64{4, 40, 100, 1000}},
		{"hfi1", "ibp2s0", "counters", "port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets", [4]int64{8, 80, 100, 1000}},
		{"", "hfi1_0", "counters", "port_rcv_data port_xmit_data", [4]int64{8, 80, absent, absent}},
		{"hfi1", "opap3s0", "hw_counters", "RxWords TxWords RxPkt TxPkt", [4]int64{4, 40, 100, 1000}},
		{"efa", "rdmap16s27", "hw_counters", "rx_bytes tx_bytes rx_pkts tx_pkts send_bytes", [4]int64{1, 10, 100, 1000}},
		{"ice", "iwp4s0", "hw_counters", "ip4InOctets ip6InOctets ip4OutOctets ip6OutOctets ip4InPkts ip6InPkts ip4OutPkts ip6OutPkts", [4]int64{11, 1100, 110000, 11000000}},
		{"bnxt_en", "rocep5s0", "hw_counters", "rx_bytes tx_bytes rx_pkts tx_pkts", [4]int64{1, 10, 100, 1000}},
		{"erdma", "iwp6s0", "hw_counters", "rx_bytes_cnt tx_bytes_cnt rx_packets_cnt tx_packets_cnt", [4]int64{1, 10, 100, 1000}},
		{"erdma", "erdma_0", "hw_counters", "hw_rx_bytes_cnt hw_tx_bytes_cnt hw_rx_packets_cnt hw_tx_packets_cnt", [4]int64{1, 10, 100, 1000}},
		{"", "rocep68s0", "hw_counters", "rx_rdma_ucast_bytes rx_rdma_mcast_bytes tx_rdma_ucast_bytes tx_rdma_mcast_bytes rx_rdma_ucast_pkts rx_rdma_mcast_pkts tx_rdma_ucast_pkts", [4]int64{11, 1100, 110000, absent}},
		{"mana", "mana_0", "hw_counters", "rx_bytes tx_bytes rx_packets tx_packets", [4]int64{1, 10, 100, 1000}},
		{"hns3", "hns_0", "hw_counters", "rx_pkt tx_pkt", [4]int64{absent, absent, 1, 10}},
		{"", "renamed", "hw_counters", "rcvd_pkts sent_pkts", [4]int64{absent, absent, 1, 10}},
		{"cxgb4", "cxgb4_0", "hw_counters", "ip4InSegs ip4OutSegs", [4]int64{absent, absent, absent, absent}},
	} {
		t.Run(c.module+"/"+c.name, func(t *testing.T) {
			host := hosttest.New(t)
			var d *hosttest.Device
			if c.module == "" {
				d = host.Device(c.name)
			} else {
				d = host.PCIDevice(c.name, c.module, "pci0000:00/0000:00:01.0")
			}
			for i, name := range strings.Fields(c.counters) {
				d.Port(1).Set(c.dir+"/"+name, "1"+strings.Repeat("0", i))
			}
			got := newRig(t, host.Root, "").scrape()
			for i, series := range [][2]string{
				{"rdma.port.io", "receive"}, {"rdma.port.io", "transmit"}, {"rdma.port.packets", "receive"}, {"rdma.port.packets", "transmit"},
			} {
				if c.want[i] == absent {
					assert.Empty(t, got.Of(series[0], series[1]), series)
				} else {
					assert.Equal(t, c.want[i], got.One(t, series[0], series[1]).Value, series)
				}
			}
		})
	}
}

func TestNameThatOccursTwice(t *testing.T) {
	host := hosttest.New(t)
	d := host.Device("bnxt_re0")
	d.Set("hw_counters/out_of_buffer", "3").Set("hw_counters/np_cnp_sent", "4").Set("hw_counters/other", "6")
	d.Port(1).Set("counters/link_downed", "1").Set("hw_counters/link_downed", "2").Set("hw_counters/out_of_buffer", "5").
		Set("hw_counters/other", "7").Set("hw_counters/active_qps", "8").Set("hw_counters/lifespan", "12")
	got := newRig(t, host.Root, "").scrape()

	assert.EqualValues(t, 1, got.One(t, "rdma.link_downed").Value)
	assert.EqualValues(t, 2, got.One(t, "rdma.driver.counter", "link_downed", "rdma.port.number=1").Value)
	assert.EqualValues(t, 5, got.One(t, "rdma.out_of_buffer").Value)
	assert.EqualValues(t, 3, got.One(t, "rdma.driver.counter", "out_of_buffer", "rdma.port.number=0").Value)
	assert.EqualValues(t, 4, got.One(t, "rdma.np_cnp_sent", "rdma.port.number=0").Value)
	assert.Len(t, got.Of("rdma.driver.counter", "other"), 2)
	assert.EqualValues(t, 8, got.One(t, "rdma.driver.gauge", "active_qps").Value)
	assert.Empty(t, got.Of("", "lifespan"))
}

func TestNameInAllThreeDirectoriesOfAPortGivesTwoSeries(t *testing.T) {
	host := hosttest.New(t)
	host.Device("mlx4_0").Port(1).Set("counters/link_downed", "1").Set("counters_ext/link_downed", "2").Set("hw_counters/link_downed", "3")
	got := newRig(t, host.Root, "").scrape()

	assert.EqualValues(t, 1, got.One(t, "rdma.link_downed").Value)
	assert.Len(t, got.Of("rdma.driver.counter", "link_downed"), 1)
}

func TestSaturation(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0").Set("ports/1/counters/symbol_error", "65535").Set("ports/1/counters/port_rcv_errors", "255").
		Set("ports/1/counters/port_rcv_data", "4294967295").Set("ports/1/hw_counters/out_of_buffer", "4294967295")
	host.Device("rxe0").Port(1).Set("hw_counters/link_downed", "255")
	host.Device("mlx4_0").Port(1).Set("counters/port_rcv_data", "4294967295").Set("counters/port_xmit_data", "4294967295").
		Set("counters_ext/port_xmit_data_64", "5000000000")
	got := newRig(t, host.Root, "").scrape()

	assert.Equal(t, "symbol_error", got.One(t, "rdma.counter.saturated", "mlx5_0").Attributes["rdma.counter.name"])
	assert.Empty(t, got.Of("rdma.counter.saturated", "rxe0"))
	assert.Len(t, got.Of("rdma.counter.saturated", "mlx4_0"), 2)
	assert.Empty(t, got.Of("rdma.port.io", "mlx4_0", "receive"), "a stuck counter would say that the port is idle")
	assert.EqualValues(t, 20_000_000_000, got.One(t, "rdma.port.io", "mlx4_0", "transmit").Value)
}

func TestStartTimes(t *testing.T) {
	const boot = pcommon.Timestamp(1_700_000_000e9)
	host := hosttest.New(t)
	host.Set("proc/stat", "cpu 1 2 3\nbtime 1700000000")
	kept, reloaded := host.MLX5("mlx5_0"), host.MLX5("mlx5_1")
	kept.Set("ports/1/counters/symbol_error", "9")
	r := newRig(t, host.Root, "")
	first := r.scrape().One(t, "rdma.symbol_error", "mlx5_0")
	assert.Equal(t, boot, first.Start)

	kept.Set("ports/1/counters/symbol_error", "2").Set("ports/1/counters/port_rcv_data", "5")
	kept.Rename("ibp24s0")
	reloaded.Unregister()
	host.MLX5("mlx5_1")
	for range 2 {
		got := r.scrape()
		assert.Empty(t, got.Of("", "mlx5_0"))
		assert.Equal(t, first.Time, got.One(t, "rdma.symbol_error", "ibp24s0").Start, "a counter that fell")
		assert.Equal(t, first.Time, got.One(t, "rdma.port.io", "ibp24s0", "receive").Start, "the bytes of a counter that fell")
		assert.Equal(t, boot, got.One(t, "rdma.port.io", "ibp24s0", "transmit").Start, "a renamed device")
		assert.Equal(t, first.Time, got.One(t, "rdma.port.io", "mlx5_1", "transmit").Start, "a device that registered again")
	}
}

func TestVirtualFunctionLeavesThePhysicalPortToItsParent(t *testing.T) {
	host := hosttest.New(t)
	pf := host.MLX5("mlx5_0")
	pf.PCI.Set("net/ib0/dev_port", "0")
	pf.VirtualFunction("mlx5_1").PCI.Set("aer_dev_fatal", "TOTAL_ERR_FATAL 1")
	r := newRig(t, host.Root, "")

	got := r.scrape()
	info := got.One(t, "rdma.device.info", "rdma.device.name=mlx5_1").Attributes
	assert.Subset(t, info, map[string]string{"rdma.device.virtual": "true", "rdma.device.parent": "mlx5_0", "rdma.device.parent_interface": "ib0"})
	got.One(t, "rdma.symbol_error")
	got.One(t, "rdma.pcie.errors", "fatal")
	assert.Len(t, got.Of("rdma.out_of_buffer"), 2)
	assert.Len(t, got.Of("rdma.port.io"), 4)

	newRig(t, host.Root, "devices: {exclude: [mlx5_0]}").scrape().One(t, "rdma.symbol_error", "mlx5_1")
	pf.Unregister()
	r.scrape().One(t, "rdma.symbol_error", "mlx5_1")
}

func TestRepresentors(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	d.Set("hw_counters/out_of_buffer", "1")
	for port, iface := range map[int][2]string{1: {"pf0hpf", "pf0"}, 2: {"eth0_0", "pf0vf0"}, 3: {"eth0", "p0"}, 4: {"eth1_0", "pf1vf0"}} {
		d.Port(port).Set("link_layer", "Ethernet").Set("hw_counters/vport_out_of_buffer", "2").
			Set("counters/port_rcv_data", "3").Set("gid_attrs/ndevs/0", iface[0])
		host.Set("sys/class/net/"+iface[0]+"/phys_port_name", iface[1])
	}
	got := newRig(t, host.Root, "").scrape()
	got.One(t, "rdma.port.up", "rdma.port.number=3")
	assert.Len(t, got.Of("rdma.port.up"), 1)
	got.One(t, "rdma.out_of_buffer", "rdma.port.number=0")

	got = newRig(t, host.Root, "devices: {representors: true}").scrape()
	assert.Len(t, got.Of("rdma.driver.counter", "vport_out_of_buffer"), 4)
	got.One(t, "rdma.port.io", "receive")

	d.Set("ports/3/counters/link_downed", "0")
	function := d.VirtualFunction("mlx5_1")
	r := newRig(t, host.Root, "")
	r.scrape()
	d.Set("ports/3/counters/link_downed", "3")
	assert.EqualValues(t, 1, r.scrape().One(t, "rdma.port.status", "mlx5_1", "flapping").Value, "port 1 of a function is the uplink")
	function.Unregister()

	// A container's view has no counter directories.
	for _, dir := range []string{".", "ports/1", "ports/2", "ports/3", "ports/4"} {
		d.Remove(dir + "/hw_counters").Remove(dir + "/counters")
	}
	assert.Equal(t, "3", newRig(t, host.Root, "").scrape().One(t, "rdma.port.up").Attributes["rdma.port.number"])
}

func TestPlaceInTheMachine(t *testing.T) {
	const up = "pci0000:00/0000:00:01.0/0000:01:00.0/"
	host := hosttest.New(t)
	host.PCIFunction("pci0000:00/0000:00:00.5").Set("class", "0x030200").Set("vendor", "0x10de")
	host.PCIFunction(up+"0000:02:00.0/0000:03:00.0").Set("class", "0x030000").Set("vendor", "0x1a03")
	host.PCIFunction(up+"0000:02:02.0/0000:05:00.0").Set("class", "0x120000").Set("vendor", "0x1002")
	host.PCIFunction(up+"0000:02:01.0").Set("max_link_speed", "16.0 GT/s PCIe").Set("max_link_width", "32")
	d := host.PCIDevice("roce0", "ionic", up+"0000:02:01.0/0000:04:00.0")
	d.PCI.Set("max_link_speed", "32.0 GT/s PCIe").Set("max_link_width", "16").Set("numa_node", "-1").
		Set("current_link_speed", "16.0 GT/s PCIe").Set("current_link_width", "8").
		Set("aer_dev_correctable", "RxErr 2\nBadTLP 3\nTOTAL_ERR_COR 5")
	d.Port(1).Set("link_layer", "Ethernet").Set("lid", "0x0").Set("gid_attrs/ndevs/0", "eth3").
		Set("gids/0", "fe80:0000:0000:0000:0200:00ff:fe00:0001").Set("gids/1", "fe80:0000:0000:0000:0200:00ff:fe00:0001").
		Set("gids/2", "0000:0000:0000:0000:0000:0000:0000:0000").Set("gids/3", "0000:0000:0000:0000:0000:ffff:0a00:0007")
	d.Set("tc/1/traffic_class", "Global tclass=106")
	host.Set("sys/class/infiniband_verbs/uverbs4/ibdev", "roce0")
	got := newRig(t, host.Root, "").scrape()

	assert.Equal(t, map[string]string{
		"rdma.device.name": "roce0", "rdma.device.driver": "ionic", "rdma.device.pci_address": "0000:04:00.0",
		"rdma.device.nearest_gpu": "0000:05:00.0", "rdma.device.uverbs": "uverbs4", "rdma.device.virtual": "false",
		"rdma.device.parent_interface": "eth3",
	}, got.One(t, "rdma.device.info").Attributes)
	assert.Equal(t, map[string]string{
		"rdma.device.name": "roce0", "rdma.port.number": "1", "rdma.port.link_layer": "Ethernet",
		"rdma.port.gid": "::ffff:10.0.0.7", "rdma.port.lanes": "4", "network.interface.name": "eth3",
	}, got.One(t, "rdma.port.info").Attributes)
	assert.Len(t, got.Of("rdma.port.gid.info"), 2)
	for metric, want := range map[string]int64{
		"rdma.pcie.speed": 16e9, "rdma.pcie.speed.limit": 16e9, "rdma.pcie.lanes": 8, "rdma.pcie.lanes.limit": 16,
		"rdma.pcie.errors": 5, "rdma.device.traffic_class": 106,
	} {
		assert.Equal(t, want, got.One(t, metric).Value, metric)
	}
	assert.EqualValues(t, 1, got.One(t, "rdma.port.status", "degraded").Value)

	host.PCIFunction(up + "0000:02:01.0").Remove("max_link_width")
	assert.Zero(t, newRig(t, host.Root, "").scrape().One(t, "rdma.port.status", "degraded").Value, "the slot may have 8 lanes")
}

func TestHostName(t *testing.T) {
	host := hosttest.New(t)
	name := func(yaml string) string {
		return newRig(t, host.Root, yaml).scrape()[0].Resource["service.instance.id"]
	}
	t.Setenv("K8S_NODE_NAME", "")
	host.Set("proc/sys/kernel/hostname", "container")
	assert.Equal(t, "container", name(""))
	host.Set("etc/hostname", "# the host\ngpu7")
	assert.Equal(t, "gpu7", name(""))
	assert.Equal(t, "node7", name("kubernetes: {node_name: node7}"))

	host.Set("etc/hostname", "localhost.localdomain")
	assert.Equal(t, 1, newRig(t, host.Root, "").log.FilterMessageSnippet("called localhost").Len())
}

func TestTagScopes(t *testing.T) {
	host := hosttest.New(t)
	for _, name := range []string{"mlx5_0", "mlx5_1", "mlx5_2"} {
		host.MLX5(name)
	}
	got := newRig(t, host.Root, `
tags: {cluster: east, rail: none}
resource_attributes: {host.name: {override_value: n1}}
devices: {attributes: [rdma.device.pci_address, rdma.port.lid]}
device_tags:
  - {devices: ["mlx5_[01]"], tags: {rail: 0, plane: a}}
  - {devices: [mlx5_1], tags: "rail=1"}
`).scrape()

	assert.Equal(t, map[string]string{"service.name": "rdma", "service.instance.id": "n1", "host.name": "n1", "cluster": "east"}, got[0].Resource)
	assert.Len(t, got.Of("", "mlx5_0", "rail=0", "plane=a", "rdma.device.pci_address=0000:01:00.0"), len(got.Of("", "mlx5_0")))
	assert.Len(t, got.Of("", "mlx5_1", "rail=1", "plane=a"), len(got.Of("", "mlx5_1")))
	assert.Equal(t, map[string]string{
		"rdma.device.name": "mlx5_2", "rdma.port.number": "1", "rail": "none",
		"rdma.device.pci_address": "0002:01:00.0", "rdma.port.lid": "3",
	}, got.One(t, "rdma.out_of_buffer", "mlx5_2").Attributes)
	got.One(t, "rdma.source.up", "rail=none")
}
