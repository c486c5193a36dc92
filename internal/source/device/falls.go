package device

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// afterFallRow ends a table. It does not wait for slow hardware counters, among which
// only Soft-RoCE has a count of falls.
func afterFallRow(stepsOf func(*run) []*step) row {
	return row{
		Group: stateGroup, Steps: stepsOf, MaxPause: statePause, Serial: true,
		After: []steps.Group{stateGroup, errorsGroup, descriptionGroup, carrierGroup, ethtoolGroup},
	}
}

// stateAfterFall reads an active port's state again if its count of falls is higher
// than at the last reading. The link may have fallen since the state was read, and
// would otherwise pass for one that has bounced.
func (p *port) stateAfterFall(run *run) []*step {
	before := p.falls
	if p.falls = p.countFalls(); p.falls <= before || !p.values.State.Value.IsActive() {
		return nil
	}
	again := slices.Concat(p.carrierSteps(run), p.stateByNetlink(run), p.stateByFiles(run), p.flagSteps(run))
	return slices.DeleteFunc(again, func(s *step) bool { return s == nil || run.Failed(s) })
}

// countFalls adds up every counter of falls that has been read. One fall
// can be in several of them.
func (p *port) countFalls() (total int64) {
	for i := range p.values.Counters {
		if c := &p.values.Counters[i]; c.Name == model.LinkDowned {
			total += c.Value
		}
	}
	for i := range p.values.Ethernet {
		if c := &p.values.Ethernet[i]; c.Kind == model.LinkDowns {
			total += c.Value
		}
	}
	for i := range p.readings.links {
		total += p.readings.links[i].CarrierFalls.Value
	}
	return total
}
