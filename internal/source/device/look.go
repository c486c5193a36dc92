package device

import (
	"context"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// Look implements source.Looker. It reads the state and the carrier of the ports in
// focus, into their entries in the last snapshot.
func (s *Source) Look(ctx context.Context, snap *model.Snapshot, focus source.Focus) {
	var waits []func()
	for i := range snap.Devices {
		d := &snap.Devices[i]
		if r := s.readers[d.Key]; r != nil && r.layout != nil && focus.HasDevice(d.Key) {
			ports := slices.DeleteFunc(slices.Clone(r.ports), func(p *port) bool { return !focus.Has(d.Key, p.number) })
			waits = append(waits, r.startLook(ctx, snap, s.inventory.Reopen(ctx, i), d, ports))
		}
	}
	for _, wait := range waits {
		wait()
	}
}

func (r *reader) startLook(ctx context.Context, snap *model.Snapshot, h *handle, d *model.Device, ports []*port) (wait func()) {
	before := make([]model.Port, len(ports))
	for i, p := range ports {
		before[i], p.values.State = *p.values, model.Optional[model.PortState]{}
	}
	each := func(stepsOf func(*port, *run) []*step) func(*run) []*step {
		return func(run *run) []*step { return stepsOfPorts(ports, stepsOf, run) }
	}
	look := r.runner.StartPart(ctx, snap.Time, h, []row{
		{Group: stateGroup, Steps: each((*port).stateByNetlink), MaxPause: statePause},
		{Group: stateGroup, Steps: each((*port).stateByFiles), MaxPause: statePause, After: []steps.Group{stateGroup}},
		{Group: descriptionGroup, Steps: each((*port).flagSteps), After: []steps.Group{stateGroup}},
		{Group: carrierGroup, Steps: each((*port).carrierSteps)},
		afterFallRow(each((*port).stateAfterFall)),
	})
	return func() {
		look.Wait()
		r.closeDirectory()
		for i, p := range ports {
			if !p.values.State.Valid { // The next scrape will say what is wrong.
				*p.values, d.Answering = before[i], false
				continue
			}
			p.updateLinks(&before[i])
			if p.values.State != before[i].State { // An idle adapter may have slowed its PCIe link.
				for j := range d.PCIe.Hops {
					d.PCIe.Hops[j].Speed, d.PCIe.Hops[j].Lanes = model.Optional[int64]{}, model.Optional[int64]{}
				}
			}
		}
	}
}

// updateLinks takes the carriers that a look has read. A link that has come up may
// have another speed than before, so that is no longer known.
func (p *port) updateLinks(before *model.Port) {
	v := p.values
	for i := range v.Links {
		link := &v.Links[i]
		wasUp := before.IsUp(link)
		if len(p.readings.links) == len(v.Links) {
			link.Carrier, link.CarrierFalls = p.readings.links[i].Carrier, p.readings.links[i].CarrierFalls
		}
		if link.Trouble = ""; !wasUp {
			link.BitsPerSecond = model.Optional[int64]{}
		}
	}
	if v.State != before.State {
		v.BitsPerSecond = model.Optional[int64]{}
	}
}
