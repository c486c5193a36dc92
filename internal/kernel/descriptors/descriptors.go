// Package descriptors shares the process's limit on open files among all its
// RDMA receivers, and leaves a quarter of it to the rest of the Collector. Each
// namespace with devices takes about three descriptors of that quarter.
package descriptors

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxLive bounds the files kept open on a live sysfs, where each holds a
	// page of kernel memory, and maxKept those of any kind.
	maxLive = 1 << 15
	maxKept = 1 << 17
	// reserve is for the exporters, listeners and logs of a small Collector.
	reserve = 32
	// perTurn is the most that one reader opens for a moment: a directory, a
	// file, a socket, and a namespace.
	perTurn = 4
	// maxTurn is when a reader stops counting, so that those that hang in
	// firmware do not keep the others waiting.
	maxTurn = 200 * time.Millisecond
)

// Budget hands out the right to hold descriptors.
type Budget struct {
	limit int64
	kept  atomic.Int64
	turns chan struct{}
}

// Process returns the Budget for this process's limit on open files.
var Process = sync.OnceValue(func() *Budget { return New(limit()) })

// New returns a Budget that keeps at most half of limit open between scrapes,
// and opens at most another quarter during one.
func New(limit int) *Budget {
	return &Budget{
		limit: int64(min(limit/2-reserve, maxKept)),
		turns: make(chan struct{}, max(2, min(limit, maxKept)/4/perTurn)),
	}
}

// Keep reports whether one more file may stay open. If so, the caller calls
// Release when it closes the file.
func (b *Budget) Keep(live bool) bool {
	limit := b.limit
	if live {
		limit = min(limit, maxLive)
	}
	if b.kept.Add(1) > limit {
		b.kept.Add(-1)
		return false
	}
	return true
}

// Release undoes one Keep.
func (b *Budget) Release() {
	b.kept.Add(-1)
}

// Turn runs read when there is room for the descriptors that it opens, unless
// ctx ends first. Under a low limit that makes readers take turns.
func (b *Budget) Turn(ctx context.Context, read func()) (ran bool) {
	select {
	case b.turns <- struct{}{}:
		end := func() { <-b.turns }
		expiry := time.AfterFunc(maxTurn, end)
		read()
		if expiry.Stop() {
			end()
		}
		return true
	case <-ctx.Done():
		return false
	}
}
