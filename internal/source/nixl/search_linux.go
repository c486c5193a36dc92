package nixl

import (
	"context"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/procmaps"
)

// The pause after a search is restFactor times as long as it took, up to maxRest.
const (
	restFactor = 20
	maxRest    = 5 * time.Second
)

// search finds the workloads of new writers, and returns how long to rest. It
// reads every process's maps, so it looks for all new writers at once.
func (r *reader) search(ctx context.Context) time.Duration {
	writers := r.recorder.waitingWriters()
	if len(writers) == 0 {
		return 0
	}
	files := make([]procmaps.File, len(writers))
	for i, w := range writers {
		files[i] = procmaps.File{Device: w.device, Inode: w.inode, Address: w.address}
	}
	began, lookup := time.Now(), r.processes.Begin()
	pids, err := procmaps.Writers(ctx, r.processes.Dir(), files)
	if ctx.Err() != nil {
		return 0 // The scan is incomplete. There is one more when the reader stops.
	}
	if err == nil {
		r.problems.set("search")
	} else if slices.ContainsFunc(pids, func(found []int) bool { return len(found) == 0 }) {
		r.problems.set("search", model.Problem{
			Message: "Some processes are hidden, so a NIXL agent may be reported on the host and not on its workload",
			Remedy:  "Give the collector CAP_SYS_PTRACE and the host's /proc.",
			Details: model.ErrorDetails(err),
			Normal:  true,
		})
	}
	for i, w := range writers {
		workload, pid := commonWorkload(lookup, pids[i])
		r.recorder.identify(w, workload, pid)
	}
	return max(r.config.discoveryInterval(), min(restFactor*time.Since(began), maxRest))
}

// commonWorkload returns the workload of the given processes, and one of them.
// If there are none, or their workloads differ, it returns the host and 0.
func commonWorkload(lookup *proc.Lookup, pids []int) (workload model.Workload, pid int) {
	for _, candidate := range pids {
		switch other, err := lookup.Of(candidate); {
		case err != nil:
		case pid == 0:
			workload, pid = other, candidate
		case other != workload:
			return model.Host, 0
		}
	}
	return workload, pid
}
