package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// device is what is remembered of one device.
type device struct {
	Name    string `json:"name"`
	Address string `json:"address,omitempty"`
	// GUID is set for an adapter only. That of a virtual function changes with its owner.
	GUID string `json:"guid,omitempty"`
	// Adapter says that the device is a whole function of real hardware.
	Adapter bool `json:"adapter,omitempty"`
	// Gone says that its removal was announced at GoneAt, and Victims were on it then.
	Gone     bool           `json:"gone,omitempty"`
	GoneAt   time.Time      `json:"gone_at,omitzero"`
	Victims  []string       `json:"victims,omitempty"`
	Accounts model.Accounts `json:"accounts,omitempty"`
	// Registration tells whether the device's counters have begun anew.
	Registration uint64 `json:"registration,omitempty"`
	Owner        string `json:"owner,omitempty"`
	// ExpectedSpeed is what health.expect asked for when the best speeds were learned.
	ExpectedSpeed int64      `json:"expected_speed,omitempty"`
	PCIeErrors    pcieErrors `json:"pcie_errors,omitzero"`
	Saturated     []string   `json:"saturated,omitempty"`
	Ports         []*port    `json:"ports,omitempty"`

	// seen is the device in the snapshot in hand. It is nil if that lacks it.
	seen   *model.Device
	listed time.Time
	kind   model.DeviceKind
	owner  model.Workload
	users  users
	want   expected
	// ignored says that health.ignore names it. Its ports are followed like any others,
	// but not judged, so that a fault that outlasts health.ignore is found again.
	ignored bool
	// listsQueuePairs says that this run has listed its queue pairs at least once.
	listsQueuePairs bool
}

// updateDevices follows the snapshot's list of devices, and announces its changes.
func (m *Monitor) updateDevices(snap *model.Snapshot) {
	for _, d := range m.devices {
		d.seen = nil
	}
	// A removal comes first, so that its event names those who used the device before.
	for _, c := range snap.Changes {
		if d := m.devices[c.Key]; d != nil && c.Kind == model.Removed {
			m.announceRemoval(d, c.Name, c.Owner)
		}
	}
	m.checkAdapters(snap)
	m.added = nil
	for i := range snap.Devices {
		seen := &snap.Devices[i]
		d := m.devices[seen.Key]
		if d == nil {
			d = m.recall(seen)
			m.devices[seen.Key] = d
			if d.Gone && seen.AtStartUp {
				m.added = append(m.added, d)
			}
		}
		m.update(d, seen, snap)
	}
	for _, d := range m.devices {
		if d.seen == nil {
			d.users.leave(m.now, func(user) bool { return true })
		}
	}

	for _, c := range snap.Changes {
		switch d := m.devices[c.Key]; {
		case d == nil:
		case c.Kind == model.Added:
			m.added = append(m.added, d)
		case c.Kind == model.Reloaded:
			d.restart(m.now.Add(startTime))
		case c.Kind == model.Forgotten:
			delete(m.devices, c.Key)
			if d.Adapter {
				m.remembered = append(m.remembered, d)
			} else {
				m.forget(d.Ports...)
			}
		}
	}
}

func (m *Monitor) announceRemoval(d *device, name string, owner model.Workload) {
	d.Gone, d.GoneAt, d.Victims = true, m.now, m.workloadsOfDevice(d, d.listed.Add(time.Nanosecond))
	d.Accounts = m.accountsOf(d.Victims)
	if d.kind != model.SubDevice {
		e := model.Event{Name: model.DeviceRemoved, Workloads: d.Victims}
		m.raise(&device{Name: name, owner: owner}, e, "was removed: unless that was planned, look for a driver, firmware or PCIe fault in the kernel log")
	}
}

func (m *Monitor) announceAddition(d *device) {
	if d.kind != model.SubDevice {
		m.raise(d, model.Event{Name: model.DeviceAdded, Workloads: m.workloadsOfDevice(d, m.now)}, "was added")
	}
}

func (m *Monitor) update(d *device, seen *model.Device, snap *model.Snapshot) {
	if d.Name != seen.Name || d.listed.IsZero() {
		d.Name, d.want, d.ignored = seen.Name, m.cfg.expectedOf(seen.Name), m.cfg.Ignore.Match(seen.Name)
	}
	moved := d.owner != seen.Owner
	if d.listed.IsZero() {
		moved = d.Owner != ownerText(seen.Owner) && d.Ports != nil
	}
	if moved || d.listed.IsZero() {
		d.owner, d.Owner = seen.Owner, ownerText(seen.Owner)
	}
	d.seen, d.listed, d.kind = seen, m.now, seen.Kind
	d.Gone, d.GoneAt, d.Victims, d.Accounts = false, time.Time{}, nil, nil
	seen.Ignored = d.ignored
	d.Address, d.Registration = seen.PCIAddress, seen.ID.Inode
	d.Adapter = d.Adapter || isAdapter(seen)
	d.listsQueuePairs = d.listsQueuePairs || seen.QueuePairsListed
	d.users.update(seen, snap, moved, m.now, m.now.Add(-m.cfg.FlapWindow))

	guid := guidOf(seen)
	replaced := guid != "" && d.GUID != "" && guid != d.GUID
	d.GUID = cmp.Or(guid, d.GUID)
	if replaced {
		d.PCIeErrors, d.Saturated = pcieErrors{}, nil
	}
	for _, p := range d.Ports {
		if replaced {
			p.startAfresh()
		}
		if moved { // That takes an interface down, which says nothing of the link.
			p.UpForOwner, p.UpBy = false, m.now.Add(startTime)
		}
		if d.ExpectedSpeed != d.want.bitsPerSecond {
			p.forgetSpeeds()
		}
		p.device = d
	}
	d.ExpectedSpeed = d.want.bitsPerSecond
	if d.ignored {
		m.forget(d.Ports...)
	}
	d.PCIeErrors.update(seen.PCIe.Uncorrected, m.now)
}

// restart is for a device whose counters have begun anew. That repairs no cable,
// so its verdicts stay. It is no fall either.
func (d *device) restart(upBy time.Time) {
	for _, p := range d.Ports {
		p.State, p.UpBy = 0, upBy
		p.forgetCounters()
	}
}

func ownerText(owner model.Workload) string {
	if owner == model.Host {
		return ""
	}
	return owner.String()
}

func isAdapter(seen *model.Device) bool {
	return seen.Kind == model.PhysicalFunction && (seen.PCIAddress != "" || seen.Identity.Value.BoardID != "")
}

func guidOf(seen *model.Device) string {
	if guid := seen.Identity.Value.NodeGUID; isAdapter(seen) && strings.Trim(guid, "0:") != "" {
		return guid
	}
	return ""
}

// listPorts puts the snapshot's ports in m.ports.
func (m *Monitor) listPorts(snap *model.Snapshot) {
	m.ports = m.ports[:0]
	for i := range snap.Devices {
		d := m.devices[snap.Devices[i].Key]
		m.updatePorts(d)
		m.ports = append(m.ports, d.Ports...)
	}
	for _, p := range m.ports {
		// A port that cannot be listed just now keeps its leader.
		if ref := p.read.Leader; ref.Valid {
			p.leader = m.devices[ref.Value.Device].port(ref.Value.Port)
		} else if p.leader != nil && (p.leader.device.seen == nil || len(p.device.seen.Ports) > 0 && len(p.leader.device.seen.Ports) > 0) {
			p.leader = nil
		}
		// An ignored port has no say in the verdicts of one that is judged.
		switch {
		case p.leader == nil:
		case p.leader.device.ignored == p.device.ignored:
			p.leader.followers = append(p.leader.followers, p)
		case p.leader.device.ignored:
			p.leader = nil
		}
	}
	slices.SortStableFunc(m.ports, func(a, b *port) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, d := range m.added {
		m.announceAddition(d)
	}
}

// updatePorts gives each port its reading, which is empty if the device's ports
// could not be listed.
func (m *Monitor) updatePorts(d *device) {
	seen := d.seen
	for _, p := range d.Ports {
		p.read, p.followers = nil, p.followers[:0]
	}
	for i := range seen.Ports {
		read := &seen.Ports[i]
		p := d.port(read.Number)
		if p == nil {
			p = &port{device: d, Number: read.Number}
			if !seen.AtStartUp {
				p.UpBy = m.now.Add(startTime)
			}
			d.Ports = append(d.Ports, p)
		}
		p.read = read
	}
	d.Ports = slices.DeleteFunc(d.Ports, func(p *port) bool {
		if p.read != nil {
			return false
		}
		p.read = &model.Port{Number: p.Number}
		if len(seen.Ports) == 0 {
			return false
		}
		m.forget(p) // In another mode, the device has other ports.
		return true
	})
}

func (d *device) port(number int) *port {
	for _, p := range d.Ports {
		if p.Number == number {
			return p
		}
	}
	return nil
}
