package prometheuslite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// store has the latest point of each series, in the form that expfmt encodes.
// One rule bounds its memory: a series or a translation that no point has used for
// the time of expiration is forgotten. It is not safe for concurrent use.
type store struct {
	expiration    time.Duration
	withScopeInfo bool
	isLabel       func(resourceAttribute string) bool

	families map[string]*family
	// gathered is nil from when a series begins or ends until the next call of gather.
	gathered []*dto.MetricFamily
	// nextExpiry is a time until which nothing can expire.
	nextExpiry time.Time

	names   cache[string]
	origins cache[*origin]
	// key is the buffer for every look-up in a cache.
	key key
}

func newStore(cfg *Config) *store {
	return &store{
		expiration:    cfg.MetricExpiration,
		withScopeInfo: !cfg.WithoutScopeInfo,
		isLabel:       cfg.ResourceConstantLabels.matcher(),
		families:      map[string]*family{},
		names:         cache[string]{},
		origins:       cache[*origin]{},
	}
}

// add takes every point that can be served. Its error is about the first of the
// others, since one cause usually refuses many.
func (s *store) add(metrics pmetric.Metrics, now time.Time) error {
	s.expire(now)
	var first error
	for _, rm := range metrics.ResourceMetrics().All() {
		for _, sm := range rm.ScopeMetrics().All() {
			first = cmp.Or(first, s.addScope(rm.Resource(), sm, now))
		}
	}
	return first
}

func (s *store) addScope(resource pcommon.Resource, metrics pmetric.ScopeMetrics, now time.Time) error {
	scope := metrics.Scope()
	s.key = s.key[:0].withAttributes(resource.Attributes()).withAttributes(scope.Attributes()).
		withText(scope.Name()).withText(scope.Version()).withText(metrics.SchemaUrl())
	// If only target_info cannot be translated, there is both an origin and an error.
	o, first := s.origins.get(s.key, now, func() (*origin, error) {
		o, err := newOrigin(resource, s.isLabel)
		if s.withScopeInfo {
			o.addScope(metrics)
		}
		return o, err
	})
	for _, m := range metrics.Metrics().All() {
		err := s.addMetric(o, m, now)
		if err != nil && first == nil {
			first = fmt.Errorf("metric %q: %w", m.Name(), err)
		}
	}
	return first
}

func (s *store) addMetric(o *origin, m pmetric.Metric, now time.Time) error {
	f, err := s.familyOf(m, now)
	if err != nil {
		return err
	}
	defer s.dropIfEmpty(f)
	switch {
	case m.Type() == pmetric.MetricTypeHistogram:
		return addPoints(s, f, o, m.Histogram().DataPoints(), now, (*series).setHistogram)
	case m.Type() == pmetric.MetricTypeGauge:
		return addPoints(s, f, o, m.Gauge().DataPoints(), now, (*series).setGauge)
	case m.Sum().IsMonotonic():
		return addPoints(s, f, o, m.Sum().DataPoints(), now, (*series).setCounter)
	default:
		return addPoints(s, f, o, m.Sum().DataPoints(), now, (*series).setGauge)
	}
}

func (s *store) familyOf(m pmetric.Metric, now time.Time) (*family, error) {
	kind, err := kindOf(m)
	if err != nil {
		return nil, err
	}
	s.key = s.key[:0].withText(m.Name()).withText(m.Unit()).withNumber(int64(m.Type())).withNumber(int64(kind))
	name, err := s.names.get(s.key, now, func() (string, error) { return familyName(m, kind) })
	if err != nil {
		return nil, err
	}
	f := s.families[name]
	if f == nil {
		f = newFamily(name, m.Description(), kind)
		s.families[name] = f
	}
	if f.exposed.GetType() != kind {
		return nil, fmt.Errorf("%s is already served as a %s", name, strings.ToLower(f.exposed.GetType().String()))
	}
	return f, nil
}

func (s *store) dropIfEmpty(f *family) {
	if len(f.series) == 0 {
		delete(s.families, f.exposed.GetName())
	}
}

// point is what the points of every type of metric have in common.
type point interface {
	Attributes() pcommon.Map
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

type points[P point] interface {
	Len() int
	At(int) P
}

var errBucketLabel = errors.New("a histogram cannot have the label le, which names its buckets")

// addPoints begins and ends series, and calls set for each point that is the latest of its series.
func addPoints[P point, Slice points[P]](s *store, f *family, o *origin, all Slice, now time.Time, set func(*series, P)) error {
	var first error
	for i := range all.Len() {
		p := all.At(i)
		s.key = s.key[:0].withAttributes(p.Attributes())
		labels, err := o.labelSets.get(s.key, now, func() (*labelSet, error) { return o.translate(p.Attributes()) })
		if err == nil && f.exposed.GetType() == dto.MetricType_HISTOGRAM && labels.has(model.BucketLabel) {
			err = errBucketLabel
		}
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		if p.Flags().NoRecordedValue() {
			f.end(labels)
			s.gathered = nil
			continue
		}
		known := f.series[labels.id]
		if known == nil {
			known = f.begin(labels)
		}
		if p.Timestamp() < known.timestamp {
			continue
		}
		if known.origin != o { // The series is new, or its target_info may be.
			known.origin = o
			s.gathered = nil
		}
		known.timestamp, known.received = p.Timestamp(), now
		set(known, p)
	}
	return first
}

// expire forgets what is too old, and reports whether that ended a series.
func (s *store) expire(now time.Time) (ended bool) {
	if !now.After(s.nextExpiry) {
		return false
	}
	limit, oldest := now.Add(-s.expiration), now
	for _, f := range s.families {
		for _, known := range f.series {
			switch {
			case known.received.Before(limit):
				f.end(known.labels)
				s.gathered, ended = nil, true
			case known.received.Before(oldest):
				oldest = known.received
			}
		}
		s.dropIfEmpty(f)
	}
	s.nextExpiry = oldest.Add(s.expiration)

	s.names.forgetUnusedSince(limit)
	s.origins.forgetUnusedSince(limit)
	for _, o := range s.origins {
		o.value.labelSets.forgetUnusedSince(limit)
	}
	return ended
}

// gather returns the families by name. They are valid until the store next changes.
func (s *store) gather() []*dto.MetricFamily {
	if s.gathered != nil {
		return s.gathered
	}
	families := maps.Clone(s.families)
	info := s.targetInfo()
	if len(info.series) > 0 {
		families[info.exposed.GetName()] = info
	}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		s.gathered = append(s.gathered, families[name].sorted())
	}
	return s.gathered
}

// targetInfo has one series for each job and instance, so that queries can join on those two.
func (s *store) targetInfo() *family {
	chosen := map[target]*labelSet{}
	for _, f := range s.families {
		for _, known := range f.series {
			labels, rival := known.origin.targetInfo, chosen[known.origin.target]
			if labels != nil && labels != rival && (rival == nil || labels.compare(rival) < 0) {
				chosen[known.origin.target] = labels
			}
		}
	}
	info := newFamily(otlptranslator.TargetInfoMetricName, "Target metadata", dto.MetricType_GAUGE)
	for _, labels := range chosen {
		info.begin(labels).exposed.Gauge = &dto.Gauge{Value: new(1.0)}
	}
	return info
}
