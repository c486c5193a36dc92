package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// ErrGone says that a process has exited, or that its id may now be another's.
var ErrGone = errors.New("the process is gone")

// ErrTooNew is the ErrGone of a process that started after Begin. It may have
// reused the id of the process that was meant. If not, the next scrape finds it.
var ErrTooNew = fmt.Errorf("%w, or started during the scrape", ErrGone)

// Resolver finds the workloads of processes. It is safe for concurrent use.
type Resolver struct {
	dir string
	// hostContainer is the id of the container that process 1 is in, if any.
	hostContainer string
	// jobNumbers has the Slurm jobs that the last search for slurmstepd found.
	jobNumbers atomic.Pointer[map[jobKey]string]
	users      users
}

// NewResolver returns a Resolver for the procfs at dir, which need not exist yet.
func NewResolver(dir string) *Resolver {
	r := &Resolver{dir: dir}
	r.jobNumbers.Store(&map[jobKey]string{})
	if first, err := r.process(1); err == nil {
		m, _ := r.membership(first) // A host that cannot be read is taken for no container.
		r.hostContainer = m.container
	}
	return r
}

// Dir returns the directory of the Resolver's procfs.
func (r *Resolver) Dir() string {
	return r.dir
}

// Begin starts the lookups of one scrape. Call it before asking the kernel for
// process ids: a process that is older than that cannot have reused one of them.
func (r *Resolver) Begin() *Lookup {
	began, err := r.uptime()
	if err != nil {
		began = math.MaxUint64 // A procfs mounted with subset=pid has no clock.
	}
	return &Lookup{resolver: r, began: began, answers: map[int]func() (model.Workload, error){}}
}

// Lookup remembers the answers of one scrape. It is safe for concurrent use.
type Lookup struct {
	resolver *Resolver
	began    uint64 // in clock ticks since boot
	findJobs sync.Once

	mu      sync.Mutex
	answers map[int]func() (model.Workload, error)
}

// Of returns the workload of a process or thread: its Slurm or PBS job, else its pod,
// container or systemd service, else its command.
func (l *Lookup) Of(pid int) (model.Workload, error) {
	l.mu.Lock()
	answer, ok := l.answers[pid]
	if !ok {
		answer = sync.OnceValues(func() (model.Workload, error) {
			workload, err := l.resolve(pid)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
				err = ErrGone
			}
			if err != nil {
				return model.Host, fmt.Errorf("process %d: %w", pid, err)
			}
			return workload, nil
		})
		l.answers[pid] = answer
	}
	l.mu.Unlock()
	return answer()
}

// resolve finds a process's workload, and checks that the process still runs.
func (l *Lookup) resolve(pid int) (model.Workload, error) {
	process, err := l.resolver.process(pid)
	if err != nil {
		return model.Host, err
	}
	workload, err := l.identify(process)
	if err != nil {
		return model.Host, err
	}
	uid := userOf(process, workload)
	// The start time is read last, so that it proves all the files to be one process's.
	switch stat, err := process.Stat(); {
	case err != nil:
		return model.Host, fmt.Errorf("stat: %w", err)
	case stat.State == "X", stat.State == "Z" && stat.NumThreads == 1:
		// A zombie with more threads is alive: only its main thread has exited.
		return model.Host, ErrGone
	case stat.Starttime > l.began:
		return model.Host, ErrTooNew
	}
	if uid.Valid {
		l.resolver.users.add(workload, uid.Value)
	}
	return workload, nil
}

func (l *Lookup) identify(process procfs.Proc) (model.Workload, error) {
	switch m, err := l.resolver.membership(process); {
	case err != nil:
		return model.Host, err
	case m.job != "":
		return model.Workload{Kind: model.KindSlurmJob, Key: l.jobNumber(m), PodUID: m.pod}, nil
	case m.pbsJob != "":
		return model.Workload{Kind: model.KindPBSJob, Key: m.pbsJob}, nil
	case m.pod != "":
		return model.PodWorkload(m.pod), nil
	case m.container != "":
		return model.Workload{Kind: model.KindContainer, Key: m.container}, nil
	case m.unit != "":
		return model.Workload{Kind: model.KindSystemdUnit, Key: m.unit}, nil
	}
	name, err := l.resolver.command(process)
	return model.Workload{Kind: model.KindProcess, Key: name}, err
}
