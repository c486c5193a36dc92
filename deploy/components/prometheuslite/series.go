package prometheuslite

import (
	"time"

	dto "github.com/prometheus/client_model/go"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// series has the latest point of one set of labels.
type series struct {
	// exposed is what expfmt encodes. A gauge or a counter in it points to value.
	exposed dto.Metric
	value   float64
	labels  *labelSet
	origin  *origin
	// start and timestamp are the point's own, and received is by the exporter's clock.
	start, timestamp pcommon.Timestamp
	received         time.Time
}

func (s *series) setGauge(p pmetric.NumberDataPoint) {
	s.value = valueOf(p)
	if s.exposed.Gauge == nil {
		s.exposed.Gauge = &dto.Gauge{Value: &s.value}
	}
}

func (s *series) setCounter(p pmetric.NumberDataPoint) {
	s.value = valueOf(p)
	start := p.StartTimestamp()
	if s.exposed.Counter == nil || start != s.start {
		s.exposed.Counter = &dto.Counter{Value: &s.value, CreatedTimestamp: created(start)}
		s.start = start
	}
}

func (s *series) setHistogram(p pmetric.HistogramDataPoint) {
	h := &dto.Histogram{SampleCount: new(p.Count()), SampleSum: new(p.Sum()), CreatedTimestamp: created(p.StartTimestamp())}
	var count uint64
	for i, bound := range p.ExplicitBounds().All() {
		if i < p.BucketCounts().Len() {
			count += p.BucketCounts().At(i)
		}
		h.Bucket = append(h.Bucket, &dto.Bucket{UpperBound: new(bound), CumulativeCount: new(count)})
	}
	s.exposed.Histogram = h
}

func valueOf(p pmetric.NumberDataPoint) float64 {
	if p.ValueType() == pmetric.NumberDataPointValueTypeInt {
		return float64(p.IntValue())
	}
	return p.DoubleValue()
}

// created returns nil for a start that is unknown.
func created(start pcommon.Timestamp) *timestamppb.Timestamp {
	if start.AsTime().Unix() <= 0 {
		return nil
	}
	return timestamppb.New(start.AsTime())
}
