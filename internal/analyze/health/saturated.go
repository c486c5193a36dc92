package health

import (
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// checkSaturation raises an event when a counter reaches its maximum, except on
// an ignored device, or on a port that is known to be unused.
func (m *Monitor) checkSaturation(d *device) {
	m.checkCounters(d, model.AnyPort, &d.Saturated, d.seen.Counters)
	for _, p := range d.Ports {
		if p.active() || p.shouldWork() || p.State == 0 {
			m.checkCounters(d, p.Number, &p.Saturated, p.read.Counters)
		}
	}
}

// checkCounters keeps in stuck the names of the counters that were at their
// maximum when they were last read.
func (m *Monitor) checkCounters(d *device, number int, stuck *[]string, counters []model.Counter) {
	for i := range counters {
		c := &counters[i]
		if c.Max == 0 {
			continue
		}
		switch at := slices.Index(*stuck, c.Name); {
		case c.Saturated() && at < 0 && !d.ignored:
			*stuck = append(*stuck, c.Name)
			e := model.Event{Name: model.CounterSaturated, Port: number, Counter: c.Name}
			e.Workloads = m.workloadsOn(m.now, func(p *port) bool { return p.device == d && (number == model.AnyPort || p.Number == number) })
			m.raise(d, e, fmt.Sprintf("has %s stuck at its maximum of %d, which hides any further rise; clear it, as with perfquery -R", c.Name, c.Max))
		case !c.Saturated() && at >= 0:
			*stuck = slices.Delete(*stuck, at, at+1)
		}
	}
}
