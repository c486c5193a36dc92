package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// device is what is remembered of one registration of a device.
type device struct {
	id      snapshot.DeviceID
	index   int // in Snapshot.Devices, while present
	name    string
	address string // on the PCI bus, if it has one
	owner   workload.ID
	moved   bool // to another owner, since it was last seen
	virtual bool
	parent  string
	want    expected

	// registered says that it came after start-up, and unannounced that
	// DeviceAdded still waits for a complete snapshot.
	registered, unannounced bool
	// replaced says that the hardware has been registered again.
	replaced bool
	// unseen counts the snapshots since it was listed, absent the complete ones.
	unseen, absent int

	// A job often dies with its link, so the scrape before counts too.
	users, earlierUsers []user
	ports               []*port
	saturated           saturated
}

func compareDevices(a, b *device) int {
	return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.id.Inode, b.id.Inode), cmp.Compare(a.id.Birth, b.id.Birth))
}

// user is a workload on one port, or on all if port is 0.
type user struct {
	id   workload.ID
	port int
}

func (d *device) update(cfg Config, index int, seen *snapshot.Device) {
	if d.name != seen.Name {
		d.name, d.want = seen.Name, cfg.expectedOf(seen.Name)
	}
	d.index, d.unseen, d.absent = index, 0, 0
	d.moved, d.owner = d.owner != seen.Owner, seen.Owner
	if seen.Identity.Valid {
		d.virtual, d.parent = seen.Identity.Value.Virtual, seen.Identity.Value.Parent
		d.address = seen.Identity.Value.PCIAddress
	}

	d.users, d.earlierUsers = d.earlierUsers[:0], d.users
	d.addUser(seen.Owner, 0)
	if !seen.UsersListed && !d.moved {
		for _, u := range d.earlierUsers {
			if u.id != seen.Owner {
				d.users = append(d.users, u)
			}
		}
	}
	for i := range seen.Users {
		u := &seen.Users[i]
		placed := false
		for _, qps := range u.QueuePairs {
			if qps.Port != 0 {
				d.addUser(u.Workload, qps.Port)
				placed = true
			}
		}
		if !placed {
			d.addUser(u.Workload, 0)
		}
	}
}

func (d *device) addUser(id workload.ID, port int) {
	if id != workload.Host {
		d.users = append(d.users, user{id, port})
	}
}

func (d *device) port(number int) *port {
	for _, p := range d.ports {
		if p.number == number {
			return p
		}
	}
	return nil
}

// parentPort returns the physical port that a virtual function's port mirrors,
// or nil if there is none in view.
func (m *Monitor) parentPort(d *device, number int) *port {
	if !d.virtual {
		return nil
	}
	if parent := m.byName[d.parent]; parent != nil && !parent.virtual {
		return cmp.Or(parent.uplink(), parent.port(number))
	}
	return nil
}

// uplink returns the first uplink of a device in switchdev mode, or else nil.
// Only an uplink carries the virtual functions then, whatever its number.
func (d *device) uplink() *port {
	for _, p := range d.ports {
		if p.uplink {
			return p
		}
	}
	return nil
}

func (m *Monitor) judge(d *device, seen *snapshot.Device) {
	if d.moved {
		for _, p := range d.ports {
			p.handOver()
		}
	}
	m.judgeCounters(d, 0, &d.saturated, seen.Counters)
	for i := range seen.Ports {
		read := &seen.Ports[i]
		p := d.port(read.Number)
		if p == nil {
			p = &port{device: d, number: read.Number}
			d.ports = append(d.ports, p)
		}
		p.uplink = read.Uplink
		m.judgePort(p, read, &seen.PCIe)
	}
}

// raise completes e, and records it. The predicate continues a sentence that
// begins with the device and port.
func (m *Monitor) raise(d *device, e Event, predicate string) {
	e.Device, e.Owner, e.Workloads = d.name, d.owner, m.workloads(d, e.Port)
	e.Detail = d.name + " " + predicate
	if e.Port != 0 {
		e.Detail = fmt.Sprintf("%s port %d %s", d.name, e.Port, predicate)
	}
	m.events = append(m.events, e)
}

// workloads lists those on a port of d, or on all if port is 0, and on the
// ports of its virtual functions that it carries.
func (m *Monitor) workloads(d *device, port int) []workload.ID {
	var ids []workload.ID
	add := func(from *device, port int) {
		users := from.users
		if from.unseen == 0 {
			users = slices.Concat(users, from.earlierUsers)
		}
		for _, u := range users {
			if port == 0 || u.port == 0 || u.port == port {
				ids = append(ids, u.id)
			}
		}
	}
	add(d, port)
	carries := !d.virtual
	if port != 0 && d.uplink() != nil {
		carries, port = carries && d.port(port).uplink, 0
	}
	if carries {
		for _, f := range m.devices {
			if f.virtual && f.parent == d.name && f.unseen <= max(d.unseen, 1) {
				add(f, port)
			}
		}
	}
	slices.SortFunc(ids, func(a, b workload.ID) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(ids)
}
