package model

// WorkloadKind is what sort of thing a workload is. Its values are public: they
// appear in the attribute rdma.workload.kind.
type WorkloadKind string

// The kinds of workload.
const (
	KindPod         WorkloadKind = "pod"
	KindSlurmJob    WorkloadKind = "slurm_job"
	KindPBSJob      WorkloadKind = "pbs_job"
	KindContainer   WorkloadKind = "container"
	KindSystemdUnit WorkloadKind = "systemd_unit"
	KindProcess     WorkloadKind = "process"
	KindOther       WorkloadKind = "other"
)

// Workload identifies a workload for as long as it runs, and across restarts of the
// receiver.
type Workload struct {
	Kind WorkloadKind
	// Key is the pod's UID, the job's id, the container's id, the unit's name
	// or the command's name. It is valid UTF-8, but may be a tenant's text.
	Key string
	// PodUID is set for a pod, and for a Slurm job whose slurmd runs in a pod.
	PodUID string
}

var (
	// Host is the zero Workload. It owns whatever no workload does.
	Host = Workload{}
	// Other stands for all the workloads past the limit.
	Other = Workload{Kind: KindOther, Key: "other"}
)

// PodWorkload returns the Workload of the pod with the given UID.
func PodWorkload(uid string) Workload {
	return Workload{Kind: KindPod, Key: uid, PodUID: uid}
}

// IsJob reports whether a batch scheduler has started the workload.
func (w Workload) IsJob() bool {
	return w.Kind == KindSlurmJob || w.Kind == KindPBSJob
}

// String returns "kind/key", which no other workload on the host shares.
func (w Workload) String() string {
	s := string(w.Kind) + "/" + w.Key
	if w.Kind != KindPod && w.PodUID != "" {
		s = string(KindPod) + "/" + w.PodUID + "/" + s
	}
	return s
}

// Name returns what a person calls the workload.
func (w Workload) Name(pods Pods) string {
	const shortID = 12
	switch pod := pods[w.PodUID]; {
	case w.Kind == KindPod && pod.Name != "":
		return pod.Name
	case w.Kind == KindContainer:
		return w.Key[:min(len(w.Key), shortID)]
	default:
		return w.Key
	}
}

// Label returns "kind/name", or "pod/namespace/name" for a pod that is known.
func (w Workload) Label(pods Pods) string {
	if pod, known := pods[w.PodUID]; known && w.Kind == KindPod {
		return string(w.Kind) + "/" + pod.Namespace + "/" + pod.Name
	}
	return string(w.Kind) + "/" + w.Name(pods)
}
