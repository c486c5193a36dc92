package nixl

import (
	"slices"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

const (
	// searchTimeout is how long a writer's events wait for a search that hangs.
	searchTimeout = 15 * time.Second
	// maxWaitingTransfers is how many transfers wait for a search, in all.
	maxWaitingTransfers = 1 << 16
	// maxSeries bounds the series that rings can begin by restarting in ever new
	// workloads. Past it, a new series is reported under model.Other.
	maxSeries = 4 * maxAgents
)

// writer is one run of a NIXL agent on one ring. A restart makes a new writer.
type writer struct {
	// name is the agent's. The next three fields tell the search what to look for.
	name          string
	device, inode uint64
	address       uintptr
	firstEvent    time.Time

	// recorder.mu guards the rest. Until identified is set, the writer's events
	// wait in rise and transfers, so that they never appear on a wrong workload.
	identified bool
	workload   model.Workload
	// pid is 0 unless the search found the process.
	pid       int
	rise      model.AgentTotals
	transfers []model.Transfer
}

// recorder passes what was read from the rings to the accumulator and the event
// queue. It is safe for concurrent use. Its lock is never held over a system
// call, so a file system that hangs cannot hold up a scrape.
type recorder struct {
	settings source.Settings

	mu     sync.Mutex
	totals accumulator
	// unidentified are the writers that wait for the search, oldest first.
	unidentified     []*writer
	waitingTransfers int
	// dropped is when a transfer last found no room, and collected is when
	// collect was last called.
	dropped, collected time.Time
	events             []model.Event
}

// record takes what one read of a ring gave. It keeps transfers.
func (r *recorder) record(w *writer, rise *model.AgentTotals, transfers []model.Transfer, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.identified {
		r.deliver(w, rise, transfers, now)
		return
	}
	if w.firstEvent.IsZero() {
		w.firstEvent, r.unidentified = now, append(r.unidentified, w)
	}
	fit := min(len(transfers), maxWaitingTransfers-r.waitingTransfers)
	r.waitingTransfers += fit
	r.countDropped(rise, len(transfers)-fit, now)
	w.transfers = append(w.transfers, transfers[:fit]...)
	w.rise.Add(rise)
}

// deliver credits a rise to the writer's workload, or to model.Other if the
// limiter says so. The published events keep pointers into transfers.
func (r *recorder) deliver(w *writer, rise *model.AgentTotals, transfers []model.Transfer, now time.Time) {
	key := agentKey{r.settings.Limiter.Admit(w.workload), w.name}
	if len(r.totals.series) >= maxSeries && r.totals.series[key] == nil {
		key.workload = model.Other
	}
	if len(transfers) > 0 {
		r.events = slices.Grow(r.events[:0], len(transfers))[:len(transfers)]
		for i := range transfers {
			t, e := &transfers[i], &r.events[i]
			t.Agent, t.Workload = key.name, key.workload
			e.Name, e.Time, e.Owner, e.Transfer = model.NIXLTransfer, t.Observed, key.workload, t
		}
		r.countDropped(rise, len(transfers)-r.settings.Publish(r.events), now)
	}
	r.totals.add(key, rise, now)
}

func (r *recorder) countDropped(rise *model.AgentTotals, transfers int, now time.Time) {
	if transfers > 0 {
		rise.RecordsDropped += int64(transfers)
		r.dropped = now
	}
}

// identify sets a writer's workload, and delivers the events that have waited.
// Only the first call for a writer counts.
func (r *recorder) identify(w *writer, workload model.Workload, pid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.identified {
		return
	}
	w.identified, w.workload, w.pid = true, workload, pid
	r.unidentified = slices.DeleteFunc(r.unidentified, func(other *writer) bool { return other == w })
	r.waitingTransfers -= len(w.transfers)
	r.deliver(w, &w.rise, w.transfers, time.Now())
	w.transfers = nil
}

// identity returns what the search has found out about a writer, which may be nil.
func (r *recorder) identity(w *writer) (pid int, identified bool) {
	if w == nil {
		return 0, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return w.pid, w.identified
}

// waitingWriters returns the writers that wait for the search.
func (r *recorder) waitingWriters() []*writer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.unidentified)
}

// giveUpSearches puts the writers that have waited for at least so long on the host.
func (r *recorder) giveUpSearches(waited time.Duration) {
	for _, w := range r.waitingWriters() {
		if time.Since(w.firstEvent) >= waited {
			r.identify(w, model.Host, 0)
		}
	}
}

// unreported returns how many agents have events that no scrape has delivered.
func (r *recorder) unreported() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.unidentified) + r.totals.undelivered(time.Now())
}

// collect returns the agents for a scrape, and whether transfers are being dropped.
func (r *recorder) collect() (agents []model.Agent, dropping bool) {
	r.giveUpSearches(searchTimeout)
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	dropping = r.dropped.After(r.collected) || now.Sub(r.dropped) < recurrenceTime
	r.collected = now
	r.totals.endIdle(now, r.settings.Limiter.Named)
	return r.totals.report(now), dropping
}

// flush returns all agents if any has something left to deliver, and otherwise none.
func (r *recorder) flush() []model.Agent {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.holdTime = 0 // Nobody will be there to scrape what is held.
	now := time.Now()
	if r.totals.undelivered(now) == 0 {
		return nil
	}
	return r.totals.report(now)
}
