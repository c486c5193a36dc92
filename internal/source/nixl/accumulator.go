package nixl

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// maxAgents is how many agents are reported before idle agents end early.
const maxAgents = 512

// agentKey identifies an agent's series. The workload has passed the limiter.
type agentKey struct {
	workload model.Workload
	name     string
}

// series is one agent's totals. They only ever rise.
type series struct {
	// reported is what the last snapshot had, and pending is the rise since then.
	reported   model.Agent
	pending    model.AgentTotals
	hasPending bool
	lastEvent  time.Time
	// zeroed is when the series was first reported, at zero. changed is when its
	// totals last changed in a snapshot.
	zeroed, changed time.Time
}

// accumulator adds up rises for each agent, and decides what a snapshot shows of
// them. It reads no clock and takes no lock. A series has these states:
//
//	new --report--> at zero --report, after holdTime--> counting --idle--> ended
//
// Each rise is added to exactly one series and stays there. So nothing is
// counted twice when an agent moves between model.Other and its own workload.
type accumulator struct {
	idleTimeout, holdTime time.Duration

	series map[agentKey]*series
	// time is the Time of the last report.
	time time.Time
}

// add adds a rise to an agent's series, which it begins if there is none.
func (a *accumulator) add(key agentKey, rise *model.AgentTotals, now time.Time) {
	s := a.series[key]
	if s == nil {
		s = &series{reported: model.Agent{Name: key.name, Workload: key.workload, Start: now}}
		a.series[key] = s
	}
	s.pending.Add(rise)
	s.hasPending, s.lastEvent = true, now
}

// report returns every agent, sorted by name.
func (a *accumulator) report(now time.Time) []model.Agent {
	if earliest := a.time.Add(time.Millisecond); now.Before(earliest) {
		now = earliest
	}
	a.time = now
	agents := make([]model.Agent, 0, len(a.series))
	for _, s := range a.series {
		switch {
		case s.zeroed.IsZero(), s.pending.HasDropped && !s.reported.HasDropped:
			// The second case is a restart with a newer NIXL, which adds a metric.
			s.reported.HasDropped, s.zeroed = s.pending.HasDropped, now
		case s.hasPending && now.Sub(s.zeroed) >= a.holdTime:
			s.reported.Add(&s.pending)
			s.pending, s.hasPending, s.changed = model.AgentTotals{}, false, now
		}
		s.reported.Time = now
		agents = append(agents, s.reported)
	}
	slices.SortFunc(agents, func(a, b model.Agent) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Workload.String(), b.Workload.String()))
	})
	return agents
}

// endIdle ends the series that have been idle for idleTimeout, or whose workload
// is no longer named. Past maxAgents it also ends those that were idle longest.
func (a *accumulator) endIdle(now time.Time, named func(model.Workload) bool) {
	keys := slices.SortedFunc(maps.Keys(a.series), func(x, y agentKey) int {
		return a.series[x].lastEvent.Compare(a.series[y].lastEvent)
	})
	for _, key := range keys {
		s := a.series[key]
		if a.delivered(s, now) && (now.Sub(s.lastEvent) > a.idleTimeout || !named(key.workload) || len(a.series) > maxAgents) {
			delete(a.series, key)
		}
	}
}

// delivered reports whether a series could end now without losing anything.
func (a *accumulator) delivered(s *series, now time.Time) bool {
	return !s.hasPending && (a.holdTime == 0 || now.Sub(s.changed) >= a.holdTime)
}

// undelivered returns how many series could not end now.
func (a *accumulator) undelivered(now time.Time) (n int) {
	for _, s := range a.series {
		if !a.delivered(s, now) {
			n++
		}
	}
	return n
}
