package deploy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func TestDocumentedFlagRetriesAThrottledRemoteWrite(t *testing.T) {
	const flag = "--feature-gates=exporter.prometheusremotewritexporter.RetryOn429"
	for _, file := range []string{"docs/backends.md", "examples/gateway.yaml", "examples/prometheus-remote-write.yaml"} {
		assert.Contains(t, read(t, harness.Path(t, file)), flag+"\n", file)
	}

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
		harness.Env("PROMETHEUS_URL="+store.URL), harness.Under("sh", "-c", `exec "$@" `+flag, "sh"))
	collector.Await("a refused request to be sent again", retried.Load)
}
