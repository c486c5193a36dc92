package sysfs

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func treeOf(t *testing.T, host *hosttest.Host) *Tree {
	t.Helper()
	return Open(host.Root+"/sys", descriptors.New(1024))
}

func TestLive(t *testing.T) {
	assert.False(t, treeOf(t, hosttest.New(t)).Live())
	assert.True(t, Open("/sys", descriptors.New(1024)).Live())
}

func TestSubfunctionIsVirtual(t *testing.T) {
	const function = "pci0000:00/0000:00:01.0"
	host := hosttest.New(t)
	pf := host.PCIDevice("mlx5_0", "mlx5_core", function)
	auxiliary := pf.PCI.Mkdir("mlx5_core.sf.2").Link("driver", host.Mkdir("sys/bus/auxiliary/drivers/mlx5_core.sf"))
	host.Link("sys/class/infiniband/mlx5_1", auxiliary.Mkdir("infiniband/mlx5_1").Link("device", auxiliary))

	tree := treeOf(t, host)
	location := tree.Locate("mlx5_1")
	assert.Equal(t, "0000:00:01.0", location.PCIAddress())
	assert.Equal(t, "mlx5_core.sf", location.Driver)
	assert.Equal(t, "mlx5_0", tree.Parent(location.Physical))
	assert.Equal(t, model.VirtualFunction, location.Kind)
	assert.Equal(t, model.PhysicalFunction, tree.Locate("mlx5_0").Kind)
}

func TestParentUnderLinkAggregation(t *testing.T) {
	host := hosttest.New(t)
	host.PCIDevice("mlx5_bond_0", "mlx5_core", "pci0000:00/0000:00:01.0")
	host.PCIDevice("mlx5_2", "mlx5_core", "pci0000:00/0000:00:02.0")
	tree := treeOf(t, host)
	assert.Equal(t, "mlx5_bond_0", tree.Parent("devices/pci0000:00/0000:00:01.1"))
	assert.Empty(t, tree.Parent("devices/pci0000:00/0000:00:02.1"))
}

func TestMembers(t *testing.T) {
	host := hosttest.New(t)
	host.Set("sys/class/net/bond0/bonding/slaves", "eth0 eth1").Set("sys/class/net/bond1/bonding/slaves", "")
	tree := treeOf(t, host)
	assert.Equal(t, []string{"eth0", "eth1"}, tree.Members("bond0"))
	assert.Empty(t, tree.Members("bond1"))
	assert.Equal(t, []string{"eth0"}, tree.Members("eth0"))
}

func TestInterfaceOfEachPort(t *testing.T) {
	host := hosttest.New(t)
	host.PCIDevice("mlx4_0", "mlx4_core", "pci0000:00/0000:00:01.0").PCI.Set("net/ib0/dev_id", "0x0").Set("net/ib1/dev_id", "0x1")
	tree := treeOf(t, host)
	base := tree.Locate("mlx4_0").Base
	assert.Equal(t, []string{"ib0", "ib1", ""}, []string{tree.Interface(base, 1), tree.Interface(base, 2), tree.Interface(base, 3)})
}

func TestCarrierIsTheBondOnlyIfOneDeviceServesIt(t *testing.T) {
	host := hosttest.New(t)
	bond := host.Mkdir("sys/class/net/bond0").Set("bonding/slaves", "eth0 eth1")
	for _, member := range []string{"eth0", "eth1"} {
		host.Mkdir("sys/class/net/"+member).Link("master", bond).Mkdir("bonding_slave")
	}
	tree := treeOf(t, host)
	assert.Equal(t, "eth0", tree.Carrier("eth0"), "a software device on one member")
	host.Mkdir("sys/class/net/eth0/device/infiniband/mlx5_bond_0")
	assert.Equal(t, []string{"bond0", "bond0", "bond0"}, []string{tree.Carrier("eth0"), tree.Carrier("eth1"), tree.Carrier("bond0")})
	host.Mkdir("sys/class/net/eth1/device/infiniband/mlx5_1")
	assert.Equal(t, "eth0", tree.Carrier("eth0"), "a device for each member")
}

func TestGIDsBeyondAGapAreFound(t *testing.T) {
	host := hosttest.New(t)
	port := host.Mkdir("sys/port")
	fill := func(from, to int) {
		for slot := from; slot < to; slot++ {
			port.Set(fmt.Sprint("gids/", slot), fmt.Sprintf("::ffff:10.0.0.%d", slot+1))
		}
	}
	fill(0, 4)
	fill(60, 80)
	tree := treeOf(t, host)
	read := func(before Addresses) Addresses {
		now, err := tree.ReadAddresses("port", before)
		require.NoError(t, err)
		return now
	}
	first := read(Addresses{})
	assert.Len(t, first.GIDs, 24)
	fill(4, 6)
	fill(80, 100)
	fill(150, 151)
	second := read(first)
	assert.Len(t, second.GIDs, 46)
	assert.Len(t, read(second.Widened()).GIDs, 47)
}
