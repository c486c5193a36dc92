package device

import (
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
)

// maxPhysicalPorts is the most ports that an adapter joins in one device.
const maxPhysicalPorts = 4

// findUplinks sets r.uplinks if the device is in switchdev mode, where all its
// other ports are representors. That costs a query of each port, so it is done
// once: changing the mode registers the device again. It returns false if
// representors cannot be told from other ports yet.
func (r *Reader) findUplinks(ports []int) bool {
	var known snapshot.Optional[[]int]
	r.pass.Keep(func() { known = r.out.uplinks })
	if r.uplinks = known.Value; !r.driver.Representors || len(ports) < 2 || r.uplinks != nil {
		return true
	}
	searched := r.learn("uplinks", func() error {
		last := r.dir + "/" + portDir(ports[len(ports)-1])
		if layer, _ := r.tree.Text(last + "/link_layer"); layer == snapshot.LinkInfiniBand {
			return nil
		}
		names, _ := r.tree.Files(last + "/hw_counters")
		switchdev := len(ports) > maxPhysicalPorts || r.tree.Exists(r.dir+"/hw_counters") ||
			slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "vport_") })

		var uplinks []int
		for _, port := range ports {
			switch r.tree.RoleOf(r.interfaceOf(port)) {
			case sysfs.Uplink:
				uplinks = append(uplinks, port)
			case sysfs.Representor:
				switchdev = true
			case sysfs.NoRole:
			}
		}
		switch {
		case !switchdev:
		case uplinks != nil:
			r.uplinks = uplinks
		case r.tree.Live(): // Linux puts the uplink last, unless adapters are bonded.
			r.uplinks = ports[len(ports)-1:]
		default:
			r.uplinks = ports[:1]
		}
		return nil
	})
	if searched {
		r.pass.Keep(func() { r.out.uplinks = snapshot.Some(r.uplinks) })
	}
	return searched || known.Valid
}

func (r *Reader) interfaceOf(port int) string {
	var answer nldev.Port
	if r.target.Index.Valid {
		// Should this fail, the port's GIDs may still name the interface.
		_ = r.target.Netlink.Do(func(conn *nldev.Conn) (err error) {
			answer, err = conn.Port(r.target.Index.Value, port)
			return err
		})
	}
	if answer.Interface == "" {
		return r.tree.FirstInterface(r.dir + "/" + portDir(port))
	}
	return answer.Interface
}
