package usage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

type (
	handle = inventory.Handle
	step   = steps.Step[*handle]
	run    = steps.Run[*handle]
)

// scrapeInput is what the readers of one scrape share. It never changes.
type scrapeInput struct {
	wants
	// listObjects allows lists other than that of contexts.
	listObjects   bool
	lookup        *proc.Lookup
	limiter       *limits.Limiter
	now, previous time.Time
}

// reader lists the objects of one registration of a device.
type reader struct {
	runner *steps.Runner[*handle]
	rows   []steps.Row[*handle]
	// contextOwners has the workload of each context in the last list. A library
	// often opens a device on a thread that exits soon after.
	contextOwners map[uint32]model.Workload
	orphans       orphans
	counters      counterTotals

	// These describe the latest scrape.
	*scrapeInput
	handle  *handle
	run     *run
	outcome steps.Outcome
	counts  []nldev.ObjectCount
	// lists has an entry for each type that was to be listed. It is nil if that failed.
	lists   map[nldev.ObjectType]*list
	sets    model.Optional[[]nldev.CounterSet]
	threads map[int]thread
}

// thread is the workload of a thread, or Host if that was not found.
type thread struct {
	workload model.Workload
	// tooNew says that the next scrape will know.
	tooNew bool
}

func newReader(budget *descriptors.Budget) *reader {
	r := &reader{runner: steps.NewRunner[*handle](budget)}
	const retry = 30 * time.Second
	// Only queue pairs and counter sets cost commands to the firmware.
	r.rows = []steps.Row[*handle]{
		{Group: "counts", Steps: r.countSteps, Barrier: true, MaxPause: retry},
		{Group: "objects", Steps: r.listSteps(nldev.Context), MaxPause: retry},
		{Group: "objects", Steps: r.listSteps(nldev.PD, nldev.CQ, nldev.MR, nldev.SRQ, nldev.CMID)},
		{Group: "queue pairs", Steps: r.listSteps(nldev.QP)},
		{Group: "counter sets", Steps: r.counterSetSteps},
	}
	return r
}

func (r *reader) start(ctx context.Context, s *scrapeInput, h *handle) {
	r.scrapeInput, r.counts, r.sets = s, nil, model.Optional[[]nldev.CounterSet]{}
	r.lists, r.threads = map[nldev.ObjectType]*list{}, map[int]thread{}
	r.handle = h
	r.run = r.runner.Start(ctx, s.now, h, r.rows)
}

func (r *reader) countSteps(*run) []*step {
	return []*step{steps.New("object counts by netlink",
		func(h *handle) ([]nldev.ObjectCount, error) {
			return inventory.Ask(h.Netlink, func(conn *nldev.Conn) ([]nldev.ObjectCount, error) { return conn.Summary(h.Index.Value) })
		},
		r.keepCounts)}
}

func (r *reader) keepCounts(counts []nldev.ObjectCount) {
	r.counts = counts
	for t, wanted := range r.types {
		if !wanted || t != nldev.Context && !r.listObjects {
			continue
		}
		r.lists[t] = nil
		if r.count(t) == 0 {
			r.lists[t] = &list{}
		}
	}
	r.sets.Valid = r.listsCounterSets() && r.count(nldev.QP) == 0
}

func (r *reader) listsCounterSets() bool {
	return r.counterSets && r.listObjects && r.counts != nil
}

// count returns how many objects of a type processes can have at most.
func (r *reader) count(t nldev.ObjectType) int64 {
	if slices.Contains(r.counts, nldev.ObjectCount{Type: nldev.Context, Count: 0}) {
		return 0 // Only the kernel uses the device.
	}
	if i := slices.IndexFunc(r.counts, func(n nldev.ObjectCount) bool { return n.Type == t }); i >= 0 {
		return r.counts[i].Count
	}
	return 0
}

// lacksContexts reports whether an old kernel leaves no way to find workloads.
func (r *reader) lacksContexts() bool {
	return r.types[nldev.Context] && !r.listObjects && r.counts != nil &&
		!slices.ContainsFunc(r.counts, func(n nldev.ObjectCount) bool { return n.Type == nldev.Context })
}

func (r *reader) listSteps(types ...nldev.ObjectType) func(*run) []*step {
	return func(*run) (all []*step) {
		for _, t := range types {
			if l, wanted := r.lists[t]; wanted && l == nil {
				all = append(all, r.listStep(t))
			}
		}
		return all
	}
}

func (r *reader) listStep(t nldev.ObjectType) *step {
	const maxReserved = 1 << 16
	room := min(r.count(t), maxReserved)
	return stepWithThreads(r, "the list of "+string(t)+" objects",
		func(conn *nldev.Conn, dev nldev.Index) ([]nldev.Object, error) {
			objects := make([]nldev.Object, 0, room)
			err := conn.Objects(dev, t, func(o nldev.Object) {
				if t == nldev.Context {
					o.Context, o.HasContext = o.ID, true
				}
				if !o.Kernel {
					objects = append(objects, o)
				}
			})
			return objects, err
		},
		func(o nldev.Object) int { return o.PID },
		func(objects []nldev.Object) { r.lists[t] = &list{objects: objects} })
}

func (r *reader) counterSetSteps(*run) []*step {
	if !r.listsCounterSets() || r.sets.Valid {
		return nil
	}
	return []*step{stepWithThreads(r, "the list of counter sets", (*nldev.Conn).CounterSets,
		func(set nldev.CounterSet) int { return set.PID },
		func(sets []nldev.CounterSet) { r.sets = model.Some(sets) })}
}

// stepWithThreads returns a step that asks for a list, and then looks up the
// workload of the thread that made each entry.
func stepWithThreads[T any](r *reader, name string, request func(*nldev.Conn, nldev.Index) ([]T, error), pidOf func(T) int, keep func([]T)) *step {
	type answer struct {
		entries []T
		threads map[int]thread
	}
	lookup := r.lookup
	return steps.New(name,
		func(h *handle) (answer, error) {
			entries, err := inventory.Ask(h.Netlink, func(conn *nldev.Conn) ([]T, error) { return request(conn, h.Index.Value) })
			threads := map[int]thread{0: {}}
			for _, entry := range entries {
				pid := pidOf(entry)
				if _, known := threads[pid]; !known {
					workload, err := lookup.Of(pid)
					threads[pid] = thread{workload, errors.Is(err, proc.ErrTooNew)}
				}
			}
			return answer{entries, threads}, err
		},
		func(a answer) {
			maps.Copy(r.threads, a.threads)
			keep(a.entries)
		})
}

func (r *reader) owners() *owners {
	return &owners{lists: r.lists, threads: r.threads, earlier: r.contextOwners}
}

// wait ends the reads of a scrape, and notes whose each context is.
func (r *reader) wait() {
	r.outcome = r.run.Wait()
	if r.lists[nldev.Context] != nil {
		var orphaned []uint32
		r.contextOwners, orphaned = r.owners().ofContexts()
		r.orphans.update(orphaned, r.now)
	}
}

// use sums up the latest scrape. It also returns how many objects have no owner.
func (r *reader) use() (use model.Use, ownerless int) {
	for _, n := range r.counts {
		use.Objects = append(use.Objects, model.ObjectCount{Type: model.ObjectType(n.Type), Count: n.Count})
	}
	owners := r.owners()
	if len(r.orphans.unknown) > 0 {
		// The reader itself must not take these for known, or it would stop searching.
		owners.earlier = maps.Clone(owners.earlier)
		for _, id := range r.orphans.unknown {
			owners.earlier[id] = unknownUser
		}
	}
	sums := usageSums{limiter: r.limiter, users: map[model.Workload]*usageSum{}, listed: map[nldev.ObjectType]bool{}}
	if r.lists[nldev.Context] != nil {
		use.UsersListed = !r.lacksContexts()
		for _, workload := range r.orphans.users {
			sums.of(r.limiter.Admit(workload)).add(nldev.Context, nldev.Object{})
		}
	}
	for _, t := range objectTypes {
		sums.add(owners, t)
	}
	if r.sets.Valid {
		for workload, sets := range r.counters.update(r.sets.Value, owners, r.scrapeInput) {
			sums.of(workload).CounterSets = sets
		}
	}
	use.Users, use.QueuePairsListed = sums.usages(), sums.listed[nldev.QP]
	return use, sums.ownerless
}
