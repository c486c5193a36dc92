// Package proc finds the workload of a process: its Slurm or PBS job, pod, container,
// systemd service or command. It reads only procfs, and mostly /proc/PID/cgroup.
//
// A tenant may be able to make cgroups below its own and name them freely. So
// a path is read from the root down, the outermost identity wins, and a pod or
// job counts only below cgroups that the system is known to manage.
package proc

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// membership is what a process belongs to, according to its cgroups. An empty
// field is not known.
type membership struct {
	// job is a Slurm job's number or, from Slurm 26.05, its SLUID.
	job string
	// pbsJob is the id of a PBS job, such as "123.server" or "123[4].server".
	pbsJob string
	// stepDaemon is set for the cgroup that Slurm keeps for slurmstepd below a SLUID.
	stepDaemon bool
	// pod is a pod's UID, or a static pod's hash. If job is set too, slurmd runs in this pod.
	pod       string
	container string
	// unit is a service of the system's systemd, not of a user's.
	unit string
}

// maxName is the length of the longest unit or job id. The expressions leave it
// unchecked, because a bounded repeat is compiled into that many copies.
const maxName = 255

var (
	podName = regexp.MustCompile(`^(?:[\w-]+-)?pod([0-9a-f]{32}|[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})(?:\.slice(?::.*)?)?$`)

	containerName = regexp.MustCompile(`^(?:(?:docker|libpod|crio|cri-containerd|nerdctl)-)?([0-9a-f]{64})(?:\.scope)?$`)
	serviceName   = regexp.MustCompile(`^[\w:.@\\-]+\.service$`)
	userName      = regexp.MustCompile(`^(?:user(?:-\d+)?\.slice|user@\d+\.service)$`)

	// managedName matches the cgroups that can lie above a pod or a job.
	managedName = regexp.MustCompile(`^(?:|\.\.|.*\.slice|docker|kubelet|kubepods|burstable|besteffort|` +
		`(?:.*containerd|crio|docker|kubelet|k3s.*|k0s.*|rke2.*)\.service)$`)

	// jobPath matches from Slurm's own root down, in cgroup v2 and v1.
	jobPath = regexp.MustCompile(`^(?:(?:[^/]*_)?slurmstepd\.scope|slurm(?:_[^/]*)?/uid_\d+)/` +
		`(?:job_(\d{1,10})|(s[0-9A-Za-z]{13})(/step_[^/]+/slurm$)?)(?:/|$)`)

	// pbsJobPath matches from the root that PBS's cgroup hook makes, in cgroup v1 and v2.
	pbsJobPath = regexp.MustCompile(`^(?:pbs_jobs|pbspro)\.service/(?:jobid|jobs)/(\d[\w.\[\]-]*)(?:/|$)`)
)

// memberOf returns what a process belongs to, given its cgroups. If the host is
// itself a container, as a kind node is, hostContainer is that container's id.
// It does not count as a workload, and the cgroups below it are read as usual.
func memberOf(cgroups []procfs.Cgroup, hostContainer string) membership {
	var best membership
	// With cgroup v1 there is a path for each hierarchy, and only some name a job.
	for _, cgroup := range cgroups {
		m := parsePath(strings.TrimSuffix(cgroup.Path, " (deleted)"), hostContainer)
		if len(cgroup.Controllers) > 0 && !slices.Contains(cgroup.Controllers, "name=systemd") {
			// Outside systemd's own hierarchy, a login session can stay in sshd's cgroup.
			m.unit = ""
		}
		if m.rank() > best.rank() {
			best = m
		}
	}
	return best
}

// rank is higher for a membership that says more about the workload.
func (m membership) rank() int {
	switch {
	case m.job != "", m.pbsJob != "":
		return 4
	case m.pod != "":
		return 3
	case m.container != "":
		return 2
	case m.unit != "":
		return 1
	}
	return 0
}

// parsePath reads one cgroup path from the root down.
func parsePath(path, hostContainer string) membership {
	var unit string
	// managed holds while only the system can have made the cgroups so far.
	// user holds from the first cgroup of a login user on.
	managed, user := true, false
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		if managed {
			if job, ok := parseJob(path); ok {
				return job
			}
			if job, ok := parsePBSJob(path); ok {
				return job
			}
			if m := podName.FindStringSubmatch(name); m != nil {
				return inPod(strings.ReplaceAll(m[1], "_", "-"), rest)
			}
		}
		path = rest
		if m := containerName.FindStringSubmatch(name); m != nil {
			if m[1] != hostContainer {
				return membership{container: m[1]}
			}
			continue
		}
		user = user || userName.MatchString(name)
		managed = managed && !user && managedName.MatchString(name)
		if unit == "" && !user && len(name) <= maxName && serviceName.MatchString(name) {
			unit = name
		}
	}
	return membership{unit: unit}
}

// inPod looks for a Slurm job in the path below a pod. A pod can make up a job's
// cgroup, so the result always names the pod as well.
func inPod(uid, path string) membership {
	for ; path != ""; _, path, _ = strings.Cut(path, "/") {
		if job, ok := parseJob(path); ok {
			job.pod = uid
			return job
		}
	}
	return membership{pod: uid}
}

// parsePBSJob reads a path that begins at the root of PBS's cgroups.
func parsePBSJob(path string) (membership, bool) {
	if !strings.HasPrefix(path, "pbs") {
		return membership{}, false // This test is far cheaper than the regular expression.
	}
	m := pbsJobPath.FindStringSubmatch(path)
	if m == nil || len(m[1]) > maxName {
		return membership{}, false
	}
	return membership{pbsJob: m[1]}, true
}

// parseJob reads a path that begins at the root of Slurm's cgroups.
func parseJob(path string) (membership, bool) {
	if name, _, _ := strings.Cut(path, "/"); !strings.Contains(name, "slurm") {
		return membership{}, false // This test is far cheaper than the regular expression.
	}
	m := jobPath.FindStringSubmatch(path)
	if m == nil {
		return membership{}, false
	}
	return membership{job: m[1] + m[2], stepDaemon: m[3] != ""}, true
}
