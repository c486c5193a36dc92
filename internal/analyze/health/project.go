package health

import (
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/rules"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// projectPorts puts in the snapshot which ports show each fault, and what the
// evidence knows of their links.
func (m *Monitor) projectPorts(judged *selection) {
	for _, p := range judged.ports {
		for _, c := range model.Conditions {
			if verdict, known := m.verdictOn(p, c); known {
				p.Device.Read.Verdicts = append(p.Device.Read.Verdicts, verdict)
			}
		}
	}
	for _, p := range m.evidence.Ports {
		p.Read.ExpectedBitsPerSecond = p.Expected.BitsPerSecond
		if p.LinkLeader() == nil && !p.IsMirror() && p.Read.State.Valid {
			p.Read.Falls = model.Some(p.Falls)
		}
		for i := range min(len(p.Links), len(p.Read.Links)) {
			link := &p.Read.Links[i]
			link.Neighbor, link.RecentFalls = p.Links[i].Neighbor, nil
			for _, fall := range p.Links[i].Falls {
				link.RecentFalls = append(link.RecentFalls, byWallClock(m.evidence.Now, fall))
			}
		}
	}
}

// verdictOn says whether a port is in a condition, by a fault of its own or of its link.
func (m *Monitor) verdictOn(p *rules.Port, c model.Condition) (_ model.Verdict, known bool) {
	result := p.Results[c.Index()]
	verdict := model.Verdict{Port: p.Number, Condition: c, Holds: m.holds(p, c)}
	known = result.IsJudged()
	switch f := m.faults.ShownBy(p.Subject(), c); {
	case f == nil || f.Reporter() != p.Subject() || !f.ShowsOn(p.Subject()):
	case f.Raised:
		verdict.Fault = m.publish(f)
	default:
		verdict.Suspicion = m.publish(f)
	}
	if c == model.Stalled {
		verdict.Unaffected = p.Unaffected()
	}
	if p.Leader != nil && c.IsOfLink() {
		// A virtual function that nobody needs is not down, and has no other fault while it is not active.
		affected := result.Covered || p.Device.Kind != model.VirtualFunction || p.IsNeeded() || c != model.Down && p.Active()
		verdict.Holds = verdict.Holds || affected && m.holds(p.Leader, c)
		known = known || p.Leader.Results[c.Index()].IsJudged() && (p.Read.State.Valid || p.IsMirror())
	}
	return verdict, known || verdict.Holds
}

func (m *Monitor) holds(p *rules.Port, c model.Condition) bool {
	f := m.faults.ShownBy(p.Subject(), c)
	return f != nil && f.Raised && f.ShowsOn(p.Subject())
}

// publish returns a copy of a fault for the snapshot.
func (m *Monitor) publish(f *faults.Fault) *model.Fault {
	published := f.Fault
	published.Since = byWallClock(m.evidence.Now, f.Since)
	return &published
}
