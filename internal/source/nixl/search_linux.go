package nixl

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/procmaps"
)

const (
	// The pause after a search is restFactor times as long as it took, up to maxRest.
	restFactor = 20
	maxRest    = 5 * time.Second
	// searchPatience is how long an agent is held back for a search that hangs.
	searchPatience = 15 * time.Second
)

// search finds the workloads of writers. It reads every process's maps, so it
// runs only for a writer's first events, and for all such writers at once.
type search struct {
	reader   *Reader
	resolver *proc.Resolver
	hidden   problem.Problem
}

// question is a file whose writer is wanted: for the account of its openRing, or,
// if it has no openRing, to tell whether it deserves one.
type question struct {
	file     *file
	openRing *openRing
	account  *account
}

func newSearch(r *Reader) *search {
	return &search{reader: r, resolver: proc.NewResolver(r.options.Proc)}
}

func (r *Reader) wakeSearch() {
	select {
	case r.unsettled <- struct{}{}:
	default:
	}
}

// run searches on demand, and closes ready after the first search.
func (s *search) run(ctx context.Context, ready chan<- struct{}) {
	rest := s.once(ctx)
	close(ready)
	for sleep(ctx, rest) {
		select {
		case <-ctx.Done():
		case <-s.reader.unsettled:
			rest = s.once(ctx)
		}
	}
}

// once answers the open questions, and returns how long to rest.
func (s *search) once(ctx context.Context) time.Duration {
	r := s.reader
	questions, files := s.questions()
	if len(questions) == 0 {
		return 0
	}
	began := time.Now()
	lookup := s.resolver.Begin()
	writers, err := procmaps.Writers(ctx, r.options.Proc, files)
	if err == nil {
		s.hidden.Clear(r.log)
	} else if slices.ContainsFunc(writers, func(pids []int) bool { return len(pids) == 0 }) {
		s.hidden.Inform(r.log, "Some processes are hidden, so a NIXL agent may be reported on the host and not on its workload",
			"Give the collector CAP_SYS_PTRACE and the host's /proc.", zap.Error(err))
	}
	for i, q := range questions {
		id, pid := owner(lookup, writers[i])
		s.answer(q, id, pid)
	}
	return max(r.config.discoveryInterval(), min(restFactor*time.Since(began), maxRest))
}

func (s *search) questions() (questions []question, files []procmaps.File) {
	r := s.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, openRing := range r.sources {
		if !openRing.unsettled() {
			continue
		}
		f := procmaps.File{Device: openRing.file.id.Device, Inode: openRing.file.id.Inode}
		if openRing.ring != nil {
			f.Address = openRing.ring.Address()
		}
		questions, files = append(questions, question{openRing.file, openRing, openRing.account}), append(files, f)
	}
	for _, f := range r.waiting {
		if !f.searched {
			f.searched = true
			questions, files = append(questions, question{file: f}), append(files, procmaps.File{Device: f.id.Device, Inode: f.id.Inode})
		}
	}
	return questions, files
}

func (s *search) answer(q question, id model.Workload, pid int) {
	r := s.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case q.openRing == nil:
		q.file.live = q.file.live || pid != 0
	case q.openRing.account != q.account:
		// It has been settled meanwhile.
	case pid == 0:
		r.settle(q.openRing, model.Host)
	default:
		r.settle(q.openRing, id)
		if q.openRing.ring != nil {
			q.openRing.writer = pid
		}
	}
}

// owner returns the workload of the given processes and one of them, or a pid
// of 0 if they have none or disagree.
func owner(lookup *proc.Lookup, pids []int) (id model.Workload, pid int) {
	for _, candidate := range pids {
		switch other, err := lookup.Of(candidate); {
		case err != nil:
		case pid == 0:
			id, pid = other, candidate
		case other != id:
			return model.Host, 0
		}
	}
	return id, pid
}
