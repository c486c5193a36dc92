//go:build lab

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const tokenMount = "/var/run/secrets/otelcol-rdma"

// secretVolume is a directory that changes as the kubelet changes a Secret's volume.
type secretVolume struct{ dir, current string }

func (v *secretVolume) set(t *testing.T, token string) {
	t.Helper()
	old := v.current
	v.current = t.TempDir()
	write(t, filepath.Join(v.current, "token"), token)
	require.NoError(t, os.Symlink(v.current, filepath.Join(v.dir, "..data_tmp")))
	require.NoError(t, os.Rename(filepath.Join(v.dir, "..data_tmp"), filepath.Join(v.dir, "..data")))
	if old == "" {
		require.NoError(t, os.Symlink("..data/token", filepath.Join(v.dir, "token")))
	} else {
		require.NoError(t, os.RemoveAll(old))
	}
}

func TestChartServesMetricsOnlyWithTheToken(t *testing.T) {
	host, metrics, probes := hosttest.New(t), harness.FreeAddress(t), harness.FreeAddress(t)
	host.MLX5("mlx5_0")
	m := render(t, "test", fmt.Sprintf("{pods: {enabled: false}, receiver: {root_path: %q}, prometheus: {port: %s}, probePort: %s}",
		host.Root, port(t, metrics), port(t, probes)))
	volume := &secretVolume{dir: t.TempDir()}
	config := strings.ReplaceAll(m.config(t), tokenMount, volume.dir)
	refused := func(token string) {
		t.Helper()
		body, err := harness.GetWithToken(token, "http://"+metrics+"/metrics")
		require.ErrorContains(t, err, "401")
		assert.NotContains(t, string(body), "rdma_")
	}

	volume.set(t, "")
	assert.Contains(t, harness.Refuse(t, config, nodeEnv), "credentials file", "an empty token must not open the port")

	generated := string(decode[corev1.Secret](t, m["Secret"]).Data["token"])
	assert.NotContains(t, m["ConfigMap"]+m["DaemonSet"], generated)
	volume.set(t, generated)
	harness.Start(t, config, nodeEnv)
	harness.ScrapeWithToken(t, generated, metrics, "rdma_port_up")
	refused("")
	refused("mistyped")
	_, err := harness.Get("http://" + probes)
	require.NoError(t, err, "the probes need no token")

	volume.set(t, "rotated\n")
	harness.ScrapeWithToken(t, "rotated", metrics, "rdma_port_up")
	refused(generated)
}

func TestChartGivesThePodAndThePodMonitorOneSecret(t *testing.T) {
	type reference struct{ Name, Key string }
	generated := reference{"test-otelcol-rdma-metrics", "token"}
	for auth, want := range map[string]reference{
		"{}":                     generated,
		"null":                   generated,
		"{enabled: }":            generated,
		"{existingSecret: mine}": {"mine", "token"},
		"{existingSecret: mine, secretKey: '012'}": {"mine", "012"},
		"{enabled: false}":                         {},
	} {
		t.Run(auth, func(t *testing.T) {
			values := "{podMonitor: {enabled: true}, prometheus: {auth: " + auth + "}}"
			m := render(t, "test", values)
			assert.Equal(t, want == generated, m["Secret"] != "")
			assert.Equal(t, want.Name != "", strings.Contains(m.config(t), `"authenticator": "bearertokenauth/metrics"`))
			assert.Equal(t, m["DaemonSet"], render(t, "test", values)["DaemonSet"], "a new token must not replace the pods")

			var monitor struct {
				Spec struct {
					PodMetricsEndpoints []struct {
						Authorization struct{ Credentials reference }
					}
				}
			}
			require.NoError(t, yaml.Unmarshal([]byte(m["PodMonitor"]), &monitor))
			assert.Equal(t, want, monitor.Spec.PodMetricsEndpoints[0].Authorization.Credentials)

			var mounted reference
			pod := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template.Spec
			for _, volume := range pod.Volumes {
				if volume.Secret != nil {
					assert.Contains(t, pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: tokenMount, ReadOnly: true})
					mounted = reference{volume.Secret.SecretName, volume.Secret.Items[0].Key}
				}
			}
			assert.Equal(t, want, mounted)
		})
	}
}
