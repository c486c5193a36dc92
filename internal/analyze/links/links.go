// Package links finds the ports that share a cable.
//
// Virtual functions, sub-devices and the PCI functions of one socket-direct port
// all show the same link. One port leads: it reports the link's errors and raises
// its events. Each of the others gets that port as its Leader.
package links

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Apply gives a leader to each port that shares another's link, and a group to each that
// can be compared with others.
func Apply(devices []model.Device) {
	var physical []*model.Device
	for i := range devices {
		if devices[i].Kind == model.PhysicalFunction {
			physical = append(physical, &devices[i])
		}
	}
	// The first function of a link leads it. One whose interface is set down cannot
	// tell whether the link works. Unlike the order of names, that of addresses stays the same.
	slices.SortStableFunc(physical, func(a, b *model.Device) int {
		return cmp.Or(cmp.Compare(portsSetDown(a), portsSetDown(b)), strings.Compare(a.PCIAddress, b.PCIAddress))
	})
	joinSocketDirect(physical)

	byName := make(map[string]*model.Device, len(physical))
	for _, d := range physical {
		byName[d.Name] = d
	}
	for i := range devices {
		d := &devices[i]
		for j := range d.Ports {
			switch p, parent := &d.Ports[j], byName[d.Parent]; {
			case p.Role == model.Representor:
				follow(p, d, firstUplink(d))
			case d.Kind.Virtual() && parent != nil:
				follow(p, parent, portUnder(d, p, parent))
			}
			d.Ports[j].Group = groupOf(d, &d.Ports[j])
		}
	}
}

// groupOf returns what like ports have in common. The function's and the port's numbers
// keep a card's second port, which clouds disable, apart from its first.
func groupOf(d *model.Device, p *model.Port) string {
	if !d.IsAdapter() || d.Board == "" || p.LinkLayer == "" || p.Leader.Valid || p.Role == model.Representor {
		return ""
	}
	return d.Board + " " + p.LinkLayer + " " + strings.TrimPrefix(path.Ext(d.PCIAddress), ".") + "/" + strconv.Itoa(p.Number)
}

func portsSetDown(d *model.Device) (n int) {
	for i := range d.Ports {
		if d.Ports[i].InterfaceState == model.InterfaceSetDown {
			n++
		}
	}
	return n
}

// joinSocketDirect joins the ports that have one adapter's GUID and one name. Each
// function has its own traffic, but repeats the errors of the physical port.
func joinSocketDirect(devices []*model.Device) {
	type cable struct{ guid, name string }
	type leader struct {
		device *model.Device
		port   *model.Port
	}
	leaders := map[cable]leader{}
	for _, d := range devices {
		guid := d.Identity.Value.SysImageGUID
		if strings.Trim(guid, "0:") == "" {
			continue
		}
		for i := range d.Ports {
			p := &d.Ports[i]
			first, shared := leaders[cable{guid, p.PhysicalName}]
			switch {
			case p.PhysicalName == "":
			case !shared:
				leaders[cable{guid, p.PhysicalName}] = leader{d, p}
			case first.device.PCIAddress != d.PCIAddress:
				d.Parent = first.device.Name
				follow(p, first.device, first.port)
				p.Counters = slices.DeleteFunc(p.Counters, func(c model.Counter) bool { return drivers.IsLinkError(c.CounterSpec) })
				p.Ethernet = slices.DeleteFunc(p.Ethernet, func(c model.EthernetCounter) bool { return c.Kind.IsPhysical() })
			}
		}
	}
}

// follow does nothing without a leader. A leader that follows another passes p on.
func follow(p *model.Port, device *model.Device, leader *model.Port) {
	if leader != nil {
		p.Leader = cmp.Or(leader.Leader, model.Some(model.PortRef{Device: device.Key, Port: leader.Number}))
	}
}

// portUnder returns the parent's port that carries a port of a virtual device.
func portUnder(d *model.Device, p *model.Port, parent *model.Device) *model.Port {
	// On a multi-plane adapter, a function is on the plane of its physical function.
	name := d.Identity.Value.ParentInterface
	plane := find(parent, func(other *model.Port) bool {
		return other.Role == model.OtherUplink && name != "" && other.Interface == name
	})
	sameNumber := find(parent, func(other *model.Port) bool { return other.Number == p.Number || d.Kind == model.SubDevice })
	return cmp.Or(plane, firstUplink(parent), sameNumber)
}

func firstUplink(d *model.Device) *model.Port {
	return find(d, func(p *model.Port) bool { return p.Role == model.FirstUplink })
}

func find(d *model.Device, matches func(*model.Port) bool) *model.Port {
	for i := range d.Ports {
		if matches(&d.Ports[i]) {
			return &d.Ports[i]
		}
	}
	return nil
}
