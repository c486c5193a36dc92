// Package faults is the state machine of faults. It knows no rule and no condition.
//
// A fault is one condition of one subject, and findings move it through three states:
//
//	        faulty                 still faulty after its wait
//	clear ──────────> suspected ───────────────────────────────> raised
//	  ^                   │                                        │
//	  └───────────────────┴────────────────────────────────────────┘
//	                       healthy or expired
//
// Suppose that a PCIe switch's uplink is slow. Both ports behind it find that, and name
// the same hop as their subject. So there is one fault, with two observers. The first
// observer reports it. If that one no longer shows the fault, the fault ends there, and
// begins again on any other that does. So each port's beginnings and ends alternate.
package faults

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// reasonTime is how long a new reason or detail must last to replace that of a
// raised fault. A link passes through several on its way up.
const reasonTime = time.Minute

// Fault is a condition of a subject that is not clear.
type Fault struct {
	Key
	// The Set keeps the reason, the detail, the scope and the time. Whoever is told
	// that the fault has begun adds the rest.
	model.Fault
	Raised bool
	// DiffersSince is since when findings have given another reason or detail.
	DiffersSince time.Time
	// Observers has those that show the fault. The first one reports it.
	Observers []Observer
}

// Observer is a port, or a device as a whole, that shows a fault.
type Observer struct {
	Subject Subject
	Scope   model.Scope
	Dormant bool
}

// Reporter returns the observer whose events and metrics tell of the fault.
func (f *Fault) Reporter() Subject {
	return f.Observers[0].Subject
}

// Observer returns the entry of a subject that is among the fault's observers.
func (f *Fault) Observer(subject Subject) *Observer {
	return &f.Observers[slices.IndexFunc(f.Observers, func(w Observer) bool { return w.Subject == subject })]
}

// ShowsOn reports whether the fault is awake on one of its observers. The reporter
// shows it for as long as any observer does.
func (f *Fault) ShowsOn(subject Subject) bool {
	return slices.ContainsFunc(f.Observers, func(w Observer) bool {
		return !w.Dormant && (w.Subject == subject || f.Reporter() == subject)
	})
}

// Change is a fault that has just been raised, or a raised one that has ended.
type Change struct {
	*Fault
	Ended bool
	// FirstSign is that of the finding that has raised the fault.
	FirstSign time.Time
	// finding is the index of the finding that caused the change.
	finding int
}

// Set has the faults of one host.
type Set struct {
	bySubject, byObserver map[Key]*Fault
	changes               []Change
}

// NewSet returns a Set in which everything is clear.
func NewSet() *Set {
	return &Set{bySubject: map[Key]*Fault{}, byObserver: map[Key]*Fault{}}
}

// All yields the faults in no particular order.
func (s *Set) All() iter.Seq[*Fault] {
	return maps.Values(s.bySubject)
}

// ShownBy returns the fault of a condition that an observer shows, or nil.
func (s *Set) ShownBy(observer Subject, condition model.Condition) *Fault {
	return s.byObserver[Key{observer, condition}]
}

// Step takes at most one finding from each observer for each condition, and returns the
// changes in the order of the findings. An observer without a finding is away. It keeps
// its fault, unless another observer is there to report that.
func (s *Set) Step(findings []Finding, now time.Time) []Change {
	s.changes = nil
	s.followSubjects(findings)
	heard := make(map[Key]bool, len(findings))
	for i := range findings {
		heard[Key{findings[i].Observer, findings[i].Condition}] = true
		s.withdraw(i, &findings[i])
	}
	for i := range findings {
		found := &findings[i]
		if found.Outcome != Faulty {
			continue
		}
		f := s.bySubject[Key{found.Subject, found.Condition}]
		if f != nil && !heard[Key{f.Reporter(), f.Condition}] {
			s.end(i, f)
		}
		s.confirm(i, found, now)
	}
	slices.SortStableFunc(s.changes, func(a, b Change) int { return a.finding - b.finding })
	return s.changes
}

// followSubjects moves each fault whose reporter now names another subject, if that has no
// fault. One move can make room for the next, as when PCI addresses shift.
func (s *Set) followSubjects(findings []Finding) {
	for moved := true; moved; {
		moved = false
		for i := range findings {
			found := &findings[i]
			f, key := s.ShownBy(found.Observer, found.Condition), Key{found.Subject, found.Condition}
			if f != nil && found.Outcome == Faulty && f.Reporter() == found.Observer && s.bySubject[key] == nil {
				s.remove(f)
				f.Key, f.Observers, moved = key, f.Observers[:1], true
				s.insert(f)
			}
		}
	}
}

// withdraw takes an observer off a fault that it no longer shows.
func (s *Set) withdraw(index int, found *Finding) {
	f := s.ShownBy(found.Observer, found.Condition)
	if f == nil {
		return
	}
	key := Key{found.Subject, found.Condition}
	switch {
	case found.Outcome == Unknown, found.Outcome == Faulty && key == f.Key:
	case found.Outcome == Dormant:
		f.Observer(found.Observer).Dormant = true
	case found.Observer != f.Reporter():
		f.Observers = slices.DeleteFunc(f.Observers, func(w Observer) bool { return w.Subject == found.Observer })
		f.updateScope()
		delete(s.byObserver, Key{found.Observer, f.Condition})
	default:
		s.end(index, f)
	}
}

func (s *Set) confirm(index int, found *Finding, now time.Time) {
	key := Key{found.Subject, found.Condition}
	f := s.bySubject[key]
	if f == nil {
		f = &Fault{Key: key, Fault: model.Fault{Since: cmp.Or(found.Since, now)}}
	}
	if s.ShownBy(found.Observer, found.Condition) == nil {
		f.Observers = append(f.Observers, Observer{Subject: found.Observer})
		s.insert(f)
	}
	if found.Observer == f.Reporter() {
		f.updateReason(found, now)
	}
	*f.Observer(found.Observer) = Observer{Subject: found.Observer, Scope: found.Scope}
	f.updateScope()
	if !f.Raised && now.Sub(f.Since) >= found.Wait {
		f.Raised = true
		s.changes = append(s.changes, Change{Fault: f, FirstSign: found.FirstSign, finding: index})
	}
}

func (f *Fault) updateScope() {
	f.Scope = slices.MaxFunc(f.Observers, func(a, b Observer) int { return a.Scope.Compare(b.Scope) }).Scope
}

// updateReason does not wait if the scope grows graver, since that can drain the node.
func (f *Fault) updateReason(found *Finding, now time.Time) {
	f.DiffersSince = cmp.Or(f.DiffersSince, now)
	same := found.Reason == f.Reason && found.Detail == f.Detail
	graver := found.Scope.Compare(f.Scope) > 0
	if same || graver || !f.Raised || now.Sub(f.DiffersSince) >= reasonTime {
		f.Reason, f.Detail, f.DiffersSince = found.Reason, found.Detail, time.Time{}
	}
}

func (s *Set) end(index int, f *Fault) {
	s.remove(f)
	if f.Raised {
		s.changes = append(s.changes, Change{Fault: f, Ended: true, finding: index})
	}
}

func (s *Set) insert(f *Fault) {
	s.bySubject[f.Key] = f
	for _, w := range f.Observers {
		s.byObserver[Key{w.Subject, f.Condition}] = f
	}
}

func (s *Set) remove(f *Fault) {
	delete(s.bySubject, f.Key)
	for _, w := range f.Observers {
		delete(s.byObserver, Key{w.Subject, f.Condition})
	}
}

// Recall adds a fault of an earlier run, with its reporter as its one observer. If this run
// has found it too, the two are one, which began when the earlier did.
func (s *Set) Recall(earlier *Fault) {
	switch f := cmp.Or(s.bySubject[earlier.Key], s.ShownBy(earlier.Reporter(), earlier.Condition)); {
	case f == nil:
		earlier.updateScope()
		s.insert(earlier)
	case earlier.Raised && earlier.Since.Before(f.Since):
		f.Fault, f.Raised = earlier.Fault, true
		f.updateScope()
	}
}

// RecallObserver adds a further observer of an earlier run to a fault, if that stands.
func (s *Set) RecallObserver(key Key, w Observer) {
	f := s.bySubject[key]
	if f != nil && s.ShownBy(w.Subject, key.Condition) == nil {
		f.Observers = append(f.Observers, w)
		f.updateScope()
		s.insert(f)
	}
}
