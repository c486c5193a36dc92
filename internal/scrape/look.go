package scrape

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

const (
	// settleTime passes between a change and the look at it. It lets a carrier that
	// only blinked come back, and it bounds the reads that a storm of changes causes.
	settleTime = 400 * time.Millisecond
	// stageTimeout is how long each stage of a look may read.
	stageTimeout = time.Second
	// maxRecent bounds the events that wait for a snapshot to list them.
	maxRecent = 64
)

// changes has what the sources have told of between two snapshots. It is safe for
// concurrent use.
type changes struct {
	signal chan struct{}

	mu     sync.Mutex
	focus  source.Focus
	events []model.Event
}

func (c *changes) wake(port model.PortRef) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.focus, port) {
		c.focus = append(c.focus, port)
	}
	select {
	case c.signal <- struct{}{}:
	default:
	}
}

// note keeps the events that are about devices.
func (c *changes) note(events []model.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range events {
		if events[i].Transfer == nil && len(c.events) < maxRecent {
			c.events = append(c.events, events[i])
		}
	}
}

func (c *changes) takeFocus() (focus source.Focus) {
	c.mu.Lock()
	defer c.mu.Unlock()
	focus, c.focus = c.focus, nil
	return focus
}

func (c *changes) takeEvents() (events []model.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	events, c.events = c.events, nil
	return events
}

// AwaitChange waits until it is time to call Look, and reports false if ctx ends
// first. Unlike the other methods, it may be called during a scrape.
func (s *Scraper) AwaitChange(ctx context.Context) bool {
	select {
	case <-s.changes.signal:
		return source.Sleep(ctx, settleTime)
	case <-ctx.Done():
		return false
	}
}

// Look reads the ports that the sources have said are changing, judges them, and
// queues the events. It returns the last snapshot with those ports brought up to
// date, or nil if there was nothing to look at. Its counters are as they were.
func (s *Scraper) Look(ctx context.Context) *model.Snapshot {
	snap, focus := s.last, s.changes.takeFocus()
	if snap == nil || focus == nil {
		return nil
	}
	snap.Time = time.Now()
	for _, stage := range s.stages {
		look(ctx, stage, snap, focus)
	}
	if ctx.Err() != nil {
		return nil
	}
	s.announce(snap, s.health.Look(snap, focus))
	return snap
}

func look(ctx context.Context, stage []source.Source, snap *model.Snapshot, focus source.Focus) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel() // The sources close their sockets.
	var running sync.WaitGroup
	for _, src := range stage {
		if looker, ok := src.(source.Looker); ok {
			running.Go(func() { looker.Look(ctx, snap, focus) })
		}
	}
	running.Wait()
}
