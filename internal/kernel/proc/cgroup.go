// Package proc finds the workload of a process: its Slurm job, pod, container,
// systemd service or command. It reads only procfs, and mostly /proc/PID/cgroup.
//
// A tenant may be able to make cgroups below its own and name them freely. So
// a path is read from the root down, the outermost identity wins, and a pod or
// job counts only below cgroups that the system is known to manage.
package proc

import (
	"regexp"
	"strings"
)

// Place is what a process's cgroups say about it. An empty field is not known.
type Place struct {
	// Job is a Slurm job's number or, from Slurm 26.05, its SLUID.
	Job string
	// StepDaemon says that this is the cgroup that Slurm keeps for slurmstepd below a SLUID.
	StepDaemon bool
	// Pod is a pod's UID, or a static pod's hash. With Job, slurmd runs in that pod.
	Pod       string
	Container string
	// Unit is a service of the system's systemd, not of a user's.
	Unit string
}

// HasSLUID reports whether Job is a SLUID, which does not hold the job's number.
func (p Place) HasSLUID() bool {
	return strings.HasPrefix(p.Job, "s")
}

var (
	podName = regexp.MustCompile(`^(?:[\w-]+-)?pod([0-9a-f]{32}|[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})(?:\.slice(?::.*)?)?$`)

	containerName = regexp.MustCompile(`^(?:(?:docker|libpod|crio|cri-containerd|nerdctl)-)?([0-9a-f]{64})(?:\.scope)?$`)
	serviceName   = regexp.MustCompile(`^[\w:.@\\-]{1,247}\.service$`)
	userName      = regexp.MustCompile(`^(?:user(?:-\d+)?\.slice|user@\d+\.service)$`)

	// managedName matches the cgroups that can lie above a pod or a job.
	managedName = regexp.MustCompile(`^(?:|\.\.|.*\.slice|docker|kubelet|kubepods|burstable|besteffort|` +
		`(?:.*containerd|crio|docker|kubelet|k3s.*|k0s.*|rke2.*)\.service)$`)

	// jobPath matches from Slurm's own root down, in cgroup v2 and v1.
	jobPath = regexp.MustCompile(`^(?:(?:[^/]*_)?slurmstepd\.scope|slurm(?:_[^/]*)?/uid_\d+)/` +
		`(?:job_(\d{1,10})|(s[0-9A-Za-z]{13})(/step_[^/]+/slurm$)?)(?:/|$)`)
)

// Parse reads the text of /proc/PID/cgroup. If the host is itself a container,
// as a kind node is, host is that container's id, and Parse looks through it.
func Parse(text, host string) Place {
	var best Place
	// With cgroup v1 there is a line for each hierarchy, and only some name a job.
	for line := range strings.Lines(text) {
		_, line, _ = strings.Cut(line, ":")
		controllers, path, _ := strings.Cut(line, ":")
		path = strings.TrimSuffix(strings.TrimSuffix(path, "\n"), " (deleted)")
		place := parsePath(path, host)
		if controllers != "" && controllers != "name=systemd" {
			place.Unit = "" // Here a login session can be left in sshd's cgroup.
		}
		if place.rank() > best.rank() {
			best = place
		}
	}
	return best
}

func (p Place) rank() int {
	switch {
	case p.Job != "":
		return 4
	case p.Pod != "":
		return 3
	case p.Container != "":
		return 2
	case p.Unit != "":
		return 1
	}
	return 0
}

func parsePath(path, host string) Place {
	var unit string
	managed, user := true, false
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		if managed {
			if job, ok := parseJob(path); ok {
				return job
			}
			if m := podName.FindStringSubmatch(name); m != nil {
				return inPod(strings.ReplaceAll(m[1], "_", "-"), rest)
			}
		}
		path = rest
		if m := containerName.FindStringSubmatch(name); m != nil {
			if m[1] != host {
				return Place{Container: m[1]}
			}
			continue
		}
		user = user || userName.MatchString(name)
		managed = managed && !user && managedName.MatchString(name)
		if unit == "" && !user && serviceName.MatchString(name) {
			unit = name
		}
	}
	return Place{Unit: unit}
}

// inPod looks below a pod for a job. The pod may have made that up, so the job
// stays tied to the pod.
func inPod(uid, path string) Place {
	for ; path != ""; _, path, _ = strings.Cut(path, "/") {
		if job, ok := parseJob(path); ok {
			job.Pod = uid
			return job
		}
	}
	return Place{Pod: uid}
}

func parseJob(path string) (Place, bool) {
	if name, _, _ := strings.Cut(path, "/"); !strings.Contains(name, "slurm") {
		return Place{}, false // Far cheaper than the expression.
	}
	m := jobPath.FindStringSubmatch(path)
	if m == nil {
		return Place{}, false
	}
	return Place{Job: m[1] + m[2], StepDaemon: m[3] != ""}, true
}
