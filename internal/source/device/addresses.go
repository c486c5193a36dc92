package device

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// portAddresses is what is kept for describing a port: its GIDs and its network
// interface.
type portAddresses struct {
	gidStep, trafficClassStep *step
	// interfaceStep is nil when what it starts from has changed.
	interfaceStep *step

	addresses sysfs.Addresses
	// netlinkInterface is valid once netlink has answered. It is then empty if the
	// port has no interface in our namespace.
	netlinkInterface model.Optional[string]
	carrier          model.Optional[carrier]
	ethtoolReads     []*step
}

// carrier is the interface that carries a port's traffic. For a bond it has the
// members too, and otherwise just itself.
type carrier struct {
	name    string
	members []string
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

func (p *port) wantsAddresses() bool {
	return p.wants.gids || p.wants.portInfo || p.wants.deviceInfo || p.wantsEthtool()
}

func (p *port) addressSteps(*run) []*step {
	if !p.wantsAddresses() {
		return []*step{p.trafficClassStep}
	}
	return []*step{p.gidStep, p.trafficClassStep}
}

func (p *port) interfaceSteps(run *run) []*step {
	if !p.wantsAddresses() {
		return nil
	}
	// An ethtool call fails for an interface that was renamed or has left its bond.
	if p.interfaceStep == nil || slices.ContainsFunc(p.ethtoolReads, run.Failed) {
		named, number, ethernet := cmp.Or(p.netlinkInterface.Value, p.addresses.Interface), p.number, p.layer == model.LinkEthernet
		p.interfaceStep = steps.New(p.dir+" interface",
			func(h *handle) (carrier, error) {
				name := named
				if name == "" {
					name = h.Tree.Interface(h.Base, number)
				}
				if !ethernet || name == "" {
					return carrier{name: name}, nil
				}
				name = h.Tree.Carrier(name)
				return carrier{name, h.Tree.Members(name)}, nil
			},
			p.keepCarrier).Every(addressPeriod)
	}
	return []*step{p.interfaceStep}
}

func (p *port) keepCarrier(c carrier) {
	p.carrier = model.Some(c)
	p.planEthtool()
}

// describe adds what is read only now and then to the port's values.
func (p *port) describe() {
	v := p.values
	v.Uplink = slices.Contains(p.layout.uplinks, p.number)
	v.LinkLayer, v.GIDs, v.Interface, v.Described = p.layer, p.addresses.GIDs, p.carrier.Value.name, p.carrier.Valid
	v.HasCounterSets = p.hasCounterSets
	if !v.State.Valid {
		p.lastState = v.State
	}
}
