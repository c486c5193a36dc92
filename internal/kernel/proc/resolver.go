package proc

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// ErrGone says that a process has exited, or that its id may now be another's.
var ErrGone = errors.New("the process is gone")

// ErrTooNew is also what a process gets that simply started during the scrape.
// The next scrape finds it.
var ErrTooNew = fmt.Errorf("%w, or started during the scrape", ErrGone)

// Resolver finds the workloads of processes. It is safe for concurrent use.
type Resolver struct {
	proc procfs
	// host is the id of the container that process 1 is in, if any.
	host string
	jobs jobNumbers
}

// NewResolver returns a Resolver for the processes in the procfs at proc.
func NewResolver(proc string) *Resolver {
	r := &Resolver{proc: procfs(proc)}
	if place, err := r.place(1); err == nil {
		r.host = place.Container
	}
	return r
}

// Dir returns the directory of the Resolver's procfs.
func (r *Resolver) Dir() string {
	return string(r.proc)
}

func (r *Resolver) place(pid int) (Place, error) {
	text, err := r.proc.read(pid, "cgroup")
	return Parse(text, r.host), err
}

// Begin starts the lookups of one scrape. Call it before asking the kernel for
// process ids: a process that is older than that cannot have reused one of them.
func (r *Resolver) Begin() *Lookup {
	began, err := r.proc.uptime()
	if err != nil {
		began = math.MaxUint64 // A procfs mounted with subset=pid has no clock.
	}
	return &Lookup{resolver: r, began: began, answers: map[int]func() (model.Workload, error){}}
}

// Lookup remembers the answers of one scrape. It is safe for concurrent use.
type Lookup struct {
	resolver *Resolver
	began    ticks
	scanJobs sync.Once

	mu      sync.Mutex
	answers map[int]func() (model.Workload, error)
}

// Of returns the workload of a process or thread: its Slurm job, else its pod,
// container or systemd service, else its command.
func (l *Lookup) Of(pid int) (model.Workload, error) {
	l.mu.Lock()
	answer, ok := l.answers[pid]
	if !ok {
		answer = sync.OnceValues(func() (model.Workload, error) {
			id, err := l.resolve(pid)
			if err != nil {
				return model.Host, fmt.Errorf("process %d: %w", pid, err)
			}
			return id, nil
		})
		l.answers[pid] = answer
	}
	l.mu.Unlock()
	return answer()
}

func (l *Lookup) resolve(pid int) (model.Workload, error) {
	id, err := l.identify(pid)
	if err != nil {
		return model.Host, err
	}
	// Read last, the start time proves that all the files were one process's.
	text, err := l.resolver.proc.read(pid, "stat")
	if err != nil {
		return model.Host, err
	}
	switch s, err := parseStat(text); {
	case err != nil:
		return model.Host, err
	case s.exited:
		return model.Host, ErrGone
	case s.started > l.began:
		return model.Host, ErrTooNew
	}
	return id, nil
}

func (l *Lookup) identify(pid int) (model.Workload, error) {
	switch place, err := l.resolver.place(pid); {
	case err != nil:
		return model.Host, err
	case place.Job != "":
		return model.Workload{Kind: model.KindSlurmJob, Key: l.jobNumber(place), PodUID: place.Pod}, nil
	case place.Pod != "":
		return model.PodWorkload(place.Pod), nil
	case place.Container != "":
		return model.Workload{Kind: model.KindContainer, Key: place.Container}, nil
	case place.Unit != "":
		return model.Workload{Kind: model.KindSystemdUnit, Key: place.Unit}, nil
	}
	name, err := l.resolver.proc.command(pid)
	return model.Workload{Kind: model.KindProcess, Key: name}, err
}
