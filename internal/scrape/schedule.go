package scrape

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// settleTime passes between a change and its scrape. It lets a carrier that only
	// blinked come back, and gathers the changes of many links into one scrape.
	settleTime = 400 * time.Millisecond
	// maxCredit is how many early scrapes one subject can cause in a row.
	maxCredit = 16
	// quietTime is how long a subject must be silent to earn one of them back.
	quietTime = 10 * time.Second
	// All subjects together can cause hostCredit early scrapes, and then one in each hostPeriod.
	hostCredit = 64
	hostPeriod = time.Minute
)

// Schedule says when to scrape: once in each interval, or earlier after a change.
// An early scrape takes the place of the next timed one.
//
// Each subject, such as a network interface, pays for its early scrapes from a
// credit that only silence restores. So a link that never stops flapping soon costs
// nothing beyond the timed scrapes, and delays no other link's news. It gets one
// more scrape when it has calmed down. The host has a credit too, which bounds what
// many links cost that each change only now and then.
//
// A Schedule is safe for concurrent use.
type Schedule struct {
	ticks   chan time.Time
	changed chan struct{}

	mu       sync.Mutex
	subjects map[string]*subject
	// early is when the scrape is due that subjects have paid for, and calm when those
	// without credit will have been silent for quietTime. Either is zero if none waits.
	early, calm time.Time
	// repaid is when the host will have all of its credit again.
	repaid time.Time
}

type subject struct {
	credit int
	// woke is its last call of Wake, and paidFor the last scrape that it paid for.
	woke, paidFor time.Time
}

// NewSchedule returns a Schedule that does not tick until Run is called.
func NewSchedule() *Schedule {
	return &Schedule{ticks: make(chan time.Time), changed: make(chan struct{}, 1), subjects: map[string]*subject{}}
}

// Ticks has a value whenever a scrape is due.
func (s *Schedule) Ticks() <-chan time.Time { return s.ticks }

// Wake brings the next scrape forward because something has changed. It never waits.
func (s *Schedule) Wake(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	sub := s.subjects[name]
	if sub == nil {
		sub = &subject{credit: maxCredit, woke: now}
		s.subjects[name] = sub
	}
	sub.credit = min(maxCredit, sub.credit+int(now.Sub(sub.woke)/quietTime))
	sub.woke = now

	switch {
	case !s.early.IsZero() && s.early.Equal(sub.paidFor): // It may be overdue, behind a slow scrape.
		return
	case sub.credit == 0, s.early.IsZero() && s.repaid.Sub(now) > (hostCredit-1)*hostPeriod:
		s.calm = now.Add(quietTime)
	default:
		if s.early.IsZero() {
			s.early = now.Add(settleTime)
			s.repaid = now.Add(max(0, s.repaid.Sub(now)) + hostPeriod)
		}
		sub.credit--
		sub.paidFor = s.early
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Run ticks until ctx ends. The first scrape is the caller's own, and begins at first.
func (s *Schedule) Run(ctx context.Context, first time.Time, interval time.Duration) {
	timed := first.Add(interval)
	for {
		due := s.next(timed)
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
			continue
		case <-time.After(time.Until(due)):
		}
		s.serve(due)
		select {
		case <-ctx.Done():
			return
		case s.ticks <- due:
		}
		timed = due.Add(interval)
		if now := time.Now(); timed.Before(now) { // Scrapes that were missed are not made up for.
			timed = now.Add(interval)
		}
	}
}

// next returns when the next scrape is due.
func (s *Schedule) next(timed time.Time) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := timed
	for _, t := range []time.Time{s.early, s.calm} {
		if !t.IsZero() && t.Before(due) {
			due = t
		}
	}
	return due
}

// serve forgets the changes that a scrape will see.
func (s *Schedule) serve(scrape time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calm = time.Time{}
	if !s.early.After(scrape) {
		s.early = time.Time{}
	}
	maps.DeleteFunc(s.subjects, func(_ string, sub *subject) bool { return scrape.Sub(sub.woke) >= maxCredit*quietTime })
}
