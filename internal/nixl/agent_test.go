package nixl

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/nixl/ring"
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

func TestSumsStopAtTheLargestValue(t *testing.T) {
	var totals Totals
	totals.count([]ring.Event{{Type: ring.RxBytes, Value: math.MaxInt64}, {Type: ring.RxBytes, Value: math.MaxInt64}})
	totals.Add(&totals)
	assert.Equal(t, int64(math.MaxInt64), totals.Operations[Read].Bytes)
	assert.InEpsilon(t, float64(math.MaxInt64), totals.Operations[Read].Size.Histogram().Sum, 1e-9)
}

func TestAddingTotalsEqualsCountingTogether(t *testing.T) {
	events := rapid.SliceOf(rapid.Custom(func(t *rapid.T) ring.Event {
		return ring.Event{Type: ring.Type(rapid.IntRange(0, int(ring.Unknown)).Draw(t, "type")), Value: rapid.Int64Min(0).Draw(t, "value")}
	}))
	rapid.Check(t, func(t *rapid.T) {
		first, second := events.Draw(t, "first"), events.Draw(t, "second")
		var a, b, both Totals
		a.count(first)
		b.count(second)
		a.Add(&b)
		both.count(append(first, second...))
		assert.Equal(t, both, a)
	})
}
