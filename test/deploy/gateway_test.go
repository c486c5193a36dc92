//go:build lab

package deploy

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// With -v, this prints the counts in docs/backends.md.
func TestAgentsReachPrometheusThroughTheGateway(t *testing.T) {
	secrets, address := credentials(t), harness.FreeAddress(t)
	prometheus, events := harness.StartPrometheus(t, ""), harness.NewSink(t)
	harness.Start(t, fmt.Sprintf(`
exporters: {otlp_grpc: {endpoint: %s, tls: {insecure: true}}}
service: {pipelines: {logs: {exporters: [otlp_grpc]}}}`, events.Socket), example(t, "gateway.yaml"),
		harness.Env("CREDENTIALS_DIRECTORY="+secrets, "GATEWAY_LISTEN="+address, "PROMETHEUS_URL="+prometheus.URL))
	agent := func(t *testing.T, host *hosttest.Host, secrets string) *harness.Collector {
		t.Helper()
		return harness.Start(t, quickly(host), example(t, "agent.yaml"),
			harness.Env("CREDENTIALS_DIRECTORY="+secrets, "GATEWAY_ENDPOINT="+address, "RDMA_TAGS=test="+t.Name()))
	}

	for _, node := range []struct{ adapters, virtual int }{{1, 0}, {8, 0}, {8, 8}} {
		t.Run(fmt.Sprintf("%d adapters with %d virtual functions each", node.adapters, node.virtual), func(t *testing.T) {
			host := hosttest.New(t)
			var adapter *hosttest.Device
			for i := range node.adapters {
				adapter = host.MLX5(fmt.Sprint("mlx5_", i))
				for j := range node.virtual {
					adapter.VirtualFunction(fmt.Sprint("mlx5_", node.adapters+i*node.virtual+j))
				}
			}
			_, sink := harness.Run(t, "collection_interval: 1h\ntimeout: 1m\nroot_path: "+host.Root)
			points := len(sink.At(0))

			agent(t, host, secrets)
			series := prometheus.WaitQuery(fmt.Sprintf(`{test=%q, job="rdma", __name__!="target_info"}`, t.Name()), points)
			assert.Len(t, series, points, "one series for each point")
			t.Logf("%d series", len(series))

			adapter.Set("ports/1/state", "1: DOWN")
			events.WaitEvent("rdma.port.down", "test="+t.Name())
		})
	}

	t.Run("wrong token", func(t *testing.T) {
		wrong := t.TempDir()
		write(t, filepath.Join(wrong, "ca.pem"), read(t, filepath.Join(secrets, "ca.pem")))
		write(t, filepath.Join(wrong, "token"), "mistyped")
		agent(t, hosttest.New(t), wrong).WaitLog("Unauthenticated")
		assert.Empty(t, prometheus.Query(fmt.Sprintf("{test=%q}", t.Name())))
	})
}
