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

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// process adds to g.proc a loose process that maps some rings, and returns the
// function that ends it.
func (g *rig) process(pid int, command string, rings ...string) (exit func()) {
	var mappings strings.Builder
	for _, ring := range rings {
		var stat unix.Stat_t
		require.NoError(g.t, unix.Stat(g.path(ring), &stat))
		fmt.Fprintf(&mappings, "7f00-8f00 rw-s 00000000 %02x:%02x %d /run/nixl/%s\n", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino, ring)
	}
	dir := fmt.Sprintf("%s/%d", g.proc, pid)
	require.NoError(g.t, os.Mkdir(dir, 0o755))
	for name, text := range map[string]string{
		"maps":   mappings.String(),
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
		g.proc = t.TempDir()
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
			records = append(records, g.takeTransfers()...)
		}
		assert.Equal(t, map[string]int64{"first@a": 1, "second@b": 2}, g.written())
		require.Len(t, records, 2)
		assert.Equal(t, model.Workload{Kind: model.KindProcess, Key: "b"}, records[1].Workload)
	})
}

func TestAgentKeepsItsWorkloadAfterTheWriterExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc = t.TempDir()
		w := g.create("agent")
		exit := g.process(10, "server", "agent")
		w.Push(write(1)...)
		g.start()

		wait(2 * volumeTimeout)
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
		g.proc = t.TempDir()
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
		g.proc = t.TempDir()
		g.crowd(maxRings-1, 0)
		g.create("agent").Push(write(1)...)
		exit := g.process(10, "old", "agent")
		g.start()
		exit()
		g.create("agent").Push(write(10)...)
		g.process(11, "new", "agent")
		wait(2 * time.Second)
		assert.Subset(t, g.written(), map[string]int64{"agent@old": 1, "agent@new": 10})
		wait(time.Second)
		assert.Len(t, g.agents(), maxRings)
	})
}

func TestForkedChildrenDoNotHideTheWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc = t.TempDir()
		g.create("agent").Push(write(1)...)
		g.create("other")
		g.process(20, "server", "agent")
		g.process(10, "worker", "agent")
		g.process(11, "between", "other")
		g.process(12, "helper", "agent")
		for pid, parent := range map[int]int{10: 20, 11: 20, 12: 11} {
			stat := fmt.Appendf(nil, "%d (child) S %d%s\n", pid, parent, strings.Repeat(" 1", 48))
			require.NoError(t, os.WriteFile(fmt.Sprintf("%s/%d/stat", g.proc, pid), stat, 0o644))
		}
		g.start()
		assert.Equal(t, map[string]int64{"agent@server": 1}, g.written())
	})
}

func TestRestartInAnotherWorkloadStartsNewTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc, g.config.IdleTimeout = t.TempDir(), 20*time.Second
		g.start()
		for i, command := range []string{"old", "old", "new"} {
			g.create("agent").Push(write(1)...)
			exit := g.process(10+i, command, "agent")
			wait(2 * time.Second)
			exit()
		}
		assert.Equal(t, map[string]int64{"agent@old": 2, "agent@new": 1}, g.written())
		var owners []string
		for _, record := range g.takeTransfers() {
			owners = append(owners, record.Workload.Key)
		}
		assert.Equal(t, []string{"old", "old", "new"}, owners)

		wait(g.config.IdleTimeout)
		assert.Empty(t, g.agents())
	})
}

func TestDeletedRingIsReadWhileItsWriterRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc = t.TempDir()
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
		g.proc = t.TempDir()
		g.create("shared").Push(write(1)...)
		g.create("hidden").Push(write(2)...)
		g.process(10, "a", "shared")
		g.process(11, "b", "shared")
		require.NoError(t, os.MkdirAll(g.proc+"/12/maps", 0o755))
		g.start()
		assert.Equal(t, map[string]int64{"shared": 1, "hidden": 2}, g.written())
		require.Len(t, g.messages(), 1)
		assert.Contains(t, g.messages()[0], "Some processes are hidden")
	})
}
