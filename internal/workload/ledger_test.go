package workload

import (
	"context"
	"fmt"
	"math"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/nldev/nldevtest"
)

// The processes of the tests: 1x are in job 1, 2x in job 2 and 3x in job 3.
const (
	exited = 98
	tooNew = 99
)

func testResolver(tb testing.TB) *Resolver {
	tb.Helper()
	young := inJob(1)
	young.started = 200_000
	return NewResolver(newProc(tb, tasks{10: inJob(1), 11: inJob(1), 20: inJob(2), 21: inJob(2), 30: inJob(3), tooNew: young}))
}

// rig is a Ledger on one device of a fake kernel.
type rig struct {
	*nldevtest.Device
	kernel   nldevtest.Kernel
	ledger   Ledger
	resolver *Resolver
	opts     ReadOptions
	// dumps are those of the last read, and broken is one that fails.
	dumps  []nldev.ObjectType
	broken nldev.ObjectType
}

// sets stands for the dump of counter sets, among those of objects.
const sets nldev.ObjectType = "sets"

func newRig(resolver *Resolver) *rig {
	r := &rig{resolver: resolver}
	r.opts = ReadOptions{Limiter: NewLimiter(100), Objects: true, QueuePairs: true, Memory: true, CounterSets: true}
	r.kernel.Devices = []nldevtest.Device{{Index: 1, Objects: map[nldev.ObjectType][]nldev.Object{}}}
	r.Device = &r.kernel.Devices[0]
	r.kernel.Intercept = func(request nldevtest.Request) syscall.Errno {
		if request.Method == nldevtest.Summary {
			return 0
		}
		if request.Method == nldevtest.CounterSets {
			request.Type = sets
		}
		if r.dumps = append(r.dumps, request.Type); request.Type == r.broken {
			return syscall.EIO
		}
		return 0
	}
	return r
}

func (r *rig) add(t nldev.ObjectType, objects ...nldev.Object) {
	r.Objects[t] = append(r.Objects[t], objects...)
}

// open gives a thread a context and a protection domain, both numbered n.
func (r *rig) open(n uint32, pid int) {
	r.add(nldev.Context, nldev.Object{ID: n, PID: pid})
	r.add(nldev.PD, nldev.Object{ID: n, PID: pid, Context: n, HasContext: true})
}

func queuePair(id, pd uint32, pid int) nldev.Object {
	return nldev.Object{ID: id, PID: pid, PD: pd, HasPD: true, Port: 1, State: "RTS"}
}

func region(id, pd uint32, pid int, length uint64) nldev.Object {
	return nldev.Object{ID: id, PID: pid, PD: pd, HasPD: true, Length: length}
}

func (r *rig) tryRead(ctx context.Context) (Report, error) {
	conn, _ := r.kernel.Dial()
	defer conn.Close()
	totals, err := conn.Summary(r.Index)
	if err != nil {
		return Report{}, err
	}
	opts := r.opts
	opts.Lookup = r.resolver.Begin()
	return r.ledger.Read(ctx, conn, r.Index, totals, opts)
}

// read is one scrape. The nth has the Unix time n as its Previous.
func (r *rig) read(t require.TestingT) Report {
	r.dumps, r.opts.Previous = nil, time.Unix(max(0, r.opts.Previous.Unix())+1, 0)
	report, err := r.tryRead(context.Background())
	if slices.Contains(r.dumps, r.broken) {
		require.ErrorIs(t, err, syscall.EIO)
	} else {
		require.NoError(t, err)
	}
	return report
}

// counts returns each workload's number of objects of one type.
func (r Report) counts(t nldev.ObjectType) map[ID]int64 {
	counts := map[ID]int64{}
	for _, u := range r.Users {
		for _, n := range u.Objects {
			if n.Type == ObjectType(t) {
				counts[u.Workload] = n.Count
			}
		}
	}
	return counts
}

func TestProcessesAreSummedByWorkload(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 20)
	r.open(2, 10)
	r.open(3, 11)
	r.add(nldev.QP, queuePair(5, 2, 10), queuePair(6, 3, 11), queuePair(7, 1, 20),
		nldev.Object{ID: 8, PID: 10, Port: 1, State: "ERR"}, nldev.Object{ID: 9, PID: 10, State: "RESET"},
		nldev.Object{ID: 1, Kernel: true, Port: 1, State: "RTS"})
	r.add(nldev.MR, region(1, 2, 10, 4096), region(2, 3, 11, 1<<40), nldev.Object{ID: 3, Kernel: true, Length: 1})
	assert.Equal(t, Report{Users: []Usage{{
		Workload:        job(1),
		Objects:         []ObjectCount{{"ctx", 2}, {"pd", 2}, {"mr", 2}, {"qp", 4}},
		QueuePairs:      []QueuePairCount{{0, "RESET", 1}, {1, "ERR", 1}, {1, "RTS", 2}},
		RegisteredBytes: 1<<40 + 4096, HasMemory: true,
	}, {
		Workload:   job(2),
		Objects:    []ObjectCount{{"ctx", 1}, {"pd", 1}, {"qp", 1}},
		QueuePairs: []QueuePairCount{{1, "RTS", 1}},
		HasMemory:  true,
	}}}, r.read(t))
}

func TestOnlyUsefulDumpsAreMade(t *testing.T) {
	r := newRig(testResolver(t))
	r.add(nldev.QP, nldev.Object{ID: 1, Kernel: true, State: "RTS"})
	assert.Zero(t, r.read(t))
	assert.Empty(t, r.dumps, "only the kernel uses the device")

	r.open(1, 10)
	r.add(nldev.MR, region(1, 1, 10, 5))
	r.read(t)
	assert.Equal(t, []nldev.ObjectType{nldev.Context, nldev.PD, nldev.MR, nldev.QP, sets}, r.dumps)

	r.opts = ReadOptions{Limiter: r.opts.Limiter, Memory: true}
	assert.Equal(t, []Usage{{Workload: job(1), RegisteredBytes: 5, HasMemory: true}}, r.read(t).Users)
	assert.Equal(t, []nldev.ObjectType{nldev.MR}, r.dumps)
}

func TestObjectsOfExitedThreads(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 10) // Known by its protection domain.
	r.add(nldev.QP, queuePair(11, 1, 0), queuePair(12, 1, exited))
	r.add(nldev.Context, nldev.Object{ID: 2, PID: 20}) // Known by its context.
	r.add(nldev.PD, nldev.Object{ID: 2, Context: 2, HasContext: true})
	r.add(nldev.QP, queuePair(21, 2, 0))
	r.open(3, 0) // Known by another object in the context.
	r.add(nldev.QP, queuePair(31, 3, 0), queuePair(32, 3, 30))
	r.open(4, 0) // Not known.
	r.add(nldev.QP, queuePair(41, 4, 0))
	r.open(5, tooNew) // Known in the next scrape.

	report := r.read(t)
	assert.Equal(t, map[ID]int64{job(1): 2, job(2): 1, job(3): 2}, report.counts(nldev.QP))
	assert.Equal(t, map[ID]int64{job(1): 1, job(2): 1, job(3): 1}, report.counts(nldev.Context))
	assert.Equal(t, 3, report.Unattributed)

	r.broken = nldev.PD
	assert.Empty(t, r.read(t).counts(nldev.QP), "job 3 would seem to have one")
}

func TestContextThatTwoWorkloadsUseIsNobodys(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 0)
	r.add(nldev.QP, queuePair(1, 1, 10), queuePair(2, 1, 20), queuePair(3, 1, 10))
	report := r.read(t)
	assert.Empty(t, report.counts(nldev.Context))
	assert.Equal(t, map[ID]int64{job(1): 2, job(2): 1}, report.counts(nldev.QP))
}

func TestFailedDumpCostsOnlyItsOwnValues(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 10)
	r.add(nldev.QP, queuePair(1, 1, 10))
	r.add(nldev.MR, region(1, 1, 10, 5))
	r.broken = nldev.MR
	assert.Equal(t, []Usage{{
		Workload: job(1), Objects: []ObjectCount{{"ctx", 1}, {"pd", 1}, {"qp", 1}}, QueuePairs: []QueuePairCount{{1, "RTS", 1}},
	}}, r.read(t).Users)
}

func TestNoDumpAfterTheDeadline(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 10)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.tryRead(ctx)
	require.EqualError(t, err, "context canceled")
	assert.Empty(t, r.dumps)
}

func TestHugeRegions(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 10)
	r.add(nldev.MR, region(1, 1, 10, math.MaxUint64), region(2, 1, 10, 5),
		region(3, 1, 20, math.MaxInt64), region(4, 1, 20, math.MaxInt64), region(5, 1, 20, 9))
	users := r.read(t).Users
	assert.Equal(t, int64(5), users[0].RegisteredBytes)
	assert.False(t, users[1].HasMemory)
}

func TestEveryObjectIsCountedOnce(t *testing.T) {
	resolver := testResolver(t)
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(resolver)
		limit := rapid.IntRange(0, 3).Draw(t, "limit")
		r.opts.Limiter = NewLimiter(limit)
		pid := rapid.SampledFrom([]int{0, exited, 10, 11, 20, 30})
		contexts := rapid.Uint32Range(1, 4).Draw(t, "contexts")
		for n := range contexts {
			r.open(n, pid.Draw(t, "opener"))
		}
		makers := rapid.SliceOf(pid).Draw(t, "makers")
		for i, maker := range makers {
			r.add(nldev.QP, queuePair(uint32(i), rapid.Uint32Range(0, contexts).Draw(t, "pd"), maker))
		}
		report := r.read(t)
		sum := int64(report.Unattributed)
		for _, u := range report.Users {
			for _, n := range u.Objects {
				sum += n.Count
			}
			if len(u.QueuePairs) > 0 {
				require.Equal(t, report.counts(nldev.QP)[u.Workload], u.QueuePairs[0].Count)
			}
		}
		require.Equal(t, int64(2*contexts)+int64(len(makers)), sum)
		require.LessOrEqual(t, len(report.Users), limit+1)
	})
}

// BenchmarkRead includes the fake kernel's encoding. Each of 8 jobs has 8
// processes, and there is a CQ and an MR for every queue pair.
func BenchmarkRead(b *testing.B) {
	const processes = 64
	all := tasks{}
	for n := range processes {
		all[100+n] = inJob(n % 8)
	}
	resolver := NewResolver(newProc(b, all))
	for _, queuePairs := range []uint32{1000, 10_000} {
		b.Run(fmt.Sprintf("queue_pairs=%d", queuePairs), func(b *testing.B) {
			r := newRig(resolver)
			for n := range uint32(processes) {
				r.open(n, 100+int(n))
			}
			for id := range queuePairs {
				n := id % processes
				r.add(nldev.QP, queuePair(id, n, 100+int(n)))
				r.add(nldev.MR, region(id, n, 100+int(n), 4096))
				r.add(nldev.CQ, nldev.Object{ID: id, PID: 100 + int(n), Context: n, HasContext: true})
			}
			b.ReportAllocs()
			for b.Loop() {
				require.Len(b, r.read(b).Users, 8)
			}
		})
	}
}
