package deploy

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.yaml.in/yaml/v3"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// startLean runs lean.yaml on what one receiver gives. It returns the example's
// address, and another that serves the same metrics unfiltered.
func startLean(t *testing.T, receiver, config string) (lean, full string) {
	t.Helper()
	lean, full = harness.FreeAddress(t), harness.FreeAddress(t)
	harness.Start(t, config+fmt.Sprintf(`
exporters: {prometheus/full: {endpoint: %q}}
service: {pipelines: {metrics: {receivers: [%[2]s]}, metrics/full: {receivers: [%[2]s], exporters: [prometheus/full]}}}`, full, receiver),
		example(t, "lean.yaml"), harness.Env("RDMA_LISTEN="+lean))
	return lean, full
}

func TestLeanExampleKeepsEveryVerdictWithin200Series(t *testing.T) {
	const ports = 8
	for fabric, add := range map[string]func(*hosttest.Host, string) *hosttest.Device{
		"InfiniBand": (*hosttest.Host).MLX5,
		"RoCE": func(h *hosttest.Host, name string) *hosttest.Device {
			d, _ := h.RoCE(name, name+"_eth")
			return d
		},
	} {
		t.Run(fabric, func(t *testing.T) {
			host := hosttest.New(t)
			var last *hosttest.Device
			for i := range ports {
				last = add(host, fmt.Sprint("mlx5_", i))
			}
			leanAddress, fullAddress := startLean(t, "rdma", quickly(host))
			harness.Scrape(t, leanAddress, "rdma_port_up")
			last.Down(1)
			// The second scrape of each comes after the whole report with the fault.
			harness.Scrape(t, leanAddress, "rdma_port_fault", "rdma_port_condition=down")
			harness.Scrape(t, fullAddress, "rdma_port_fault", "rdma_port_condition=down")
			lean, full := harness.Scrape(t, leanAddress, "rdma_source_up"), harness.Scrape(t, fullAddress, "rdma_source_up")

			assert.Len(t, lean.Find("rdma_port_up"), ports)
			assert.Equal(t, full.Values("rdma_port_condition"), lean.Values("rdma_port_condition"))
			// A real host can judge every condition on every port, and has more sources than a tree.
			const conditions, sources = 8, 12
			most := len(lean) - len(lean.Find("rdma_port_status")) - len(lean.Find("rdma_source_up")) + ports*conditions + sources
			assert.LessOrEqual(t, most, 200)
			t.Logf("%d series of %d, and at most %d on a real host", len(lean), len(full), most)
		})
	}
}

// everyMetric returns one point of each metric in metadata.yaml.
func everyMetric(t *testing.T) pmetric.Metrics {
	t.Helper()
	var metadata struct {
		Metrics map[string]struct {
			Unit string
			Sum  struct{ Monotonic bool }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, harness.Path(t, "metadata.yaml"))), &metadata))
	metrics := pmetric.NewMetrics()
	list := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	for name, described := range metadata.Metrics {
		m := list.AppendEmpty()
		m.SetName(name)
		m.SetUnit(described.Unit)
		var point pmetric.NumberDataPoint
		if described.Sum.Monotonic {
			m.SetEmptySum().SetIsMonotonic(true)
			m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			point = m.Sum().DataPoints().AppendEmpty()
		} else {
			point = m.SetEmptyGauge().DataPoints().AppendEmpty()
		}
		point.SetIntValue(1)
		point.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		point.Attributes().PutStr("rdma.object.type", "ctx") // The only objects that the rules count.
	}
	return metrics
}

func TestLeanExampleServesEveryMetricThatTheAlertsRead(t *testing.T) {
	otlp := harness.FreeAddress(t)
	leanAddress, fullAddress := startLean(t, "otlp", fmt.Sprintf(
		"receivers: {rdma: {root_path: %q}, otlp: {protocols: {http: {endpoint: %q}}}}", hosttest.New(t).Root, otlp))
	body, err := new(pmetric.ProtoMarshaler).MarshalMetrics(everyMetric(t))
	require.NoError(t, err)
	response, err := http.Post("http://"+otlp+"/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	text := read(t, harness.Path(t, rules))
	var needed []string
	for _, name := range harness.Scrape(t, fullAddress, "rdma_port_up").Names() {
		// These two have several series for each port, and only `rdmactl cables` needs them.
		if name == "rdma_port_errors_total" || name == "rdma_phy_corrected_bits_total" {
			continue
		}
		if regexp.MustCompile(`\b` + name + `\b`).MatchString(text) {
			needed = append(needed, name)
		}
	}
	require.Subset(t, needed, []string{"rdma_port_fault", "rdma_port_retransmits_total", "nixl_telemetry_dropped_total"})
	assert.Subset(t, harness.Scrape(t, leanAddress, "rdma_port_up").Names(), needed)
}

func TestOTLPExamplePushesMetricsAndEvents(t *testing.T) {
	var paths sync.Map
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { paths.Store(r.URL.Path, true) }))
	t.Cleanup(backend.Close)
	host := hosttest.New(t)
	host.MLX5("mlx5_0").Down(1)
	collector := harness.Start(t, quickly(host), example(t, "otlp.yaml"), harness.Env("OTLP_ENDPOINT="+backend.URL))
	for _, path := range []string{"/v1/metrics", "/v1/logs"} {
		collector.Await("a request for "+path, func() bool {
			_, ok := paths.Load(path)
			return ok
		})
	}
	assert.Empty(t, collector.Warnings())
}
