package emit

import (
	"maps"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

// resources describes the host and its workloads.
type resources struct {
	*Options
	// pointKeys are the keys that device_tags uses. They stay off resources,
	// because Prometheus exporters let a resource overwrite a point.
	pointKeys map[string]bool
}

func newResources(options *Options) resources {
	r := resources{Options: options, pointKeys: map[string]bool{}}
	for _, d := range options.DeviceTags {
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

func (r resources) of(id model.Workload, pods model.Pods, account model.Account) resource {
	rb := metadata.NewResourceBuilder(r.ResourceAttributes)
	rb.SetServiceName(metadata.Type.String())
	rb.SetHostName(r.Host.Name)
	if r.Host.Node != "" {
		rb.SetK8sNodeName(r.Host.Node)
	}
	pod, known := pods[id.PodUID]
	if id == model.Host {
		rb.SetServiceInstanceID(r.Host.Name)
	} else {
		rb.SetServiceInstanceID(r.Host.Name + "/" + id.String())
		setWorkload(rb, id, pods)
		setAccount(rb, account)
	}
	if known {
		setPod(rb, pod)
	}

	res := resource{Resource: rb.Emit(), deviceTags: r.DeviceTags, defaults: tags.Set{}}
	for _, key := range tags.Set(pod.Labels).Keys() {
		res.Attributes().PutStr(PodLabelPrefix+key, pod.Labels[key])
	}
	for _, scope := range []tags.Set{r.Tags, pod.Tags} {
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

func setWorkload(rb *metadata.ResourceBuilder, id model.Workload, pods model.Pods) {
	rb.SetRdmaWorkloadKind(string(id.Kind))
	rb.SetRdmaWorkloadName(id.Name(pods))
	if id.PodUID != "" {
		rb.SetK8sPodUID(id.PodUID)
	}
	switch id.Kind {
	case model.KindSlurmJob:
		rb.SetSlurmJobID(id.Key)
	case model.KindPBSJob:
		rb.SetPbsJobID(id.Key)
	case model.KindContainer:
		rb.SetContainerID(id.Key)
	default:
	}
}

// accountAttributes has the attribute for each field of an account.
var accountAttributes = []struct {
	key   string
	set   func(*metadata.ResourceBuilder, string)
	value func(model.Account) string
}{
	{"user.id", (*metadata.ResourceBuilder).SetUserID, func(a model.Account) string { return a.UserID }},
	{"user.name", (*metadata.ResourceBuilder).SetUserName, func(a model.Account) string { return a.UserName }},
	{"slurm.job.account", (*metadata.ResourceBuilder).SetSlurmJobAccount, func(a model.Account) string { return a.SlurmAccount }},
	{"slurm.job.partition", (*metadata.ResourceBuilder).SetSlurmJobPartition, func(a model.Account) string { return a.Partition }},
	{"slurm.job.array_id", (*metadata.ResourceBuilder).SetSlurmJobArrayID, func(a model.Account) string { return a.ArrayID }},
}

func setAccount(rb *metadata.ResourceBuilder, account model.Account) {
	for _, attribute := range accountAttributes {
		if value := attribute.value(account); value != "" {
			attribute.set(rb, value)
		}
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

func setPod(rb *metadata.ResourceBuilder, pod model.Pod) {
	rb.SetK8sPodName(pod.Name)
	rb.SetK8sNamespaceName(pod.Namespace)
	owner := pod.Owner
	if owner == (model.PodOwner{}) {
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
