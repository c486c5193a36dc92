package health

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Look is Observe for the time between two scrapes. It takes the last snapshot, in
// which the state and the carriers of some ports have been read again. It judges only
// what those can show, and leaves all else for the next scrape.
func (m *Monitor) Look(snap *model.Snapshot, focus []model.PortRef) []model.Event {
	m.now, m.pods, m.events, m.changes = snap.Time, snap.Pods, nil, nil
	for i := range snap.Devices {
		seen := &snap.Devices[i]
		m.devices[seen.Key].users.addNewcomers(seen, snap)
		seen.Verdicts = nil
	}
	for _, p := range m.ports {
		seen := p.device.seen
		if seen.Fatal.Valid {
			m.advance(p, model.Unresponsive, m.unresponsive(p))
		}
		if p.leader == nil && p.read.State.Valid && slices.Contains(focus, model.PortRef{Device: seen.Key, Port: p.Number}) {
			m.lookAt(p)
		}
	}
	m.announce()
	for _, p := range m.ports {
		p.addVerdicts()
	}
	return m.events
}

func (m *Monitor) lookAt(p *port) {
	// The counters are those of the last scrape. The next one will show this fall in
	// them too, and must find them as they were in order to count it once.
	scraped, fresh := p.read, *p.read
	fresh.Counters, fresh.Ethernet, p.read = nil, nil, &fresh
	before, _ := m.followLink(p)
	p.read, p.fellBetween = scraped, p.fell || before != p.State
	if p.active() {
		p.UpBy = time.Time{}
	}
	m.advance(p, model.Down, m.down(p))
	m.advance(p, model.Flapping, m.flapping(p))
	m.advance(p, model.Degraded, m.degraded(p))
}
