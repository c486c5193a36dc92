package proc

import (
	"slices"
	"sync"

	"github.com/prometheus/procfs"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// users has the real user ids of the processes that have been resolved, by workload.
type users struct {
	mu  sync.Mutex
	ids map[model.Workload][]uint64
}

// userOf returns a process's real user id. That of a process in a container is
// left out, since it says nothing of who started the container.
func userOf(process procfs.Proc, workload model.Workload) model.Optional[uint64] {
	if workload.Kind == model.KindPod || workload.Kind == model.KindContainer {
		return model.Optional[uint64]{}
	}
	s, err := status(process)
	return model.Optional[uint64]{Value: s.UIDs[0], Valid: err == nil}
}

func (u *users) add(workload model.Workload, uid uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ids == nil {
		u.ids = map[model.Workload][]uint64{}
	}
	if !slices.Contains(u.ids[workload], uid) {
		u.ids[workload] = append(u.ids[workload], uid)
	}
}

// TakeUsers returns the user ids of the processes that have been resolved since
// the last call, by workload.
func (r *Resolver) TakeUsers() map[model.Workload][]uint64 {
	r.users.mu.Lock()
	defer r.users.mu.Unlock()
	taken := r.users.ids
	r.users.ids = nil
	return taken
}

// Users returns what TakeUsers would give for one workload, and takes nothing.
func (r *Resolver) Users(workload model.Workload) []uint64 {
	r.users.mu.Lock()
	defer r.users.mu.Unlock()
	return slices.Clone(r.users.ids[workload])
}
