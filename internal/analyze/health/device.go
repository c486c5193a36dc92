package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// device is what is remembered of one device.
type device struct {
	name    string
	owner   model.Workload
	moved   bool // to another owner, since it was last seen
	virtual bool
	parent  string
	want    expected
	// listed is when a snapshot last had it.
	listed    time.Time
	atStartUp bool

	// A job often dies with its link, so the scrape before counts too.
	users, earlierUsers []user
	ports               []*port
	saturated           saturated
}

// user is a workload on one port, or on all if port is 0.
type user struct {
	id   model.Workload
	port int
}

func (d *device) update(cfg Config, now time.Time, seen *model.Device) {
	if d.name != seen.Name {
		d.name, d.want = seen.Name, cfg.expectedOf(seen.Name)
	}
	d.moved, d.owner = !d.listed.IsZero() && d.owner != seen.Owner, seen.Owner
	d.listed, d.atStartUp, d.virtual, d.parent = now, seen.AtStartUp, seen.Virtual, seen.Parent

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

func (d *device) addUser(id model.Workload, port int) {
	if id != model.Host {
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

func (m *Monitor) judge(d *device, seen *model.Device) {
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
func (m *Monitor) raise(d *device, e model.Event, predicate string) {
	e.Time, e.Device, e.Owner, e.Workloads = m.now, d.name, d.owner, m.workloads(d, e.Port)
	e.Detail = d.name + " " + predicate
	if e.Port != 0 {
		e.Detail = fmt.Sprintf("%s port %d %s", d.name, e.Port, predicate)
	}
	m.events = append(m.events, e)
}

// workloads lists those on a port of d, or on all if port is 0, and on the
// ports of its virtual functions that it carries.
func (m *Monitor) workloads(d *device, port int) []model.Workload {
	var ids []model.Workload
	add := func(from *device, port int) {
		users := from.users
		if from.listed.Equal(m.now) {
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
			if f.virtual && f.parent == d.name && (!f.listed.Before(m.previous) || !f.listed.Before(d.listed)) {
				add(f, port)
			}
		}
	}
	slices.SortFunc(ids, func(a, b model.Workload) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(ids)
}
