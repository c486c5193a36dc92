package model

// Pod is what the Kubernetes API server says of a pod.
type Pod struct {
	Name, Namespace string
	// Labels has the configured keys only. It is shared: do not change it.
	Labels map[string]string
	// Tags are those of the annotation rdma.tags that pods are allowed to set.
	// It is shared: do not change it.
	Tags map[string]string
	// Owner is zero if the pod has none, and until its chain of owners is known.
	Owner PodOwner
}

// PodOwner is the object at the top of a pod's chain of owners, or the last one
// in the chain that could be read.
type PodOwner struct{ APIVersion, Kind, Name string }

// Pods has pods by the UID in their cgroup.
type Pods map[string]Pod
