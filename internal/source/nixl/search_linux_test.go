package nixl

import (
	"fmt"
	"os"
	"strings"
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

// process adds to options.Proc a loose process that maps a ring, and returns
// the function that ends it.
func (g *rig) process(pid int, command, ring string) (exit func()) {
	var stat unix.Stat_t
	require.NoError(g.t, unix.Stat(g.path(ring), &stat))
	dir := fmt.Sprintf("%s/%d", g.options.Proc, pid)
	require.NoError(g.t, os.Mkdir(dir, 0o755))
	for name, text := range map[string]string{
		"maps":   fmt.Sprintf("7f00-8f00 rw-s 00000000 %02x:%02x %d /run/nixl/%s\n", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino, ring),
		"cgroup": "0::/\n",
		"comm":   command + "\n",
		"status": fmt.Sprintf("Name:\t%s\nTgid:\t%d\n", command, pid),
		"stat":   fmt.Sprintf("%d (%s) S%s\n", pid, command, strings.Repeat(" 1", 49)),
	} {
		require.NoError(g.t, os.WriteFile(dir+"/"+name, []byte(text), 0o644))
	}
	return func() { require.NoError(g.t, os.RemoveAll(dir)) }
}

func TestAgentIsNeverSeenOffItsWorkload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc = t.TempDir()
		first, second := g.create("first"), g.create("second")
		g.process(10, "a", "first")
		g.process(11, "b", "second")
		first.Push(write(1)...)
		g.start()
		assert.Equal(t, map[string]int64{"first@a": 1}, g.written())

		// The search is resting, so these events are read before it runs.
		second.Push(write(2)...)
		var records []model.Transfer
		for range 20 {
			wait(g.config.PollInterval)
			assert.NotContains(t, g.written(), "second")
			records = append(records, g.TakeTransfers()...)
		}
		assert.Equal(t, map[string]int64{"first@a": 1, "second@b": 2}, g.written())
		require.Len(t, records, 2)
		assert.Equal(t, model.Workload{Kind: model.KindProcess, Key: "b"}, records[1].Workload)
	})
}

func TestAgentKeepsItsWorkloadAfterTheWriterExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc = t.TempDir()
		w := g.create("agent")
		exit := g.process(10, "server", "agent")
		w.Push(write(1)...)
		g.start()

		wait(2 * quietTime)
		w.Push(write(10)...)
		wait(g.config.PollInterval)
		assert.Equal(t, map[string]int64{"agent@server": 11}, g.written(), "a ring stays open while its writer runs")

		w.Close()
		exit()
		wait(time.Second)
		g.assertNothingHeld()

		// This writer comes and goes between two searches.
		g.create("agent").Push(write(100)...)
		wait(2 * time.Second)
		assert.Equal(t, map[string]int64{"agent@server": 11, "agent": 100}, g.written())
	})
}

func TestUnfoundWriterAfterARestartIsOnTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc = t.TempDir()
		g.create("agent").Push(write(1)...)
		exit := g.process(10, "server", "agent")
		g.start()
		exit()
		g.create("agent").Push(append(write(10), write(100)...)...)
		wait(2 * time.Second)
		assert.Equal(t, map[string]int64{"agent@server": 1, "agent": 110}, g.written())
	})
}

func TestRestartInAFullHouseKeepsUnreportedTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc = t.TempDir()
		g.crowd(maxSources-1, 0)
		g.create("agent").Push(write(1)...)
		exit := g.process(10, "old", "agent")
		g.start()
		exit()
		g.create("agent").Push(write(10)...)
		g.process(11, "new", "agent")
		wait(2 * time.Second)
		assert.Subset(t, g.written(), map[string]int64{"agent@old": 1, "agent@new": 10})
		wait(time.Second)
		assert.Len(t, g.Agents(), maxSources)
	})
}

func TestForkedChildrenDoNotHideTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc = t.TempDir()
		g.create("agent").Push(write(1)...)
		g.create("other")
		g.process(20, "server", "agent")
		g.process(10, "worker", "agent")
		g.process(11, "between", "other")
		g.process(12, "helper", "agent")
		for pid, parent := range map[int]int{10: 20, 11: 20, 12: 11} {
			status := fmt.Appendf(nil, "Name:\tchild\nTgid:\t%d\nPPid:\t%d\n", pid, parent)
			require.NoError(t, os.WriteFile(fmt.Sprintf("%s/%d/status", g.options.Proc, pid), status, 0o644))
		}
		g.start()
		assert.Equal(t, map[string]int64{"agent@server": 1}, g.written())
	})
}

func TestRestartInAnotherWorkloadStartsNewTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc, g.config.IdleTimeout = t.TempDir(), 20*time.Second
		g.start()
		for i, command := range []string{"old", "old", "new"} {
			g.create("agent").Push(write(1)...)
			exit := g.process(10+i, command, "agent")
			wait(2 * time.Second)
			exit()
		}
		assert.Equal(t, map[string]int64{"agent@old": 2, "agent@new": 1}, g.written())
		var owners []string
		for _, record := range g.TakeTransfers() {
			owners = append(owners, record.Workload.Key)
		}
		assert.Equal(t, []string{"old", "old", "new"}, owners)

		wait(g.config.IdleTimeout)
		assert.Empty(t, g.Agents())
	})
}

func TestDeletedRingIsReadWhileItsWriterRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc = t.TempDir()
		w := g.create("agent")
		exit := g.process(10, "server", "agent")
		w.Push(write(1)...)
		g.start()
		require.NoError(t, os.Remove(g.path("agent")))
		wait(5 * time.Second)
		w.Push(write(10)...)
		w.Close()
		exit()
		wait(time.Second)
		assert.Equal(t, map[string]int64{"agent@server": 11}, g.written())
		g.assertNothingHeld()
	})
}

func TestUncertainWriterLeavesTheAgentOnTheHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.options.Proc = t.TempDir()
		g.create("shared").Push(write(1)...)
		g.create("hidden").Push(write(2)...)
		g.process(10, "a", "shared")
		g.process(11, "b", "shared")
		require.NoError(t, os.MkdirAll(g.options.Proc+"/12/maps", 0o755))
		g.start()
		assert.Equal(t, map[string]int64{"shared": 1, "hidden": 2}, g.written())
		require.Len(t, g.messages(), 1)
		assert.Contains(t, g.messages()[0], "Some processes are hidden")
	})
}

// TestWriterInAnotherProcess runs in real time, against the real procfs.
func TestWriterInAnotherProcess(t *testing.T) {
	g := newRig(t)
	g.config.PollInterval, g.options.Proc = time.Millisecond, "/proc"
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
		want.count(decoded(events))
		p.Push(events...)
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			agents := g.Agents()
			require.Len(t, agents, 1)
			agents[0].Overflows = 0 // This writer waits at a full ring, and loses nothing.
			assert.Equal(t, want, agents[0].AgentTotals)
		}, time.Minute, 5*time.Millisecond)
		p.Stop()
	}

	g.Shutdown()
	require.Len(t, g.Agents(), 1)
	assert.Equal(t, want.Operations, g.Agents()[0].Operations)
	assert.Equal(t, owner, g.Agents()[0].Workload)
	records := g.TakeTransfers()
	assert.Greater(t, len(records), len(sent)/2)
	for _, record := range records {
		require.True(t, sent[record.Bytes], "a record came twice")
		delete(sent, record.Bytes)
		checkWhole(t, record)
	}
}
