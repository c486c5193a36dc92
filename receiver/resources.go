package receiver

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/kube"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// hostNames are what the host is called.
type hostNames struct {
	host string
	// node is its name in Kubernetes, if it is known to be a node.
	node string
}

func nameHost(cfg *Config) hostNames {
	// A live procfs gives the reader's own name, which in a container is not the
	// host's. A copied one says which host it came from.
	name, _ := os.Hostname()
	if root := filepath.Clean(cmp.Or(cfg.RootPath, "/")); root != "/" {
		name = cmp.Or(firstLine(root+"/etc/hostname"), firstLine(root+"/proc/sys/kernel/hostname"), name)
	}
	name = strings.ToValidUTF8(cmp.Or(name, "localhost"), "\uFFFD")

	node := cfg.Kubernetes.Node()
	if node == "" && cfg.Kubernetes.Enabled {
		node = strings.ToLower(name) // As the kubelet does.
	}
	if override := cfg.ResourceAttributes.HostName.OverrideValue; override != nil {
		return hostNames{host: *override, node: node}
	}
	return hostNames{host: cmp.Or(node, name), node: node}
}

func firstLine(path string) string {
	data, _ := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

// resources describes the host and its workloads. It is safe for concurrent use.
type resources struct {
	cfg   *Config
	names hostNames
	pods  *kube.Watcher
	log   *zap.Logger
	// pointKeys are the keys that device_tags uses. They stay off resources,
	// because Prometheus exporters let a resource overwrite a point.
	pointKeys map[string]bool

	mu sync.Mutex
	// warned has the pods whose annotation has been logged as bad.
	warned map[string]bool
}

func newResources(cfg *Config, names hostNames, pods *kube.Watcher, log *zap.Logger) *resources {
	r := &resources{cfg: cfg, names: names, pods: pods, log: log, pointKeys: map[string]bool{}, warned: map[string]bool{}}
	for _, d := range cfg.DeviceTags {
		for key := range d.Tags {
			r.pointKeys[key] = true
		}
	}
	return r
}

// resource is a host or a workload, with the tags that its points must carry.
type resource struct {
	pcommon.Resource
	deviceTags []DeviceTags
	// defaults has the outer value of each key that device_tags uses.
	defaults tags.Set
}

// pointTags returns the tags for the points of a device, or of none if the name is empty.
func (r resource) pointTags(device string) pcommon.Map {
	set := maps.Clone(r.defaults)
	for _, d := range r.deviceTags {
		if device != "" && d.Devices.Match(device) {
			maps.Copy(set, d.Tags)
		}
	}
	attributes := pcommon.NewMap()
	for _, key := range set.Keys() {
		attributes.PutStr(key, set[key])
	}
	return attributes
}

func (r *resources) pod(id workload.ID) (kube.Pod, bool) {
	if r.pods == nil || id.PodUID == "" {
		return kube.Pod{}, false
	}
	return r.pods.Pod(id.PodUID)
}

// name returns what a person calls a workload.
func name(id workload.ID, pod kube.Pod) string {
	const shortID = 12
	switch {
	case id.Kind == workload.KindPod && pod.Name != "":
		return pod.Name
	case id.Kind == workload.KindContainer:
		return id.Key[:min(len(id.Key), shortID)]
	default:
		return id.Key
	}
}

// label returns "kind/name", or "pod/namespace/name" for a pod that is known.
func (r *resources) label(id workload.ID) string {
	pod, known := r.pod(id)
	if known && id.Kind == workload.KindPod {
		return string(id.Kind) + "/" + pod.Namespace + "/" + pod.Name
	}
	return string(id.Kind) + "/" + name(id, pod)
}

func (r *resources) of(id workload.ID) resource {
	rb := metadata.NewResourceBuilder(r.cfg.ResourceAttributes)
	rb.SetServiceName(metadata.Type.String())
	rb.SetHostName(r.names.host)
	if r.names.node != "" {
		rb.SetK8sNodeName(r.names.node)
	}
	pod, known := r.pod(id)
	if id == workload.Host {
		rb.SetServiceInstanceID(r.names.host)
	} else {
		rb.SetServiceInstanceID(r.names.host + "/" + id.String())
		setWorkload(rb, id, pod)
	}
	if known {
		setPod(rb, pod)
	}

	res := resource{Resource: rb.Emit(), deviceTags: r.cfg.DeviceTags, defaults: tags.Set{}}
	for _, key := range tags.Set(pod.Labels).Keys() {
		res.Attributes().PutStr(podLabelPrefix+key, pod.Labels[key])
	}
	for _, scope := range []tags.Set{r.cfg.Tags, r.podTags(id.PodUID, pod)} {
		for _, key := range scope.Keys() {
			if r.pointKeys[key] {
				res.defaults[key] = scope[key]
			} else {
				res.Attributes().PutStr(key, scope[key])
			}
		}
	}
	return res
}

func setWorkload(rb *metadata.ResourceBuilder, id workload.ID, pod kube.Pod) {
	rb.SetRdmaWorkloadKind(string(id.Kind))
	rb.SetRdmaWorkloadName(name(id, pod))
	if id.PodUID != "" {
		rb.SetK8sPodUID(id.PodUID)
	}
	switch id.Kind {
	case workload.KindSlurmJob:
		rb.SetSlurmJobID(id.Key)
	case workload.KindContainer:
		rb.SetContainerID(id.Key)
	default:
	}
}

// ownerAttributes has the kinds that OpenTelemetry has an attribute for. The
// group matters: other projects have kinds called Job too.
var ownerAttributes = map[[2]string]func(*metadata.ResourceBuilder, string){
	{"apps", "Deployment"}:  (*metadata.ResourceBuilder).SetK8sDeploymentName,
	{"apps", "StatefulSet"}: (*metadata.ResourceBuilder).SetK8sStatefulsetName,
	{"apps", "DaemonSet"}:   (*metadata.ResourceBuilder).SetK8sDaemonsetName,
	{"batch", "Job"}:        (*metadata.ResourceBuilder).SetK8sJobName,
	{"batch", "CronJob"}:    (*metadata.ResourceBuilder).SetK8sCronjobName,
}

func setPod(rb *metadata.ResourceBuilder, pod kube.Pod) {
	rb.SetK8sPodName(pod.Name)
	rb.SetK8sNamespaceName(pod.Namespace)
	owner := pod.Owner
	if owner == (kube.Owner{}) {
		return
	}
	rb.SetRdmaWorkloadOwnerAPIVersion(owner.APIVersion)
	rb.SetRdmaWorkloadOwnerKind(owner.Kind)
	rb.SetRdmaWorkloadOwnerName(owner.Name)
	group, _, _ := strings.Cut(owner.APIVersion, "/")
	if set := ownerAttributes[[2]string{group, owner.Kind}]; set != nil {
		set(rb, owner.Name)
	}
}

func (r *resources) podTags(uid string, pod kube.Pod) tags.Set {
	taken, refused := tags.FromPod(pod.Tags, r.cfg.Kubernetes.PodTags)
	if refused == nil {
		return taken
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.warned[uid] {
		maps.DeleteFunc(r.warned, func(uid string, _ bool) bool { return !r.pods.Knows(uid) })
		r.warned[uid] = true
		r.log.Warn("Some tags in a pod's rdma.tags annotation are left out",
			zap.String("remedy", `write "key=value,key=value", with values of UTF-8 text within the limit`), zap.Int("limit_bytes", tags.MaxPodValue),
			zap.String("namespace", pod.Namespace), zap.String("pod", pod.Name), zap.Strings("keys", refused))
	}
	return taken
}
