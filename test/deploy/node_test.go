//go:build lab

package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

func TestChartOnANode(t *testing.T) {
	image := artifact(t, "*_oci.tar")
	lab.Run(t, lab.Guest{Movable: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		lab.AddPair(t, 1)
		n := startNode(t, image)
		// Each release's metrics are at its address.
		hostOnly := n.deploy("host", 9470, false, "pods: {enabled: false}")
		shared := n.deploy("shared", 9480, true, "pods: {labels: [team], tags: [experiment]}\nstatusFile: {publishOnNode: true}")
		exclusive := n.deploy("exclusive", 9490, false, "pods: {exclusiveMode: true}\nnixl: {enabled: true}")

		// A Job's pod talks on the node's own devices, and then keeps one open. Endless
		// traffic would take most of the guest's processor.
		job := n.Sh(`create /apis/batch/v1/namespaces/default/jobs <<<'{apiVersion: batch/v1, kind: Job, metadata: {name: training},
			spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}}' | jq -r .metadata.uid`)
		n.Sh(`run_pod trainer true '%s; wait; ibv_rc_pingpong -e -g 1 -d rxe0 -p 19000 & exec busybox sleep 1000'
			api /api/v1/namespaces/default/pods/trainer -X PATCH -H 'Content-Type: application/merge-patch+json' -d '{"metadata": {
				"labels": {"team": "vision"}, "annotations": {"rdma.tags": "experiment=7"},
				"ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "training", "uid": "%s", "controller": true}]}}'`,
			pingPong("rxe0", "rxe1", 20), job)
		n.awaitReady("host", "shared", "exclusive")

		t.Run("shared devices", func(t *testing.T) {
			const name = "rdma_workload_object_count"
			pod := []string{"k8s_pod_name=trainer", "k8s_job_name=training", "rdma_device_name=rxe0", "rdma_object_type=ctx"}
			generated := n.Sh("api /api/v1/namespaces/default/secrets/shared-otelcol-rdma-metrics | jq -r '.data.token | @base64d'")
			points := harness.ScrapeWithToken(t, generated, shared, name, pod...)
			_, err := harness.Get("http://" + shared + "/metrics")
			require.ErrorContains(t, err, "401")
			assert.EqualValues(t, 1, points.One(t, name, pod...).Int)
			points.One(t, name, append(pod, "k8s_namespace_name=default", "k8s_pod_label_team=vision", "experiment=7", "host_name="+lab.NodeName)...)
			assertSourcesUp(t, points)
		})

		t.Run("host only", func(t *testing.T) {
			var points harness.Points
			harness.Eventually(t, "traffic", func() bool {
				points = harness.Scrape(t, hostOnly, counter, sends...)
				return points.One(t, counter, append(sends, "rdma_device_name=rxe0", "host_name="+lab.NodeName)...).Int > 0
			})
			assert.Empty(t, points.Values("rdma_workload_kind"))
			assertSourcesUp(t, points)
		})

		t.Run("NIXL", func(t *testing.T) { assertReadsAnotherUsersRing(t, exclusive) })

		t.Run("rdmactl", func(t *testing.T) { testStatusOnANode(t, n) })

		t.Run("verdicts outlast the pod", func(t *testing.T) {
			const status = "rdma_port_status"
			down := []string{"rdma_device_name=rxe2", "rdma_port_condition=down"}
			const logged = `logged() { cat /var/log/pods/default_%s_*/collector/*.log | grep 'rxe2 port 1 is %s'; }; `
			n.Sh("ip link set v3 down; "+logged+"await 120 logged", "host", "down")
			n.Sh(`api /api/v1/namespaces/default/pods/host -X DELETE >/dev/null
				gone() { ! api /api/v1/namespaces/default/pods/host; }; POLL=2 await 170 gone`)
			// The next pod has another user, as after a change of mode.
			n.startPod("successor", n.render("host", 9470, false, "pods: {enabled: false}\nsecurityContext: {runAsUser: 1234}"))
			n.awaitReady("successor")
			assert.EqualValues(t, 1, harness.Scrape(t, hostOnly, status, down...).One(t, status, down...).Int)
			n.Sh("ip link set v3 up; "+logged+"await 120 logged", "successor", "up")
			assert.Empty(t, n.Sh(logged+"logged || true", "successor", "down"), "a standing fault raises no second event")
			assert.Equal(t, "0 1234 65532", n.Sh("echo $(stat -c %u /var/lib/otelcol-rdma-helm/default/{exclusive,host,shared}/receiver_rdma_)"))
		})

		t.Run("devices inside a pod", func(t *testing.T) {
			// The mode can still change, because no pod has had a network namespace yet.
			n.Sh(`kill $(pgrep ibv_rc_pingpong)
				rdma system set netns exclusive
				run_pod tenant false 'until [ -e /sys/class/infiniband/rxe3 ]; do busybox sleep 1; done; %s; exec busybox sleep 1000'
				for device in rxe2 rxe3; do rdma dev set $device netns $(ls /run/netns); done`, pingPong("rxe2", "rxe3", 20))
			pod := append([]string{"k8s_pod_name=tenant", "rdma_device_name=rxe2"}, sends...)
			var points harness.Points
			harness.Eventually(t, "the pod's 20 messages", func() bool {
				points = harness.Scrape(t, exclusive, counter, pod...)
				return points.One(t, counter, pod...).Int == 20
			})
			assertSourcesUp(t, points)
		})
	})
}

// Soft-RoCE counts messages exactly.
const counter = "rdma_driver_counter_total"

var sends = []string{"rdma_counter_name=rdma_sends"}

func pingPong(server, client string, messages int) string {
	return fmt.Sprintf(`ibv_rc_pingpong -e -g 1 -n %[3]d -d %[1]s &
		until ibv_rc_pingpong -e -g 1 -n %[3]d -d %[2]s 127.0.0.1; do kill -0 $! || break; busybox sleep 1; done`, server, client, messages)
}

func assertSourcesUp(t *testing.T, points harness.Points) {
	t.Helper()
	sources := points.Find("rdma_source_up")
	require.Subset(t, sources.Values("rdma_source_name"), []string{"netlink", "ethtool"})
	for _, source := range sources {
		assert.EqualValues(t, 1, source.Int, source.Attrs["rdma_source_name"])
	}
}

func assertReadsAnotherUsersRing(t *testing.T, address string) {
	t.Helper()
	const path, name = "/run/nixl/prefill", "nixl_transfer_io_bytes_total"
	writer := nixltest.Spawn(t, "engine", path, 4, 64)
	require.NoError(t, os.Chown(path, 1000, 1000))
	writer.Push(nixltest.Events(nixltest.Transfer{Bytes: 4096, Post: 1, Duration: 2})...)
	agent := []string{"nixl_agent_name=prefill", "nixl_operation=write", "rdma_workload_kind"}
	harness.Eventually(t, "the transfer, on its writer's workload", func() bool {
		return harness.Scrape(t, address, name, agent...).One(t, name, agent...).Int == 4096
	})
}

// node is a cluster whose one node has our image.
type node struct {
	*lab.Cluster
	t   *testing.T
	tag string
}

func startNode(t *testing.T, image string) *node {
	t.Helper()
	n := &node{Cluster: lab.StartCluster(t), t: t}
	n.StartNode()
	n.Sh("ctr -n k8s.io images import %q", image)
	n.tag = n.Sh(`tar -xOf %q index.json | jq -r '.manifests[0].annotations["org.opencontainers.image.ref.name"]'`, image)
	n.Sh(`jq -n --rawfile ca "$KUBE_DIR/tls.crt" '{apiVersion: "v1", kind: "ConfigMap", metadata: {name: "kube-root-ca.crt"}, data: {"ca.crt": $ca}}' |
		create /api/v1/namespaces/default/configmaps`)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(n.Sh("tail -n 30 /var/log/pods/*/*/*.log; api /api/v1/events | jq -r '.items[] | .involvedObject.name + \": \" + .message'"))
		}
	})
	return n
}

// render returns the objects of a release for this node.
func (n *node) render(release string, metricsPort int, needsToken bool, values string) manifests {
	n.t.Helper()
	// No proxy serves the API's cluster address here.
	return render(n.t, release, values+fmt.Sprintf(`
image: {tag: %q, pullPolicy: Never}
receiver: {collection_interval: 3s, timeout: 1m}
prometheus: {port: %d, auth: {enabled: %t}}
podMonitor: {interval: 1s}
probePort: %d
env: [{name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1}, {name: KUBERNETES_SERVICE_PORT, value: %q}]`,
		n.tag, metricsPort, needsToken, metricsPort+1, port(n.t, n.Address)))
}

// deploy renders a release, gives it to the API server, starts its pod and
// returns the address of its metrics.
func (n *node) deploy(release string, metricsPort int, needsToken bool, values string) string {
	n.t.Helper()
	m := n.render(release, metricsPort, needsToken, values)
	for kind, path := range map[string]string{
		"ServiceAccount":     "/api/v1/namespaces/default/serviceaccounts",
		"ConfigMap":          "/api/v1/namespaces/default/configmaps",
		"Secret":             "/api/v1/namespaces/default/secrets",
		"DaemonSet":          "/apis/apps/v1/namespaces/default/daemonsets",
		"ClusterRole":        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
		"ClusterRoleBinding": "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
	} {
		if m[kind] != "" {
			n.create(path, m[kind])
		}
	}
	n.startPod(release, m)
	return fmt.Sprint("10.9.0.1:", metricsPort) // the node's address
}

// startPod makes a pod of a release. The lab has no controllers and no admission of
// service accounts, so this does their part.
func (n *node) startPod(name string, m manifests) {
	t := n.t
	t.Helper()
	template := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template
	pod := corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.APIVersion, pod.Kind, pod.Name, pod.Spec.NodeName = "v1", "Pod", name, lab.NodeName
	if *pod.Spec.AutomountServiceAccountToken {
		pod.Spec.Volumes = append(pod.Spec.Volumes, decode[corev1.Volume](t,
			`{name: token, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]}}`))
		container := &pod.Spec.Containers[0]
		container.VolumeMounts = append(container.VolumeMounts,
			corev1.VolumeMount{Name: "token", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true})
	}
	text, err := json.Marshal(pod)
	require.NoError(t, err)
	n.create("/api/v1/namespaces/default/pods", string(text))
}

func (n *node) create(path, object string) {
	n.t.Helper()
	n.Sh("create '%s?fieldValidation=Strict' <%q", path, write(n.t, filepath.Join(n.t.TempDir(), "object.yaml"), object))
}

// awaitReady waits until the pods' probes pass.
func (n *node) awaitReady(pods ...string) {
	n.t.Helper()
	for _, pod := range pods {
		n.Sh(`ready() { api /api/v1/namespaces/default/pods/%s | jq -e '.status.containerStatuses[0].ready'; }; POLL=3 await 170 ready`, pod)
	}
}
