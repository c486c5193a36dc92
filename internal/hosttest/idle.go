package hosttest

import (
	"context"
	"runtime/metrics"
	"time"
)

// UntilIdle returns a context whose deadline passes once the process has been idle for
// a second in all. With it, a scrape gives up on blocked files only after it has read
// all others, however busy the machine is. The test must not be parallel.
func UntilIdle(parent context.Context) (context.Context, context.CancelFunc) {
	const pause, idleSamples = 10 * time.Millisecond, 100
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
		for idle := 0; idle < idleSamples && ctx.Err() == nil; {
			time.Sleep(pause)
			metrics.Read(samples)
			if busy := samples[0].Value.Uint64() + samples[1].Value.Uint64(); busy <= 1 { // One is this goroutine.
				idle++
			}
		}
	}()
	return deadline{Context: context.WithoutCancel(parent), ended: ctx.Done()}, cancel
}

// deadline ends as a context with a deadline does, and not as a cancelled one.
type deadline struct {
	context.Context
	ended <-chan struct{}
}

func (d deadline) Done() <-chan struct{} { return d.ended }

func (d deadline) Err() error {
	select {
	case <-d.ended:
		return context.DeadlineExceeded
	default:
		return nil
	}
}
