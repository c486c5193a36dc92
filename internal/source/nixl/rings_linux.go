package nixl

import (
	"context"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

const (
	// The rule for opening rings is this. At most maxRings are open. A ring with
	// unread events replaces the ring that has been quiet longest, once that has
	// been quiet for replaceAfter. The rings that were written last go first.
	maxRings     = maxAgents
	replaceAfter = 5 * time.Second
	// maxUnreported bounds the memory for events that were read. While so many
	// agents wait for a scrape, no further ring is opened.
	maxUnreported = 2 * maxAgents

	// batchesPerPoll keeps one huge ring from delaying the others.
	batchesPerPoll = 8
	// batchesPerRing empties the largest ring, as no slot is under 16 bytes.
	batchesPerRing = ring.MaxSize / 16 / ring.MaxBatch
)

// openRing is a ring that the poll empties. Closing a ring loses nothing: what
// was read is with the recorder, and the rest stays in the file.
type openRing struct {
	file   *file
	ring   *ring.Ring
	joiner joiner
	// lastTransfers is how many transfers the last batch had.
	lastTransfers int
	// writer is nil until the first event, and again after a restart.
	writer *writer
	// lastEvent is zero if the ring has been empty since it was opened.
	opened, lastEvent time.Time
	// contended is when another program last took events from the ring.
	contended time.Time
	// failed is set after a read fails. That may be a restart half done, so
	// discovery closes the ring and looks at the file again.
	failed bool
}

func (r *reader) drainAll(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, o := range r.rings {
		r.drain(ctx, o, now, batchesPerPoll)
	}
}

// drain records the unread events of a ring, in at most so many batches. Once
// ctx has ended it leaves them in the ring. The caller holds r.mu.
func (r *reader) drain(ctx context.Context, o *openRing, now time.Time, batches int) {
	b := &r.batch
	for more := true; more && batches > 0 && !o.failed && ctx.Err() == nil; more, batches = b.More, batches-1 {
		o.failed = o.ring.Read(b) != nil
		if b.Contended {
			o.contended = now
		}
		if b.Restarted {
			// A search that has not finished will find the new process anyway.
			if _, identified := r.recorder.identity(o.writer); identified {
				o.writer = nil
			}
		}
		var transfers []model.Transfer
		if r.recorder.settings.Events.NixlTransfer.Enabled {
			// The published events keep this memory, so each batch needs its own.
			transfers = o.joiner.join(make([]model.Transfer, 0, min(o.lastTransfers, len(b.Events))), b, now)
		}
		if len(b.Events) > 0 {
			o.lastEvent, o.lastTransfers = now, len(transfers)
			r.recordBatch(o, transfers, now)
		}
	}
}

// recordBatch hands r.batch and its transfers to the recorder.
func (r *reader) recordBatch(o *openRing, transfers []model.Transfer, now time.Time) {
	rise := model.AgentTotals{HasDropped: r.batch.CountsDrops}
	if r.batch.Full {
		rise.Overflows = 1
	}
	if count(&rise, r.batch.Events) {
		// This problem has no subject and never ends, so it is logged once.
		r.problems.set("poll", model.Problem{
			Message: "Skipping NIXL events of an unknown type",
			Remedy:  "All other events are counted. If NIXL is newer than 1.4, look for a newer receiver.",
			Details: []model.Field{{Key: "file", Value: o.file.path()}},
			Normal:  true,
		})
	}
	isNew := o.writer == nil
	if isNew {
		o.writer = &writer{
			name: model.OneLine(o.file.name), device: o.file.id.Device, inode: o.file.id.Inode, address: o.ring.Address(),
			identified: r.processes == nil,
		}
	}
	r.recorder.record(o.writer, &rise, transfers, now)
	if isNew && len(r.searchWanted) == 0 { // All senders hold r.mu, so this never waits.
		r.searchWanted <- struct{}{}
	}
}

// room returns how many more rings may be opened, and how many of those would
// replace no other ring.
func (r *reader) room(now time.Time) (all, free int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all = maxRings
	for _, o := range r.rings {
		if now.Sub(o.lastEvent) < replaceAfter {
			all--
		}
	}
	all = max(0, min(all, maxUnreported-r.recorder.unreported()))
	return all, min(all, maxRings-len(r.rings))
}

// addRing reads the events that wait in a ring, and starts to poll it. If there
// are maxRings already, it closes the ring that has been quiet longest.
func (r *reader) addRing(ctx context.Context, o *openRing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		o.close()
		return
	}
	if r.drain(ctx, o, o.opened, batchesPerRing); o.ring.Undecided() {
		o.lastEvent = o.opened // The next poll reads its events.
	}
	o.file.open = true
	if len(r.rings) < maxRings {
		r.rings = append(r.rings, o)
		return
	}
	quietest := slices.MinFunc(r.rings, func(a, b *openRing) int { return a.lastEvent.Compare(b.lastEvent) })
	quietest.close()
	r.rings[slices.Index(r.rings, quietest)] = o
}

// closeRings closes the rings that done selects. It calls done with r.mu held.
func (r *reader) closeRings(done func(*openRing) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rings = slices.DeleteFunc(r.rings, func(o *openRing) bool {
		if done(o) {
			o.close()
		}
		return !o.file.open
	})
}

func (o *openRing) close() {
	o.ring.Close()
	o.file.open, o.file.wasOpened = false, !o.failed
}
