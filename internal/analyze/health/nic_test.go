package health

import (
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

var (
	hardwareDowns = &model.CounterSpec{Name: model.LinkDowned, Dir: model.Standard, Max: 255}
	softwareDowns = &model.CounterSpec{Name: model.LinkDowned, Dir: model.PortHardware}
	symbolErrors  = &model.CounterSpec{Name: "symbol_error", Max: 65535, Terms: []model.Term{{Sum: model.SymbolErrors}}}
	receiveErrors = &model.CounterSpec{Name: "port_rcv_errors", Max: 65535, Terms: []model.Term{{Sum: model.ReceiveErrors}}}
)

// nic is a device with a shortcut to its first port.
type nic struct {
	model.Device
	port         *model.Port
	carrierFalls model.Optional[int64]
	hidden       bool
	// passedThrough says that a guest's driver has the function.
	passedThrough bool
	// unread leaves nothing of the device in the snapshot but its listing, and dead
	// does so because its firmware does not answer.
	unread, dead bool
}

// plug adds a healthy software device with one port.
func (h *host) plug(name string) *nic {
	h.inodes++
	n := &nic{Device: model.Device{ID: model.DeviceID{Inode: h.inodes}, Name: name}}
	n.UsersListed, n.Ports = true, []model.Port{{
		Number: 1, LinkLayer: model.LinkInfiniBand, Described: true,
		Counters: []model.Counter{{CounterSpec: hardwareDowns}, {CounterSpec: symbolErrors}, {CounterSpec: receiveErrors}},
	}}
	n.port = &n.Ports[0]
	n.PCIe.Hops = []model.PCIeHop{hop("slot of " + name)}
	n.up().gbps(400)
	h.nics = append(h.nics, n)
	return n
}

// plugAdapters adds adapters of one model, named a0, a1 and so on.
func (h *host) plugAdapters(count int) (all []*nic) {
	for i := range count {
		n := h.plug(fmt.Sprint("a", i)).at(fmt.Sprintf("0000:%02x:00.0", i))
		n.Identity = model.Some(model.Identity{BoardID: "board", Firmware: "1.0", NodeGUID: fmt.Sprint("guid", i)})
		all = append(all, n)
	}
	return all
}

func (h *host) plugVirtual(name string, parent *nic, owner model.Workload) *nic {
	n := h.plug(name)
	n.Kind, n.Parent = model.VirtualFunction, parent.Name
	n.Owner, n.port.Counters = owner, nil
	return n
}

// reload registers n anew.
func (h *host) reload(n *nic) *nic {
	h.inodes++
	n.ID, n.hidden = model.DeviceID{Inode: h.inodes}, false
	return n
}

// reading returns what the sources would put in a snapshot.
func (n *nic) reading() model.Device {
	d := n.Device
	d.GUID, d.Board = d.Identity.Value.NodeGUID, d.Identity.Value.BoardID
	if n.unread || n.dead {
		d.Readings, d.Use = model.Readings{Identity: d.Identity, Ports: []model.Port{{Number: n.port.Number, StateFailed: n.dead}}}, model.Use{}
		return d
	}
	if d.Kind.Virtual() {
		d.PCIe = model.PCIe{}
	}
	d.Ports, d.Users = slices.Clone(d.Ports), slices.Clone(d.Users)
	for i := range d.Ports {
		p := &d.Ports[i]
		p.Counters = slices.Clone(p.Counters)
		if !p.Bond {
			p.Links = []model.Link{{Interface: "eth0", BitsPerSecond: p.BitsPerSecond, CarrierFalls: n.carrierFalls}}
		}
	}
	return d
}

func hop(port string) model.PCIeHop {
	speed, lanes := model.Some[int64](32*giga), model.Some[int64](16)
	return model.PCIeHop{Port: port, Speed: speed, Lanes: lanes, PCIeLimits: model.PCIeLimits{SpeedLimit: speed, LanesLimit: lanes}}
}

// addPort gives the device a second port like its first.
func (n *nic) addPort() *model.Port {
	second := *n.port
	second.Number, second.Counters = 2, slices.Clone(second.Counters)
	n.Ports = append(n.Ports, second)
	n.port = &n.Ports[0]
	return &n.Ports[1]
}

// carried says that the port has carried RDMA traffic.
func (n *nic) carried() *nic { n.port.HasCarried = true; return n }

func (n *nic) at(address string) *nic { n.PCIAddress = address; return n }

func (n *nic) state(s model.PortState) *nic { n.port.State = model.Some(s); return n }
func (n *nic) up() *nic                     { return n.state(model.PortActive) }
func (n *nic) down() *nic                   { return n.state(1) }

// ethernet makes the port one of Ethernet, with its interface in a state.
func (n *nic) ethernet(state model.InterfaceState) *nic {
	n.port.LinkLayer, n.port.InterfaceState = model.LinkEthernet, state
	return n
}

// bond gives the port the members eth0 and eth1.
func (n *nic) bond() *nic {
	n.ethernet(model.InterfaceUp).port.Bond = true
	for i := range 2 {
		n.port.Links = append(n.port.Links, model.Link{Interface: fmt.Sprint("eth", i), Carrier: model.Some(true), BitsPerSecond: n.port.BitsPerSecond})
	}
	return n
}

// onOwnFunctions puts each member of a bond on a function of the device's adapter.
func (n *nic) onOwnFunctions() *nic {
	for i := range n.port.Links {
		n.port.Links[i].PCIAddress = fmt.Sprint(evidence.SlotOf(n.PCIAddress), ".", i)
	}
	return n
}

func (n *nic) gbps(speed int64) *nic {
	n.port.BitsPerSecond = model.Some(speed * giga)
	return n
}

// pcie sets the link to the device's slot.
func (n *nic) pcie(speed, lanes int64) *nic {
	n.PCIe.Hops = []model.PCIeHop{hop("slot of " + n.Name)}
	n.PCIe.Hops[0].Speed.Value, n.PCIe.Hops[0].Lanes.Value = speed*giga, lanes
	return n
}

// fatalErrors sets the total of the PCIe port above the device.
func (n *nic) fatalErrors(total int64) {
	n.PCIe.Uncorrected = []model.PCIeErrors{{Place: "root", Severity: "fatal", Total: model.Total{Value: total}}}
}

func (n *nic) linkDowned(value int64) *nic { n.port.Counters[0].Value = value; return n }

// count adds to a counter, as far as it goes.
func (n *nic) count(spec *model.CounterSpec, rise int64) *nic {
	for i := range n.port.Counters {
		if c := &n.port.Counters[i]; c.CounterSpec == spec {
			c.Value = min(c.Value+rise, c.Max)
		}
	}
	return n
}

// ethtoolDowns sets the counters of the interfaces eth0, eth1 and so on.
func (n *nic) ethtoolDowns(values ...int64) *nic {
	for i, value := range values {
		n.statistic(model.EthernetKey{Kind: model.LinkDowns, Interface: fmt.Sprint("eth", i)}).Value = value
	}
	return n
}

// statistic returns an ethtool statistic, which is 0 at first.
func (n *nic) statistic(key model.EthernetKey) *model.EthernetCounter {
	i := slices.IndexFunc(n.port.Ethernet, func(c model.EthernetCounter) bool { return c.EthernetKey == key })
	if i < 0 {
		i, n.port.Ethernet = len(n.port.Ethernet), append(n.port.Ethernet, model.EthernetCounter{EthernetKey: key})
	}
	return &n.port.Ethernet[i]
}

var priority3 = model.EthernetKey{Kind: model.PauseMicroseconds, Interface: "eth0", Priority: 3}

// pause adds a share of one interval to a time of pause.
func (n *nic) pause(key model.EthernetKey, share float64) *nic {
	n.statistic(key).Value += int64(share * float64(interval.Microseconds()))
	return n
}

func (n *nic) usedBy(ids ...model.Workload) *nic {
	n.Users = nil
	for _, id := range ids {
		n.Users = append(n.Users, model.Usage{Workload: id})
	}
	return n
}
