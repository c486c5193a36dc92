//go:build lab

package nixl

import (
	"fmt"
	"maps"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

// The tests in this file wait in real time, or make thousands of files.

func TestNoAgentEndsBeforeAScrapeHasItsTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.PollInterval = time.Second
		const fresh = 100
		g.crowd(maxUnreported, time.Hour)
		var writers []*nixltest.Writer
		for i := range fresh {
			name := fmt.Sprint("new/", i)
			writers = append(writers, g.create(name))
			writers[i].Push(write(1000)...)
			require.NoError(t, os.Chtimes(g.path(name), time.Time{}, time.Now()))
		}
		g.config.Directories = []string{g.dir, g.path("new")}
		g.start()
		for _, w := range writers {
			require.Zero(t, w.Unread(), "the rings that were written last go first, though they are listed last")
		}

		wait(3 * replaceAfter)
		seen := g.written()
		assert.Len(t, seen, maxUnreported)
		wait(2 * time.Second)
		maps.Copy(seen, g.written())
		assert.Len(t, seen, maxUnreported+fresh)
		for name, bytes := range seen {
			require.EqualValues(t, 1000, bytes, name)
		}
	})
}

func TestBusyNewcomerAmongMoreOldFilesThanCanBeReported(t *testing.T) {
	testBusyNewcomer(t, func(g *rig) { g.crowd(2*maxUnreported+20, time.Hour) })
}

// A read of a FIFO hangs as a read of a stuck process's maps does. Simulated
// time would stand still meanwhile, so this test takes stopTimeout.
func TestStopDuringASearchThatHangs(t *testing.T) {
	g := newRig(t)
	g.proc, g.config.PollInterval = t.TempDir(), time.Millisecond
	require.NoError(t, os.Mkdir(g.proc+"/10", 0o755))
	require.NoError(t, unix.Mkfifo(g.proc+"/10/maps", 0o644))
	w := g.create("agent")
	g.start()
	w.Push(write(1)...)
	stuck, err := os.OpenFile(g.proc+"/10/maps", os.O_WRONLY, 0) // This waits for the search.
	require.NoError(t, err)
	defer stuck.Close()
	require.Eventually(t, func() bool { return w.Unread() == 0 }, time.Minute, time.Millisecond)
	w.Close()

	batches := g.stop()
	require.Len(t, batches, 2)
	assert.Equal(t, map[string]int64{"agent": 1}, g.bytesOf(batches[1]))
	assert.Len(t, g.takeTransfers(), 1)
	g.assertNothingHeld()
}

// TestWriterInAnotherProcess runs in real time, against the real procfs.
func TestWriterInAnotherProcess(t *testing.T) {
	g := newRig(t)
	g.config.PollInterval, g.proc = time.Millisecond, "/proc"
	g.start()

	want := model.AgentTotals{HasDropped: true}
	var owner model.Workload
	sent := map[int64]bool{}
	// Each writer is a restart, and laps the slots that the last one left.
	for _, run := range []struct{ version, capacity, transfers int }{{4, 256, 3000}, {4, 256, 1}, {1, 32, 300}, {3, 1024, 3000}, {2, 1024, 2}} {
		p := nixltest.Spawn(t, "nixl-writer", g.path("agent"), run.version, run.capacity)
		var err error
		owner, err = proc.NewResolver("/proc").Begin().Of(p.PID)
		require.NoError(t, err)

		transfers := make([]nixltest.Transfer, run.transfers)
		for i := range transfers {
			n := uint64(len(sent) + 1)
			sent[int64(n)] = true
			transfers[i] = nixltest.Transfer{Read: n%3 == 0, Bytes: n, Post: 2 * n, Duration: 3 * n}
		}
		events := nixltest.Events(transfers...)
		count(&want, decoded(events))
		p.Push(events...)
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			agents := g.agents()
			require.Len(t, agents, 1)
			agents[0].Overflows = 0 // This writer waits at a full ring, and loses nothing.
			assert.Equal(t, want, agents[0].AgentTotals)
		}, time.Minute, 5*time.Millisecond)
		p.Stop()
	}

	g.Shutdown()
	require.Len(t, g.agents(), 1)
	assert.Equal(t, want.Operations, g.agents()[0].Operations)
	assert.Equal(t, owner, g.agents()[0].Workload)
	records := g.takeTransfers()
	assert.Greater(t, len(records), len(sent)/2)
	for _, record := range records {
		require.True(t, sent[record.Bytes], "a record came twice")
		delete(sent, record.Bytes)
		checkWhole(t, record)
	}
}
