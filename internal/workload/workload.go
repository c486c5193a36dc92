// Package workload says who uses an RDMA device: it turns process ids into
// pods, Slurm jobs, containers, units and commands, and sums what each holds.
package workload

// Kind is what sort of thing a workload is. Its values are public: they
// appear in the attribute rdma.workload.kind.
type Kind string

// The kinds of workload.
const (
	KindPod         Kind = "pod"
	KindSlurmJob    Kind = "slurm_job"
	KindContainer   Kind = "container"
	KindSystemdUnit Kind = "systemd_unit"
	KindProcess     Kind = "process"
	KindOther       Kind = "other"
)

// ID identifies a workload for as long as it runs, and across restarts of the
// receiver.
type ID struct {
	Kind Kind
	// Key is the pod's UID, the job's id, the container's id, the unit's name
	// or the command's name. It is valid UTF-8, but may be a tenant's text.
	Key string
	// PodUID is set for a pod, and for a Slurm job whose slurmd runs in a pod.
	PodUID string
}

var (
	// Host is the zero ID. It owns whatever no workload does.
	Host = ID{}
	// Other stands for all the workloads past the limit.
	Other = ID{Kind: KindOther, Key: "other"}
)

// Pod returns the ID of the pod with the given UID.
func Pod(uid string) ID {
	return ID{Kind: KindPod, Key: uid, PodUID: uid}
}

// String returns "kind/key", which no other workload on the host shares.
func (id ID) String() string {
	s := string(id.Kind) + "/" + id.Key
	if id.Kind != KindPod && id.PodUID != "" {
		s = string(KindPod) + "/" + id.PodUID + "/" + s
	}
	return s
}
