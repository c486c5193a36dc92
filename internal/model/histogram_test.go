package model

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBucketsIncludeTheirUpperBound(t *testing.T) {
	for _, s := range []*scale{durationScale, sizeScale} {
		var h histogram
		h.observe(s, 0)
		for _, bound := range s.bounds {
			h.observe(s, bound)
			h.observe(s, bound+1)
		}
		h.observe(s, math.MaxInt64)
		for bucket, n := range h.export(s).Counts {
			assert.EqualValues(t, 2, n, "bucket %d", bucket)
		}
	}
}

func TestDurationBoundsAreNIXLsInSeconds(t *testing.T) {
	want := []float64{10e-6, 25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5, 10}
	assert.Equal(t, want, new(DurationHistogram).Histogram().Bounds)
}
