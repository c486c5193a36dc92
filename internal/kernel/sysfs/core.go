package sysfs

import "strings"

// coreDir is the directory of ib_core, the module that every RDMA driver needs.
const coreDir = "module/ib_core"

// CoreInUse reports whether ib_core is loaded and used by another module. If it
// is not, no namespace has a device, and ib_core may be about to be unloaded.
// A built-in ib_core has no count of users, and is always in use.
func (t *Tree) CoreInUse() bool {
	users := t.text(coreDir + "/refcnt")
	return users != "0" && users != "-1" && t.Exists(ClassDir)
}

// Exclusive reports whether a device is visible only in the network namespace
// that holds it. The parameter follows `rdma system set netns`.
func (t *Tree) Exclusive() bool {
	return t.text(coreDir+"/parameters/netns_mode") == "N"
}

// CoreIsInTree reports whether ib_core is known to be the kernel's own, and not
// that of a vendor's driver stack.
func (t *Tree) CoreIsInTree() bool {
	taint, err := t.Text(coreDir + "/taint")
	return err == nil && !strings.Contains(taint, "O") && t.Exists(coreDir)
}
