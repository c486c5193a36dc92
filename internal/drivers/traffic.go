package drivers

import (
	"maps"
	"math"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Traffic adds up the counters of one port into its flows.
type Traffic struct {
	flows [model.Flows]struct {
		total      int64
		have, need int
	}
}

// Add counts a value toward the flow that its counter has a share in, if any.
// A value that is stuck at its maximum, or too large to scale, spoils the flow.
func (t *Traffic) Add(s *model.CounterSpec, value int64) {
	if s.Share.Scale == 0 {
		return
	}
	f := &t.flows[s.Share.Flow]
	f.need = s.Share.Terms
	if s.Max != 0 && value == s.Max || value > (math.MaxInt64-f.total)/s.Share.Scale {
		return
	}
	f.total += value * s.Share.Scale
	f.have++
}

// Total returns a flow in bytes or packets, if all its terms were added.
func (t *Traffic) Total(flow model.Flow) (int64, bool) {
	f := t.flows[flow]
	return f.total, f.need > 0 && f.have == f.need
}

// BytesOf adds up the bytes in a set of hardware counters of any driver, such
// as the counters of one process.
func BytesOf(values map[string]int64) *Traffic {
	var t Traffic
	names := Listing{model.PortHardware: slices.Collect(maps.Keys(values))}
	for _, s := range unknown.PlanPort(names, &Selection{Bytes: true}, false) {
		t.Add(s, values[s.Name])
	}
	return &t
}
