package device

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// stateAfterFall reads an active port's state again if this scrape has counted a new
// fall. The link may have fallen since the first reading, and would otherwise pass
// for one that has bounced.
func (p *port) stateAfterFall(run *run) []*step {
	before := p.falls
	if p.falls = p.countFalls(); p.falls <= before || !p.values.State.Value.IsActive() || !p.wants.verdicts {
		return nil
	}
	return slices.Concat(p.carrierSteps(run), p.stateByNetlink(run), p.stateByFiles(run), p.flagSteps(run))
}

// countFalls adds up every counter of falls that this scrape has read. One fall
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
