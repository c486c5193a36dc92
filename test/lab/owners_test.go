//go:build lab

package lab_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/kube"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// apiObjects makes objects in a cluster that has no controllers to do it.
type apiObjects struct {
	t       *testing.T
	cluster *lab.Cluster
}

type apiObject struct {
	model.PodOwner
	uid string
}

func (a apiObjects) post(path, yaml string) (uid string) {
	a.t.Helper()
	var made struct{ Metadata struct{ UID string } }
	require.NoError(a.t, json.Unmarshal([]byte(a.cluster.Sh("create %s <<'END'\n%s\nEND", path, yaml)), &made))
	return made.Metadata.UID
}

func (a apiObjects) define(group, version, kind string) {
	a.t.Helper()
	a.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`{metadata: {name: %[4]s.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: %[3]s, plural: %[4]s},
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
		group, version, kind, strings.ToLower(kind)+"s"))
	a.cluster.Sh("POLL=0.1 await 60 api /apis/%s/%s/%ss", group, version, strings.ToLower(kind))
}

// add makes an object. The metadata is more YAML fields, each with a comma after it.
func (a apiObjects) add(apiVersion, kind, name, metadata, spec string, owners ...apiObject) apiObject {
	a.t.Helper()
	for _, o := range owners {
		metadata += fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true}],", o.APIVersion, o.Kind, o.Name, o.uid)
	}
	root := "/apis/"
	if apiVersion == "v1" {
		root = "/api/"
	}
	uid := a.post(root+apiVersion+"/namespaces/default/"+strings.ToLower(kind)+"s",
		fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s name: %s}, spec: {%s}}", apiVersion, kind, metadata, name, spec))
	return apiObject{model.PodOwner{APIVersion: apiVersion, Kind: kind, Name: name}, uid}
}

func (a apiObjects) pod(name, node, metadata string, owners ...apiObject) apiObject {
	a.t.Helper()
	return a.add("v1", "Pod", name, metadata, "nodeName: "+node+", containers: [{name: c, image: i}]", owners...)
}

func TestOwnersOnARealAPIServer(t *testing.T) {
	cluster := lab.StartCluster(t)
	api := apiObjects{t, cluster}
	api.define("kubeflow.org", "v1", "PyTorchJob")
	api.define("jobset.x-k8s.io", "v1alpha2", "JobSet")
	api.define("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet")
	const (
		jobSpec = "template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}"
		setSpec = "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}"
		hash    = "5e1f0c7a9b3d42e68f7a0c1d2b3e4f56"
	)
	torch := api.add("kubeflow.org/v1", "PyTorchJob", "torch", "", "")
	master := api.pod("torch-master-0", lab.NodeName, `labels: {team: vision, other: x}, annotations: {rdma.tags: "run=7"},`, torch)
	jobSet := api.add("jobset.x-k8s.io/v1alpha2", "JobSet", "set", "", "")
	member := api.pod("set-0-0", lab.NodeName, "", api.add("batch/v1", "Job", "set-0", "", jobSpec, jobSet))
	lws := api.add("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "llm", "", "")
	leader := api.pod("llm-0", "another-node", "", api.add("apps/v1", "StatefulSet", "llm", "", setSpec, lws))
	workers := api.add("apps/v1", "StatefulSet", "llm-0", "", setSpec, leader)
	node := apiObject{model.PodOwner{APIVersion: "v1", Kind: "Node", Name: lab.NodeName}, "node-uid"}
	api.pod("static", lab.NodeName, "annotations: {kubernetes.io/config.mirror: "+hash+"},", node)

	admin, err := os.ReadFile(cluster.Kubeconfig)
	require.NoError(t, err)
	require.Contains(t, string(admin), "token: admin")
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(strings.Replace(string(admin), "token: admin", "token: reader", 1)), 0o600))
	t.Setenv("KUBECONFIG", kubeconfig)

	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	src := kube.New(kube.Config{AuthType: kube.AuthKubeConfig, Labels: []string{"team"}, PodTags: []string{"run"}}, lab.NodeName)
	require.NoError(t, src.Start(source.Settings{}))
	defer src.Shutdown()
	report := func() source.Report { return src.Collect(t.Context(), &model.Snapshot{}) }
	up := func() bool { return report().Statuses[0].Up }
	pods := func(uid string) model.Pods { return src.Pods([]model.Workload{model.PodWorkload(uid)}) }
	eventually := func(condition func() bool) { require.Eventually(t, condition, 2*time.Minute, 10*time.Millisecond) }
	withOwner := func(uid string) (pod model.Pod) {
		eventually(func() bool {
			pod = pods(uid)[uid]
			return pod.Owner.Name != ""
		})
		return pod
	}

	// The rule in the remedy is granted exactly as it stands.
	eventually(func() bool { return len(report().Problems) > 0 })
	assert.False(t, up())
	_, rule, _ := strings.Cut(report().Problems[0].Remedy, "ClusterRole: ")
	api.post("/apis/rbac.authorization.k8s.io/v1/clusterroles", "{metadata: {name: reader}, rules: ["+rule+`,
  {apiGroups: [apps, batch, jobset.x-k8s.io, leaderworkerset.x-k8s.io], resources: [statefulsets, jobs, jobsets, leaderworkersets], verbs: [get]}]}`)
	api.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		"{metadata: {name: reader}, roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: User, name: reader}]}")
	eventually(up)

	assert.Equal(t, model.Pod{
		Name: "torch-master-0", Namespace: "default", Labels: map[string]string{"team": "vision"}, Tags: map[string]string{"run": "7"}, Owner: torch.PodOwner,
	}, withOwner(master.uid))
	assert.Equal(t, jobSet.PodOwner, withOwner(member.uid).Owner)
	assert.Equal(t, lws.PodOwner, withOwner(api.pod("llm-0-1", lab.NodeName, "", workers).uid).Owner)
	assert.Equal(t, model.Pod{Name: "static", Namespace: "default", Owner: node.PodOwner}, withOwner(hash))
	assert.Empty(t, pods(leader.uid), "another node's pod")

	eventually(func() bool { return len(report().Problems) > 0 })
	problems := report().Problems
	require.Len(t, problems, 1, "pods are no longer forbidden, but PyTorchJobs are")
	assert.Contains(t, problems[0].Remedy, `{apiGroups: ["kubeflow.org"], resources: [pytorchjobs], verbs: [get]}`)
}
