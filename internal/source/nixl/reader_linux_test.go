package nixl

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

func TestNewRingIsFoundAndPolled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.start()
		assert.True(t, g.isUp())
		w := g.create("agent")
		wait(time.Second)
		assert.Empty(t, g.agents(), "an agent appears with its first event")

		for range 100 {
			for range 10 {
				w.Push(write(3)...)
			}
			wait(g.config.PollInterval * 2)
		}
		assert.Equal(t, map[string]int64{"agent": 3000}, g.written())
		assert.Empty(t, g.messages())

		w.Close()
		g.Shutdown()
		g.assertNothingHeld()
	})
}

func TestShutdownLeavesUnreadEventsToTheNextReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		w := g.create("agent")
		w.Push(write(1)...)
		g.start()
		w.Push(write(10)...)
		g.Shutdown()
		assert.Len(t, g.takeTransfers(), 1)
		g.start()
		assert.Equal(t, map[string]int64{"agent": 10}, g.written())
	})
}

func TestIdleAgentIsDroppedAndResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.IdleTimeout = 2 * time.Minute
		g.usePattern()
		w := g.create("agent")
		w.Push(write(1)...)
		g.start()
		started := g.agents()[0].Start

		wait(volumeTimeout + time.Second)
		descriptors, _ := g.held()
		assert.Zero(t, descriptors, "a quiet ring is closed")
		w.Push(write(10)...)
		wait(g.config.IdleTimeout)
		assert.Equal(t, map[string]int64{"agent": 11}, g.written())
		assert.Equal(t, started, g.agents()[0].Start)

		wait(2 * time.Second)
		assert.Empty(t, g.agents())

		w.Push(write(100)...)
		wait(time.Second)
		assert.Equal(t, map[string]int64{"agent": 100}, g.written())
		assert.WithinDuration(t, time.Now(), g.agents()[0].Start, time.Second)
	})
}

func TestRingInAFixedDirectoryIsHeldUntilItIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		w := g.create("agent")
		w.Push(write(1)...)
		g.start()
		wait(g.config.IdleTimeout - time.Second)
		require.Len(t, g.agents(), 1)
		descriptors, mappings := g.held()
		assert.Equal(t, 1, descriptors)

		wait(2 * time.Second)
		descriptors, fewer := g.held()
		assert.Zero(t, descriptors)
		assert.Less(t, fewer, mappings)
		assert.Empty(t, g.agents())

		w.Push(write(10)...)
		wait(time.Second)
		assert.Equal(t, map[string]int64{"agent": 10}, g.written())
	})
}

func TestIdleAgentWaitsForAScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.IdleTimeout = 2 * time.Second
		g.usePattern()
		w := g.create("agent")
		g.start()
		for _, pause := range []time.Duration{6 * time.Second, 2 * volumeTimeout} {
			w.Push(write(1)...)
			wait(pause)
			assert.Equal(t, map[string]int64{"agent": 1}, g.written())
			wait(time.Second)
			assert.Empty(t, g.agents())
		}
	})
}

func TestWakingAgentLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		pattern, writerKnown bool
		neighbours           int
	}{
		"with a known writer":           {pattern: true, writerKnown: true, neighbours: 100},
		"among few names":               {pattern: true},
		"among few names, in one place": {},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newRig(t)
				g.config.IdleTimeout = 10 * time.Second
				w := g.create("agent")
				w.Push(write(1)...)
				for i := range c.neighbours {
					require.NoError(t, os.Mkdir(g.path(strconv.Itoa(i)), 0o755))
				}
				if c.pattern {
					g.usePattern()
				}
				if c.writerKnown {
					g.proc = t.TempDir()
					g.process(10, "server", "agent")
				}
				g.start()
				require.Len(t, g.agents(), 1)
				wait(volumeTimeout + time.Second + time.Millisecond)
				require.Empty(t, g.agents())

				// The ring holds one of these flushes, and not two.
				for range 10 {
					for range 10 {
						w.Push(write(1)...)
					}
					wait(minPauseIfFew)
				}
				assert.Equal(t, []int64{100}, slices.Collect(maps.Values(g.written())))
			})
		})
	}
}

func TestStalledRestartReplaysNothing(t *testing.T) {
	for name, quiet := range map[string]time.Duration{"closed": 2*volumeTimeout + 2*time.Second, "about to be closed": volumeTimeout} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newRig(t)
				g.config.PollInterval = 4 * time.Second
				g.usePattern()
				w := g.create("agent")
				g.start()
				// The second lap leaves consumed transfers ahead of the read position.
				for range 2 {
					for range 10 {
						w.Push(write(1)...)
					}
					wait(g.config.PollInterval)
				}
				wait(quiet)
				w.BeginRestart()
				wait(2500 * time.Millisecond)
				g.create("agent").Push(write(100)...)
				wait(2 * g.config.PollInterval)
				assert.Equal(t, map[string]int64{"agent": 120}, g.written())
			})
		})
	}
}

func TestTotalsOutliveTheFile(t *testing.T) {
	for name, disturb := range map[string]func(path string) error{
		"restarted": func(string) error { return nil },
		"deleted":   os.Remove,
		"moved out": func(path string) error { return os.Rename(path, filepath.Join(t.TempDir(), "agent")) },
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newRig(t)
				w := g.create("agent")
				w.Push(write(1)...)
				w.Close()
				g.start()
				for _, pause := range []time.Duration{0, 100 * time.Millisecond, 2 * time.Second} {
					require.NoError(t, disturb(g.path("agent")))
					wait(pause)
					w = nixltest.Create(t, g.path("agent"), 1, 8)
					w.Push(write(10)...)
					w.Close()
					wait(time.Second)
				}
				assert.Equal(t, map[string]int64{"agent": 31}, g.written())
				assert.Len(t, g.takeTransfers(), 4)
				assert.Empty(t, g.messages())

				require.NoError(t, os.Remove(g.path("agent")))
				wait(time.Second)
				g.assertNothingHeld()
			})
		})
	}
}

func TestRingWithTwoPathsIsReadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.create("a/agent").Push(write(1)...)
		require.NoError(t, os.Symlink("a", g.path("alias")))
		g.config.Directories = []string{g.path("alias"), g.path("a"), g.path("?")}
		g.start()
		wait(time.Second)
		assert.Equal(t, map[string]int64{"agent": 1}, g.written())
		assert.Empty(t, g.messages())
	})
}

func TestRingsOfOneNameAreAddedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.Directories, g.config.IdleTimeout = []string{g.path("*")}, 10*time.Second
		busy := g.create("a/agent")
		g.create("b/agent").Push(write(100)...)
		g.create("a/\xff").Push(write(1)...)
		g.create("a/\xfe").Push(write(2)...)
		g.start()
		assert.Equal(t, map[string]int64{"agent": 100, "\uFFFD": 3}, g.written())

		for range 20 {
			busy.Push(write(1)...)
			wait(time.Second)
		}
		assert.Equal(t, map[string]int64{"agent": 120}, g.written(), "the sum does not fall when one ring goes idle")
	})
}

func TestSecondReceiverWaitsForTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := newRig(t)
		second := newRig(t)
		second.config = first.config
		w := first.create("agent")
		first.start()
		second.start()
		for range 10 {
			w.Push(write(1)...)
			wait(time.Second)
		}
		first.Shutdown()
		w.Push(write(100)...)
		wait(time.Second)

		assert.Equal(t, map[string]int64{"agent": 10}, first.written())
		assert.Equal(t, map[string]int64{"agent": 100}, second.written())
		assert.Equal(t, []string{"Leaving a NIXL ring to another receiver", cleared}, second.messages())
	})
}

func TestAnotherProgramTakingEventsIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		w := g.create("agent")
		g.start()
		for range 3 {
			w.Push(append(write(100), write(1)...)...)
			w.Steal(4)
			wait(time.Second)
		}
		assert.Equal(t, map[string]int64{"agent": 3}, g.written())
		assert.Equal(t, []string{"Another program is taking events from a NIXL ring"}, g.messages())
	})
}

func TestMissingDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.Directories = []string{g.path("later"), g.path("now")}
		g.create("now/first").Push(write(1)...)
		g.start()
		wait(5 * time.Second)
		assert.False(t, g.isUp())

		g.create("later/second").Push(write(2)...)
		wait(time.Second)
		assert.True(t, g.isUp())
		assert.Equal(t, map[string]int64{"first": 1, "second": 2}, g.written())
		assert.Equal(t, []string{"A NIXL directory does not exist", cleared}, g.messages())
	})
}

func TestRecordsPastTheQueueAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		flood, late := nixltest.Create(t, g.path("flood"), 4, 8*queueSize), g.create("late")
		for range queueSize + 5 {
			flood.Push(write(1)...)
		}
		g.start()
		late.Push(write(1)...)
		wait(time.Second)

		assert.Len(t, g.takeTransfers(), queueSize)
		agents := g.agents()
		assert.Equal(t, []int64{5, 1}, []int64{agents[0].RecordsDropped, agents[1].RecordsDropped})
		assert.Equal(t, map[string]int64{"flood": queueSize + 5, "late": 1}, g.written())

		late.Push(write(7)...)
		wait(time.Second)
		records := g.takeTransfers()
		require.Len(t, records, 1)
		assert.WithinDuration(t, time.Now(), records[0].Observed, time.Second)
		assert.Equal(t, model.Transfer{
			Agent: "late", Operation: model.Write, Bytes: 7, Duration: 2 * time.Microsecond,
			PostDuration: time.Microsecond, HasPostDuration: true, Observed: records[0].Observed,
		}, records[0])

		wait(recurrenceTime)
		assert.Equal(t, []string{"Dropping nixl.transfer records that do not fit in the queue", cleared}, g.messages())
	})
}

func TestNoRecordsUnlessAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.settings.Events.NixlTransfer.Enabled = false
		g.create("agent").Push(write(1)...)
		g.start()
		assert.Equal(t, map[string]int64{"agent": 1}, g.written())
		assert.Empty(t, g.takeTransfers())
	})
}
