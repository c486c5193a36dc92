package device

import (
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// portAddresses is what is kept for reading a port's GIDs.
type portAddresses struct {
	gidStep, trafficClassStep *step
	addresses                 sysfs.Addresses
}

func (p *port) planAddresses() {
	dir, before := "/"+p.dir, p.addresses.Widened()
	p.interfaceStep = nil
	p.gidStep = steps.New(p.dir+"/gids",
		func(h *handle) (sysfs.Addresses, error) {
			// NVIDIA's driver stack shows a RoCE GID only inside its interface's namespace.
			now, err := inventory.Inside(h.View, func() (sysfs.Addresses, error) { return h.Tree.ReadAddresses(h.Dir()+dir, before) })
			if err == nil || len(now.GIDs) > len(before.GIDs) {
				before = now
			}
			return before, err
		},
		func(now sysfs.Addresses) {
			if now.Interface != p.addresses.Interface {
				p.interfaceStep = nil
			}
			p.addresses = now
		}).Every(addressPeriod).Partial()
}

func (p *port) addressSteps(*run) []*step {
	return []*step{p.gidStep, p.trafficClassStep}
}

// describe adds what is read only now and then to the port's values.
func (p *port) describe() {
	v := p.values
	v.Role = p.layout.roleOf(p.number)
	v.LinkLayer, v.GIDs, v.Interface, v.Described = p.layer, p.addresses.GIDs, p.interfaces.Value.carrier.Name, p.interfaces.Valid
	v.HasCounterSets = p.hasCounterSets
}
