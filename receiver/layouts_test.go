//go:build linux

package receiver

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

// faults returns each point of rdma.port.fault as "device/port condition reason".
func faults(got emittest.Points) (all []string) {
	for _, p := range got.Of("rdma.port.fault") {
		a := p.Attributes
		all = append(all, fmt.Sprintf("%s/%s %s %s", a["rdma.device.name"], a["rdma.port.number"], a["rdma.port.condition"], a["rdma.fault.reason"]))
	}
	return all
}

// settledFaults scrapes until a change has been seen twice.
func (r *rig) settledFaults() []string {
	r.tb.Helper()
	r.scrape()
	return faults(r.scrape())
}

func sum(points emittest.Points) (total int64) {
	for _, p := range points {
		total += p.Value
	}
	return total
}

func TestMultiPlanePort(t *testing.T) {
	host := hosttest.New(t)
	d, planes := host.MultiPlane("roce0")
	for port := 1; port <= 12; port++ {
		d.Set(fmt.Sprintf("ports/%d/counters/port_rcv_data", port), "1000")
	}
	r := newRig(t, host.Root, "")
	assert.Empty(t, r.settledFaults())
	assert.EqualValues(t, 4000, sum(r.scrape().Of("rdma.port.io", "receive")))

	d.Down(hosttest.Planes[0])
	planes[0].Set("speed", "-1")
	for _, port := range hosttest.Planes {
		d.Set(fmt.Sprintf("ports/%d/rate", port), "40 Gb/sec (4X QDR)")
	}
	planes[2].Set("speed", "100000")
	assert.Equal(t, []string{"roce0/3 down no_link", "roce0/9 degraded speed"}, r.settledFaults())
}

func TestSubDeviceOnlyShowsItsParent(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0").Set("ports/1/counters/port_rcv_data", "1000")
	main := host.MLX5("mlx5_1")
	sub := main.SubDevice("smi0")
	main.Set("ports/1/counters/port_rcv_data", "1000")
	r := newRig(t, host.Root, "")
	got := r.scrape()
	assert.EqualValues(t, 8000, sum(got.Of("rdma.port.io", "receive")))
	got.One(t, "rdma.device.info", "smi0", "rdma.device.virtual=true", "rdma.device.parent=mlx5_1")

	main.Down(1)
	for port := range hosttest.Planes {
		sub.Down(port + 1)
	}
	assert.Equal(t, []string{"mlx5_1/1 down no_link"}, r.settledFaults())
	assert.EqualValues(t, 4, sum(r.scrape().Of("rdma.port.status", "smi0", "down")))
}

func TestSocketDirectPortIsOneLink(t *testing.T) {
	host := hosttest.New(t)
	both := host.SocketDirect("near", "far")
	host.RoCE("other", "eth9")
	for _, d := range both {
		d.Set("ports/1/counters/link_downed", "7").Set("ports/1/counters/port_rcv_data", "1000")
	}
	r := newRig(t, host.Root, "")
	got := r.scrape()
	assert.EqualValues(t, 7, sum(got.Of("rdma.link_downed")))
	assert.EqualValues(t, 4000, got.One(t, "rdma.port.io", "far", "receive").Value, "each function has its own traffic")
	assert.Len(t, got.Of("rdma.device.info", "rdma.device.parent=near"), 1)

	both[0].Down(1)
	both[1].Down(1)
	assert.Equal(t, []string{"near/1 down no_link"}, r.settledFaults())
	assert.EqualValues(t, 1, r.scrape().One(t, "rdma.port.status", "far", "down").Value)
}

func TestBondLosesAMemberAndIsRepaired(t *testing.T) {
	for lost := range 2 {
		host := hosttest.New(t)
		d, members := host.Bond("mlx5_bond_0")
		d.Set("ports/1/rate", "25 Gb/sec (1X EDR)")
		members[0].Set("speed", "25000")
		members[1].Set("speed", "25000")
		r := newRig(t, host.Root, "")
		assert.Empty(t, r.settledFaults())

		// The rate is that of the first member, and mlx5 makes one up while that is down.
		members[lost].Set("carrier", "0").Set("speed", "-1").Set("carrier_down_count", "1")
		d.Set("ports/1/rate", "40 Gb/sec (4X QDR)")
		r.scrape()
		assert.Equal(t, []string{"mlx5_bond_0/1 degraded bond_member"}, r.settledFaults())

		members[lost].Set("carrier", "1").Set("speed", "25000")
		d.Set("ports/1/rate", "25 Gb/sec (1X EDR)")
		assert.Empty(t, r.settledFaults())
	}
}

func TestFunctionOfABondsSecondMemberHasTheBondAsItsParent(t *testing.T) {
	host := hosttest.New(t)
	d, members := host.Bond("rocep16s0f0")
	d.VirtualFunction("vf").PCI.Remove("physfn").Link("physfn", members[1].Mkdir("../.."))
	got := newRig(t, host.Root, "").scrape()
	got.One(t, "rdma.device.info", "vf", "rdma.device.parent=rocep16s0f0")
	assert.Len(t, got.Of("rdma.symbol_error"), 1)
}

func TestEveryPCIeHopIsJudged(t *testing.T) {
	host := hosttest.New(t)
	d, uplink := host.BehindSwitch("mlx5_0")
	host.PassedThrough("guest")
	older, olderUplink := host.BehindSwitch("older_board")
	olderUplink.Set("current_link_speed", "16.0 GT/s PCIe").Set("../max_link_speed", "16.0 GT/s PCIe")
	older.Slot().Set("max_link_width", "8")
	older.PCI.Set("current_link_width", "8")
	r := newRig(t, host.Root, "")
	assert.Empty(t, r.settledFaults())

	uplink.Set("current_link_speed", "16.0 GT/s PCIe")
	assert.Equal(t, []string{"mlx5_0/1 degraded pcie"}, r.settledFaults())
	uplink.Set("current_link_speed", "garbled")
	assert.Equal(t, []string{"mlx5_0/1 degraded pcie"}, r.settledFaults(), "a failed read is no repair")

	d.PCI.Set("current_link_width", "63")
	assert.Contains(t, r.settledFaults(), "mlx5_0/1 unresponsive off_the_bus")
}

func TestFatalPCIeErrorThatOnlyTheRootPortCounts(t *testing.T) {
	const file = "aer_rootport_total_err_fatal"
	host := hosttest.New(t)
	_, uplink := host.BehindSwitch("beside_a_gpu")
	roots := []hosttest.Dir{host.MLX5("alone").Slot().Set(file, "2"), uplink.Mkdir("..").Set(file, "2")}
	r := newRig(t, host.Root, "")
	assert.Empty(t, r.settledFaults())
	for _, root := range roots {
		root.Set(file, "3")
	}
	assert.Equal(t, []string{"alone/1 failing pcie"}, r.settledFaults())
}

func TestEquallyNearGPUsAreAllNamed(t *testing.T) {
	host := hosttest.New(t)
	_, uplink := host.BehindSwitch("mlx5_0")
	below, _ := filepath.Rel(host.Root+"/sys/devices", uplink.Path)
	for _, gpu := range []string{below + "/0000:02:01.0/0000:04:00.0", below + "/0000:02:02.0/0000:05:00.0", "pci0000:00/0000:00:02.0/0000:06:00.0"} {
		host.PCIFunction(gpu).Set("class", "0x030200").Set("vendor", "0x10de")
	}
	newRig(t, host.Root, "").scrape().One(t, "rdma.device.info", "rdma.device.nearest_gpu=0000:04:00.0,0000:05:00.0")
}

func TestSampleHostsBadLinkIsFoundWithoutExpect(t *testing.T) {
	assert.Equal(t, []string{"mlx5_5/1 mismatched speed"}, faults(newRig(t, sampleHost(t), "").scrape()))
}

func TestBondsOwnCountersAreThoseOfItsFirstFunction(t *testing.T) {
	host := hosttest.New(t)
	d, members := host.Bond("mlx5_bond_0")
	host.Set("sys/class/net/bond0/bonding/slaves", "eth1 eth0") // They are listed in the order in which they joined.
	r := newRig(t, host.Root, "")
	assert.Empty(t, r.settledFaults())
	d.Set("ports/1/counters/link_downed", "3")
	members[0].Set("carrier_down_count", "3")
	r.scrape().One(t, "rdma.port.fault", "flapping", "rdma.fault.detail=the link of eth0 went down 3 or more times within 10m")
}

// The kernel gives such a bond's GIDs to its members' devices.
func TestBondOfTwoAdaptersIsNotOnePort(t *testing.T) {
	host := hosttest.New(t)
	bond := host.Mkdir("sys/devices/virtual/net/bond0").Set("bonding/slaves", "eth0 eth1").Set("flags", "0x1403")
	host.Link("sys/class/net/bond0", bond)
	var devices [2]*hosttest.Device
	var members [2]hosttest.Dir
	for i := range devices {
		devices[i], members[i] = host.RoCE(fmt.Sprint("mlx5_", i), fmt.Sprint("eth", i))
		devices[i].Set("ports/1/gid_attrs/ndevs/0", "bond0")
		members[i].Link("master", bond).Set("bonding_slave/mii_status", "up")
	}
	r := newRig(t, host.Root, "")
	assert.Empty(t, r.settledFaults())
	devices[1].Down(1)
	members[1].Set("carrier", "0").Set("bonding_slave/mii_status", "down")
	assert.Equal(t, []string{"mlx5_1/1 down no_link"}, r.settledFaults())
}

func TestPlanesWithoutVirtualFunctionsCountTheirBytesOnce(t *testing.T) {
	host := hosttest.New(t)
	d, _ := host.MultiPlane("roce0")
	for port := 1; port <= 12; port++ {
		d.Set(fmt.Sprintf("ports/%d/counters/port_rcv_data", port), "1000")
		if port%3 != 0 {
			d.Remove(fmt.Sprint("ports/", port))
		}
	}
	assert.EqualValues(t, 4000, sum(newRig(t, host.Root, "").scrape().Of("rdma.port.io", "receive")))
}
