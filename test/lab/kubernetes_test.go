//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

func TestKubeletPods(t *testing.T) {
	t.Parallel()
	guest := exclusiveGuest
	guest.Systemd = true                   // Most clusters use the systemd cgroup driver.
	lab.Run(t, guest, func(t *testing.T) { //nolint:thelper // This is the test itself.
		addDevices(t, 6)
		cluster := lab.StartCluster(t)
		cluster.StartNode()
		uids := startPods(t, cluster)
		collector, sink := harness.Run(t, unhurried+fmt.Sprintf(`tags: {cluster: east, experiment: none}
kubernetes: {enabled: true, auth_type: kubeConfig, node_name: %s, labels: [team], pod_tags: [experiment]}`, lab.NodeName),
			harness.Env("KUBECONFIG="+documentedAccess(t, cluster)), asNobodyWith("sys_admin", "sys_ptrace"))

		t.Run("host network", func(t *testing.T) { testHostNetworkPod(t, sink, uids["worker"]) })
		t.Run("static", func(t *testing.T) {
			point := sink.WaitPoint(queuePairCount, "k8s.pod.name=probe-"+lab.NodeName, "rdma.workload.owner.kind=Node")
			assert.Equal(t, "rxe4", point.Attrs["rdma.device.name"])
		})
		t.Run("own device", func(t *testing.T) { testPodWithDevices(t, cluster, collector, sink, uids["server"]) })
		assert.Empty(t, collector.Warnings())
	})
}

// documentedAccess returns a kubeconfig that has only the role in the manual.
func documentedAccess(t *testing.T, cluster *lab.Cluster) string {
	t.Helper()
	manual, err := os.ReadFile(harness.Path(t, "docs/workloads.md"))
	require.NoError(t, err)
	role := regexp.MustCompile("```yaml\n([^`]*kind: ClusterRole\n[^`]*)```").FindSubmatch(manual)
	require.NotNil(t, role)
	path := filepath.Join(cluster.Dir, "reader")
	cluster.Sh(`create /apis/rbac.authorization.k8s.io/v1/clusterroles <<<'%s'
		create /apis/rbac.authorization.k8s.io/v1/clusterrolebindings <<<'{metadata: {name: reader},
			roleRef: {kind: ClusterRole, name: otelcol-rdma}, subjects: [{kind: User, name: reader}]}'
		sed 's/token: admin/token: reader/' %q >%q`, role[1], cluster.Kubeconfig, path)
	return path
}

// startPods makes three pods and their owners, and returns UIDs by name.
func startPods(t *testing.T, cluster *lab.Cluster) map[string]string {
	t.Helper()
	uids := map[string]string{}
	create := func(path, name, object string) {
		file := filepath.Join(t.TempDir(), "object.yaml")
		require.NoError(t, os.WriteFile(file, []byte(object), 0o644))
		uids[name] = cluster.Sh(`create %s <%q >%[2]q.out || { cat %[2]q.out; exit 1; }; jq -r .metadata.uid %[2]q.out`, path, file)
	}
	ownedBy := func(version, kind, name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}]", version, kind, name, uids[name])
	}
	image := cluster.Sh(`echo "$IMAGE"`)
	pod := func(metadata string, hostNetwork bool, script string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {%s}, spec: {nodeName: %s, hostNetwork: %t, terminationGracePeriodSeconds: 1,
			containers: [{name: main, image: %q, imagePullPolicy: Never, command: [/bin/sh, -c, %q], securityContext: {privileged: true}}]}}`,
			metadata, lab.NodeName, hostNetwork, image, script)
	}
	// exchange sends 20 messages each way. listen then keeps a queue pair, waiting for a peer.
	exchange := func(server, client string) string {
		return fmt.Sprintf(`until [ -e /sys/class/infiniband/%[1]s -a -e /sys/class/infiniband/%[2]s ]; do busybox sleep 1; done
			ibv_rc_pingpong -e -g 1 -n 20 -d %[1]s &
			until ibv_rc_pingpong -e -g 1 -n 20 -d %[2]s 127.0.0.1; do busybox sleep 1; done; wait; `, server, client)
	}
	listen := func(device string, port int) string {
		return fmt.Sprintf("exec ibv_rc_pingpong -e -g 1 -d %s -p %d", device, port)
	}

	const template = `selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: none}]}}`
	create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "kind", `{metadata: {name: jobsets.jobset.x-k8s.io},
		spec: {group: jobset.x-k8s.io, scope: Namespaced, names: {kind: JobSet, plural: jobsets},
		versions: [{name: v1alpha2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	for _, namespace := range []string{"serving", "training"} {
		create("/api/v1/namespaces", namespace, "{metadata: {name: "+namespace+"}}")
	}
	create("/apis/apps/v1/namespaces/serving/deployments", "chat", "{metadata: {name: chat}, spec: {"+template+"}}")
	create("/apis/apps/v1/namespaces/serving/replicasets", "chat-5d",
		"{metadata: {name: chat-5d, "+ownedBy("apps/v1", "Deployment", "chat")+"}, spec: {"+template+"}}")
	create("/api/v1/namespaces/serving/pods", "server", pod(
		`name: server, labels: {team: speech, other: unwanted}, annotations: {rdma.tags: "experiment=7,cluster=forged"}, `+
			ownedBy("apps/v1", "ReplicaSet", "chat-5d"), false, exchange("rxe2", "rxe3")+listen("rxe2", 19000)))

	const jobSets = "/apis/jobset.x-k8s.io/v1alpha2/namespaces/training/jobsets"
	cluster.Sh("await 170 api %s", jobSets)
	create(jobSets, "pretrain", "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: pretrain}}")
	create("/apis/batch/v1/namespaces/training/jobs", "pretrain-0", "{metadata: {name: pretrain-0, "+
		ownedBy("jobset.x-k8s.io/v1alpha2", "JobSet", "pretrain")+
		"}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}}")
	create("/api/v1/namespaces/training/pods", "worker", pod(
		`name: worker, labels: {team: vision}, annotations: {rdma.tags: "experiment=8"}, `+
			ownedBy("batch/v1", "Job", "pretrain-0"), true, exchange("rxe0", "rxe1")+listen("rxe0", 19000)))

	// The kubelet takes a file that begins with a brace for JSON.
	require.NoError(t, os.WriteFile(filepath.Join(cluster.Dir, "static/probe.yaml"),
		[]byte("---\n"+pod("name: probe", true, listen("rxe4", 19001))), 0o644))
	for _, path := range []string{"serving/pods/server", "training/pods/worker", "default/pods/probe-" + lab.NodeName} {
		cluster.Sh(`running() { api /api/v1/namespaces/%s | jq -e '.status.phase == "Running"'; }; POLL=3 await 170 running`, path)
	}
	return uids
}

// awaitExchange waits until a device has sent its messages, and its owner listens.
func awaitExchange(t *testing.T, sink *harness.Sink, device string, under ...string) harness.Points {
	t.Helper()
	lab.Sh(t, `listens() { %s ss -Hltn sport 19000 | grep .; }; await 170 listens`, strings.Join(under, " "))
	require.EqualValues(t, 20, lab.Statistics(t, under...)[device]["rdma_sends"])
	sink.WaitPoint(queuePairCount, "rdma.device.name="+device, "rdma.workload.owner.name")
	return sink.Next()
}

func testHostNetworkPod(t *testing.T, sink *harness.Sink, uid string) {
	t.Helper()
	points := awaitExchange(t, sink, "rxe0").Find("", "rdma.device.name=rxe0")
	point := points.One(t, queuePairCount)
	assert.EqualValues(t, 1, point.Int)
	assert.Subset(t, point.Resource, harness.Attrs{
		"rdma.workload.kind": "pod", "k8s.pod.uid": uid, "k8s.pod.name": "worker", "k8s.namespace.name": "training",
		"rdma.workload.owner.api_version": "jobset.x-k8s.io/v1alpha2", "rdma.workload.owner.kind": "JobSet",
		"rdma.workload.owner.name": "pretrain", "k8s.pod.label.team": "vision", "experiment": "8", "cluster": "east",
	})

	// The device is shared, so its traffic is the host's.
	assert.Equal(t, lab.Statistics(t)["rxe0"], hardwareCounters(t, points.Find("", "!k8s.pod.uid", "experiment=none")))
	assert.Empty(t, points.Find("rdma.port.packets", "k8s.pod.uid"))
}

func testPodWithDevices(t *testing.T, cluster *lab.Cluster, collector *harness.Collector, sink *harness.Sink, uid string) {
	t.Helper()
	// This is the part of the RDMA CNI plugin. Only this pod has a namespace.
	namespace := lab.Sh(t, "ls /run/netns")
	betweenScrapes(t, collector, func() { lab.Sh(t, "rdma dev set rxe2 netns %[1]s; rdma dev set rxe3 netns %[1]s", namespace) })
	inside := "nsenter --net=/run/netns/" + namespace

	points := awaitExchange(t, sink, "rxe2", inside)
	statistics := lab.Statistics(t, inside)
	require.Len(t, statistics, 2)
	for device, want := range statistics {
		own := points.Find("", "rdma.device.name="+device)
		assert.Equal(t, want, hardwareCounters(t, own), device)
		assert.Empty(t, own.Find("", "!k8s.pod.uid="+uid), "all of a pod's device is the pod's")
	}
	resource := points.One(t, "rdma.port.up", "rdma.device.name=rxe2").Resource
	assert.Subset(t, resource, harness.Attrs{
		"rdma.workload.kind": "pod", "k8s.pod.name": "server", "k8s.namespace.name": "serving", "k8s.node.name": lab.NodeName,
		"rdma.workload.owner.api_version": "apps/v1", "rdma.workload.owner.kind": "Deployment", "rdma.workload.owner.name": "chat",
		"k8s.deployment.name": "chat", "k8s.pod.label.team": "speech", "experiment": "7", "cluster": "east",
	})
	assert.NotContains(t, resource, "k8s.pod.label.other")

	betweenScrapes(t, collector, func() {
		cluster.Sh("api /api/v1/namespaces/serving/pods/server -X DELETE")
		awaitReturn(t, 6)
	})
	points = sink.Next()
	assert.Empty(t, points.Find("", "k8s.pod.uid="+uid))
	assert.Equal(t, statistics["rxe2"], hardwareCounters(t, points.Find("", "rdma.device.name=rxe2", "!rdma.workload.kind")))
}
