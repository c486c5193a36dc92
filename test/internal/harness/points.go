package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Attrs are attributes or labels, with every value spelled as a string.
type Attrs map[string]string

// Point is one OTLP data point or one Prometheus sample.
type Point struct {
	Name, Unit  string
	Type        pmetric.MetricType // Empty for a Prometheus sample.
	Resource    Attrs
	Attrs       Attrs
	Start, Time time.Time
	Value       float64 // A histogram's sum.
	Int         int64   // Exact where Value is not. A histogram's count.
	Bounds      []float64
	Buckets     []uint64

	ended bool
}

func (p Point) String() string {
	return fmt.Sprintf("%s %v %v on %v", p.Name, p.Attrs, p.Value, p.Resource)
}

// Points are usually the points of one scrape.
type Points []Point

// Find returns the points of a metric, or of all metrics if name is empty, that
// meet every condition. A condition is "key=value", "key" (present) or "!key"
// (absent). It looks at the point's attributes, then at its resource's.
func (ps Points) Find(name string, conditions ...string) Points {
	var found Points
	for _, p := range ps {
		if (name == "" || p.Name == name) && meets(p.Attrs, p.Resource, conditions) {
			found = append(found, p)
		}
	}
	return found
}

// One is like Find, but fails the test unless there is exactly one such point.
func (ps Points) One(tb testing.TB, name string, conditions ...string) Point {
	tb.Helper()
	found := ps.Find(name, conditions...)
	require.Len(tb, found, 1, "%s %v among:\n%v", name, conditions, ps.Find(name))
	return found[0]
}

// Names returns the distinct metric names, sorted.
func (ps Points) Names() []string {
	names := map[string]bool{}
	for _, p := range ps {
		names[p.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// Values returns the distinct values of a point or resource attribute, sorted.
func (ps Points) Values(key string) []string {
	values := map[string]bool{}
	for _, p := range ps {
		if value, ok := lookup(p.Attrs, p.Resource, key); ok {
			values[value] = true
		}
	}
	return slices.Sorted(maps.Keys(values))
}

func (ps Points) String() string {
	var text strings.Builder
	for _, p := range ps {
		fmt.Fprintln(&text, p)
	}
	return text.String()
}

// Event is one log record.
type Event struct {
	Name, Body      string
	Severity        plog.SeverityNumber
	Resource, Attrs Attrs
	Time            time.Time
}

// Events are log records in the order of their arrival.
type Events []Event

// Find selects events as [Points.Find] selects points.
func (es Events) Find(name string, conditions ...string) Events {
	var found Events
	for _, e := range es {
		if (name == "" || e.Name == name) && meets(e.Attrs, e.Resource, conditions) {
			found = append(found, e)
		}
	}
	return found
}

func meets(own, resource Attrs, conditions []string) bool {
	for _, condition := range conditions {
		condition, negated := strings.CutPrefix(condition, "!")
		key, want, hasValue := strings.Cut(condition, "=")
		got, present := lookup(own, resource, key)
		if (present && (!hasValue || got == want)) == negated {
			return false
		}
	}
	return true
}

func lookup(own, resource Attrs, key string) (string, bool) {
	if value, ok := own[key]; ok {
		return value, true
	}
	value, ok := resource[key]
	return value, ok
}

// Flatten returns every sum, gauge and histogram point in metrics that has a
// value. It leaves out the points that [FlattenEnded] returns.
func Flatten(metrics pmetric.Metrics) Points {
	return slices.DeleteFunc(flatten(metrics), func(p Point) bool { return p.ended })
}

// FlattenEnded returns the points in metrics that end their series. Such a point
// has OTLP's flag "no recorded value".
func FlattenEnded(metrics pmetric.Metrics) Points {
	return slices.DeleteFunc(flatten(metrics), func(p Point) bool { return !p.ended })
}

func flatten(metrics pmetric.Metrics) Points {
	var points Points
	for _, rm := range metrics.ResourceMetrics().All() {
		resource := attrsOf(rm.Resource().Attributes())
		for _, sm := range rm.ScopeMetrics().All() {
			for _, m := range sm.Metrics().All() {
				base := Point{Name: m.Name(), Unit: m.Unit(), Type: m.Type(), Resource: resource}
				switch m.Type() {
				case pmetric.MetricTypeSum:
					points = appendNumbers(points, base, m.Sum().DataPoints())
				case pmetric.MetricTypeGauge:
					points = appendNumbers(points, base, m.Gauge().DataPoints())
				case pmetric.MetricTypeHistogram:
					points = appendHistograms(points, base, m.Histogram().DataPoints())
				default:
					points = append(points, base)
				}
			}
		}
	}
	return points
}

func appendNumbers(points Points, p Point, numbers pmetric.NumberDataPointSlice) Points {
	for _, dp := range numbers.All() {
		p.Attrs, p.Start, p.Time = attrsOf(dp.Attributes()), dp.StartTimestamp().AsTime(), dp.Timestamp().AsTime()
		p.Value, p.Int = float64(dp.IntValue()), dp.IntValue()
		if dp.ValueType() == pmetric.NumberDataPointValueTypeDouble {
			p.Value, p.Int = dp.DoubleValue(), int64(dp.DoubleValue())
		}
		p.ended = dp.Flags().NoRecordedValue()
		points = append(points, p)
	}
	return points
}

func appendHistograms(points Points, p Point, histograms pmetric.HistogramDataPointSlice) Points {
	for _, dp := range histograms.All() {
		p.Attrs, p.Start, p.Time = attrsOf(dp.Attributes()), dp.StartTimestamp().AsTime(), dp.Timestamp().AsTime()
		p.Value, p.Int = dp.Sum(), int64(dp.Count())
		p.Bounds, p.Buckets = dp.ExplicitBounds().AsRaw(), dp.BucketCounts().AsRaw()
		p.ended = dp.Flags().NoRecordedValue()
		points = append(points, p)
	}
	return points
}

func flattenLogs(logs plog.Logs) Events {
	var events Events
	for _, rl := range logs.ResourceLogs().All() {
		resource := attrsOf(rl.Resource().Attributes())
		for _, sl := range rl.ScopeLogs().All() {
			for _, r := range sl.LogRecords().All() {
				events = append(events, Event{
					Name: r.EventName(), Body: r.Body().AsString(), Severity: r.SeverityNumber(),
					Resource: resource, Attrs: attrsOf(r.Attributes()), Time: r.Timestamp().AsTime(),
				})
			}
		}
	}
	return events
}

func attrsOf(attributes pcommon.Map) Attrs {
	attrs := make(Attrs, attributes.Len())
	for key, value := range attributes.All() {
		attrs[key] = value.AsString()
	}
	return attrs
}
