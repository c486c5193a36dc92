package scrape

import (
	"context"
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
	events []model.Event
}

func (c *changes) wake() {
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
