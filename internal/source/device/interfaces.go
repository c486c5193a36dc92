package device

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// portInterfaces is what is kept for reading the network interfaces of a port.
// On Ethernet they know more of the cables than the RDMA port does.
type portInterfaces struct {
	// interfaceStep is nil when what it starts from has changed.
	interfaceStep *step
	// interfaceWasHidden says that the interface has just been renamed or moved.
	interfaceWasHidden bool
	// netlinkInterface is valid once netlink has answered. It is then empty if the
	// port has no interface in our namespace.
	netlinkInterface model.Optional[string]
	interfaces       model.Optional[interfaces]

	flagStep, carrierStep, speedStep *step
	ethtoolReads                     []*step
	// ipoibStep is the one of ethtoolReads, if the port has an IPoIB interface.
	ipoibStep *step
	readings  interfaceReadings
}

// interfaces are those of one port.
type interfaces struct {
	// carrier carries the port's traffic, and may be a bond.
	carrier sysfs.Netdev
	// members has the bond's members, or else the carrier. It is nil on InfiniBand.
	members []sysfs.Netdev
	bond    bool
}

// interfaceReadings has the latest scrape's values of each member, if they were read.
type interfaceReadings struct {
	links  []model.Link
	speeds []int64
}

func (p *port) interfaceSteps(run *run) []*step {
	// An ethtool call fails for an interface that was renamed or has left its bond.
	if p.interfaceStep == nil || slices.ContainsFunc(p.ethtoolReads, run.Failed) || p.interfaceWasHidden {
		named, number := cmp.Or(p.netlinkInterface.Value, p.addresses.Interface), p.number
		ethernet, elsewhere := p.layer == model.LinkEthernet, p.mayBeElsewhere()
		p.interfaceWasHidden = false
		p.interfaceStep = steps.New(p.dir+" interface",
			func(h *handle) (interfaces, error) { return findInterfaces(h, number, named, ethernet, elsewhere), nil },
			p.keepInterfaces).Every(addressPeriod)
	}
	return []*step{p.interfaceStep}
}

// mayBeElsewhere reports whether the port's interface may be in another namespace,
// as those of virtual functions often are. An interface of that name in our
// namespace would then be another device's.
func (p *port) mayBeElsewhere() bool {
	return p.netlinkInterface.Value == "" && (p.netlinkInterface.Valid || p.handle.Kind.Virtual())
}

func findInterfaces(h *handle, number int, name string, ethernet, elsewhere bool) interfaces {
	if name == "" {
		name = h.Tree.Interface(h.Base, number)
	}
	// The host's sysfs shows the interface even if our own namespace does not have it.
	if name == "" || !ethernet || elsewhere && !h.Tree.HasInterfaces(h.Base) {
		return interfaces{carrier: sysfs.Netdev{Name: name}}
	}
	// A GID may name a bond of several adapters, of which only one cable is this port's.
	if h.Tree.JoinsDevices(name) {
		name = cmp.Or(h.Tree.Interface(h.Base, number), name)
	}
	found := interfaces{carrier: h.Tree.FindNetdev(h.Base, h.Tree.Carrier(name))}
	for _, member := range h.Tree.Members(found.carrier.Name) {
		found.bond = member != found.carrier.Name
		found.members = append(found.members, h.Tree.FindNetdev(h.Base, member))
	}
	// A bond lists its members as they joined, but its port describes the first function's.
	slices.SortStableFunc(found.members, func(a, b sysfs.Netdev) int { return cmp.Compare(a.PCIAddress, b.PCIAddress) })
	return found
}

func (p *port) keepInterfaces(found interfaces) {
	p.interfaces, p.readings = model.Some(found), interfaceReadings{}
	p.flagStep = steps.New(p.dir+" interface's flags",
		func(h *handle) (model.InterfaceState, error) { return h.Tree.InterfaceState(found.carrier) },
		func(state model.InterfaceState) {
			p.values.InterfaceState = state
			p.interfaceWasHidden = state == model.InterfaceHidden && found.carrier.Dir != ""
		})
	p.carrierStep = steps.New(p.dir+" interface's carrier",
		func(h *handle) ([]model.Link, error) {
			return eachMember(found, func(n sysfs.Netdev) (model.Link, error) { return readCarrier(h, n, found.bond) })
		},
		func(links []model.Link) { p.readings.links = links }).Partial()
	p.speedStep = steps.New(p.dir+" interface's speed",
		func(h *handle) ([]int64, error) { return eachMember(found, h.Tree.Speed) },
		p.keepSpeeds).Cached(addressPeriod)
	p.planEthtool()
}

// eachMember gives the zero value for a member that sysfs does not show.
func eachMember[T any](found interfaces, read func(sysfs.Netdev) (T, error)) (values []T, first error) {
	values = make([]T, len(found.members))
	for i, member := range found.members {
		if member.Dir != "" {
			var err error
			values[i], err = read(member)
			first = cmp.Or(first, err)
		}
	}
	return values, first
}

func readCarrier(h *handle, n sysfs.Netdev, bond bool) (link model.Link, err error) {
	link.CarrierFalls, err = h.Tree.CarrierFalls(n)
	if err != nil || !bond {
		return link, err
	}
	link.Carrier, err = h.Tree.HasCarrier(n)
	link.LeftOut = link.Carrier.Value && h.Tree.IsLeftOut(n)
	return link, err
}

// ownsLinks reports whether the port's cables are its own to describe.
func (p *port) ownsLinks() bool {
	return !p.handle.ParentIsRead && p.layout.roleOf(p.number) != model.Representor
}

// flagSteps spares the many virtual functions while they are active.
func (p *port) flagSteps(*run) []*step {
	if p.layer != model.LinkEthernet || !p.ownsLinks() && p.values.State.Value.IsActive() {
		return nil
	}
	return []*step{p.flagStep}
}

func (p *port) carrierSteps(*run) []*step {
	if !p.ownsLinks() || p.interfaces.Value.members == nil {
		return nil
	}
	return []*step{p.carrierStep}
}

// readsSpeed reports whether the port takes its speed from its interfaces.
func (p *port) readsSpeed() bool {
	return p.mayUseEthtool() && p.ownsLinks() && p.interfaces.Value.members != nil
}

// describeLinks gives the port a link for each cable, with the best speed that is known of it.
func (p *port) describeLinks() {
	v, found := p.values, p.interfaces.Value
	rate := v.BitsPerSecond
	// A further plane shows the first one's rate.
	if p.layer == model.LinkEthernet && p.layout.driver.IsMadeUp(rate.Value) || v.Role == model.OtherUplink {
		rate = model.Optional[int64]{}
	}
	if found.members == nil {
		v.Links = append(v.Links, model.Link{BitsPerSecond: rate})
		return
	}

	v.Bond, v.PhysicalName = found.bond, found.carrier.PhysicalName
	var fastest int64
	for i, member := range found.members {
		var link model.Link
		if len(p.readings.links) == len(found.members) {
			link = p.readings.links[i]
		}
		link.Interface, link.PCIAddress = member.Name, member.PCIAddress
		link.Local = p.handle.Tree == p.handle.Host && !p.interfaceIsElsewhere()
		switch speeds := p.readings.speeds; {
		case len(speeds) == len(found.members) && speeds[i] > 0:
			link.BitsPerSecond, fastest = model.Some(speeds[i]), max(fastest, speeds[i])
		case len(speeds) != len(found.members) && p.readsSpeed():
			// The rate may differ from the speed that could not be read just now.
		case i == 0: // A bond's rate is that of its first member.
			link.BitsPerSecond = rate
		}
		v.Links = append(v.Links, link)
	}
	if fastest > 0 {
		v.BitsPerSecond = model.Some(fastest)
	}
}
