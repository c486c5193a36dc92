package health

import (
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// saturated names the counters that were at their maximum when last read.
type saturated []string

func (m *Monitor) judgeCounters(d *device, port int, stuck *saturated, counters []model.Counter) {
	for i := range counters {
		c := &counters[i]
		if c.Max == 0 {
			continue
		}
		switch at := slices.Index(*stuck, c.Name); {
		case c.Saturated() && at < 0:
			*stuck = append(*stuck, c.Name)
			m.raise(d, model.Event{Name: model.CounterSaturated, Port: port, Counter: c.Name},
				fmt.Sprintf("has %s stuck at its maximum of %d, which hides any further rise; clear it, as with perfquery -R", c.Name, c.Max))
		case !c.Saturated() && at >= 0:
			*stuck = slices.Delete(*stuck, at, at+1)
		}
	}
}
