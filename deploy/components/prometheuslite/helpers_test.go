package prometheuslite

import (
	"context"
	"errors"
	"flag"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/goleak"
)

// TestMain fixes the seed of the property test. -rapid.seed chooses another.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	goleak.VerifyTestMain(m)
}

// testingT is what testing.T and rapid.T have in common.
type testingT interface {
	require.TestingT
	Context() context.Context
	Cleanup(func())
}

type extensions map[component.ID]component.Component

func (e extensions) GetExtensions() map[component.ID]component.Component { return e }

// running is an exporter that listens on a port of its own.
type running struct {
	exporter.Metrics
	address string
}

func create(t testingT, factory exporter.Factory, settings map[string]any) *running {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	all := map[string]any{"endpoint": listener.Addr().String()}
	maps.Copy(all, settings)
	cfg := factory.CreateDefaultConfig()
	require.NoError(t, confmap.NewFromStringMap(all).Unmarshal(cfg))
	e, err := factory.CreateMetrics(t.Context(), exportertest.NewNopSettings(factory.Type()), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Shutdown(context.Background())) })
	return &running{Metrics: e, address: all["endpoint"].(string)}
}

func start(t testingT, factory exporter.Factory, settings map[string]any) *running {
	e := create(t, factory, settings)
	require.NoError(t, e.Start(t.Context(), extensions{}))
	return e
}

// get returns the page as it was sent, without decompressing it.
func (e *running) get(t require.TestingT, header http.Header) (http.Header, string) {
	request, err := http.NewRequest(http.MethodGet, "http://"+e.address+"/metrics", http.NoBody)
	require.NoError(t, err)
	maps.Copy(request.Header, header)
	client := http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(page))
	return response.Header, string(page)
}

func decode(t require.TestingT, page string, format expfmt.Format) (families []*dto.MetricFamily) {
	decoder := expfmt.NewDecoder(strings.NewReader(page), format)
	for {
		family := &dto.MetricFamily{}
		err := decoder.Decode(family)
		if errors.Is(err, io.EOF) {
			return families
		}
		require.NoError(t, err)
		families = append(families, family)
	}
}

// samples returns a text page without its comments.
func samples(page string) (lines []string) {
	for line := range strings.Lines(page) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

type attributes = map[string]any

// addGauge adds a resource with one point to a batch, and returns the metric.
func addGauge(t require.TestingT, batch pmetric.Metrics, name string, value int64, resource, point attributes) pmetric.Metric {
	rm := batch.ResourceMetrics().AppendEmpty()
	require.NoError(t, rm.Resource().Attributes().FromRaw(resource))
	m := rm.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	m.SetName(name)
	p := m.SetEmptyGauge().DataPoints().AppendEmpty()
	p.SetIntValue(value)
	require.NoError(t, p.Attributes().FromRaw(point))
	return m
}

func gauge(t require.TestingT, name string, value int64, resource, point attributes) pmetric.Metrics {
	batch := pmetric.NewMetrics()
	addGauge(t, batch, name, value, resource, point)
	return batch
}
