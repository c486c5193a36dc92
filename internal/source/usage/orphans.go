package usage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

const (
	// searchPeriod is the least time between two searches for the same orphans.
	searchPeriod = time.Minute
	// exitTime is how long an orphan may be just the context of an exiting process.
	exitTime = 30 * time.Second
)

// unknownUser stands for the owners of contexts that we may not see. It keeps their
// devices from passing for unused.
var unknownUser = model.Workload{Kind: model.KindOther, Key: "unknown"}

// orphans are the contexts of one device that have no known owner.
type orphans struct {
	// since has the time at which each context was first seen without an owner.
	since map[uint32]time.Time
	// searched is the time of the last search for exactly these contexts.
	searched time.Time
	// users are workloads that own some of these contexts, and no other on the
	// device. It is not known which, so each of them counts as having one.
	users []model.Workload
	// unknown has those of unknownUser, which are the ones that users do not account for.
	unknown []uint32
}

// update takes the orphans of a new list. Any change voids the last search.
func (o *orphans) update(ids []uint32, now time.Time) {
	since := make(map[uint32]time.Time, len(ids))
	for _, id := range ids {
		since[id] = now
		if first, ok := o.since[id]; ok {
			since[id] = first
		}
	}
	if !maps.EqualFunc(since, o.since, time.Time.Equal) {
		*o = orphans{since: since}
	}
}

// overdue reports whether some context has been an orphan for exitTime.
func (o *orphans) overdue(now time.Time) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.since)), func(first time.Time) bool { return now.Sub(first) >= exitTime })
}

// adopt gives a device's orphans to the only workload that can own them, if there
// is one. Open and partial are as in proc.Holders.
func (r *reader) adopt(open map[model.Workload]int, partial bool) {
	known := map[model.Workload]int{}
	for _, workload := range r.contextOwners {
		known[workload]++
	}
	o := &r.orphans
	o.users, o.unknown = nil, nil
	// A candidate has more descriptors than its known contexts explain.
	var candidates []model.Workload
	for workload, n := range open {
		if n > known[workload] {
			candidates = append(candidates, workload)
		}
		if known[workload] == 0 && workload != model.Host {
			o.users = append(o.users, workload)
		}
	}
	slices.SortFunc(o.users, compareWorkloads)

	switch {
	case partial || open[model.Host] > 0:
		// A candidate's spare descriptors may be those of forked children, and the owner out of sight.
		ids := slices.Sorted(maps.Keys(o.since))
		o.unknown = ids[min(len(o.users), len(ids)):]
	case len(candidates) == 1 && open[candidates[0]]-known[candidates[0]] >= len(o.since):
		for id := range o.since {
			r.contextOwners[id] = candidates[0]
		}
		*o = orphans{}
	}
}

// search looks in procfs for the owners of orphans, for all devices at once.
type search struct {
	runner *steps.Runner[*proc.Lookup]
	// Tests replace these functions. The last two can hang.
	seesAll   func() bool
	holders   func(*proc.Lookup) (proc.Holders, error)
	verbsFile func(*handle) string
	// err is the error of the last search.
	err error
}

func newSearch(budget *descriptors.Budget) *search {
	return &search{
		runner: steps.NewRunner[*proc.Lookup](budget), seesAll: proc.SeesAllProcesses, holders: (*proc.Lookup).Holders,
		verbsFile: func(h *handle) string { return h.Host.Uverbs(h.Location, h.Name) },
	}
}

// run searches for the devices that are due, and returns a problem for each one
// whose orphans stay. Call it once all contexts are listed: an earlier search of the
// processes could miss the owner of a new context.
func (s *search) run(ctx context.Context, input *scrapeInput, readers []*reader) (problems []model.Problem) {
	readers = slices.DeleteFunc(slices.Clone(readers), func(r *reader) bool { return len(r.orphans.since) == 0 })
	// Where processes are hidden, the only candidate in sight proves nothing.
	if len(readers) == 0 || !s.seesAll() {
		return nil
	}
	due := slices.DeleteFunc(slices.Clone(readers), func(r *reader) bool {
		return r.lists[nldev.Context] == nil || input.now.Sub(r.orphans.searched) < searchPeriod
	})
	if len(due) > 0 && ctx.Err() == nil {
		s.scan(ctx, input, due)
	}
	for _, r := range readers {
		if !r.orphans.overdue(input.now) {
			continue
		}
		problem := model.Problem{
			Message: "A context was opened by a thread that has exited and its owner is unknown, so a workload may be reported as unknown or have too few contexts",
			Remedy: "give the collector CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, with the drop-in open-files.conf or the chart's pods.readOpenFiles; " +
				"if it has both, all workloads on the device are named already",
			Subject: []model.Field{{Key: "device", Value: r.handle.Name}}, Normal: true,
		}
		if s.err != nil {
			problem.Remedy, problem.Details = "check that /proc can be read, or raise timeout", model.ErrorDetails(s.err)
		}
		problems = append(problems, problem)
	}
	return problems
}

func (s *search) scan(ctx context.Context, input *scrapeInput, readers []*reader) {
	const name = "the search of processes"
	type answer struct {
		proc.Holders
		files []string
	}
	handles := make([]*handle, len(readers))
	for i, r := range readers {
		handles[i], r.orphans.searched = r.handle, input.now
	}
	scan := steps.New(name,
		func(lookup *proc.Lookup) (a answer, err error) {
			for _, h := range handles {
				a.files = append(a.files, s.verbsFile(h))
			}
			a.Holders, err = s.holders(lookup)
			return a, err
		},
		func(a answer) {
			for i, file := range a.files {
				if file != "" { // Without its name, the device's real owner could be overlooked.
					readers[i].adopt(a.Open[file], a.Partial)
				}
			}
		})
	table := []steps.Row[*proc.Lookup]{{
		Group: "processes", MaxPause: searchPeriod,
		Steps: func(*steps.Run[*proc.Lookup]) []*steps.Step[*proc.Lookup] { return []*steps.Step[*proc.Lookup]{scan} },
	}}
	s.err = s.runner.Start(ctx, input.now, input.lookup, table).Wait().Failures[name]
}
