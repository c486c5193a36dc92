package sysfs

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Interface returns the network interface that the device in a directory has for
// a port, such as its IP-over-InfiniBand interface, which no GID names.
func (t *Tree) Interface(base string, port int) string {
	if base == "" {
		return ""
	}
	for _, name := range t.names(base + "/net") {
		dir := base + "/net/" + name
		// Older drivers put the port's index in dev_id.
		devPort, _ := strconv.Atoi(t.text(dir + "/dev_port"))
		devID, _ := strconv.ParseInt(t.text(dir+"/dev_id"), 0, 0)
		if cmp.Or(devPort, int(devID)) == port-1 && t.role(dir) != Representor && !t.isPartition(dir) {
			return Printable(name)
		}
	}
	return ""
}

// isPartition reports whether an interface is the IPoIB child for a partition. It is on
// its parent's function, but lacks the port's statistics.
func (t *Tree) isPartition(dir string) bool {
	const infiniBand = "32" // ARPHRD_INFINIBAND
	return t.text(dir+"/type") == infiniBand && t.text(dir+"/iflink") != t.text(dir+"/ifindex")
}

// Role is what a network interface stands for on an adapter with a switch.
type Role int

// The roles.
const (
	NoRole      Role = iota
	Uplink           // the wire
	Representor      // a function's side of the switch
)

var (
	uplinkName      = regexp.MustCompile(`^p\d+$`)
	representorName = regexp.MustCompile(`^(c\d+)?pf\d+`)
)

// RoleOf returns the role of a network interface.
func (t *Tree) RoleOf(iface string) Role {
	return t.role("class/net/" + iface)
}

func (t *Tree) role(dir string) Role {
	switch name := t.text(dir + "/phys_port_name"); {
	case uplinkName.MatchString(name):
		return Uplink
	case representorName.MatchString(name):
		return Representor
	default:
		return NoRole
	}
}

// Members returns the interfaces of a bond, or else the interface itself.
func (t *Tree) Members(iface string) []string {
	dir := "class/net/" + iface + "/bonding"
	if !t.Exists(dir) {
		return []string{iface}
	}
	return strings.Fields(t.text(dir + "/slaves"))
}

// Carrier returns the bond that an interface is a member of, if one RDMA device
// serves all its members, and otherwise the interface itself. For such a device
// the kernel names just one member.
func (t *Tree) Carrier(iface string) string {
	master, ok := t.follow("class/net/" + iface + "/master")
	if !ok || !t.Exists("class/net/"+iface+"/bonding_slave") {
		return iface
	}
	bond, devices := Printable(path.Base(master)), 0
	for _, member := range t.Members(bond) {
		devices += len(t.names("class/net/" + member + "/device/infiniband"))
	}
	if devices != 1 {
		return iface
	}
	return bond
}

// JoinsDevices reports whether an interface is a bond whose members have different RDMA devices.
func (t *Tree) JoinsDevices(iface string) bool {
	members := t.Members(iface)
	if len(members) < 2 {
		return false
	}
	var devices []string
	for _, member := range members {
		devices = append(devices, t.mainDevice("class/net/"+member+"/device"))
	}
	devices = slices.DeleteFunc(devices, func(name string) bool { return name == "" })
	return len(slices.Compact(devices)) > 1
}

// bondOf returns the bond that an interface of a PCI function is in, or nothing.
func (t *Tree) bondOf(function string) string {
	for _, name := range t.names(function + "/net") {
		dir := function + "/net/" + name
		if master, ok := t.follow(dir + "/master"); ok && t.Exists(dir+"/bonding_slave") {
			return path.Base(master)
		}
	}
	return ""
}

// Netdev is a network interface.
type Netdev struct {
	Name, Dir string
	// PCIAddress is that of its function, and PhysicalName the adapter's name for
	// its port to the wire. Either may be empty.
	PCIAddress, PhysicalName string
}

// FindNetdev finds an interface of the device in a directory, or else any interface
// with that name. Its Dir is empty if there is none.
func (t *Tree) FindNetdev(base, name string) Netdev {
	n := Netdev{Name: name, Dir: base + "/net/" + name}
	if !t.Exists(n.Dir) {
		n.Dir, _ = t.follow("class/net/" + name)
	}
	if !t.Exists(n.Dir) {
		return Netdev{Name: name}
	}
	if function := path.Dir(path.Dir(n.Dir)); isFunction(function) {
		n.PCIAddress = path.Base(function)
	}
	if port := t.text(n.Dir + "/phys_port_name"); uplinkName.MatchString(port) {
		n.PhysicalName = port
	}
	return n
}

// HasInterfaces reports whether the tree shows any interface of the device in a directory.
func (t *Tree) HasInterfaces(base string) bool {
	return base != "" && len(t.names(base+"/net")) > 0
}

// InterfaceState reads whether an interface is set up. That takes no lock in the kernel.
func (t *Tree) InterfaceState(n Netdev) (model.InterfaceState, error) {
	if n.Dir == "" {
		return model.InterfaceHidden, nil
	}
	text, err := t.Text(n.Dir + "/flags")
	switch flags, parseErr := strconv.ParseUint(text, 0, 32); {
	case !t.Exists(n.Dir):
		return model.InterfaceHidden, nil
	case text == "":
		return model.InterfaceUnknown, err
	case parseErr != nil:
		return model.InterfaceUnknown, errContent([]byte(text), `flags such as "0x1003"`)
	case flags&1 == 0:
		return model.InterfaceSetDown, nil
	default:
		return model.InterfaceUp, nil
	}
}

// HasCarrier reads whether a bond's member is up, in its own view and in the bond's.
func (t *Tree) HasCarrier(n Netdev) (model.Optional[bool], error) {
	carrier, err := t.Text(n.Dir + "/carrier")
	if errors.Is(err, syscall.EINVAL) { // It is set down.
		return model.Some(false), nil
	}
	status := t.text(n.Dir + "/bonding_slave/mii_status")
	return model.Optional[bool]{Value: carrier != "0" && status != "down", Valid: carrier != "" || status != ""}, err
}

// IsLeftOut reports whether LACP keeps a bond's member from carrying traffic. The member is
// then in another aggregator than the active one, or a backup because the switch is not in
// sync with it. Reading that takes no lock in the kernel.
func (t *Tree) IsLeftOut(n Netdev) bool {
	own, err := strconv.Atoi(t.text(n.Dir + "/bonding_slave/ad_aggregator_id"))
	if err != nil { // It is "N/A" in other modes than 802.3ad.
		return false
	}
	bond, _ := t.follow(n.Dir + "/master")
	active, _ := strconv.Atoi(t.text(bond + "/bonding/ad_aggregator"))
	return active != 0 && (own != active || t.text(n.Dir+"/bonding_slave/state") == "backup")
}

// CarrierFalls reads how often an interface has lost its carrier.
func (t *Tree) CarrierFalls(n Netdev) (model.Optional[int64], error) {
	text, err := t.Text(n.Dir + "/carrier_down_count")
	if text == "" {
		return model.Optional[int64]{}, err
	}
	falls, err := ParseCounter([]byte(text))
	return model.Optional[int64]{Value: falls, Valid: err == nil}, err
}

// Speed reads an interface's bits per second, or 0 if its driver does not know
// them. Like ethtool, that asks the firmware under the lock for all network configuration.
func (t *Tree) Speed(n Netdev) (int64, error) {
	text, err := t.Text(n.Dir + "/speed")
	if errors.Is(err, syscall.EINVAL) {
		return 0, nil
	}
	// An unknown speed is -1, which old kernels print without its sign.
	megabits, parseErr := strconv.ParseInt(text, 10, 32)
	if parseErr != nil {
		return 0, err
	}
	return max(0, megabits) * 1e6, nil
}

// MTU reads the MTU of an interface of the device in a directory, or else of any
// interface with that name. That takes no lock in the kernel.
func (t *Tree) MTU(base, name string) (model.Optional[int], error) {
	text, err := t.Text(base + "/net/" + name + "/mtu")
	if text == "" && err == nil {
		text, err = t.Text("class/net/" + name + "/mtu")
	}
	mtu, parseErr := strconv.Atoi(text)
	return model.Optional[int]{Value: mtu, Valid: parseErr == nil && mtu > 0}, err
}
