package drivers

import (
	"maps"
	"math"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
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

// BytesOf adds up the bytes in a counter set of any driver, from the counters that
// the filter allows.
func BytesOf(set model.CounterSet, filter glob.Filter) (received, sent model.Optional[model.Total]) {
	values := make(map[string]int64, len(set.Values))
	for _, v := range set.Values {
		values[v.Name] = v.Value
	}
	var t Traffic
	names := Listing{model.PortHardware: slices.Collect(maps.Keys(values))}
	for _, s := range unknown.PlanPort(names, &Selection{Filter: filter}, false) {
		t.Add(s, values[s.Name])
	}
	total := func(flow model.Flow) model.Optional[model.Total] {
		bytes, ok := t.Total(flow)
		return model.Optional[model.Total]{Value: model.Total{Value: bytes, Start: set.Start}, Valid: ok}
	}
	return total(model.BytesReceived), total(model.BytesSent)
}

// BytesOn returns a workload's own bytes on a port, if a counter set counts them.
func BytesOn(usage *model.Usage, port int) (received, sent model.Optional[model.Total]) {
	for _, set := range usage.CounterSets {
		if set.Port == port {
			received, sent = BytesOf(set, glob.Filter{})
		}
	}
	return received, sent
}
