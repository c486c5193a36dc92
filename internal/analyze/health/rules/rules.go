// Package rules says what is wrong with a port, given its evidence.
//
// Each condition has one rule, in a file of its own. A rule is a pure function. It reads
// the port's evidence and the fault that the port shows already, and returns a finding.
// It keeps nothing, raises no event, and does not know of health.ignore.
//
// Suppose that a cable is pulled from an adapter with two virtual functions in use. The
// rule for `down` finds all three ports faulty. [Port.Judge] sees that the functions only
// repeat the finding of the port that leads their link, so there is one fault.
package rules

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// leaderTime is how long a port waits for the one that leads its link to show
	// the same fault. The two are not read at the same instant.
	leaderTime = 5 * time.Second
	// unreadLeaderTime is how much longer it waits for a leader that cannot be read.
	unreadLeaderTime = time.Minute
)

// A rule is given the fault of its condition that the port shows already, or nil.
type rule func(p *Port, held *faults.Fault) faults.Finding

// table has the rule of each of model.Conditions. They run in that order, the gravest
// first, so a rule can ask what the graver ones have found.
var table [len(model.Conditions)]rule

func register(c model.Condition, judge rule) {
	table[c.Index()] = judge
}

// Port is a port that is judged, among the others that are.
type Port struct {
	*evidence.Port
	// Leader is the port that reports this one's link, or nil.
	Leader    *Port
	followers []*Port
	// groups has the sets of like ports that this one is in.
	groups []*group

	// dead says that its adapter does not answer, so that nothing else can be believed of it.
	dead bool

	// Results is indexed like model.Conditions.
	Results [len(model.Conditions)]Result
}

// Result is what has been found of one condition of a port.
type Result struct {
	Outcome faults.Outcome
	// Covered says that the port has a fault which its leader reports.
	Covered bool
	// holds says that the port has the condition, as far as is known.
	holds bool
}

// IsJudged reports whether there was evidence either way.
func (r Result) IsJudged() bool {
	return r.Outcome != faults.Unknown && r.Outcome != faults.Expired
}

// Relate tells each port which of the others share its link or are like it. It returns
// the ports in the order to judge them, with those that lead a link first.
func Relate(judged []*evidence.Port) []*Port {
	ports, byEvidence := make([]Port, len(judged)), make(map[*evidence.Port]*Port, len(judged))
	for i, e := range judged {
		ports[i].Port, byEvidence[e] = e, &ports[i]
	}
	var leaders, followers []*Port
	for i := range ports {
		p := &ports[i]
		p.Leader = byEvidence[p.LinkLeader()]
		if p.Leader == nil {
			leaders = append(leaders, p)
			continue
		}
		p.Leader.followers = append(p.Leader.followers, p)
		followers = append(followers, p)
	}
	groupPeers(leaders)
	return append(leaders, followers...)
}

// Subject names the port in a finding.
func (p *Port) Subject() faults.Subject {
	return faults.Subject{PortRef: p.Ref()}
}

// Judge runs every rule on the port, and appends the findings that can change a fault.
func (p *Port) Judge(findings []faults.Finding, standing *faults.Set) []faults.Finding {
	for i, c := range model.Conditions {
		held := standing.ShownBy(p.Subject(), c)
		f := p.find(c, held)
		p.Results[i] = Result{
			Outcome: f.Outcome,
			holds:   f.Outcome == faults.Faulty || f.Outcome == faults.Unknown && isRaised(held) && held.ShowsOn(p.Subject()),
		}
		if c == model.Unresponsive {
			p.dead = p.has(c) && (isRaised(held) || f.Wait == 0)
		}
		if f.Outcome == faults.Faulty {
			f = p.complete(c, f, held)
			p.Results[i].Covered = f.Outcome != faults.Faulty
		}
		if f.Outcome == faults.Faulty || held != nil {
			f.Observer, f.Condition = p.Subject(), c
			findings = append(findings, f)
		}
	}
	return findings
}

func (p *Port) find(c model.Condition, held *faults.Fault) faults.Finding {
	if c != model.Unresponsive && (p.dead || p.Leader != nil && p.Leader.dead) {
		return unknown
	}
	f := table[c.Index()](p, held)
	// While the whole port cannot be read, old evidence neither begins a fault nor ends one by its age.
	begins := f.Outcome == faults.Faulty && held == nil && c != model.Unresponsive
	if !p.Read.State.Valid && (begins || f.Outcome == faults.Expired) {
		return unknown
	}
	return f
}

// complete gives a faulty finding its subject and its scope. A fault of the link or of
// the adapter is left to the port's leader, if that has it too.
func (p *Port) complete(c model.Condition, f faults.Finding, held *faults.Fault) faults.Finding {
	f.Scope = p.scope(f.Reason, held)
	if f.Subject == (faults.Subject{}) {
		f.Subject = p.Subject()
	}
	switch {
	case p.Leader == nil || !c.IsOfLink():
	case f.Subject.Place == "" && p.Leader.has(c) && !isRaised(held):
		return healthy
	case !p.Leader.Read.State.Valid:
		f.Wait += leaderTime + unreadLeaderTime
	default:
		f.Wait += leaderTime
	}
	return f
}

// has reports whether a graver condition has been found on the port, or still stands.
func (p *Port) has(c model.Condition) bool {
	return p.Results[c.Index()].holds
}
