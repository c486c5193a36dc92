package scrape

import (
	"sync"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// maxRecent bounds the events that wait for a snapshot to list them.
const maxRecent = 64

// recentEvents has the events that the sources have published since the last
// snapshot. It is safe for concurrent use.
type recentEvents struct {
	mu     sync.Mutex
	events []model.Event
}

// add keeps the events that are about devices.
func (r *recentEvents) add(events []model.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range events {
		if events[i].Transfer == nil && len(r.events) < maxRecent {
			r.events = append(r.events, events[i])
		}
	}
}

func (r *recentEvents) take() []model.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events = nil
	return events
}
