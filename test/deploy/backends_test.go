package deploy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func TestRemoteWriteRetriesWhenThrottled(t *testing.T) {
	var seen sync.Map
	var retried atomic.Bool
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if _, again := seen.LoadOrStore(string(body), true); again && err == nil {
			retried.Store(true)
			return
		}
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	t.Cleanup(store.Close)
	collector := harness.Start(t, quickly(hosttest.New(t)), example(t, "prometheus-remote-write.yaml"),
		harness.Env("PROMETHEUS_URL="+store.URL))
	collector.Await("a refused request to be sent again", retried.Load)
}

func TestDocumentedDeltasCountAPodsBytesOnce(t *testing.T) {
	documented := write(t, filepath.Join(t.TempDir(), "delta.yaml"), yamlBlock(t, "docs/backends.md", "max_staleness: 45s"))
	address, sink := harness.FreeAddress(t), harness.NewSink(t)
	collector := harness.Start(t, fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
processors: {cumulative_to_delta: {max_staleness: 100ms}}
exporters: {otlp_grpc: {endpoint: %q, tls: {insecure: true}, sending_queue: {enabled: false}}}
service:
  telemetry: {logs: {level: debug}}
  pipelines: {metrics: {receivers: [otlp], processors: [cumulative_to_delta], exporters: [otlp_grpc]}}`,
		address, sink.Socket), harness.Base(documented))

	registered := time.Now()
	report := func(owner string, after time.Duration, total int) {
		reply, err := http.Post("http://"+address+"/v1/metrics", "application/json", strings.NewReader(fmt.Sprintf(`{"resourceMetrics": [{
			"resource": {"attributes": [{"key": "service.instance.id", "value": {"stringValue": %q}}]},
			"scopeMetrics": [{"metrics": [{"name": "rdma.port.io", "sum": {"aggregationTemporality": 2, "isMonotonic": true,
			"dataPoints": [{"startTimeUnixNano": %d, "timeUnixNano": %d, "asInt": %d}]}}]}]}]}`,
			owner, registered.UnixNano(), registered.Add(after).UnixNano(), total)))
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		require.Equal(t, http.StatusOK, reply.StatusCode)
	}
	// The later points are dated ahead, so that only the host's series goes stale.
	report("host", time.Millisecond, 0)
	report("pod", 1*time.Hour, 0)
	report("pod", 2*time.Hour, 1000)
	collector.WaitLog("removing stale state key")
	report("host", 3*time.Hour, 1000)
	report("next pod", 4*time.Hour, 1000)

	var deltas harness.Points
	for i := range sink.Count() {
		deltas = append(deltas, sink.At(i)...)
	}
	assert.EqualValues(t, 1000, deltas.One(t, "rdma.port.io").Int)
}
