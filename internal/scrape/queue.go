package scrape

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// maxChanges and maxTransfers bound the events that wait. Each kind has room
	// of its own, so that a flood of transfers costs no link's event.
	maxChanges   = 1 << 13
	maxTransfers = 1 << 16
	// maxBatch keeps a request well under gRPC's default limit of 4 MB.
	maxBatch = 2048
	// maxAge is how long an event that is refused is tried again.
	maxAge = 15 * time.Minute
	// maxRetryPause is the longest wait between two tries.
	maxRetryPause = 5 * time.Second
)

// Queue holds events until they have been delivered, so that a slow or refusing
// pipeline neither delays a scrape nor loses an event. It is safe for concurrent use.
type Queue struct {
	wake chan struct{}

	mu                 sync.Mutex
	changes, transfers []queued
	closed             bool
	// refusal is the error for which events wait.
	refusal error
	// lost is when events were last dropped, for a cause. That stays a problem for maxAge.
	lost  time.Time
	cause error
}

type queued struct {
	model.Event
	expires time.Time
}

// NewQueue returns an empty Queue.
func NewQueue() *Queue {
	return &Queue{wake: make(chan struct{}, 1)}
}

// push returns how many of the events, from the first, found room.
func (q *Queue) push(events []model.Event) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.signal()
	expires := time.Now().Add(maxAge)
	for i, e := range events {
		list, limit := &q.changes, maxChanges
		if e.Name == model.NIXLTransfer {
			list, limit = &q.transfers, maxTransfers
		}
		if len(*list) == limit {
			if list == &q.changes { // Lost transfers have a metric.
				q.lost, q.cause = time.Now(), errors.New("the queue is full")
			}
			return i
		}
		*list = append(*list, queued{e, expires})
	}
	return len(events)
}

func (q *Queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Close has Deliver return as soon as the queue is empty.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.signal()
}

// Deliver passes the events to send in order, changes before transfers, until the
// queue is closed and empty or ctx ends. If send fails, the events are tried again
// with those that have come since, unless the error is a [backoff.PermanentError].
func (q *Queue) Deliver(ctx context.Context, send func(context.Context, []model.Event) error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = maxRetryPause
	for ctx.Err() == nil {
		list, batch, closed := q.peek()
		var retry <-chan time.Time
		wake := q.wake
		switch {
		case batch == nil && closed:
			return
		case batch == nil:
		case q.finish(list, len(batch), send(ctx, batch)):
			pauses.Reset()
			continue
		default:
			wake, retry = nil, time.After(pauses.NextBackOff())
		}
		select {
		case <-wake:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// peek returns the next batch, and the list that it stays at the front of.
func (q *Queue) peek() (list *[]queued, batch []model.Event, closed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	list = &q.changes
	if len(q.changes) == 0 {
		list = &q.transfers
	}
	for _, e := range (*list)[:min(len(*list), maxBatch)] {
		batch = append(batch, e.Event)
	}
	return list, batch, q.closed
}

// finish removes what needs no other try from a batch of n events that was sent,
// and reports whether that was all of it.
func (q *Queue) finish(list *[]queued, n int, err error) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	done := n
	if _, permanent := errors.AsType[*backoff.PermanentError](err); err != nil && !permanent {
		now := time.Now()
		if i := slices.IndexFunc((*list)[:n], func(e queued) bool { return now.Before(e.expires) }); i >= 0 {
			done = i
		}
	}
	*list = slices.Delete(*list, 0, done)
	if err != nil && done > 0 {
		q.lost, q.cause = time.Now(), err
	}
	q.refusal = err
	if done == n {
		q.refusal = nil
	}
	return done == n
}

// Problems implements Reporter.
func (q *Queue) Problems() (problems []model.Problem) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refusal != nil {
		problems = append(problems, model.Problem{
			Message: "The logs pipeline refuses events; they are tried again for 15 minutes",
			Remedy:  "see the exporter's or processor's own error", Details: model.ErrorDetails(q.refusal),
		})
	}
	if time.Since(q.lost) < maxAge {
		problems = append(problems, model.Problem{
			Message: "The logs pipeline is not taking events, so some are dropped",
			Remedy:  "give its exporters a sending_queue; rdma.port.status still shows the verdicts", Details: model.ErrorDetails(q.cause),
		})
	}
	return problems
}
