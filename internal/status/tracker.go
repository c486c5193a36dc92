package status

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	maxEvents = 50
	// maxSubjects bounds a problem's subjects, since a tenant can cause many.
	maxSubjects = 10
)

// Tracker turns a series of snapshots into statuses. It remembers the last one
// for the rates. It is for one goroutine at a time.
type Tracker struct {
	host   string
	origin Origin

	previous time.Time
	ports    map[model.PortRef]*portMemory
	sets     map[setKey]traffic
	agents   map[agentKey]model.Agent
	events   []Event
}

// NewTracker returns a Tracker that has seen nothing.
func NewTracker(host string, origin Origin) *Tracker {
	return &Tracker{host: host, origin: origin, ports: map[model.PortRef]*portMemory{}}
}

// Observe returns the status that a snapshot shows. The status stays valid after
// later calls, and must not be changed below its top level.
func (t *Tracker) Observe(snap *model.Snapshot) *Status {
	s := &Status{Version: Version, Host: t.host, Origin: t.origin, Time: snap.Time, Ignore: glob.Ports(snap.Ignore)}
	s.PassedThrough, s.BackFromBoot = snap.PassedThrough, snap.BackFromBoot
	ports := portsOf(snap, t.ports)
	t.updateRates(ports, snap.Time)
	s.Links = linksOf(ports)
	recordHistory(s.Links, ports)
	s.Faults, s.Suspicions = faultsOf(snap)
	s.Workloads = t.observeWorkloads(snap, ports)
	s.Events = t.observeEvents(snap.Events)
	s.Problems = problemsOf(snap.Problems)
	t.previous = snap.Time
	return s
}

func (t *Tracker) observeEvents(events []model.Event) []Event {
	for i := range events {
		e := &events[i]
		t.events = append(t.events, Event{Time: e.Time, Name: e.Name, Text: e.Detail, Workloads: e.Workloads, Accounts: e.Accounts})
	}
	t.events = t.events[max(0, len(t.events)-maxEvents):]
	return append([]Event{}, t.events...)
}

// problemsOf joins the problems that have one message. It leaves out those that
// are normal and have no remedy, since a healthy host has them.
func problemsOf(all []model.Problem) []Problem {
	problems := []Problem{}
	for _, p := range all {
		if p.Normal && p.Remedy == model.NoRemedy {
			continue
		}
		i := slices.IndexFunc(problems, func(known Problem) bool { return known.Message == p.Message })
		if i < 0 {
			i, problems = len(problems), append(problems, Problem{Message: p.Message, Remedy: p.Remedy, Normal: p.Normal})
		}
		if known := &problems[i]; len(p.Subject) > 0 && len(known.Subjects) < maxSubjects && !slices.Contains(known.Subjects, p.Subject[0].Value) {
			known.Subjects = append(known.Subjects, p.Subject[0].Value)
		}
	}
	return problems
}
