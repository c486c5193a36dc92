package sysfs

import (
	"path"
	"slices"
)

// busDir has a link to each PCI function.
const busDir = "bus/pci/devices"

// FunctionKind is what the PCI functions of one model of adapter have in common.
type FunctionKind struct {
	vendor, device, subsystemVendor, subsystemDevice string
	// number keeps a card's second function apart from its first.
	number string
}

// KindOf returns the kind of the function at an address. It is the zero value if that is not known.
func (t *Tree) KindOf(address string) FunctionKind {
	id := func(name string) string { return t.text(busDir + "/" + address + "/" + name) }
	vendor := id("vendor")
	if vendor == "" {
		return FunctionKind{}
	}
	return FunctionKind{vendor, id("device"), id("subsystem_vendor"), id("subsystem_device"), path.Ext(address)}
}

// BareFunctions returns the addresses of the physical functions that have no RDMA device
// in any namespace, and that are of the same vendor as one of some kinds.
func (t *Tree) BareFunctions(kinds []FunctionKind) []string {
	return slices.DeleteFunc(t.names(busDir), func(address string) bool {
		dir := busDir + "/" + address
		vendor := t.text(dir + "/vendor")
		return !slices.ContainsFunc(kinds, func(k FunctionKind) bool { return k.vendor == vendor }) || t.Exists(dir+"/physfn") || t.HasDevice(address)
	})
}

// HasDevice reports whether the function at an address has an RDMA device in any namespace.
func (t *Tree) HasDevice(address string) bool {
	return t.Exists(busDir + "/" + address + "/infiniband")
}

// DriverAt returns the name of the driver that is bound to the function at an address, or nothing.
func (t *Tree) DriverAt(address string) string {
	if driver, bound := t.follow(busDir + "/" + address + "/driver"); bound {
		return Printable(path.Base(driver))
	}
	return ""
}

// InterfacesAt reports whether the function at an address has a network interface, and
// whether that is in a bond.
func (t *Tree) InterfacesAt(address string) (has, bonded bool) {
	function := busDir + "/" + address
	names := t.names(function + "/net")
	return t.Exists(function + "/net"), slices.ContainsFunc(names, func(name string) bool { return t.Exists(function + "/net/" + name + "/bonding_slave") })
}
