//go:build lab

package deploy

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const statusMount = "/run/otelcol-rdma"

func TestChartPutsTheStatusFileInThePodOrOnTheNode(t *testing.T) {
	const inPod, onNode = "emptyDir: {}", "hostPath: {path: /run/otelcol-rdma, type: DirectoryOrCreate}"
	for values, want := range map[string]struct {
		volume string
		chown  []string
	}{
		``:                                  {inPod, nil},
		`statusFile: `:                      {inPod, nil},
		`statusFile: {publishOnNode: true}`: {onNode, []string{"chown-storage", "65532:65532", "755", statusMount}},
	} {
		m := render(t, "test", "storage: {enabled: false}\n"+values)
		assert.Equal(t, statusMount+"/status.json", statusFileOf(t, decode[corev1.ConfigMap](t, m["ConfigMap"]).Data["config.yaml"]), values)
		pod := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template.Spec
		mount := corev1.VolumeMount{Name: "rdma-status", MountPath: statusMount}
		assert.Contains(t, pod.Volumes, decode[corev1.Volume](t, "name: rdma-status\n"+want.volume), values)
		assert.Contains(t, pod.Containers[0].VolumeMounts, mount, values)
		if want.chown == nil {
			assert.Empty(t, pod.InitContainers, values)
			continue
		}
		require.Len(t, pod.InitContainers, 1, values)
		assert.Equal(t, want.chown, pod.InitContainers[0].Args, values)
		assert.Equal(t, []corev1.VolumeMount{mount}, pod.InitContainers[0].VolumeMounts, values)
	}
}

// exec runs a command in a pod's container as `kubectl exec` does, with that
// container's user and PATH. The output ends with the exit status.
func (n *node) exec(pod, command string) string {
	n.t.Helper()
	return n.Sh(`id=$(api /api/v1/namespaces/default/pods/%s | jq -r '.status.containerStatuses[0].containerID')
		ctr -n k8s.io task exec --exec-id "test$RANDOM" "${id#*//}" %s && echo "exit 0" || echo "exit $?"`, pod, command)
}

// startDetector applies the shipped patch to a stand-in for node-problem-detector's
// DaemonSet, and starts its pod, "detector". It returns the command of the
// configuration that the pod's flag names.
func (n *node) startDetector() (command string) {
	t := n.t
	t.Helper()
	const daemonSets, dir = "/apis/apps/v1/namespaces/default/daemonsets", "deploy/node-problem-detector/"
	n.Sh(`jq -n --rawfile text %q '{apiVersion: "v1", kind: "ConfigMap", metadata: {name: "rdma-monitor"}, data: {"rdma-monitor.json": $text}}' |
		create /api/v1/namespaces/default/configmaps`, harness.Path(t, dir+"rdma-monitor.json"))
	n.create(daemonSets, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: detector}, spec: {
		selector: {matchLabels: {app: detector}}, template: {metadata: {labels: {app: detector}}, spec: {
		hostNetwork: true, automountServiceAccountToken: false,
		containers: [{name: node-problem-detector, image: "localhost/rdma:test", command: [sh, -c, "exec busybox sleep 10000"]}]}}}}`)
	patch, err := json.Marshal(decode[map[string]any](t,
		strings.Replace(read(t, harness.Path(t, dir+"patch.yaml")), "REGISTRY/otelcol-rdma:TAG", "localhost/otelcol-rdma:"+n.tag, 1)))
	require.NoError(t, err)
	patched := n.Sh(`api '%s/detector?fieldValidation=Strict' -X PATCH -H 'Content-Type: application/strategic-merge-patch+json' -d '%s'`, daemonSets, patch)
	n.startPod("detector", manifests{"DaemonSet": patched})
	n.awaitReady("detector")

	_, path, _ := strings.Cut(decode[appsv1.DaemonSet](t, patched).Spec.Template.Spec.Containers[0].Args[0], "=")
	var config struct {
		Rules []struct {
			Path string
			Args []string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(strings.TrimSuffix(n.exec("detector", "busybox cat "+path), "exit 0")), &config))
	require.Len(t, config.Rules, 1)
	return config.Rules[0].Path + " " + strings.Join(config.Rules[0].Args, " ")
}

// testStatusOnANode needs the pod "shared", which publishes its status on the node,
// and the pod "host", which does not.
func testStatusOnANode(t *testing.T, n *node) {
	t.Helper()
	for _, pod := range []string{"host", "shared"} {
		assert.Regexp(t, `(?s)read by the collector.*rxe0.*exit 0$`, n.exec(pod, "rdmactl status"), pod)
	}
	assert.Equal(t, "755\n644", lab.Sh(t, "stat -c %%a %s/{,status.json}", statusMount), "every user of the node can read it")

	check := n.startDetector() + " --grace 0s"
	assert.Regexp(t, `(?s)^OK: .*exit 0$`, n.exec("detector", check))
	n.Sh("ip link set v1 down") // Jobs depend on rxe0, since it has carried traffic.
	harness.Eventually(t, "the fault", func() bool { return strings.HasSuffix(n.exec("detector", check), "exit 1") })
	assert.Contains(t, n.exec("detector", check), "FAULT: rxe0 port 1 is down")
	n.Sh("ip link set v1 up")
	harness.Eventually(t, "the repair", func() bool { return strings.HasSuffix(n.exec("detector", check), "exit 0") })
}
