package proc

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"
)

// jobKey identifies a job of Slurm 26.05 or later. Its cgroups are named by a
// SLUID, a unique id that begins with "s" and does not hold the job's number.
type jobKey struct{ sluid, pod string }

// jobNumber returns the number of a process's job, or failing that its SLUID,
// which Slurm's commands accept too.
func (l *Lookup) jobNumber(m membership) string {
	if !strings.HasPrefix(m.job, "s") {
		return m.job
	}
	numbers, key := &l.resolver.jobNumbers, jobKey{m.job, m.pod}
	if number, ok := (*numbers.Load())[key]; ok {
		return number
	}
	l.findJobs.Do(func() { numbers.Store(new(l.resolver.findJobNumbers())) })
	return cmp.Or((*numbers.Load())[key], m.job)
}

var stepTitle = regexp.MustCompile(`^slurmstepd: \[(\d{1,10})\.`)

// findJobNumbers reads job numbers from the titles of slurmstepd processes. It
// costs a read for each process on the host. Following a process's parents would
// be cheaper, but would miss daemons and the ssh sessions that a job has adopted.
func (r *Resolver) findJobNumbers() map[jobKey]string {
	proc, err := procfs.NewFS(r.dir)
	if err != nil {
		return nil
	}
	processes, _ := proc.AllProcs() // Without a list, jobs go by their SLUIDs.
	numbers := map[jobKey]string{}
	for _, process := range processes {
		// Anyone can take the title, but not as root in slurmstepd's cgroup.
		m, err := r.membership(process)
		if err != nil || !m.stepDaemon {
			continue
		}
		if s, err := status(process); err != nil || s.UIDs[0] != 0 {
			continue
		}
		title, _ := process.CmdLine() // A title that cannot be read does not match.
		if match := stepTitle.FindStringSubmatch(strings.Join(title, " ")); match != nil {
			numbers[jobKey{m.job, m.pod}] = match[1]
		}
	}
	return numbers
}
