package model

import "math/bits"

// Histogram is a distribution in the form that OTLP gives it. Counts has one
// element more than Bounds, and a bucket includes its upper bound.
type Histogram struct {
	// Bounds is shared, and must not be changed.
	Bounds []float64
	Counts []uint64
	Count  uint64
	Sum    float64
}

// DurationHistogram counts durations, in the buckets of NIXL's own exporter.
type DurationHistogram struct{ histogram }

// Histogram returns the distribution in seconds.
func (h *DurationHistogram) Histogram() Histogram { return h.export(durationScale) }

// Observe counts a duration in microseconds.
func (h *DurationHistogram) Observe(microseconds int64) { h.observe(durationScale, microseconds) }

// SizeHistogram counts sizes, in buckets that grow by a factor of four.
type SizeHistogram struct{ histogram }

// Histogram returns the distribution in bytes.
func (h *SizeHistogram) Histogram() Histogram { return h.export(sizeScale) }

// Observe counts a size in bytes.
func (h *SizeHistogram) Observe(bytes int64) { h.observe(sizeScale, bytes) }

var (
	durationScale = newScale(1e6, 10, 25, 50, 100, 250, 500, 1e3, 2.5e3, 5e3, 1e4, 2.5e4, 5e4, 1e5, 2.5e5, 5e5, 1e6, 5e6, 1e7)
	sizeScale     = newScale(1, 1<<10, 1<<12, 1<<14, 1<<16, 1<<18, 1<<20, 1<<22, 1<<24, 1<<26, 1<<28, 1<<30, 1<<32)
)

const maxBuckets = 19

// scale is a set of bounds in the ring's whole units, so that a value on a
// bound is not rounded into the next bucket.
type scale struct {
	bounds   []int64
	perUnit  float64
	exported []float64
	// first is the lowest bucket for a value of each length in bits.
	first [64]uint8
}

func newScale(perUnit float64, bounds ...int64) *scale {
	s := &scale{bounds: bounds, perUnit: perUnit}
	for _, bound := range bounds {
		s.exported = append(s.exported, float64(bound)/perUnit)
		for length := bits.Len64(uint64(bound)) + 1; length < len(s.first); length++ {
			s.first[length]++
		}
	}
	return s
}

type histogram struct {
	counts [maxBuckets]uint64
	sum    int64
}

func (h *histogram) observe(s *scale, value int64) {
	i := int(s.first[bits.Len64(uint64(value))])
	for i < len(s.bounds) && value > s.bounds[i] {
		i++
	}
	h.counts[i]++
	AddUp(&h.sum, value)
}

func (h *histogram) add(other *histogram) {
	for i, n := range other.counts {
		h.counts[i] += n
	}
	AddUp(&h.sum, other.sum)
}

func (h histogram) export(s *scale) Histogram {
	out := Histogram{Bounds: s.exported, Counts: h.counts[:len(s.bounds)+1], Sum: float64(h.sum) / s.perUnit}
	for _, n := range out.Counts {
		out.Count += n
	}
	return out
}
