// Package health turns a series of snapshots into verdicts on links, and into
// one event for each change. It reads nothing and has no clock of its own.
//
// Each port has three conditions, which begin and end independently:
//
//	down       not active, though it was or is expected to be   ends when it is active
//	flapping   flap_count falls within flap_window              ends after a window without one
//	degraded   slower than it was or should be                  ends at full speed
//
// Suppose that a cable is pulled from an adapter with two virtual functions. The
// next snapshot shows three ports that are not active, and all three get the
// verdict down. Only the physical port raises an event, which names the
// workloads on all three.
package health

import (
	"fmt"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// startTime is how long a port may take to come up after a reload: it must train
// its link, and on InfiniBand wait for the subnet manager.
const startTime = time.Minute

// Monitor remembers what it needs of earlier snapshots. It is for one
// goroutine at a time.
type Monitor struct {
	cfg     Config
	devices map[model.DeviceKey]*device
	// unmatched says for each entry of expect that it is known to match no device.
	unmatched []bool

	// These describe the snapshot in hand.
	now, previous time.Time
	byName        map[string]*device
	events        []model.Event
}

// NewMonitor returns a Monitor that has seen nothing. cfg must be valid.
func NewMonitor(cfg Config) *Monitor {
	return &Monitor{
		cfg: cfg, unmatched: make([]bool, len(cfg.Expect)),
		devices: map[model.DeviceKey]*device{}, byName: map[string]*device{},
	}
}

// Observe adds verdicts to a snapshot, and returns the changes since the last one.
func (m *Monitor) Observe(snap *model.Snapshot) []model.Event {
	m.previous, m.now, m.events = m.now, snap.Time, nil

	// A removal comes first, so that its event names those who used the device before.
	for _, change := range snap.Changes {
		if d := m.devices[change.Key]; d != nil && change.Kind == model.Removed {
			gone := *d
			gone.name, gone.owner = change.Name, change.Owner
			m.raise(&gone, model.Event{Name: model.DeviceRemoved}, "was removed: unless that was planned, look for a driver, firmware or PCIe fault in the kernel log")
		}
	}
	clear(m.byName)
	for i := range snap.Devices {
		seen := &snap.Devices[i]
		if m.devices[seen.Key] == nil {
			m.devices[seen.Key] = &device{}
		}
		m.byName[seen.Name] = m.devices[seen.Key]
		m.devices[seen.Key].update(m.cfg, m.now, seen)
	}
	for _, change := range snap.Changes {
		m.apply(change)
	}

	// A virtual function is judged in the light of its parent, so after it.
	for _, virtual := range []bool{false, true} {
		for i := range snap.Devices {
			if seen := &snap.Devices[i]; seen.Virtual == virtual {
				m.judge(m.devices[seen.Key], seen)
			}
		}
	}
	for i := range snap.Devices {
		seen := &snap.Devices[i]
		d := m.devices[seen.Key]
		for _, p := range d.ports {
			seen.Verdicts = append(seen.Verdicts, p.verdicts(m.parentPort(d, p.number)))
		}
	}
	m.countExpected(snap)
	return m.events
}

func (m *Monitor) apply(change model.Change) {
	switch d := m.devices[change.Key]; change.Kind {
	case model.Added:
		m.raise(d, model.Event{Name: model.DeviceAdded}, "was added")
	case model.Moved:
		for _, p := range d.ports {
			p.handOver()
		}
	case model.Reloaded: // That repairs no cable, so the verdicts stay. It is no fall either.
		for _, p := range d.ports {
			p.active, p.upBy = false, m.now.Add(startTime)
			p.flaps.skip()
		}
	case model.Forgotten:
		delete(m.devices, change.Key)
	case model.Removed:
	}
}

// countExpected sets how many devices are missing, and reports the entries of
// expect that match none.
func (m *Monitor) countExpected(snap *model.Snapshot) {
	if len(m.cfg.Expect) == 0 {
		return
	}
	found := make([]int, len(m.cfg.Expect))
	count := func(want expected) {
		for _, i := range want.matches {
			found[i]++
		}
	}
	for _, d := range m.byName {
		count(d.want)
	}
	for _, name := range snap.InTransit {
		count(m.cfg.expectedOf(name))
	}
	missing := 0
	for i, e := range m.cfg.Expect {
		missing += max(0, e.Count-found[i])
		if m.unmatched[i] = found[i] == 0 && (snap.Complete || m.unmatched[i]); m.unmatched[i] {
			snap.Problems = append(snap.Problems, model.Problem{
				Message: "An entry of health.expect matches no device",
				Remedy:  "compare its patterns with the names in /sys/class/infiniband, and with devices.include and devices.exclude",
				Subject: []model.Field{{Key: "devices", Value: fmt.Sprint(e.Devices)}},
			})
		}
	}
	snap.Missing = model.Optional[int]{Value: missing, Valid: missing == 0 || snap.Complete}
}
