package emit

import (
	"hash/maphash"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// endedSeries remembers the series of the last scrape, in order to end those
// that this one lacks. Without that, Prometheus goes on showing a series' last
// value for minutes, so that a device seems to have two owners at once.
type endedSeries struct {
	// generation counts the scrapes. Each resource and metric has that in which it was last seen.
	generation int
	resources  map[uint64]*resourceSeries
	// copies has the attribute sets that this scrape has copied, to share them.
	copies map[uint64]pcommon.Map
}

type resourceSeries struct {
	// empty has the resource and its scope.
	empty      pmetric.ResourceMetrics
	metrics    map[string]*metricSeries
	generation int
}

type metricSeries struct {
	// empty is the metric without its points.
	empty      pmetric.Metric
	series     []series
	generation int
}

type series struct {
	hash       uint64
	attributes pcommon.Map
	start      pcommon.Timestamp
}

// end returns a point with the flag "no recorded value" for each series that the
// last call had and metrics lacks.
//
// Send the result before metrics. Two resources that differ only in an attribute
// that a backend drops are one series there, which must not stay ended. For the
// same reason the points are dated a millisecond early.
func (e *endedSeries) end(metrics pmetric.Metrics, now time.Time) pmetric.Metrics {
	e.generation++
	e.copies = map[uint64]pcommon.Map{}
	if e.resources == nil {
		e.resources = map[uint64]*resourceSeries{}
	}
	ended := map[*metricSeries][]series{}
	for _, rm := range metrics.ResourceMetrics().All() {
		resource := e.resourceOf(rm)
		for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
			known := resource.metricOf(m)
			known.generation = e.generation
			if !known.refresh(m) {
				ended[known] = e.replace(known, m)
			}
		}
	}

	out, at := pmetric.NewMetrics(), pcommon.NewTimestampFromTime(now.Add(-time.Millisecond))
	for hash, resource := range e.resources {
		points := pmetric.NewMetricSlice()
		for name, known := range resource.metrics {
			if known.generation != e.generation {
				ended[known] = known.series
				delete(resource.metrics, name)
			}
			known.appendEnds(points, ended[known], at)
		}
		if points.Len() > 0 {
			rm := out.ResourceMetrics().AppendEmpty()
			resource.empty.CopyTo(rm)
			points.MoveAndAppendTo(rm.ScopeMetrics().At(0).Metrics())
		}
		if resource.generation != e.generation {
			delete(e.resources, hash)
		}
	}
	return out
}

func (e *endedSeries) resourceOf(rm pmetric.ResourceMetrics) *resourceSeries {
	hash := hashOf(rm.Resource().Attributes())
	resource := e.resources[hash]
	if resource == nil {
		resource = &resourceSeries{empty: pmetric.NewResourceMetrics(), metrics: map[string]*metricSeries{}}
		rm.Resource().CopyTo(resource.empty.Resource())
		rm.ScopeMetrics().At(0).Scope().CopyTo(resource.empty.ScopeMetrics().AppendEmpty().Scope())
		e.resources[hash] = resource
	}
	resource.generation = e.generation
	return resource
}

func (r *resourceSeries) metricOf(m pmetric.Metric) *metricSeries {
	known := r.metrics[m.Name()]
	if known != nil {
		return known
	}
	empty := pmetric.NewMetric()
	empty.SetName(m.Name())
	empty.SetDescription(m.Description())
	empty.SetUnit(m.Unit())
	switch m.Type() {
	case pmetric.MetricTypeSum:
		empty.SetEmptySum().SetIsMonotonic(m.Sum().IsMonotonic())
		empty.Sum().SetAggregationTemporality(m.Sum().AggregationTemporality())
	case pmetric.MetricTypeHistogram:
		// Prometheus ends each bucket's series, so an ending point needs the bounds.
		m.Histogram().CopyTo(empty.SetEmptyHistogram())
	default:
		empty.SetEmptyGauge()
	}
	r.metrics[m.Name()] = &metricSeries{empty: empty}
	return r.metrics[m.Name()]
}

// refresh reports whether a metric has the same series as before, in the same
// order. That is the usual case, and costs no allocation.
func (known *metricSeries) refresh(m pmetric.Metric) bool {
	i, same := 0, true
	eachPoint(m, func(attributes pcommon.Map, start pcommon.Timestamp) {
		same = same && i < len(known.series) && known.series[i].attributes.Equal(attributes)
		if same {
			known.series[i].start = start
		}
		i++
	})
	return same && i == len(known.series)
}

// replace remembers a metric's series, and returns those that it no longer has.
func (e *endedSeries) replace(known *metricSeries, m pmetric.Metric) (ended []series) {
	before, present := known.series, map[uint64]bool{}
	for _, s := range before {
		e.copies[s.hash] = s.attributes
	}
	known.series = nil
	eachPoint(m, func(attributes pcommon.Map, start pcommon.Timestamp) {
		hash := hashOf(attributes)
		if _, copied := e.copies[hash]; !copied {
			e.copies[hash] = pcommon.NewMap()
			attributes.CopyTo(e.copies[hash])
		}
		present[hash], known.series = true, append(known.series, series{hash, e.copies[hash], start})
	})
	for _, s := range before {
		if !present[s.hash] {
			ended = append(ended, s)
		}
	}
	return ended
}

// point is what the points of every type of metric have in common.
type point interface {
	Attributes() pcommon.Map
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

func (known *metricSeries) appendEnds(to pmetric.MetricSlice, ended []series, at pcommon.Timestamp) {
	if len(ended) == 0 {
		return
	}
	m := to.AppendEmpty()
	known.empty.CopyTo(m)
	if m.Type() == pmetric.MetricTypeHistogram {
		m.Histogram().DataPoints().RemoveIf(func(pmetric.HistogramDataPoint) bool { return true })
	}
	for _, s := range ended {
		var p point
		switch m.Type() {
		case pmetric.MetricTypeSum:
			p = m.Sum().DataPoints().AppendEmpty()
		case pmetric.MetricTypeHistogram:
			histogram, bounds := m.Histogram().DataPoints().AppendEmpty(), known.empty.Histogram().DataPoints().At(0).ExplicitBounds()
			bounds.CopyTo(histogram.ExplicitBounds())
			histogram.BucketCounts().FromRaw(make([]uint64, bounds.Len()+1))
			histogram.SetSum(0)
			p = histogram
		default:
			p = m.Gauge().DataPoints().AppendEmpty()
		}
		s.attributes.CopyTo(p.Attributes())
		p.SetStartTimestamp(min(s.start, at))
		p.SetTimestamp(at)
		p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
	}
}

var hashSeed = maphash.MakeSeed()

// hashOf does not depend on the order of the attributes.
func hashOf(attributes pcommon.Map) (hash uint64) {
	for key, value := range attributes.All() {
		var v uint64
		if value.Type() == pcommon.ValueTypeInt {
			v = uint64(value.Int())
		} else {
			v = maphash.String(hashSeed, value.AsString())
		}
		hash += maphash.Comparable(hashSeed, maphash.String(hashSeed, key)^v)
	}
	return hash
}
