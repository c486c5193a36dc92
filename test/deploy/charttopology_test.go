//go:build lab

package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestChartMountsTheDirectoryOfTheTopologyFile(t *testing.T) {
	m := render(t, "test", "infiniband: {topologyFile: /shared/rdma/fabric a}")
	assert.Contains(t, decode[corev1.ConfigMap](t, m["ConfigMap"]).Data["config.yaml"], `"topology_file": "/run/rdma-topology/fabric a"`)
	pod := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template.Spec
	assert.Contains(t, pod.Volumes, decode[corev1.Volume](t, "{name: rdma-topology, hostPath: {path: /shared/rdma, type: DirectoryOrCreate}}"))
	assert.Contains(t, pod.Containers[0].VolumeMounts,
		decode[corev1.VolumeMount](t, "{name: rdma-topology, mountPath: /run/rdma-topology, readOnly: true, mountPropagation: HostToContainer}"))

	for _, values := range []string{"", "infiniband: ", "infiniband: {topologyFile: }"} {
		m := render(t, "test", values)
		assert.NotContains(t, m["ConfigMap"]+m["DaemonSet"], "rdma-topology", values)
	}
}
