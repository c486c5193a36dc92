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

// post sends a request in OTLP's JSON form to a collector.
func post(t *testing.T, address, signal, request string) {
	t.Helper()
	reply, err := http.Post("http://"+address+"/v1/"+signal, "application/json", strings.NewReader(request))
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	require.Equal(t, http.StatusOK, reply.StatusCode)
}

func TestDocumentedDeltasCountAPodsBytesOnce(t *testing.T) {
	documented := write(t, filepath.Join(t.TempDir(), "delta.yaml"), yamlBlock(t, "docs/backends.md", "cumulative_to_delta"))
	address, sink := harness.FreeAddress(t), harness.NewSink(t)
	harness.Start(t, fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {otlp_grpc: {endpoint: %q, tls: {insecure: true}, sending_queue: {enabled: false}}}
service: {pipelines: {metrics: {receivers: [otlp], processors: [cumulative_to_delta], exporters: [otlp_grpc]}}}`,
		address, sink.Socket), harness.Base(documented))

	began := time.Now()
	report := func(owner string, since, at time.Duration, value string) {
		post(t, address, "metrics", fmt.Sprintf(`{"resourceMetrics": [{
			"resource": {"attributes": [{"key": "service.instance.id", "value": {"stringValue": %q}}]},
			"scopeMetrics": [{"metrics": [{"name": "rdma.port.io", "sum": {"aggregationTemporality": 2, "isMonotonic": true,
			"dataPoints": [{"startTimeUnixNano": %d, "timeUnixNano": %d, %s}]}}]}]}]}`,
			owner, began.Add(since*time.Second).UnixNano(), began.Add(at*time.Second).UnixNano(), value))
	}
	const ended = `"flags": 1`
	// The host's total is from before the collector started.
	report("host", -100, 1, `"asInt": 50000`)
	report("host", -100, 2, ended)
	report("pod", 2, 3, `"asInt": 100`)
	// A failed read ends the series for one scrape.
	report("pod", 2, 4, ended)
	report("pod", 2, 5, `"asInt": 1000`)
	report("pod", 2, 6, ended)
	report("host", 6, 7, `"asInt": 7`)

	var deltas []int64
	for i := range sink.Count() {
		for _, point := range sink.At(i) {
			deltas = append(deltas, point.Int)
		}
	}
	assert.Equal(t, []int64{100, 900, 7}, deltas)
}
