package proc

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Holders says which workloads have RDMA devices open. A process
// whose workload cannot be told counts under model.Host.
type Holders struct {
	// Open counts each workload's descriptors of a verbs file, by a name such as
	// uverbs0. A context has one descriptor, and one more in each forked child.
	Open map[string]map[model.Workload]int
	// Partial says that the descriptors of some processes may not be seen.
	Partial bool
}

// Holders reads every process on the host, which is slow and can hang. To see
// the descriptors of another user's process takes CAP_DAC_READ_SEARCH for the
// directory and CAP_SYS_PTRACE for the links in it.
func (l *Lookup) Holders() (Holders, error) {
	proc, err := procfs.NewFS(l.resolver.dir)
	if err != nil {
		return Holders{}, err
	}
	processes, err := proc.AllProcs()
	if err != nil {
		return Holders{}, err
	}
	holders := Holders{Open: map[string]map[model.Workload]int{}}
	for _, process := range processes {
		files, hidden := verbsFiles(process)
		holders.Partial = holders.Partial || hidden
		for _, file := range files {
			if holders.Open[file] == nil {
				holders.Open[file] = map[model.Workload]int{}
			}
			l.count(process.PID, holders.Open[file])
		}
	}
	return holders, nil
}

// count adds one for the workload of a process, unless the process has exited.
func (l *Lookup) count(pid int, counts map[model.Workload]int) {
	if workload, err := l.Of(pid); !errors.Is(err, ErrGone) || errors.Is(err, ErrTooNew) {
		counts[workload]++
	}
}

// verbsFiles returns the name of the file behind each of a process's verbs descriptors.
func verbsFiles(process procfs.Proc) (files []string, hidden bool) {
	targets, err := process.FileDescriptorTargets()
	for _, target := range targets {
		// A process in a chroot has a longer path.
		if dir, file := path.Split(target); strings.HasSuffix(dir, "/dev/infiniband/") && strings.HasPrefix(file, "uverbs") {
			files = append(files, file)
		}
	}
	// Package procfs gives an empty target for a link that may not be read.
	noneRead := len(targets) > 0 && !slices.ContainsFunc(targets, func(target string) bool { return target != "" })
	return files, noneRead || errors.Is(err, fs.ErrPermission)
}
