package health

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// leaderTime is how long a port waits for the one that leads its link to show
	// the same fault. The two are not read at the same instant.
	leaderTime = 5 * time.Second
	// unreadLeaderTime is how long it waits for a leader that cannot be read.
	unreadLeaderTime = time.Minute
	// reasonTime is how long a new reason or detail must last to replace that of a
	// raised condition. A link passes through several on its way up.
	reasonTime = time.Minute
)

// state is where a condition stands. See the package's comment. A condition that
// is clear has no verdict.
type state string

const (
	suspected state = "suspected"
	shared    state = "shared"
	raised    state = "raised"
)

// verdict is a condition that is not clear.
type verdict struct {
	State state `json:"state"`
	// Since is when the fault was first seen.
	Since  time.Time    `json:"since"`
	Reason model.Reason `json:"reason"`
	Detail string       `json:"detail"`
	// Cable describes the cable as it was when the condition was raised.
	Cable string `json:"cable,omitempty"`
	// Cause is set if other ports can have the same fault, such as a slow PCIe hop.
	Cause string `json:"cause,omitempty"`
	// Workloads were on the link when the condition was raised.
	Workloads []string       `json:"workloads,omitempty"`
	Accounts  model.Accounts `json:"accounts,omitempty"`
	Peers     []netip.Addr   `json:"peers,omitempty"`
	// Dormant says that the condition does not hold until the port is active again.
	Dormant bool `json:"dormant,omitempty"`
	// Doubted is since when findings have given another reason or detail.
	Doubted time.Time `json:"doubted,omitzero"`
}

// change is a condition that has just been raised, or has ended.
type change struct {
	port      *port
	condition model.Condition
	*verdict
	ended bool
	// forgotten says that it has ended only because the port is no longer judged.
	forgotten bool
	began     time.Time
}

// advance moves one condition by its latest finding.
func (m *Monitor) advance(p *port, c model.Condition, f finding) {
	if p.device.ignored {
		return
	}
	// Of an adapter that does not answer, nothing else can be believed. Nor does
	// a lack of evidence end a condition while the whole port cannot be read.
	if c != model.Unresponsive && p.holds(model.Unresponsive) || f.outcome == lapsed && !p.read.State.Valid {
		f = finding{}
	}
	p.outcomes[slices.Index(model.Conditions[:], c)] = f.outcome
	v := p.Verdicts[c]
	switch f.outcome {
	case unknown, dormant:
		if v == nil {
			return
		}
		v.Dormant = v.Dormant || f.outcome == dormant
		if v.State == shared && !m.isCovered(p, c, v) {
			v.State = suspected
		}
	case healthy, lapsed:
		m.end(p, c)
	case faulty:
		if v == nil {
			v = &verdict{State: suspected, Since: cmp.Or(f.since, m.now)}
			if p.Verdicts == nil {
				p.Verdicts = map[model.Condition]*verdict{}
			}
			p.Verdicts[c] = v
		}
		v.Dormant = false
		m.advanceFault(p, c, v, f)
	}
}

func (m *Monitor) advanceFault(p *port, c model.Condition, v *verdict, f finding) {
	if v.State == raised {
		m.updateReason(v, f)
		return
	}
	v.Reason, v.Detail, v.Cause = f.reason, f.detail, f.cause
	if m.isCovered(p, c, v) {
		v.State = shared
		return
	}
	if v.State == shared { // It has outlasted the fault that it shared.
		v.State, v.Since = suspected, m.now
	}
	if m.now.Sub(v.Since) < f.wait+p.waitForLeader(c) {
		return
	}
	v.State = raised
	if v.Cause != "" {
		m.causes[v.Cause] = p
	}
	m.changes = append(m.changes, change{port: p, condition: c, verdict: v, began: cmp.Or(f.began, v.Since)})
}

func (m *Monitor) updateReason(v *verdict, f finding) {
	switch v.Doubted = cmp.Or(v.Doubted, m.now); {
	case f.reason == v.Reason && f.detail == v.Detail:
		v.Doubted = time.Time{}
	case m.now.Sub(v.Doubted) >= reasonTime:
		v.Reason, v.Detail, v.Cause, v.Doubted = f.reason, f.detail, f.cause, time.Time{}
	}
}

// isCovered reports whether another port has raised the same fault. A fault with a
// cause, such as a slow slot, is not one of the link that the port shares.
func (m *Monitor) isCovered(p *port, c model.Condition, v *verdict) bool {
	if m.causes[v.Cause] != nil {
		return true
	}
	return p.leader != nil && (v.Cause == "" && c.IsOfLink() && p.leader.holds(c) || p.leader.holds(model.Unresponsive))
}

// wakeSharedFaults keeps a fault from becoming dormant with the port that has
// raised it, for as long as another port shows it.
func (m *Monitor) wakeSharedFaults() {
	for _, p := range m.ports {
		for c, v := range p.Verdicts {
			if first := m.causes[v.Cause]; first != nil && first.Verdicts[c] != nil && v.State == shared && !v.Dormant {
				first.Verdicts[c].Dormant = false
			}
		}
	}
}

func (p *port) waitForLeader(c model.Condition) time.Duration {
	switch {
	case p.leader == nil || !c.IsOfLink():
		return 0
	case p.leader.Verdicts[c] != nil && !p.leader.holds(c) || c == model.Down && !p.leader.read.State.Valid:
		return unreadLeaderTime + leaderTime // The leader has a wait of its own.
	default:
		return leaderTime
	}
}

// forget ends the conditions of ports that are no longer judged.
func (m *Monitor) forget(ports ...*port) {
	first := len(m.changes)
	for _, p := range ports {
		for _, c := range model.Conditions {
			m.end(p, c)
		}
	}
	for i := first; i < len(m.changes); i++ {
		m.changes[i].forgotten = true
	}
}

// end clears a condition.
func (m *Monitor) end(p *port, c model.Condition) {
	v := p.Verdicts[c]
	if v == nil {
		return
	}
	delete(p.Verdicts, c)
	if v.State == raised {
		if m.causes[v.Cause] == p {
			delete(m.causes, v.Cause)
		}
		m.changes = append(m.changes, change{port: p, condition: c, verdict: v, ended: true, began: m.now})
	}
}

// holds reports whether the port's own condition is raised or shared.
func (p *port) holds(c model.Condition) bool {
	v := p.Verdicts[c]
	return v != nil && v.State != suspected && !v.Dormant
}

func (p *port) outcomeOf(c model.Condition) outcome {
	return p.outcomes[slices.Index(model.Conditions[:], c)]
}

func (p *port) isJudged(c model.Condition) bool {
	return p.outcomeOf(c) != unknown && p.outcomeOf(c) != lapsed
}

// addVerdicts puts the port's conditions in the snapshot, with those of its link.
func (p *port) addVerdicts() {
	if p.device.ignored {
		return
	}
	seen := p.device.seen
	for _, c := range model.Conditions {
		verdict, judged := model.Verdict{Port: p.Number, Condition: c, Holds: p.holds(c)}, p.isJudged(c)
		if v := p.Verdicts[c]; verdict.Holds && v.State == raised {
			verdict.Fault = &model.Fault{Reason: v.Reason, Scope: model.ScopeNode, Detail: v.Detail, Since: v.Since, Workloads: v.Workloads, Accounts: v.Accounts, Peers: v.Peers, Cable: v.Cable}
		} else if v != nil && v.State == suspected && !v.Dormant {
			verdict.Suspicion = &model.Fault{Reason: v.Reason, Scope: model.ScopeNode, Detail: v.Detail, Since: v.Since}
		}
		if c == model.Stalled && p.Stall != nil {
			verdict.Spared = p.spared()
		}
		if p.leader != nil && c.IsOfLink() {
			// A virtual function that nobody needs is not down, and has no other fault while it is not active.
			affected := seen.Kind != model.VirtualFunction || p.isNeeded() || c != model.Down && p.active()
			verdict.Holds = verdict.Holds || affected && p.leader.holds(c)
			judged = judged || p.leader.isJudged(c) && (p.read.State.Valid || p.isMirror())
		}
		if verdict.Holds || judged {
			seen.Verdicts = append(seen.Verdicts, verdict)
		}
	}
}
