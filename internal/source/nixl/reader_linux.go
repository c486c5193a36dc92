package nixl

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/tenantdir"
)

// startTimeout and stopTimeout bound the wait for a file system, or a process's
// maps, that does not answer.
const (
	startTimeout = 10 * time.Second
	stopTimeout  = 2 * time.Second
)

// reader runs discovery, the poll and the search, and holds what they share.
type reader struct {
	*Source
	// up says that every directory could be listed at the last attempt.
	up atomic.Bool

	cancel context.CancelFunc
	done   chan struct{}
	// searchWanted wakes the search.
	searchWanted chan struct{}

	// mu guards what follows, and every openRing. It is held while a ring is read.
	mu    sync.Mutex
	rings []*openRing
	batch ring.Batch
}

// startReader returns after the first pass of discovery and the first search.
func startReader(s *Source) *reader {
	ctx, cancel := context.WithCancel(context.Background())
	r := &reader{Source: s, cancel: cancel, done: make(chan struct{}), searchWanted: make(chan struct{}, 1)}
	ready := make(chan struct{})
	go r.run(ctx, ready)
	await(ready, startTimeout)
	return r
}

func (r *reader) run(ctx context.Context, ready chan<- struct{}) {
	defer close(r.done)
	var running sync.WaitGroup
	defer running.Wait()
	searchDone := make(chan struct{})
	defer close(searchDone)
	running.Go(func() { r.poll(ctx, searchDone) })

	d := &discovery{reader: r, files: map[tenantdir.ID]*file{}}
	pause := d.pass(ctx)
	running.Go(func() {
		for source.Sleep(ctx, pause) {
			pause = d.pass(ctx)
		}
	})

	rest := r.search(ctx)
	close(ready)
	for source.Sleep(ctx, rest) {
		select {
		case <-ctx.Done():
		case <-r.searchWanted:
			rest = r.search(ctx)
		}
	}
	// Search once more, so that an agent that began just now is not put on the host.
	last, cancel := context.WithTimeout(context.Background(), stopTimeout/2)
	defer cancel()
	r.search(last)
}

// poll empties the rings until ctx ends. It then closes them, even if the search
// or discovery hangs, because the next receiver cannot read a ring that we hold.
func (r *reader) poll(ctx context.Context, searchDone <-chan struct{}) {
	for ticks := time.Tick(r.config.PollInterval); ctx.Err() == nil; r.drainAll(ctx) {
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
	await(searchDone, stopTimeout/2)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.rings {
		o.ring.Close()
	}
	r.rings = nil
}

// stop ends the reading and releases the rings, as far as nothing hangs.
func (r *reader) stop() {
	r.cancel()
	await(r.done, stopTimeout)
}

// await waits for a channel to be closed, for a limited time.
func await(c <-chan struct{}, limit time.Duration) {
	select {
	case <-c:
	case <-time.After(limit):
	}
}
