package device

import (
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// maxPhysicalPorts is the most ports that an adapter joins in one device.
	maxPhysicalPorts = 4
	// maxSeparateUplinks is the most cables that have counters of their own in one
	// device, as on a dual-port RoCE adapter. More are the planes of one port.
	maxSeparateUplinks = 2
)

// findUplinks returns the ports that lead to the wire if the device is in
// switchdev mode, and otherwise nil. That costs a query of each port. The answer
// does not change, since changing the mode registers the device again.
func findUplinks(h *handle, ports []int) []int {
	last := h.Dir() + "/" + portDir(ports[len(ports)-1])
	if layer, _ := h.Tree.Text(last + "/link_layer"); layer == model.LinkInfiniBand {
		return nil
	}
	names, _ := h.Tree.Files(last + "/hw_counters")
	switchdev := len(ports) > maxPhysicalPorts || h.Tree.Exists(h.Dir()+"/hw_counters") ||
		slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "vport_") })

	var uplinks []int
	for _, port := range ports {
		switch h.Tree.RoleOf(interfaceOf(h, port)) {
		case sysfs.Uplink:
			uplinks = append(uplinks, port)
		case sysfs.Representor:
			switchdev = true
		case sysfs.NoRole:
		}
	}
	switch {
	case !switchdev && len(uplinks) <= maxSeparateUplinks:
		return nil
	case uplinks != nil:
		return uplinks
	case h.Tree.Live(): // Linux puts the uplink last, unless adapters are bonded.
		return ports[len(ports)-1:]
	default:
		return ports[:1]
	}
}

func interfaceOf(h *handle, port int) string {
	if h.Index.Valid {
		if answer, err := queryPort(h, port); err == nil && answer.Interface != "" {
			return answer.Interface
		}
	}
	return h.Tree.FirstInterface(h.Dir() + "/" + portDir(port))
}
