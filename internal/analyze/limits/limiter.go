// Package limits bounds the number of workloads that are reported by name, so
// that a node's tenants cannot decide how many series a backend stores.
package limits

import (
	"slices"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// idleTime is how long a workload must have been inactive before another may
// replace it. One slow or incomplete read is shorter, and so ends no series.
const idleTime = 30 * time.Second

// Limiter decides which workloads are named. A named workload stays named while
// it is active. At the limit, a new workload replaces the named workload that
// has been idle longest. If none is idle, it is reported as model.Other.
// A Limiter is safe for concurrent use.
type Limiter struct {
	limit int

	mu sync.Mutex
	// active has the named workloads, and when each was last admitted.
	active map[model.Workload]time.Time
	// idle has those that were not admitted between the last two calls of Sweep,
	// the longest idle first. Only they can be replaced: most sources look
	// once in a scrape, which may be less often than idleTime.
	idle    []idleWorkload
	swept   time.Time
	refused map[model.Workload]struct{}
}

type idleWorkload struct {
	workload model.Workload
	since    time.Time
}

// New returns a Limiter that names limit workloads, beside Host and Other.
func New(limit int) *Limiter {
	return &Limiter{limit: limit, active: map[model.Workload]time.Time{}, refused: map[model.Workload]struct{}{}}
}

// Admit is for a workload that is active now. It returns w if w is named, or can
// be from now on, and otherwise Other.
func (l *Limiter) Admit(w model.Workload) model.Workload {
	if w == model.Host || w == model.Other {
		return w
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if _, ok := l.active[w]; !ok && len(l.active) >= l.limit && !l.evict(now) {
		l.refused[w] = struct{}{}
		return model.Other
	}
	l.active[w] = now
	return w
}

// evict forgets the workload that has been idle longest, if any has
// been idle for idleTime.
func (l *Limiter) evict(now time.Time) bool {
	for len(l.idle) > 0 && now.Sub(l.idle[0].since) >= idleTime {
		oldest := l.idle[0]
		l.idle = l.idle[1:]
		if l.active[oldest.workload].Equal(oldest.since) { // Otherwise it has woken.
			delete(l.active, oldest.workload)
			return true
		}
	}
	return false
}

// Named reports whether w may still be reported by name. Unlike Admit, it does
// not count w as active.
func (l *Limiter) Named(w model.Workload) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, ok := l.active[w]
	return ok || w == model.Host || w == model.Other
}

// Sweep ends a scrape. It returns how many workloads became Other since the
// last Sweep.
func (l *Limiter) Sweep() (overflow int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = nil
	for w, last := range l.active {
		if !last.After(l.swept) {
			l.idle = append(l.idle, idleWorkload{w, last})
		}
	}
	slices.SortFunc(l.idle, func(a, b idleWorkload) int { return a.since.Compare(b.since) })
	l.swept = time.Now()
	overflow = len(l.refused)
	clear(l.refused)
	return overflow
}
