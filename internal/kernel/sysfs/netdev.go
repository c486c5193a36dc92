package sysfs

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"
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
		if cmp.Or(devPort, int(devID)) == port-1 && t.role(dir) != Representor {
			return Printable(name)
		}
	}
	return ""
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
