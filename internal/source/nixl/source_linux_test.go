package nixl

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

var _ interface {
	source.Source
	source.Flusher
} = (*Source)(nil)

// stop shuts the Source down, and returns the agents of each batch that Flush gives.
func (g *rig) stop() (batches [][]model.Agent) {
	g.Shutdown()
	for snap := new(model.Snapshot); g.Flush(snap); snap = new(model.Snapshot) {
		batches = append(batches, snap.Agents)
		require.LessOrEqual(g.t, len(batches), 2)
	}
	return batches
}

func TestNeededOnlyForNIXLsMetricsAndEvent(t *testing.T) {
	s := New(Config{Directories: []string{"/run/nixl"}}, nil)
	for _, group := range []string{"Metrics", "Events"} {
		field, _ := reflect.TypeFor[source.Enabled]().FieldByName(group)
		for _, signal := range reflect.VisibleFields(field.Type) {
			var enabled source.Enabled
			reflect.ValueOf(&enabled).Elem().FieldByName(group).FieldByName(signal.Name).FieldByName("Enabled").SetBool(true)
			assert.Equal(t, strings.HasPrefix(signal.Name, "Nixl"), s.Needed(enabled), signal.Name)
			assert.False(t, New(DefaultConfig(), nil).Needed(enabled), "there is no directory")
		}
	}
	s.Shutdown()
	assert.False(t, s.Flush(new(model.Snapshot)), "it was never started")
}

func TestAgentThatLivesBetweenTwoScrapesIsSeenAtZeroFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.IdleTimeout = time.Second
		g.start()
		g.create("agent").Push(append(write(7), nixltest.Event{Type: nixltest.ErrorNotFound, Value: 1})...)
		wait(time.Second)
		require.NoError(t, os.Remove(g.path("agent")))

		wait(14 * time.Second)
		zero := g.scrape()[0]
		assert.Equal(t, model.AgentTotals{HasDropped: true}, zero.AgentTotals)
		assert.True(t, zero.Start.Before(zero.Time))
		wait(15 * time.Second)
		counted := g.scrape()[0]
		assert.EqualValues(t, 7, counted.Operations[model.Write].Bytes)
		assert.EqualValues(t, 1, counted.Errors[3])
		assert.Equal(t, zero.Start, counted.Start)
		assert.Equal(t, time.Now(), counted.Time, "the totals are stamped when they are taken")
		wait(15 * time.Second)
		assert.Empty(t, g.scrape())
	})
}

func TestHoldTimeKeepsTheFirstAndTheLastValueInView(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.IdleTimeout, g.config.HoldTime = time.Second, 45*time.Second
		g.create("agent").Push(write(7)...)
		g.start()
		var seen []string
		for range 7 {
			seen = append(seen, fmt.Sprint(g.bytesOf(g.scrape())))
			wait(15 * time.Second)
		}
		const zero, seven = "map[agent:0]", "map[agent:7]"
		assert.Equal(t, []string{zero, zero, zero, seven, seven, seven, "map[]"}, seen)
	})
}

func TestEarlyScrapeReplacesNeitherTheFirstNorTheLastValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const interval, early = 15 * time.Second, 2 * time.Second
		g := newRig(t)
		g.config.IdleTimeout = time.Second
		g.config = g.config.ScrapedEvery(interval)
		g.create("agent").Push(write(7)...)
		g.start()
		var seen []string
		for _, pause := range []time.Duration{0, early, interval, early, interval} {
			wait(pause)
			seen = append(seen, fmt.Sprint(g.bytesOf(g.scrape())))
		}
		const zero, seven = "map[agent:0]", "map[agent:7]"
		assert.Equal(t, []string{zero, zero, seven, seven, "map[]"}, seen)
	})
}

func TestMetricThatARestartAddsIsSeenAtZeroFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		nixltest.Create(t, g.path("agent"), 3, 64).Push(write(1)...)
		g.start()
		assert.False(t, g.agents()[0].HasDropped)
		g.create("agent").Push(nixltest.Event{Type: nixltest.EventsDropped, Value: 9})
		wait(time.Second)
		for _, want := range []int64{0, 9} {
			agent := g.scrape()[0]
			assert.True(t, agent.HasDropped)
			assert.Equal(t, want, agent.Dropped)
			assert.EqualValues(t, 1, agent.Operations[model.Write].Bytes)
		}
	})
}

func TestStopDeliversWhatWasReadSinceTheLastScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		w := g.create("agent")
		w.Push(write(1)...)
		g.start()
		g.agents()
		w.Push(write(10)...)
		wait(time.Second)
		batches := g.stop()
		require.Len(t, batches, 1)
		assert.Equal(t, map[string]int64{"agent": 11}, g.bytesOf(batches[0]))

		w.Push(write(100)...)
		g.start()
		assert.Equal(t, map[string]int64{"agent": 100}, g.written())
		assert.Empty(t, g.stop(), "a scrape has delivered everything")
	})
}

func TestStopRightAfterAnAgentStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc, g.config.HoldTime = t.TempDir(), time.Minute
		g.create("first").Push(write(1)...)
		w := g.create("second")
		g.process(10, "a", "first")
		g.process(11, "b", "second")
		g.start()
		w.Push(write(2)...)
		wait(g.config.PollInterval)
		require.Len(t, g.recorder.waitingWriters(), 1, "the search is resting")
		scraped := g.scrape()

		batches := g.stop()
		require.Len(t, batches, 2)
		assert.Equal(t, map[string]int64{"first@a": 1, "second@b": 0}, g.bytesOf(batches[0]))
		assert.Equal(t, map[string]int64{"first@a": 1, "second@b": 2}, g.bytesOf(batches[1]))
		assert.Less(t, scraped[0].Time.UnixMilli(), batches[0][0].Time.UnixMilli())
		assert.Less(t, batches[0][0].Time.UnixMilli(), batches[1][0].Time.UnixMilli())
		assert.Len(t, g.takeTransfers(), 2)
	})
}

func TestTransfersThatWaitForASearchAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.start()
		g.recorder.record(&writer{name: "agent"}, &model.AgentTotals{}, make([]model.Transfer, maxWaitingTransfers+3), time.Now())
		wait(searchTimeout - time.Second)
		assert.Empty(t, g.agents())
		wait(time.Second)
		assert.EqualValues(t, 3, g.agents()[0].RecordsDropped)
		assert.Len(t, g.takeTransfers(), maxWaitingTransfers)
	})
}

func TestBusyNewcomerIsNamedWithinAMinute(t *testing.T) {
	for _, state := range []string{"idle", "exited"} {
		t.Run(state, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newRig(t)
				g.proc, g.settings.Limiter = t.TempDir(), limits.New(1)
				g.create("old").Push(write(1000)...)
				exit := g.process(10, "a", "old")
				g.start()
				if state == "exited" {
					exit()
				}
				w := g.create("new")
				g.process(11, "b", "new")

				last, bytes := g.keepBusy(w)
				assert.Positive(t, last["new@b"])
				assert.Equal(t, bytes, last["new@b"]+last["new@other"], "each byte is counted once")
				assert.NotContains(t, last, "old@a", "only one workload is named")
				owners := map[string]int64{}
				for _, record := range g.takeTransfers() {
					owners[record.Agent+"@"+record.Workload.Key] += record.Bytes
				}
				last["old@a"] = 1000
				assert.Equal(t, last, owners)
			})
		})
	}
}

func TestBusyWorkloadKeepsItsName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc, g.settings.Limiter = t.TempDir(), limits.New(1)
		first, second := g.create("first"), g.create("second")
		g.process(10, "a", "first")
		g.process(11, "b", "second")
		first.Push(write(1)...)
		g.start()
		for range 10 {
			first.Push(write(1)...)
			second.Push(write(1)...)
			wait(10 * time.Second)
			g.scrape()
		}
		assert.Equal(t, map[string]int64{"first@a": 11, "second@other": 10}, g.written())
	})
}

func TestSumUnderOtherDoesNotFallWhenAnAgentExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc, g.settings.Limiter = t.TempDir(), limits.New(0)
		g.config.Directories, g.config.IdleTimeout = []string{g.path("*")}, 5*time.Second
		g.create("a/agent").Push(write(100)...)
		busy := g.create("b/agent")
		g.process(10, "a", "a/agent")
		g.process(11, "b", "b/agent")
		g.start()
		for i := range int64(20) {
			busy.Push(write(1)...)
			wait(time.Second)
			assert.Equal(t, map[string]int64{"agent@other": 101 + i}, g.written())
		}
	})
}

func TestRestartsInEverNewWorkloadsAreBounded(t *testing.T) {
	g := newRig(t)
	g.settings.Limiter = limits.New(2 * maxSeries)
	g.start()
	for i := range maxSeries + 10 {
		w := &writer{name: "agent", identified: true, workload: model.PodWorkload(fmt.Sprint(i))}
		g.recorder.record(w, &model.AgentTotals{Operations: [2]model.OperationTotals{{Bytes: 1}}}, nil, time.Now())
	}
	written := g.written()
	assert.Len(t, written, maxSeries+1)
	assert.EqualValues(t, 10, written["agent@other"])
}

func TestAgentsNameStaysOnOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.create("a\nb\x1b").Push(write(1)...)
		g.create(`a\nb\x1b`).Push(write(2)...)
		g.start()
		assert.Equal(t, map[string]int64{`a\nb\x1b`: 3}, g.written())
		for _, record := range g.takeTransfers() {
			assert.Equal(t, `a\nb\x1b`, record.Agent)
		}
	})
}

func TestUnknownEventTypeIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.start()
		for i := range 3 {
			g.create(fmt.Sprint(i)).Push(append(write(1), nixltest.Event{Type: nixltest.Type(30 + i)})...)
			wait(2 * recurrenceTime)
			assert.EqualValues(t, 1, g.written()[fmt.Sprint(i)])
		}
		assert.Equal(t, []string{"Skipping NIXL events of an unknown type"}, g.messages())
	})
}
