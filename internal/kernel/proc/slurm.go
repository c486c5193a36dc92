package proc

import (
	"os"
	"regexp"
	"strconv"
	"sync"
)

// sluid names a job in the cgroups of Slurm 26.05 and later.
type sluid struct{ job, pod string }

// jobNumbers has the numbers of the jobs that ran at the last scan.
type jobNumbers struct {
	mu      sync.Mutex
	bySLUID map[sluid]string
}

func (j *jobNumbers) get(key sluid) (string, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	number, ok := j.bySLUID[key]
	return number, ok
}

func (j *jobNumbers) replace(bySLUID map[sluid]string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.bySLUID = bySLUID
}

// jobNumber returns the number of the job at place, or failing that its SLUID,
// which Slurm's commands accept too.
func (l *Lookup) jobNumber(place Place) string {
	if !place.HasSLUID() {
		return place.Job
	}
	r, key := l.resolver, sluid{place.Job, place.Pod}
	if number, ok := r.jobs.get(key); ok {
		return number
	}
	l.scanJobs.Do(func() { r.jobs.replace(r.stepDaemons()) })
	if number, ok := r.jobs.get(key); ok {
		return number
	}
	return place.Job
}

var stepTitle = regexp.MustCompile(`^slurmstepd: \[(\d{1,10})\.`)

// stepDaemons reads job numbers from the titles of slurmstepd processes. It
// costs a read for each process on the host, but unlike a walk up the parents
// it also serves daemons and adopted ssh sessions.
func (r *Resolver) stepDaemons() map[sluid]string {
	numbers := map[sluid]string{}
	entries, _ := os.ReadDir(string(r.proc)) // What was listed before an error is still good.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// Anyone can take the title, but not as root in slurmstepd's cgroup.
		place, err := r.place(pid)
		if err != nil || !place.StepDaemon {
			continue
		}
		if uid, err := r.proc.status(pid, "Uid"); err != nil || uid != 0 {
			continue
		}
		title, _ := r.proc.read(pid, "cmdline") // No title matches nothing.
		if m := stepTitle.FindStringSubmatch(title); m != nil {
			numbers[sluid{place.Job, place.Pod}] = m[1]
		}
	}
	return numbers
}
