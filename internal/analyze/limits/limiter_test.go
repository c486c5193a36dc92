package limits

import (
	"flag"
	"os"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

func TestEndedWorkloadGivesWayAfterTheSameTimeAtAnyInterval(t *testing.T) {
	for _, interval := range []time.Duration{100 * time.Millisecond, time.Second, 15 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			l, began := New(1), time.Now()
			assert.Equal(t, job(1), l.Admit(job(1)))
			assert.Equal(t, model.Host, l.Admit(model.Host))
			assert.Equal(t, model.Other, l.Admit(model.Other))
			assert.Zero(t, l.Sweep())
			for time.Sleep(interval); time.Since(began) < idleTime; time.Sleep(interval) {
				assert.Equal(t, model.Other, l.Admit(job(2)))
				assert.True(t, l.Named(job(1)))
				assert.Equal(t, 1, l.Sweep())
			}
			assert.Equal(t, job(2), l.Admit(job(2)))
			assert.False(t, l.Named(job(1)))
			assert.Zero(t, l.Sweep())
		})
	}
}

func TestLongestIdleWorkloadGivesWayOnlyWhenItsPlaceIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(3)
		for n := 1; n <= 3; n++ {
			l.Admit(job(n))
			time.Sleep(time.Second)
		}
		for range 10 {
			l.Sweep()
			time.Sleep(time.Minute)
		}
		assert.Equal(t, job(1), l.Admit(job(1)))
		assert.Equal(t, job(4), l.Admit(job(4)))
		for n, want := range map[int]bool{1: true, 2: false, 3: true, 4: true} {
			assert.Equal(t, want, l.Named(job(n)), "job %d", n)
		}
		assert.True(t, l.Named(model.Host) && l.Named(model.Other))
	})
}

// However long the interval and the scrape are, a workload that every scrape
// finds keeps its name.
func TestLimiterIsBoundedAndSticky(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			limit := rapid.IntRange(0, 4).Draw(t, "limit")
			pause := rapid.SampledFrom([]time.Duration{time.Millisecond, 15 * time.Second, time.Hour})
			l := New(limit)
			var before map[model.Workload]bool
			for _, scrape := range rapid.SliceOf(rapid.SliceOf(rapid.IntRange(1, 8))).Draw(t, "scrapes") {
				named, refused := map[model.Workload]bool{}, map[model.Workload]bool{}
				for _, n := range scrape {
					time.Sleep(pause.Draw(t, "pause"))
					if id := job(n); l.Admit(id) == id {
						named[id] = true
					} else {
						require.False(t, before[id] || named[id], "%v lost its place", id)
						refused[id] = true
					}
				}
				require.LessOrEqual(t, len(named), limit)
				require.Len(t, refused, l.Sweep())
				before = named
			}
		})
	})
}

func job(number int) model.Workload {
	return model.Workload{Kind: model.KindSlurmJob, Key: strconv.Itoa(number)}
}
