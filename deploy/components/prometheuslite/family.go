package prometheuslite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// family has the series of one name.
type family struct {
	// exposed is what expfmt encodes. Its list of series is nil from when one
	// begins or ends until the next call of sorted.
	exposed dto.MetricFamily
	// series is keyed by the id of a labelSet.
	series map[string]*series
}

func newFamily(name, help string, kind dto.MetricType) *family {
	return &family{
		exposed: dto.MetricFamily{Name: &name, Help: new(validUTF8(help)), Type: &kind},
		series:  map[string]*series{},
	}
}

func (f *family) begin(labels *labelSet) *series {
	s := &series{exposed: dto.Metric{Label: labels.pairs}, labels: labels}
	f.series[labels.id] = s
	f.exposed.Metric = nil
	return s
}

func (f *family) end(labels *labelSet) {
	delete(f.series, labels.id)
	f.exposed.Metric = nil
}

func (f *family) sorted() *dto.MetricFamily {
	if f.exposed.Metric == nil {
		byLabels := func(a, b *series) int { return a.labels.compare(b.labels) }
		for _, s := range slices.SortedFunc(maps.Values(f.series), byLabels) {
			f.exposed.Metric = append(f.exposed.Metric, &s.exposed)
		}
	}
	return &f.exposed
}

// kindOf returns the type that a metric has in Prometheus.
func kindOf(m pmetric.Metric) (dto.MetricType, error) {
	kind, temporality := dto.MetricType_GAUGE, pmetric.AggregationTemporalityCumulative
	switch m.Type() {
	case pmetric.MetricTypeGauge:
	case pmetric.MetricTypeSum:
		temporality = m.Sum().AggregationTemporality()
		if m.Sum().IsMonotonic() {
			kind = dto.MetricType_COUNTER
		}
	case pmetric.MetricTypeHistogram:
		kind, temporality = dto.MetricType_HISTOGRAM, m.Histogram().AggregationTemporality()
	default:
		return 0, fmt.Errorf("prometheus_lite does not serve the type %s: %s", m.Type(), useContrib)
	}
	if temporality != pmetric.AggregationTemporalityCumulative {
		return 0, fmt.Errorf("prometheus_lite does not serve %s temporality: %s", strings.ToLower(temporality.String()), useContrib)
	}
	return kind, nil
}

// familyName returns the name that a metric has in Prometheus.
func familyName(m pmetric.Metric, kind dto.MetricType) (string, error) {
	described := otlptranslator.Metric{Name: m.Name(), Unit: m.Unit()}
	switch {
	case kind == dto.MetricType_HISTOGRAM:
		described.Type = otlptranslator.MetricTypeHistogram
	case kind == dto.MetricType_COUNTER:
		described.Type = otlptranslator.MetricTypeMonotonicCounter
	case m.Type() == pmetric.MetricTypeSum:
		described.Type = otlptranslator.MetricTypeNonMonotonicCounter
	default:
		described.Type = otlptranslator.MetricTypeGauge
	}
	namer := otlptranslator.MetricNamer{WithMetricSuffixes: true}
	name, err := namer.Build(described)
	if name == "" && err == nil || name == otlptranslator.TargetInfoMetricName {
		return "", fmt.Errorf("a metric cannot be served as %q", name)
	}
	return name, err
}
