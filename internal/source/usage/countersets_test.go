package usage

import (
	"context"
	"math"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// newCounterRig has jobs 1 and 2 on the device, with queue pairs 10, 11 and 20
// that are numbered after their processes.
func newCounterRig(resolver *proc.Resolver) *rig {
	r := newRig(resolver)
	for _, pid := range []int{10, 11, 20} {
		r.open(uint32(pid), pid)
		r.add(nldev.QP, queuePair(uint32(pid), uint32(pid), pid))
	}
	return r
}

func set(id uint32, pid int, value uint64, queuePairs ...uint32) nldev.CounterSet {
	return nldev.CounterSet{ID: id, Port: 1, PID: pid, QueuePairs: queuePairs, Counters: []nldev.Counter{{Name: "n", Value: value}}}
}

type totals = map[model.Workload]int64

// totalsWith reads when the kernel has just these sets, and returns each workload's counter.
func (r *rig) totalsWith(t require.TestingT, sets ...nldev.CounterSet) totals {
	r.CounterSets = sets
	got := totals{}
	for _, u := range r.read(t).Users {
		for _, s := range u.CounterSets {
			for _, v := range s.Values {
				got[u.Workload] += v.Value
			}
		}
	}
	return got
}

func TestCounterSets(t *testing.T) {
	type reading struct {
		sets   []nldev.CounterSet
		broken nldev.ObjectType
		want   totals
	}
	with := func(want int64, sets ...nldev.CounterSet) reading {
		if want < 0 {
			return reading{sets: sets, want: totals{}}
		}
		return reading{sets: sets, want: totals{job(1): want}}
	}
	const absent = -1
	resolver := testResolver(t)
	for name, scrapes := range map[string][]reading{
		"processes exit": {
			with(12, set(1, 10, 5, 10), set(2, 11, 7, 11)), with(14, set(2, 11, 9, 11)), with(14), with(14), with(14), with(14), with(14),
		},
		"32 bits wrap":      {with(1<<32-2, set(1, 10, 1<<32-2, 10)), with(1<<32+1, set(1, 10, 3, 10))},
		"the thread exits":  {with(5, set(1, 10, 5, 10)), with(6, set(1, 0, 6, 10))},
		"id reused at once": {with(5, set(1, 10, 5, 10)), with(13, set(1, 11, 8, 11))},
		"id reused later":   {with(5, set(1, 0, 5, 10)), with(5), with(13, set(1, 0, 8, 11))},
		"id reused by the next job, whose thread has exited": {
			with(5, set(1, 10, 5, 10)), {sets: []nldev.CounterSet{set(1, 0, 8, 20)}, want: totals{job(1): 5, job(2): 8}},
		},
		"id reused, and both threads have exited": {
			with(5, set(1, 0, 5, 10)), {sets: []nldev.CounterSet{set(1, 0, 8, 20)}, want: totals{job(1): 5, job(2): 8}},
		},
		"id reused by a thread that has exited": {with(5, set(1, 10, 5, 10)), with(13, set(1, 0, 8, 11))},
		"a dump skips a set":                    {with(5, set(1, 10, 5, 10)), with(5), with(6, set(1, 10, 6, 10))},
		"a dump repeats one":                    {with(6, set(1, 10, 5, 10), set(1, 10, 6, 10))},
		"the dump fails": slices.Concat(
			[]reading{with(5, set(1, 10, 5, 10))},
			slices.Repeat([]reading{{broken: sets, want: totals{}}}, 6),
			[]reading{with(6, set(1, 10, 6, 10))}),
		"2^63 in a set": {
			with(6, set(1, 10, 5, 10), set(2, 11, 1, 11)),
			with(absent, set(1, 10, 1<<63, 10), set(2, 11, 2, 11)),
			with(9, set(1, 10, 7, 10), set(2, 11, 2, 11)),
		},
		"2^63 in the sum": {with(absent, set(1, 10, math.MaxInt64, 10), set(2, 11, math.MaxInt64, 11), set(3, 11, 9, 11))},
		"shared for a while": {
			with(5, set(1, 0, 5, 10, 11)), with(5, set(1, 0, 100, 10, 20)), with(6, set(1, 0, 101, 10)),
		},
		"queue pairs cannot be listed": {
			{sets: []nldev.CounterSet{set(1, 0, 5, 10)}, broken: nldev.QP, want: totals{}}, with(6, set(1, 0, 6, 10)),
		},
		"a queue pair is newer than the list": {with(absent, set(1, 0, 5, 10, 77)), with(6, set(1, 0, 6, 10))},
		"the process is not visible":          {with(absent, set(1, exited, 5, 10), set(2, tooNew, 5, 11))},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCounterRig(resolver)
			for i, s := range scrapes {
				r.broken = s.broken
				assert.Equal(t, s.want, r.totalsWith(t, s.sets...), "scrape %d", i)
			}
		})
	}
}

func TestCounterSetsStartAndEndWithTheWorkload(t *testing.T) {
	r := newCounterRig(testResolver(t))
	r.read(t)
	other := set(2, 10, 7, 11)
	other.Port = 2
	r.totalsWith(t, set(1, 10, 5, 10), other)
	assert.Equal(t, []model.CounterSet{
		{Port: 1, Start: time.Unix(0, 0).Add(interval), Values: []model.CounterValue{{Name: "n", Value: 5}}},
		{Port: 2, Start: time.Unix(0, 0).Add(interval), Values: []model.CounterValue{{Name: "n", Value: 7}}},
	}, r.read(t).Users[0].CounterSets)

	clear(r.Objects)
	for range 2 {
		assert.Empty(t, r.totalsWith(t))
	}
	assert.Empty(t, r.reader.counters.workloads)
	assert.Empty(t, r.reader.counters.sets)
}

func TestWorkloadThatGetsAPlaceLeavesItsPastWithOther(t *testing.T) {
	r := newCounterRig(testResolver(t))
	r.next.limiter = limits.New(1)
	assert.Equal(t, totals{model.Other: 5}, r.totalsWith(t, set(1, 20, 5, 20)))
	r.next.limiter = limits.New(2)
	assert.Equal(t, totals{job(2): 2}, r.totalsWith(t, set(1, 20, 7, 20)))
}

func TestListThatComesLateIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newCounterRig(testResolver(t))
		r.CounterSets = []nldev.CounterSet{set(1, 10, 5, 10)}
		firmware := make(chan struct{})
		r.kernel.Intercept = func(request nldevtest.Request) syscall.Errno {
			if request.Method == nldevtest.CounterSets {
				<-firmware
			}
			return 0
		}
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			got, _ := r.tryRead(ctx)
			cancel()
			assert.NotEmpty(t, got.Users[0].QueuePairs)
			assert.Empty(t, got.Users[0].CounterSets)
		}
		close(firmware)
		synctest.Wait()
		assert.Equal(t, totals{job(1): 5}, r.totalsWith(t, r.CounterSets...))
	})
}

// Sets come and go under reused ids, count and wrap, while dumps fail. A total
// never falls and never exceeds the truth; it is the truth if nothing was lost
// to a wrap or to the end of a set.
func TestTotalsAreMonotonicAndNeverTooHigh(t *testing.T) {
	resolver := testResolver(t)
	rapid.Check(t, func(t *rapid.T) {
		r := newCounterRig(resolver)
		var live []nldev.CounterSet
		truth, shown, lossy := totals{}, totals{}, map[model.Workload]bool{}
		pick := func(t *rapid.T) (int, model.Workload) {
			if len(live) == 0 {
				t.Skip("no set")
			}
			i := rapid.IntRange(0, len(live)-1).Draw(t, "set")
			return i, job(int(live[i].QueuePairs[0]) / 10)
		}
		t.Repeat(map[string]func(*rapid.T){
			"bind": func(t *rapid.T) {
				id := uint32(0)
				for slices.ContainsFunc(live, func(s nldev.CounterSet) bool { return s.ID == id }) {
					id++
				}
				pid := rapid.SampledFrom([]int{10, 11, 20}).Draw(t, "pid")
				live = append(live, set(id, pid, 0, uint32(pid)))
			},
			"count": func(t *rapid.T) {
				i, id := pick(t)
				n := rapid.Uint32().Draw(t, "n")
				value := &live[i].Counters[0].Value
				truth[id] += int64(n)
				lossy[id] = lossy[id] || *value+uint64(n) > math.MaxUint32
				*value = uint64(uint32(*value) + n)
			},
			"thread exits": func(t *rapid.T) {
				i, _ := pick(t)
				live[i].PID = 0
			},
			"unbind": func(t *rapid.T) {
				i, _ := pick(t)
				live, lossy[job(1)], lossy[job(2)] = slices.Delete(live, i, i+1), true, true
			},
			"scrape": func(t *rapid.T) {
				r.broken = rapid.SampledFrom([]nldev.ObjectType{"", "", sets, nldev.QP, nldev.Context}).Draw(t, "broken")
				got := r.totalsWith(t, live...)
				for id, value := range got {
					require.GreaterOrEqual(t, value, shown[id])
					require.LessOrEqual(t, value, truth[id])
					shown[id] = value
				}
				for id := range truth {
					if r.broken == "" && !lossy[id] {
						require.Equal(t, truth[id], got[id])
					}
				}
			},
		})
	})
}
