// Package emittest lets a test ask questions of the metrics that were written.
package emittest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Point is one data point, with its attributes as text.
type Point struct {
	Metric               string
	Attributes, Resource map[string]string
	// Value is rounded down if the point has a fraction.
	Value       int64
	Start, Time pcommon.Timestamp
}

// Points are those of one scrape.
type Points []Point

// Text returns attributes as text.
func Text(attributes pcommon.Map) map[string]string {
	m := map[string]string{}
	for key, value := range attributes.All() {
		m[key] = value.AsString()
	}
	return m
}

// Flatten returns the sums and gauges that have a value. It fails the test if two
// of them are one series.
func Flatten(tb testing.TB, metrics pmetric.Metrics) Points {
	tb.Helper()
	var all Points
	seen := map[string]bool{}
	for _, rm := range metrics.ResourceMetrics().All() {
		resource := Text(rm.Resource().Attributes())
		for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
			list := pmetric.NewNumberDataPointSlice()
			if m.Type() == pmetric.MetricTypeSum {
				list = m.Sum().DataPoints()
			} else if m.Type() == pmetric.MetricTypeGauge {
				list = m.Gauge().DataPoints()
			}
			for _, dp := range list.All() {
				if dp.Flags().NoRecordedValue() {
					continue
				}
				p := Point{m.Name(), Text(dp.Attributes()), resource, dp.IntValue() + int64(dp.DoubleValue()), dp.StartTimestamp(), dp.Timestamp()}
				series := fmt.Sprint(resource["service.instance.id"], p.Metric, p.Attributes)
				require.False(tb, seen[series], "twice: %s", series)
				seen[series] = true
				all = append(all, p)
			}
		}
	}
	return all
}

// Of returns the points of a metric, or of any if it is empty, whose attributes
// have each of the given values. A value may be given as key=value.
func (ps Points) Of(metric string, values ...string) Points {
	return slices.DeleteFunc(slices.Clone(ps), func(p Point) bool {
		return metric != "" && p.Metric != metric || slices.ContainsFunc(values, func(want string) bool {
			for key, value := range p.Attributes {
				if want == value || want == key+"="+value {
					return false
				}
			}
			return true
		})
	})
}

// One is like Of, but requires exactly one point.
func (ps Points) One(tb testing.TB, metric string, values ...string) Point {
	tb.Helper()
	found := ps.Of(metric, values...)
	require.Len(tb, found, 1, "%s %s", metric, strings.Join(values, " "))
	return found[0]
}

// Names returns the distinct metrics, in order.
func (ps Points) Names() []string {
	var names []string
	for _, p := range ps {
		names = append(names, p.Metric)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
