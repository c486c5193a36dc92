package drivers

import "slices"

// StateNeedsRTNL reports whether the driver takes RTNL, the lock for all network
// configuration, to tell a port's state. Any process on the host can be holding it.
func (d *Driver) StateNeedsRTNL() bool {
	return slices.Contains(d.modules, "bnxt_re") || slices.Contains(d.modules, "irdma")
}
