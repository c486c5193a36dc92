package hosttest

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// This file has the adapters on which one port of one device is not one cable.

// BehindSwitch adds an MLX5 adapter behind a PCIe switch. It also returns the
// switch's upstream port, whose files describe the switch's link to the root.
func (h *Host) BehindSwitch(name string) (d *Device, uplink Dir) {
	d = h.mlx5Below(name, "00:01.0", "01:00.0", "02:00.0")
	return d, d.Slot().Mkdir("..")
}

// PassedThrough adds an MLX5 adapter as a QEMU guest sees it. The emulated port
// claims other limits than the real slot has, so the link seems to be slow.
func (h *Host) PassedThrough(name string) *Device {
	d := h.MLX5(name)
	d.Slot().Set("vendor", "0x1b36").Set("device", "0x000c").Set("max_link_speed", "16.0 GT/s PCIe").Set("max_link_width", "32")
	d.PCI.Set("current_link_speed", "8.0 GT/s PCIe")
	return d
}

// RoCE adds an MLX5 adapter whose port is Ethernet, and returns it with its interface.
func (h *Host) RoCE(name, iface string) (*Device, Dir) {
	d := h.MLX5(name)
	d.PCI.Set("class", "0x020000")
	d.ethernet(1, iface)
	return d, h.netdev(d.PCI, iface, "p0")
}

// Bond adds a RoCE adapter with two cables and one port. Its interfaces are in
// the bond "bond0", and are named "eth0" and "eth1".
func (h *Host) Bond(name string) (d *Device, members [2]Dir) {
	d, members[0] = h.RoCE(name, "eth0")
	members[1] = h.netdev(d.function(1), "eth1", "p1")
	bond := h.Mkdir("sys/devices/virtual/net/bond0").Set("bonding/slaves", "eth0 eth1").Set("flags", "0x1403")
	h.Link("sys/class/net/bond0", bond)
	for _, member := range members {
		member.Link("master", bond).Set("bonding_slave/mii_status", "up")
	}
	return d, members
}

// LACPBond is Bond in the mode 802.3ad, with both members in the active aggregator, 1.
// Set a member's bonding_slave/ad_aggregator_id to another number to leave it out.
func (h *Host) LACPBond(name string) (d *Device, members [2]Dir) {
	d, members = h.Bond(name)
	h.Mkdir("sys/devices/virtual/net/bond0").Set("bonding/mode", "802.3ad 4").Set("bonding/ad_aggregator", "1")
	for _, member := range members {
		member.Set("bonding_slave/ad_aggregator_id", "1")
	}
	return d, members
}

// Planes are the numbers of the ports that lead to the wire on a MultiPlane adapter.
var Planes = [4]int{3, 6, 9, 12}

// MultiPlane adds a RoCE adapter in switchdev mode with four cables, and returns it
// with their interfaces. Its other ports stand for virtual functions. Every port
// shows the first plane's rate and the whole adapter's counters.
func (h *Host) MultiPlane(name string) (d *Device, planes [4]Dir) {
	d = h.MLX5(name)
	for number := 1; number <= Planes[3]; number++ {
		fillCounters(d.Port(number).Set("link_layer", "Ethernet"), 0)
		d.Down(number)
	}
	for i, number := range Planes {
		iface := fmt.Sprintf("%s_p%d", name, i)
		d.ethernet(number, iface)
		planes[i] = h.netdev(d.function(i), iface, "p"+strconv.Itoa(i))
	}
	return d, planes
}

// SocketDirect adds a RoCE adapter whose one cable has two PCI functions, each
// with a device of its own.
func (h *Host) SocketDirect(first, second string) (both [2]*Device) {
	for i, name := range []string{first, second} {
		both[i], _ = h.RoCE(name, name+"_eth")
		both[i].Set("sys_image_guid", fmt.Sprintf("0200:0000:0001:%04x", h.adapters-i))
	}
	return both
}

// SubDevice adds the management view of an XDR InfiniBand adapter. It has a port
// for each plane, whose counters repeat a part of the adapter's own.
func (d *Device) SubDevice(name string) *Device {
	dir := d.PCI.Mkdir(filepath.Join("infiniband", name)).Link("device", d.PCI)
	d.host.Link(filepath.Join(classDir, name), dir)
	sub := &Device{Dir: dir, PCI: d.PCI, host: d.host}
	for number := 1; number <= len(Planes); number++ {
		port := sub.Port(number)
		fillCounters(port, 0)
		port.Remove("hw_counters")
	}
	return sub
}

func (d *Device) ethernet(port int, iface string) {
	d.Port(port).Set("link_layer", "Ethernet").Set("lid", "0x0").Set("gid_attrs/ndevs/0", iface)
}

// function returns another PCI function of the device's adapter.
func (d *Device) function(number int) Dir {
	address := strings.TrimSuffix(filepath.Base(d.PCI.Path), "0") + strconv.Itoa(number)
	return d.host.PCIFunction(filepath.Join(d.slotPath(), address))
}

// netdev adds a network interface that is up, at 400 Gb/s.
func (h *Host) netdev(function Dir, name, physicalPort string) Dir {
	dir := function.Mkdir("net/"+name).Link("device", function).Set("phys_port_name", physicalPort).
		Set("flags", "0x1003").Set("carrier", "1").Set("carrier_down_count", "0").Set("speed", "400000")
	h.Link("sys/class/net/"+name, dir)
	return dir
}
