package usage

import (
	"context"
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// The processes of the tests: 1x are in job 1, 2x in job 2 and 3x in job 3.
const (
	exited = 98
	tooNew = 99
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	goleak.VerifyTestMain(m)
}

func testResolver(tb testing.TB) *proc.Resolver {
	tb.Helper()
	host := hosttest.New(tb)
	for _, pid := range []int{10, 11, 20, 21, 30} {
		host.Process(pid, hosttest.JobCgroup(pid/10))
	}
	host.Process(tooNew, hosttest.JobCgroup(1)).Set("stat", "99 (new) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 200000"+strings.Repeat(" 0", 30))
	return proc.NewResolver(host.Root + "/proc")
}

func job(number int) model.Workload {
	return model.Workload{Kind: model.KindSlurmJob, Key: strconv.Itoa(number)}
}

// rig reads one device of a fake kernel.
type rig struct {
	*nldevtest.Device
	kernel   nldevtest.Kernel
	reader   *reader
	resolver *proc.Resolver
	next     scrapeInput

	mu sync.Mutex
	// dumps are those of the last read, and broken is one that fails.
	dumps  []nldev.ObjectType
	broken nldev.ObjectType
}

// result is what one scrape found.
type result struct {
	Users     []model.Usage
	Ownerless int
}

// sets stands for the dump of counter sets, among those of objects.
const sets nldev.ObjectType = "sets"

func newRig(resolver *proc.Resolver) *rig {
	r := &rig{resolver: resolver, reader: newReader(descriptors.New(1024))}
	r.next = scrapeInput{listObjects: true, limiter: limits.New(100), now: time.Unix(0, 0)}
	r.enable(metadata.DefaultMetricsConfig())
	r.kernel.Devices = []nldevtest.Device{{Index: 1, Objects: map[nldev.ObjectType][]nldev.Object{}}}
	r.Device = &r.kernel.Devices[0]
	r.kernel.Intercept = func(request nldevtest.Request) syscall.Errno {
		if request.Method == nldevtest.Summary {
			return 0
		}
		if request.Method == nldevtest.CounterSets {
			request.Type = sets
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.dumps = append(r.dumps, request.Type)
		if request.Type == r.broken {
			return syscall.EIO
		}
		return 0
	}
	return r
}

func (r *rig) enable(metrics metadata.MetricsConfig) {
	r.next.wants = New(DefaultConfig(), nil, nil, time.Time{}).wantsOf(&source.Enabled{Metrics: metrics})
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

// interval is so long that a list that has failed is tried again in the next scrape.
const interval = 5 * time.Minute

func (r *rig) tryRead(ctx context.Context) (result, steps.Outcome) {
	r.next.previous, r.next.now, r.next.lookup = r.next.now, r.next.now.Add(interval), r.resolver.Begin()
	h := &inventory.Handle{View: &inventory.View{Netlink: inventory.NewPool(r.kernel.Dial)}, Index: model.Some(r.Index)}
	defer h.Netlink.Close()
	r.reader.start(ctx, new(r.next), h)
	r.reader.wait()
	use, ownerless := r.reader.use()
	return result{use.Users, ownerless}, r.reader.outcome
}

// read is one scrape.
func (r *rig) read(t require.TestingT) result {
	r.dumps = nil
	got, outcome := r.tryRead(context.Background())
	if slices.Contains(r.dumps, r.broken) {
		require.Len(t, outcome.Failures, 1)
	} else {
		require.Empty(t, outcome.Failures)
	}
	return got
}

// counts returns each workload's number of objects of one type.
func (r result) counts(t nldev.ObjectType) map[model.Workload]int64 {
	counts := map[model.Workload]int64{}
	for _, u := range r.Users {
		for _, n := range u.Objects {
			if n.Type == model.ObjectType(t) {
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
	assert.Equal(t, result{Users: []model.Usage{{
		Workload:        job(1),
		Objects:         []model.ObjectCount{{Type: "ctx", Count: 2}, {Type: "pd", Count: 2}, {Type: "mr", Count: 2}, {Type: "qp", Count: 4}},
		QueuePairs:      []model.QueuePairCount{{Port: 0, State: "RESET", Count: 1}, {Port: 1, State: "ERR", Count: 1}, {Port: 1, State: "RTS", Count: 2}},
		RegisteredBytes: 1<<40 + 4096, HasMemory: true,
	}, {
		Workload:   job(2),
		Objects:    []model.ObjectCount{{Type: "ctx", Count: 1}, {Type: "pd", Count: 1}, {Type: "qp", Count: 1}},
		QueuePairs: []model.QueuePairCount{{Port: 1, State: "RTS", Count: 1}},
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
	assert.ElementsMatch(t, []nldev.ObjectType{nldev.Context, nldev.PD, nldev.MR, nldev.QP, sets}, r.dumps)

	r.enable(metadata.MetricsConfig{})
	r.read(t)
	assert.ElementsMatch(t, []nldev.ObjectType{nldev.Context, nldev.PD, nldev.QP, sets}, r.dumps, "no verdict needs memory")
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
	assert.Equal(t, map[model.Workload]int64{job(1): 2, job(2): 1, job(3): 2}, report.counts(nldev.QP))
	assert.Equal(t, map[model.Workload]int64{job(1): 1, job(2): 1, job(3): 1}, report.counts(nldev.Context))
	assert.Equal(t, 3, report.Ownerless)

	r.broken = nldev.PD
	assert.Empty(t, r.read(t).counts(nldev.QP), "job 3 would seem to have one")
}

func TestContextKeepsItsWorkloadWhenItsThreadExits(t *testing.T) {
	r := newRig(testResolver(t))
	r.next.listObjects = false
	r.open(1, 10)
	r.read(t)
	r.Objects[nldev.Context][0].PID = 0
	for range 2 {
		assert.Equal(t, map[model.Workload]int64{job(1): 1}, r.read(t).counts(nldev.Context))
		assert.Equal(t, []nldev.ObjectType{nldev.Context}, r.dumps)
	}
}

func TestContextThatTwoWorkloadsUseIsNobodys(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 0)
	r.add(nldev.QP, queuePair(1, 1, 10), queuePair(2, 1, 20), queuePair(3, 1, 10))
	report := r.read(t)
	assert.Empty(t, report.counts(nldev.Context))
	assert.Equal(t, map[model.Workload]int64{job(1): 2, job(2): 1}, report.counts(nldev.QP))
}

func TestFailedDumpCostsOnlyItsOwnValues(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 10)
	r.add(nldev.QP, queuePair(1, 1, 10))
	r.add(nldev.MR, region(1, 1, 10, 5))
	r.broken = nldev.MR
	assert.Equal(t, []model.Usage{{
		Workload: job(1), Objects: []model.ObjectCount{{Type: "ctx", Count: 1}, {Type: "pd", Count: 1}, {Type: "qp", Count: 1}}, QueuePairs: []model.QueuePairCount{{Port: 1, State: "RTS", Count: 1}},
	}}, r.read(t).Users)
}

func TestNoDumpAfterTheDeadline(t *testing.T) {
	r := newRig(testResolver(t))
	r.open(1, 10)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, outcome := r.tryRead(ctx)
	assert.EqualValues(t, 1, outcome.Errors)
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
		r.next.limiter = limits.New(limit)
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
		sum := int64(report.Ownerless)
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
	host := hosttest.New(b)
	for n := range processes {
		host.Process(100+n, hosttest.JobCgroup(n%8))
	}
	resolver := proc.NewResolver(host.Root + "/proc")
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
