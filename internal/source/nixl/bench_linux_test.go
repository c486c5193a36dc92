package nixl

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

const (
	defaultCapacity = 4096
	eventsPerFlush  = 3000
)

// cpuTime is what the process has used, in the kernel too. Unlike the wall
// clock it does not count other processes' turns.
func cpuTime(tb testing.TB) time.Duration {
	tb.Helper()
	var now unix.Timespec
	require.NoError(tb, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

// startAlone starts a Source whose transfers go to publish, if that is not nil.
func startAlone(tb testing.TB, config Config, processes *proc.Resolver, publish func([]model.Event) int) *Source {
	tb.Helper()
	settings := source.Settings{Limiter: limits.New(256), Publish: publish}
	settings.Events.NixlTransfer.Enabled = publish != nil
	s := New(config, processes)
	require.NoError(tb, s.Start(settings))
	tb.Cleanup(s.Shutdown)
	return s
}

// lapped returns a reader that does not poll by itself, and an empty ring whose
// every slot holds a part of a transfer of random size, direction and duration.
func lapped(tb testing.TB, version int, transfers bool) (*reader, *nixltest.Writer) {
	tb.Helper()
	config := Config{Directories: []string{tb.TempDir()}, PollInterval: time.Hour, IdleTimeout: 2 * time.Hour}
	w := nixltest.Create(tb, filepath.Join(config.Directories[0], "agent"), version, defaultCapacity)
	var publish func([]model.Event) int
	if transfers {
		queue := make([]model.Event, defaultCapacity)
		publish = func(events []model.Event) int { return copy(queue, events) }
	}
	r := startAlone(tb, config, nil, publish).reader
	// An odd write position is never 0, which would wait for a poll.
	w.Push(nixltest.Event{Type: nixltest.MemoryRegistered})
	random := rand.New(rand.NewPCG(1, 2))
	for range defaultCapacity / 4 {
		duration := random.Uint64N(1 << (4 + random.IntN(16)))
		w.Push(nixltest.Events(nixltest.Transfer{
			Read: random.IntN(2) == 0, Bytes: random.Uint64N(1 << (8 + random.IntN(22))), Post: duration / 4, Duration: duration, End: 1e15,
		})...)
		r.drainAll(tb.Context())
	}
	r.drainAll(tb.Context())
	return r, w
}

func flush(r *reader, w *nixltest.Writer) {
	w.Replay(eventsPerFlush)
	for w.Unread() > 0 {
		r.drainAll(context.Background())
	}
}

func requests(r *reader) int64 {
	r.recorder.collect() // The first time, this gives zeros.
	agents, _ := r.recorder.collect()
	operations := agents[0].Operations
	return operations[model.Read].Requests + operations[model.Write].Requests
}

func TestDrainingDoesNotAllocate(t *testing.T) {
	for version := 1; version <= 4; version++ {
		r, w := lapped(t, version, false)
		assert.Zero(t, testing.AllocsPerRun(10, func() { flush(r, w) }), "version %d", version)
		assert.EqualValues(t, (defaultCapacity+11*eventsPerFlush)/4, requests(r))
	}
}

func TestPublishingAllocatesOnceForARead(t *testing.T) {
	r, w := lapped(t, 4, true)
	assert.LessOrEqual(t, testing.AllocsPerRun(20, func() { flush(r, w) }), 1.0)
}

func BenchmarkDrain(b *testing.B) {
	for _, c := range []struct {
		version   int
		transfers bool
	}{{1, false}, {2, false}, {3, false}, {4, false}, {4, true}} {
		b.Run(fmt.Sprintf("version=%d/records=%t", c.version, c.transfers), func(b *testing.B) {
			r, w := lapped(b, c.version, c.transfers)
			b.ReportAllocs()
			before, began := requests(r), cpuTime(b)
			for b.Loop() {
				flush(r, w)
			}
			used := cpuTime(b) - began
			b.ReportMetric(4*float64(requests(r)-before)/used.Seconds()/1e6, "Mevents/cpu-s")
		})
	}
}

// BenchmarkIdle gives the cost of a Source with default settings while nothing
// is written. Each iteration is a second.
func BenchmarkIdle(b *testing.B) {
	for _, c := range []struct {
		agents, oldFiles int
		// closed leaves the writers unknown and waits until their rings are closed.
		closed bool
	}{{64, 0, false}, {12, 0, true}, {64, 0, true}, {64, 10000, false}} {
		b.Run(fmt.Sprintf("agents=%d/old_files=%d/closed=%t", c.agents, c.oldFiles, c.closed), func(b *testing.B) {
			config := DefaultConfig()
			config.Directories = []string{b.TempDir()}
			for i := range c.oldFiles {
				nixltest.Create(b, filepath.Join(config.Directories[0], fmt.Sprint("old-", i)), 4, 8).Close()
			}
			for i := range c.agents {
				path := filepath.Join(config.Directories[0], fmt.Sprint("agent-", i))
				nixltest.Spawn(b, "writer", path, 4, defaultCapacity).Push(write(1)...)
			}
			processes, untilClosed := proc.NewResolver("/proc"), time.Duration(0)
			if c.closed {
				config.Directories[0] += "*"
				processes, untilClosed = nil, volumeTimeout+time.Second
			}
			agents, _ := startAlone(b, config, processes, nil).recorder.collect()
			require.Len(b, agents, c.agents)
			time.Sleep(untilClosed)

			began := cpuTime(b)
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(100*(cpuTime(b)-began).Seconds()/b.Elapsed().Seconds(), "%core")
		})
	}
}
