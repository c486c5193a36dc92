package limits

import (
	"maps"
	"sync"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// grace is for how many scrapes something may go unseen before its state is
// freed, so that one slow or torn dump does not end a series.
const grace = 3

// Limiter bounds the number of workloads that are reported by name. One that
// has a place keeps it while it lives. A Limiter is safe for concurrent use.
type Limiter struct {
	limit int

	mu       sync.Mutex
	scrape   int
	admitted map[model.Workload]int // the scrape in which each was last seen
	refused  map[model.Workload]struct{}
}

// New returns a Limiter with limit places. Host and Other need none.
func New(limit int) *Limiter {
	return &Limiter{limit: limit, admitted: map[model.Workload]int{}, refused: map[model.Workload]struct{}{}}
}

// Admit returns id if it has or gets a place, and otherwise Other.
func (l *Limiter) Admit(id model.Workload) model.Workload {
	if id == model.Host || id == model.Other {
		return id
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.admitted[id]; !ok && len(l.admitted) >= l.limit {
		l.refused[id] = struct{}{}
		return model.Other
	}
	l.admitted[id] = l.scrape
	return id
}

// Sweep ends a scrape. It frees the places of workloads that have ended, and
// returns how many workloads became Other since the last Sweep.
func (l *Limiter) Sweep() (overflow int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.admitted, func(_ model.Workload, seen int) bool { return l.scrape-seen >= grace })
	l.scrape++
	overflow = len(l.refused)
	clear(l.refused)
	return overflow
}
