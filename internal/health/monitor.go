// Package health turns a series of snapshots into verdicts on links, and into
// one event for each change. It reads nothing and has no clock of its own.
package health

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

const (
	// transitScrapes is how long a device may be in no namespace that can be
	// listed, on its way from a deleted pod back to the host.
	transitScrapes = 2
	// forgetScrapes bounds memory where no snapshot is complete. A device that
	// is unseen for so long is dropped without an event.
	forgetScrapes = 240
)

// Monitor remembers what it needs of earlier snapshots. It is for one
// goroutine at a time.
type Monitor struct {
	cfg     Config
	devices map[snapshot.DeviceID]*device
	// complete counts the complete snapshots that a new device was absent from.
	complete int
	// removed holds devices that may be registered again, oldest first.
	removed []*device
	// unmatched is Report.Unmatched.
	unmatched []bool

	// These describe the snapshot in hand.
	now        time.Time
	namespaces bool
	present    []*device
	byName     map[string]*device
	events     []Event
}

// NewMonitor returns a Monitor that has seen nothing. cfg must be valid.
func NewMonitor(cfg Config) *Monitor {
	return &Monitor{
		cfg: cfg, unmatched: make([]bool, len(cfg.Expect)),
		devices: map[snapshot.DeviceID]*device{}, byName: map[string]*device{},
	}
}

// Observe judges the next snapshot, and keeps no reference to it.
func (m *Monitor) Observe(s *snapshot.Snapshot) Report {
	m.now, m.events = s.Time, nil
	m.namespaces = slices.ContainsFunc(s.Sources, func(s snapshot.Source) bool { return s.Name == snapshot.SourceNamespaces })

	m.list(s.Devices)
	if s.Complete {
		m.remove()
		m.add()
		m.complete++
	} else {
		m.forget()
	}

	// A virtual function is judged in the light of its parent, so after it.
	for _, virtual := range []bool{false, true} {
		for _, d := range m.present {
			if d.virtual == virtual {
				m.judge(d, &s.Devices[d.index])
			}
		}
	}

	statuses := make([]PortStatus, 0, len(m.present))
	for _, d := range m.present {
		for _, p := range d.ports {
			statuses = append(statuses, p.status(m.parentPort(d, p.number)))
		}
	}
	missing := m.countExpected(s.Complete)
	return Report{Ports: statuses, Missing: missing, Unmatched: slices.Clone(m.unmatched), Events: m.events}
}

// list notes which devices are present, and who uses them.
func (m *Monitor) list(devices []snapshot.Device) {
	for _, d := range m.devices {
		d.unseen++
	}
	clear(m.byName)
	clear(m.present)
	m.present = m.present[:0]
	var fresh []*device
	for i := range devices {
		seen := &devices[i]
		d, known := m.devices[seen.ID]
		if !known {
			d = &device{id: seen.ID, owner: seen.Owner}
			m.devices[seen.ID] = d
		} else if d.unseen == 0 {
			continue // It moved during the scrape, and was listed in both places.
		}
		d.update(m.cfg, i, seen)
		if !known {
			d.registered = m.complete > m.grace(d)
			d.unannounced = d.registered
			fresh = append(fresh, d)
		}
		m.present = append(m.present, d)
		m.byName[d.name] = d
	}
	m.inherit(fresh)
}

// grace is how many complete snapshots may lack d although it exists.
func (m *Monitor) grace(d *device) int {
	if m.namespaces || d.virtual || d.owner != workload.Host {
		return transitScrapes
	}
	return 0
}

func (m *Monitor) remove() {
	var gone []*device
	for _, d := range m.devices {
		if d.unseen == 0 {
			continue
		}
		d.absent++
		// Names are unique across namespaces, so a device whose name is taken
		// is not in transit: its driver was reloaded.
		if d.absent > m.grace(d) || d.replaced || m.byName[d.name] != nil {
			gone = append(gone, d)
		}
	}
	slices.SortFunc(gone, compareDevices)
	// All events come first, since a parent's names the users of its functions.
	for _, d := range gone {
		if !d.unannounced {
			m.raise(d, Event{Kind: DeviceRemoved}, "was removed: unless that was planned, look for a driver, firmware or PCIe fault in the kernel log")
		}
	}
	for _, d := range gone {
		delete(m.devices, d.id)
	}
	m.remember(gone)
}

// add follows remove, so that the events of a reload come in their true order.
func (m *Monitor) add() {
	for _, d := range m.present {
		if d.unannounced {
			d.unannounced = false
			m.raise(d, Event{Kind: DeviceAdded}, "was added")
		}
	}
}

func (m *Monitor) forget() {
	for id, d := range m.devices {
		if d.unseen > forgetScrapes {
			delete(m.devices, id)
			m.complete = 0 // If it shows again, it is not new.
		}
	}
}

// countExpected returns Report.Missing, and updates m.unmatched.
func (m *Monitor) countExpected(complete bool) snapshot.Optional[int] {
	if len(m.cfg.Expect) == 0 {
		return snapshot.Optional[int]{}
	}
	found := make([]int, len(m.cfg.Expect))
	for _, d := range m.devices {
		if d.unseen == 0 || complete { // What a complete snapshot lacks and did not remove is in transit.
			for _, i := range d.want.matches {
				found[i]++
			}
		}
	}
	missing := 0
	for i, e := range m.cfg.Expect {
		missing += max(0, e.Count-found[i])
		m.unmatched[i] = found[i] == 0 && (complete || m.unmatched[i])
	}
	if missing > 0 && !complete {
		return snapshot.Optional[int]{}
	}
	return snapshot.Some(missing)
}
