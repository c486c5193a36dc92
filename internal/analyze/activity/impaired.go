package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// impairment is the gravest condition that a workload is under.
type impairment struct {
	// condition is an index into model.Conditions.
	condition int
	since     time.Time
}

// AddImpairedTime completes the snapshot's Activities. Call it after AddMotion, and
// after the ports have been judged.
//
// A condition that holds counts for the whole time since the last snapshot. One
// that took longer to confirm also counts back to when it was first seen.
func (t *Tracker) AddImpairedTime(snap *model.Snapshot) {
	impairments := impairmentsOf(snap)
	for i := range snap.Activities {
		a := &snap.Activities[i]
		w := t.workloads[a.Workload]
		if under, impaired := impairments[a.Workload]; impaired {
			from := slices.MinFunc([]time.Time{w.previous, cmp.Or(under.since, w.previous)}, time.Time.Compare)
			from = slices.MaxFunc([]time.Time{from, w.arrived, w.counted}, time.Time.Compare)
			w.Impaired[under.condition] += max(0, snap.Time.Sub(from))
			w.counted = snap.Time
		}
		a.Impaired = w.Impaired
	}
}

func impairmentsOf(snap *model.Snapshot) map[model.Workload]impairment {
	impairments := map[model.Workload]impairment{}
	for i := range snap.Devices {
		d := &snap.Devices[i]
		for _, v := range d.Verdicts {
			if !v.Holds {
				continue
			}
			found := impairment{condition: v.Condition.Index()}
			if v.Fault != nil {
				found.since = v.Fault.Since
			}
			for _, id := range d.WorkloadsOn(v.Port) {
				if known, ok := impairments[id]; (!ok || found.condition < known.condition) && !slices.Contains(v.Unaffected, id) {
					impairments[id] = found
				}
			}
		}
	}
	return impairments
}
