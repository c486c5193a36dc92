package evidence

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// neighborTime is how long a link may be up and hear nothing before its last
// neighbor is forgotten. Switches announce themselves every 30 s.
const neighborTime = 30 * time.Minute

// Link is the evidence of one cable.
type Link struct {
	// Member tells the links of a bond apart. It is empty on any other port.
	Member string
	// Read is the link in the latest snapshot.
	Read model.Link
	FallHistory

	// Best is the highest speed that two snapshots in a row have shown, and Latest
	// that of the last one.
	Best, Latest int64
	// Lost says that the link is a bond's member, and is down.
	Lost bool
	// UpBy is when a member that has not come up with its bond should have, and CameUp
	// when it was last seen to.
	UpBy, CameUp time.Time

	// Neighbor and Module are the last ones that the link was seen to have. They are
	// needed most once the link is down, when neither can be asked.
	Neighbor model.Neighbor
	Module   model.ModuleIdentity
	// Replaced is the module that the latest snapshot has found gone, if any.
	Replaced model.ModuleIdentity
	// LightRead and TemperatureRead are when the module last gave those values, or when
	// the link was last down. Both begin as the time of the first snapshot.
	LightRead, TemperatureRead time.Time

	neighborHeard time.Time
	// wasLost is what Lost was before the latest snapshot.
	wasLost bool
}

// InterfaceName returns what an event calls a bond's member.
func (l *Link) InterfaceName() string {
	return cmp.Or(l.Read.Interface, l.Member)
}

// Name returns what an event calls the link.
func (l *Link) Name() string {
	if l.Member == "" {
		return "its link"
	}
	return "the link of " + l.InterfaceName()
}

func (p *Port) updateLinks(before model.PortState) {
	p.matchLinks()
	for _, l := range p.Links {
		l.updateCarrier(p.UpBy)
		up := p.Active() && !l.Lost
		if up && (l.wasLost || !p.UpBy.IsZero() || before != 0 && before != model.PortActive) {
			l.CameUp = p.Host.Now
		}
		if p.Read.State.Valid {
			l.updateSpeed(up, p.Expected)
		}
		l.updateNeighbor(up, p.Host.Now)
		l.updateModule(up, p.Host.Now)
	}
}

// matchLinks gives each link its reading. Until the port's interfaces are known,
// its links stay as they were.
func (p *Port) matchLinks() {
	if !p.Read.Described {
		for _, l := range p.Links {
			l.Read = model.Link{}
		}
		return
	}
	// A bond forms only after its functions have shown, so its members' histories wait for that.
	if !p.Read.Bond && len(p.Links) > 0 && p.Links[0].Member != "" {
		p.formerMembers = slices.Clone(p.Links)
	}
	// Each link that is read moves to the front, so that the rest are those that are gone.
	for i, read := range p.Read.Links {
		member := ""
		if p.Read.Bond {
			member = cmp.Or(read.PCIAddress, read.Interface)
		}
		j := slices.IndexFunc(p.Links[i:], func(l *Link) bool { return l.Member == member })
		if j < 0 {
			j = len(p.Links) - i
			p.Links = append(p.Links, p.newLink(member))
		}
		p.Links[i], p.Links[i+j] = p.Links[i+j], p.Links[i]
		p.Links[i].Read = read
	}

	listed := len(p.Read.Links)
	gone := slices.DeleteFunc(p.Links[listed:], func(l *Link) bool { return !p.lacksMember(l) })
	for _, l := range gone {
		l.Read = model.Link{Carrier: model.Some(false)}
	}
	p.Links = p.Links[:listed+len(gone)]
}

func (p *Port) newLink(member string) *Link {
	l := &Link{Member: member}
	for _, former := range p.formerMembers {
		if former.Member == member {
			l.inherit(former, p.Host.FlapCount)
		}
	}
	return l
}

// lacksMember reports whether a link that the port no longer lists still belongs to
// it. A function that is taken out of its adapter's bond gets a device of its own,
// and one that has died does not.
func (p *Port) lacksMember(l *Link) bool {
	address := p.Device.Read.PCIAddress
	if !p.Read.Bond || address == "" || SlotOf(l.Member) != SlotOf(address) {
		return false
	}
	return !slices.ContainsFunc(p.Host.Ports, func(other *Port) bool {
		return other.Device != p.Device && other.Device.Read.PCIAddress == l.Member
	})
}

// IsInBond reports whether the interface of the function at an address was last seen in the
// bond of a device other than its own. The function then has no RDMA device.
func (h *Host) IsInBond(address string, own model.DeviceKey) bool {
	for _, d := range h.devices {
		// A further plane of a multi-plane adapter is no member, but has no device either.
		uses := func(l *Link) bool { return l.Member == address || d.Read != nil && l.Read.PCIAddress == address }
		for _, p := range d.Ports {
			if d.Key != own && address != "" && slices.ContainsFunc(p.Links, uses) {
				return true
			}
		}
	}
	return false
}

// SlotOf returns a PCI address without the number of its function.
func SlotOf(address string) string {
	return strings.TrimSuffix(address, path.Ext(address))
}

// updateCarrier is given upBy while the link's port is starting.
func (l *Link) updateCarrier(upBy time.Time) {
	l.wasLost = l.Lost
	if l.Read.Carrier.Valid {
		l.Lost = !l.Read.Carrier.Value
	}
	if l.Lost {
		l.UpBy = cmp.Or(upBy, l.UpBy)
	} else {
		l.UpBy = time.Time{}
	}
}

// updateSpeed learns the link's best speed. A port may go down between the reads of its
// state and its speed, and then shows a wrong one. So a speed counts only as far as the
// next snapshot bears it out. Where a speed is expected, no other is learned.
func (l *Link) updateSpeed(up bool, expected Expected) {
	speed := l.Read.BitsPerSecond
	l.Best = cmp.Or(l.Best, l.Latest)
	switch {
	case !up:
		l.Latest = 0
	case speed.Valid:
		l.Best = max(l.Best, min(l.Latest, speed.Value))
		l.Latest = speed.Value
	}
	if expected.BitsPerSecond != 0 {
		l.Best = 0
	}
}

func (l *Link) updateNeighbor(up bool, now time.Time) {
	switch {
	case l.Read.Neighbor != model.Neighbor{} || !up || l.neighborHeard.IsZero():
		l.Neighbor, l.neighborHeard = cmp.Or(l.Read.Neighbor, l.Neighbor), now
	case now.Sub(l.neighborHeard) >= neighborTime:
		l.Neighbor = model.Neighbor{}
	}
}

func (l *Link) updateModule(up bool, now time.Time) {
	module := &l.Read.Module
	l.Replaced = model.ModuleIdentity{}
	if l.Module.SerialNumber != "" && module.SerialNumber != "" && l.Module != module.ModuleIdentity {
		l.Replaced = l.Module
	}
	l.Module = cmp.Or(module.ModuleIdentity, l.Module)
	if module.Lanes != nil || !up || l.LightRead.IsZero() {
		l.LightRead, l.TemperatureRead = now, now
	}
	if module.Temperature.Valid {
		l.TemperatureRead = now
	}
}

func (l *Link) inherit(earlier *Link, flapCount int) {
	l.Best = max(l.Best, earlier.Best)
	l.Neighbor, l.Module = cmp.Or(l.Neighbor, earlier.Neighbor), cmp.Or(l.Module, earlier.Module)
	l.CounterFull = l.CounterFull || earlier.CounterFull
	// Both runs may have counted the falls of the time in which they overlapped.
	older := slices.DeleteFunc(earlier.Falls, func(fall time.Time) bool { return len(l.Falls) > 0 && l.Falls[0].Sub(fall) < lagTime })
	l.Falls = latest(append(older, l.Falls...), flapCount)
}

// latest returns the last n items.
func latest[T any](items []T, n int) []T {
	return slices.Delete(items, 0, max(0, len(items)-n))
}
