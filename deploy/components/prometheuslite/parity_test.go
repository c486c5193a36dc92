package prometheuslite

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/protobuf/encoding/prototext"
	"pgregory.net/rapid"
)

// The generators stay clear of the differences that the package's comment lists,
// which have tests of their own.
var (
	oddText = rapid.OneOf(
		rapid.SampledFrom([]string{"", "a", "b", "1", `"`, `\`, `\n`, "\n", `a",b="c`, "{}", " ", "\x00", "größe", "机架", "🙂"}),
		rapid.String(),
	)
	oddValue = rapid.OneOf(oddText.AsAny(), rapid.Int64Range(-1, 2).AsAny(), rapid.Bool().AsAny(),
		rapid.SampledFrom([]any{0.5, nil, []any{"a", 1}, []byte{0xff}, map[string]any{"k": "v"}}))
	oddNumber = rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}))

	// "rack" is in both lists, because a resource's attribute replaces a point's.
	pointKeys    = []string{"rdma.device.name", "rdma.port.number", "rack", "9lives", "_private", "a..b", "zone/é"}
	resourceKeys = []string{"host.name", "rack", "my-tag", "slurm.job.id", "2nd", "k8s.pod.label.app/x", "service.version"}
	scopeKeys    = []string{"name", "library.kind"}

	selections = rapid.SampledFrom([]map[string]any{
		{},
		{"excluded": []any{"service.*"}},
		{"included": []any{"*"}},
		{"included": []any{"ra?k", "host.*", "my-tag", "(2nd"}, "excluded": []any{"*-*"}},
	})
)

func drawAttributes(t *rapid.T, keys []string) map[string]any {
	return rapid.MapOfN(rapid.SampledFrom(keys), oddValue, 0, min(len(keys), 4)).Draw(t, "attributes")
}

// world has the few resources and sets of attributes that a run's batches draw
// from, so that the same series come again, end and return.
type world struct {
	resources  []pmetric.ResourceMetrics
	attributes []map[string]any
	help       string
}

func drawWorld(t *rapid.T) world {
	w := world{help: oddText.Draw(t, "help")}
	for i := range rapid.IntRange(1, 3).Draw(t, "resources") {
		attributes := drawAttributes(t, resourceKeys)
		if i > 0 || rapid.Bool().Draw(t, "has an instance") {
			attributes[serviceInstanceID] = fmt.Sprint(i, oddText.Draw(t, "instance"))
		}
		for _, key := range []string{serviceName, serviceNamespace} {
			if rapid.Bool().Draw(t, "has "+key) {
				attributes[key] = oddText.Draw(t, key)
			}
		}
		rm := pmetric.NewResourceMetrics()
		require.NoError(t, rm.Resource().Attributes().FromRaw(attributes))
		sm := rm.ScopeMetrics().AppendEmpty()
		sm.Scope().SetName(oddText.Draw(t, "scope"))
		sm.Scope().SetVersion(oddText.Draw(t, "version"))
		sm.SetSchemaUrl(oddText.Draw(t, "schema"))
		require.NoError(t, sm.Scope().Attributes().FromRaw(drawAttributes(t, scopeKeys)))
		w.resources = append(w.resources, rm)
	}
	for range rapid.IntRange(1, 4).Draw(t, "sets of attributes") {
		w.attributes = append(w.attributes, drawAttributes(t, pointKeys))
	}
	return w
}

var metricShapes = []struct {
	name, unit string
	kind       pmetric.MetricType
	monotonic  bool
}{
	{"rdma.port.up", "1", pmetric.MetricTypeGauge, false},
	{"rdma.port.rate", "bit/s", pmetric.MetricTypeGauge, false},
	{"7 odd-name:é", "Cel", pmetric.MetricTypeGauge, false},
	{"rdma.port.io", "By", pmetric.MetricTypeSum, true},
	{"total.errors.total", "{error}", pmetric.MetricTypeSum, true},
	{"rdma.objects", "1", pmetric.MetricTypeSum, false},
	{"nixl.transfer.duration", "s", pmetric.MetricTypeHistogram, false},
}

func (w world) drawBatch(t *rapid.T) pmetric.Metrics {
	batch := pmetric.NewMetrics()
	for _, resource := range rapid.SliceOfN(rapid.SampledFrom(w.resources), 0, 3).Draw(t, "resources") {
		rm := batch.ResourceMetrics().AppendEmpty()
		resource.CopyTo(rm)
		for range rapid.IntRange(0, 6).Draw(t, "metrics") {
			w.drawMetric(t, rm.ScopeMetrics().At(0).Metrics().AppendEmpty())
		}
	}
	return batch
}

func (w world) drawMetric(t *rapid.T, m pmetric.Metric) {
	shape := rapid.SampledFrom(metricShapes).Draw(t, "metric")
	m.SetName(shape.name)
	m.SetUnit(shape.unit)
	m.SetDescription(w.help)
	var drawPoint func()
	switch shape.kind {
	case pmetric.MetricTypeHistogram:
		m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		drawPoint = func() { w.drawHistogram(t, m.Histogram().DataPoints().AppendEmpty()) }
	case pmetric.MetricTypeSum:
		m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		m.Sum().SetIsMonotonic(shape.monotonic)
		drawPoint = func() { w.drawNumber(t, m.Sum().DataPoints().AppendEmpty()) }
	default:
		m.SetEmptyGauge()
		drawPoint = func() { w.drawNumber(t, m.Gauge().DataPoints().AppendEmpty()) }
	}
	for range rapid.IntRange(0, 4).Draw(t, "points") {
		drawPoint()
	}
}

func (w world) drawNumber(t *rapid.T, p pmetric.NumberDataPoint) {
	w.drawCommon(t, p)
	if rapid.Bool().Draw(t, "is an integer") {
		p.SetIntValue(rapid.Int64().Draw(t, "value"))
	} else {
		p.SetDoubleValue(oddNumber.Draw(t, "value"))
	}
}

func (w world) drawHistogram(t *rapid.T, p pmetric.HistogramDataPoint) {
	w.drawCommon(t, p)
	bounds := rapid.SliceOfNDistinct(rapid.SampledFrom([]float64{-1, 0, 1e-6, 0.25, 1, 1e21}), 0, 4, rapid.ID).Draw(t, "bounds")
	slices.Sort(bounds)
	p.ExplicitBounds().FromRaw(bounds)
	for _, count := range rapid.SliceOfN(rapid.Uint64Max(1<<60), 0, len(bounds)+1).Draw(t, "counts") {
		p.BucketCounts().Append(count)
		p.SetCount(p.Count() + count)
	}
	if rapid.Bool().Draw(t, "has a sum") {
		p.SetSum(oddNumber.Draw(t, "sum"))
	}
}

type writablePoint interface {
	point
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

// drawCommon draws times in any order, and ends a quarter of the series.
func (w world) drawCommon(t *rapid.T, p writablePoint) {
	attributes := rapid.SampledFrom(w.attributes).Draw(t, "series")
	for _, key := range rapid.Permutation(pointKeys).Draw(t, "order") {
		if value, ok := attributes[key]; ok {
			require.NoError(t, p.Attributes().PutEmpty(key).FromRaw(value))
		}
	}
	p.SetStartTimestamp(rapid.SampledFrom([]pcommon.Timestamp{0, 1, 1e9, 1e18 + 1}).Draw(t, "start"))
	p.SetTimestamp(2e18 + pcommon.Timestamp(rapid.IntRange(0, 3).Draw(t, "time")))
	p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(rapid.IntRange(0, 3).Draw(t, "ends") == 3))
}

// Contrib's exporter leaves series in any order if only the names of their labels
// differ, so both kinds of page are compared as sorted lines.
func textLines(t require.TestingT, e *running) []string {
	_, page := e.get(t, nil)
	return slices.Sorted(strings.Lines(page))
}

func protobufLines(t require.TestingT, e *running) (lines []string) {
	header, page := e.get(t, http.Header{"Accept": {string(expfmt.FmtProtoDelim)}})
	require.Equal(t, expfmt.TypeProtoDelim, expfmt.ResponseFormat(header).FormatType())
	for _, family := range decode(t, page, expfmt.FmtProtoDelim) {
		for _, m := range family.GetMetric() {
			one := &dto.MetricFamily{Name: family.Name, Help: family.Help, Type: family.Type, Metric: []*dto.Metric{m}}
			lines = append(lines, prototext.MarshalOptions{}.Format(one))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestServesWhatContribServes(t *testing.T) {
	compared := 0
	rapid.Check(t, func(t *rapid.T) {
		settings := map[string]any{
			"without_scope_info":       rapid.Bool().Draw(t, "without_scope_info"),
			"resource_constant_labels": selections.Draw(t, "resource_constant_labels"),
		}
		ours, theirs := start(t, NewFactory(), settings), start(t, prometheusexporter.NewFactory(), settings)
		w := drawWorld(t)
		for range rapid.IntRange(1, 8).Draw(t, "batches") {
			batch, theirCopy := w.drawBatch(t), pmetric.NewMetrics()
			batch.CopyTo(theirCopy)
			batch.MarkReadOnly()
			require.NoError(t, ours.ConsumeMetrics(t.Context(), batch))
			require.NoError(t, theirs.ConsumeMetrics(t.Context(), theirCopy))

			want := textLines(t, theirs)
			require.Equal(t, want, textLines(t, ours))
			require.Equal(t, protobufLines(t, theirs), protobufLines(t, ours))
			compared += len(want)
		}
	})
	require.Greater(t, compared, 1000, "the pages were nearly empty")
}
