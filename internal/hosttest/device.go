package hosttest

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const classDir = "sys/class/infiniband"

// Device is an RDMA device's directory.
type Device struct {
	Dir
	// PCI is the directory of its PCI function, if it has one.
	PCI  Dir
	host *Host
}

// Device adds a device that is an empty, plain directory.
func (h *Host) Device(name string) *Device {
	return &Device{Dir: h.Mkdir(filepath.Join(classDir, name)), host: h}
}

// PCIFunction adds a PCI function at a path such as
// "pci0000:00/0000:00:01.0/0000:01:00.0".
func (h *Host) PCIFunction(path string) Dir {
	dir := h.Mkdir(filepath.Join("sys/devices", path))
	link := filepath.Join("sys/bus/pci/devices", filepath.Base(path))
	h.Remove(link).Link(link, dir)
	return dir
}

// PCIDevice adds a device without ports, linked as the kernel links it to the
// PCI function at path and to that function's driver.
func (h *Host) PCIDevice(name, driver, path string) *Device {
	pci := h.PCIFunction(path)
	pci.Remove("driver").Link("driver", h.Mkdir(filepath.Join("sys/bus/pci/drivers", driver)))
	dir := pci.Mkdir(filepath.Join("infiniband", name)).Link("device", pci)
	h.Link(filepath.Join(classDir, name), dir)
	return &Device{Dir: dir, PCI: pci, host: h}
}

// MLX5 adds a healthy 400 Gb/s InfiniBand adapter in a slot of its own, with
// one port and all of mlx5's counters. Traffic counters are large, the rest 0.
func (h *Host) MLX5(name string) *Device {
	return h.mlx5Below(name, "00:01.0")
}

// mlx5Below adds an adapter in a PCI domain of its own, below some PCIe ports.
func (h *Host) mlx5Below(name string, ports ...string) *Device {
	n := h.adapters
	h.adapters++
	path := fmt.Sprintf("pci%04x:00", n)
	for _, address := range append(ports, fmt.Sprintf("%02x:00.0", len(ports))) {
		path = filepath.Join(path, fmt.Sprintf("%04x:%s", n, address))
		h.PCIFunction(path).
			Set("max_link_speed", "32.0 GT/s PCIe").Set("max_link_width", "16").
			Set("current_link_speed", "32.0 GT/s PCIe").Set("current_link_width", "16")
	}
	d := h.PCIDevice(name, "mlx5_core", path)
	d.PCI.Set("vendor", "0x15b3").Set("device", "0x1021").Set("class", "0x020700").Set("numa_node", "0").
		Set("aer_dev_correctable", "RxErr 0\nTOTAL_ERR_COR 0").
		Set("aer_dev_nonfatal", "Undefined 0\nTOTAL_ERR_NONFATAL 0").
		Set("aer_dev_fatal", "Undefined 0\nTOTAL_ERR_FATAL 0")
	d.fillMLX5(n)
	return d
}

// VirtualFunction adds a virtual function of an adapter that MLX5 made.
func (d *Device) VirtualFunction(name string) *Device {
	h := d.host
	n := h.adapters
	h.adapters++
	slot := d.slotPath()
	domain, _, _ := strings.Cut(filepath.Base(slot), ":")
	vf := h.PCIDevice(name, "mlx5_core", fmt.Sprintf("%s/%s:%02x:%02x.%d", slot, domain, 2+n/256, n/8%32, n%8))
	vf.PCI.Link("physfn", d.PCI)
	vf.fillMLX5(n)
	return vf
}

// slotPath returns the path of the port above the device, as PCIFunction takes it.
func (d *Device) slotPath() string {
	slot, err := filepath.Rel(filepath.Join(d.host.Root, "sys/devices"), d.Slot().Path)
	d.check(err)
	return slot
}

// Slot returns the PCIe port above the device.
func (d *Device) Slot() Dir {
	return d.PCI.Mkdir("..")
}

func (d *Device) fillMLX5(n int) {
	guid := fmt.Sprintf("0200:0000:0000:%04x", n+1)
	d.Set("fw_ver", "28.39.1002").Set("board_id", "MT_0000000838").Set("hca_type", "MT4129").
		Set("node_type", "1: CA").Set("node_guid", guid).Set("sys_image_guid", guid)
	d.PCI.Set(fmt.Sprintf("infiniband_verbs/uverbs%d/ibdev", n), filepath.Base(d.Path))

	fillCounters(d.Port(1).Set("lid", fmt.Sprintf("%#x", n+1)).Set("gids/0", "fe80:0000:0000:0000:"+guid), n)
}

func fillCounters(port Dir, n int) {
	for i, name := range strings.Fields(mlx5Traffic) {
		port.Set("counters/"+name, strconv.Itoa(1_000_000_000+1000*n+i))
	}
	for name := range strings.FieldsSeq(mlx5Errors) {
		port.Set("counters/"+name, "0")
	}
	for name := range strings.FieldsSeq(mlx5Hardware) {
		port.Set("hw_counters/"+name, "0")
	}
	port.Set("hw_counters/lifespan", "12")
}

// Port adds an active 400 Gb/s InfiniBand port without counters.
func (d *Device) Port(number int) Dir {
	return d.Mkdir("ports/"+strconv.Itoa(number)).
		Set("state", "4: ACTIVE").Set("phys_state", "5: LinkUp").
		Set("rate", "400 Gb/sec (4X NDR)").Set("link_layer", "InfiniBand")
}

// Down takes the link of a port away. Port brings it back.
func (d *Device) Down(port int) Dir {
	return d.Mkdir("ports/"+strconv.Itoa(port)).Set("state", "1: DOWN").Set("phys_state", "2: Polling")
}

// Rename gives the device another name, as udev does.
func (d *Device) Rename(name string) {
	old := d.Path
	d.Path = filepath.Join(filepath.Dir(old), name)
	d.check(os.Rename(old, d.Path))
	if d.PCI.Path != "" {
		d.host.Remove(filepath.Join(classDir, filepath.Base(old))).Link(filepath.Join(classDir, name), d.Dir)
	}
}

// Unregister removes the device, but not its PCI function.
func (d *Device) Unregister() {
	d.host.Remove(filepath.Join(classDir, filepath.Base(d.Path)))
	d.Remove(".")
}

// Unbind leaves the device's PCI function without a driver, as a failed probe does.
func (d *Device) Unbind() {
	d.Unregister()
	d.PCI.Remove("driver").Remove("infiniband").Remove("infiniband_verbs").Remove("net")
}

// SetIPv4 gives the first port of a RoCE adapter the GIDs of an address on an interface.
// Without it, the port has only its link-local GID.
func (d *Device) SetIPv4(iface, address string) *Device {
	ip := netip.MustParseAddr(address).As16()
	for i, version := range []string{"IB/RoCE v1", "RoCE v2"} {
		index := strconv.Itoa(2 + i)
		d.Set("ports/1/gids/"+index, netip.AddrFrom16(ip).StringExpanded()).
			Set("ports/1/gid_attrs/ndevs/"+index, iface).Set("ports/1/gid_attrs/types/"+index, version)
	}
	d.Set("ports/1/gids/1", netip.IPv6Unspecified().StringExpanded())
	return d
}

// MLX5Counters is the number of counters that MLX5 gives a device.
const MLX5Counters = 8 + 13 + 31

const (
	mlx5Traffic = `port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets
		unicast_rcv_packets unicast_xmit_packets multicast_rcv_packets multicast_xmit_packets`
	mlx5Errors = `VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery
		local_link_integrity_errors port_rcv_constraint_errors port_rcv_errors port_rcv_remote_physical_errors
		port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_discards port_xmit_wait symbol_error`
	mlx5Hardware = `duplicate_request implied_nak_seq_err local_ack_timeout_err np_cnp_sent
		np_ecn_marked_roce_packets out_of_buffer out_of_sequence packet_seq_err req_cqe_error req_cqe_flush_error
		req_remote_access_errors req_remote_invalid_request req_rnr_retries_exceeded req_transport_retries_exceeded
		resp_cqe_error resp_cqe_flush_error resp_local_length_error resp_remote_access_errors rnr_nak_retry_err
		roce_adp_retrans roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans
		rp_cnp_handled rp_cnp_ignored rx_atomic_requests rx_dct_connect rx_icrc_encapsulated rx_read_requests
		rx_write_requests`
)
