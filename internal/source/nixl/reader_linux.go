package nixl

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

const (
	// startPatience and shutdownPatience bound the wait for a file system, or a
	// process's maps, that does not answer.
	startPatience    = 10 * time.Second
	shutdownPatience = 2 * time.Second

	// Tenants make the files, so they must not decide the size of our log.
	logLinesPerMessage = 32
	logPeriod          = 10 * time.Minute
)

// Reader consumes the rings in a set of directories. It is safe for concurrent use.
type Reader struct {
	config   Config
	options  Options
	log      *zap.Logger
	ledger   ledger
	refusals refusals
	up       atomic.Bool

	stop context.CancelFunc
	done chan struct{}
	// unsettled wakes the search for writers.
	unsettled chan struct{}

	// mu guards what follows, every openRing, and the shared part of every file.
	mu      sync.Mutex
	sources []*openRing
	// waiting are the files that had events but found no room in the last pass.
	waiting   []*file
	batch     ring.Batch
	transfers []model.Transfer
	// queueFull is raised until quietTime after overflowed, the last time that a
	// record was dropped.
	queueFull  problem.Problem
	overflowed time.Time
}

// Start begins to read. When it returns, the events that were waiting in the
// rings have been counted, but for the rare ring that looks half restarted.
func Start(config Config, options Options) *Reader {
	ctx, stop := context.WithCancel(context.Background())
	r := &Reader{
		config:  config,
		options: options,
		log: options.Log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
			return zapcore.NewSamplerWithOptions(core, logPeriod, logLinesPerMessage, 0)
		})),
		ledger:    ledger{accounts: map[accountKey]*account{}},
		stop:      stop,
		done:      make(chan struct{}),
		unsettled: make(chan struct{}, 1),
	}
	ready := make(chan struct{})
	go r.run(ctx, ready)
	await(ready, startPatience)
	return r
}

func (r *Reader) run(ctx context.Context, ready chan<- struct{}) {
	defer close(r.done)
	var running sync.WaitGroup
	running.Go(func() { r.poll(ctx) })

	d := newDiscovery(r)
	pause := d.pass(ctx)
	running.Go(func() {
		for sleep(ctx, pause) {
			pause = d.pass(ctx)
		}
	})
	if r.options.Proc == "" {
		close(ready)
	} else {
		running.Go(func() { newSearch(r).run(ctx, ready) })
	}
	running.Wait()
}

func (r *Reader) poll(ctx context.Context) {
	defer r.closeAll()
	ticker := time.NewTicker(r.config.PollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			r.drainAll()
		}
	}
}

func (r *Reader) drainAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, s := range r.sources {
		if !s.provisional {
			r.drain(s, now, batchesPerPoll)
		}
	}
}

// closeAll leaves unread events in their rings, for the next reader.
func (r *Reader) closeAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sources {
		s.close()
		r.settle(s, model.Host)
	}
}

// Shutdown releases the rings. Agents and TakeTransfers still return what was
// read before it.
func (r *Reader) Shutdown() {
	r.stop()
	await(r.done, shutdownPatience)
}

// Up reports whether every directory could be listed at the last attempt.
func (r *Reader) Up() bool {
	return r.up.Load()
}

// Agents returns the agents that have had an event within the idle timeout or
// since the last call, sorted by name. Call it regularly: an agent gives up its
// place only once its totals have been returned.
func (r *Reader) Agents() []model.Agent {
	return r.ledger.agents()
}

// TakeTransfers removes and returns the waiting records. Those of one ring are
// in order.
func (r *Reader) TakeTransfers() []model.Transfer {
	return r.ledger.take()
}

// await waits for a channel to be closed, for a limited time.
func await(c <-chan struct{}, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-c:
	case <-timer.C:
	}
}

// sleep reports whether d has passed with ctx still going.
func sleep(ctx context.Context, d time.Duration) bool {
	await(ctx.Done(), d)
	return ctx.Err() == nil
}
