package nixl

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

func TestSumsStopAtTheLargestValue(t *testing.T) {
	var totals model.AgentTotals
	count(&totals, []ring.Event{{Type: ring.RxBytes, Value: math.MaxInt64}, {Type: ring.RxBytes, Value: math.MaxInt64}})
	totals.Add(&totals)
	assert.Equal(t, int64(math.MaxInt64), totals.Operations[model.Read].Bytes)
	assert.InEpsilon(t, float64(math.MaxInt64), totals.Operations[model.Read].Size.Histogram().Sum, 1e-9)
}

func TestAddingTotalsEqualsCountingTogether(t *testing.T) {
	events := rapid.SliceOf(rapid.Custom(func(t *rapid.T) ring.Event {
		return ring.Event{Type: ring.Type(rapid.IntRange(0, int(ring.Unknown)).Draw(t, "type")), Value: rapid.Int64Min(0).Draw(t, "value")}
	}))
	rapid.Check(t, func(t *rapid.T) {
		first, second := events.Draw(t, "first"), events.Draw(t, "second")
		var a, b, both model.AgentTotals
		count(&a, first)
		count(&b, second)
		a.Add(&b)
		count(&both, append(first, second...))
		assert.Equal(t, both, a)
	})
}
