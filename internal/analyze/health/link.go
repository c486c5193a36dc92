package health

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// link is what is remembered of one cable.
type link struct {
	// Member tells the links of a bond apart. It is empty on any other port.
	Member string `json:"member,omitempty"`
	// Falls has the times of the latest flap_count falls, oldest first.
	Falls    []time.Time                 `json:"falls,omitempty"`
	Counters map[fallSource]*fallCounter `json:"counters,omitempty"`
	// Best is the highest speed that two looks in a row have shown, and Latest
	// that of the last look.
	Best   int64 `json:"best,omitempty"`
	Latest int64 `json:"latest,omitempty"`
	// MTU is the last one that was read, or 0.
	MTU int `json:"mtu,omitempty"`
	// Lost says that the link is a bond's member, and was down at the last look.
	Lost bool `json:"lost,omitempty"`
	// UpBy is when a member that has not come up with its bond should have.
	UpBy time.Time `json:"up_by,omitzero"`
	// Neighbor and Module are the last ones that the link was seen to have.
	Neighbor model.Neighbor       `json:"neighbor,omitzero"`
	Module   model.ModuleIdentity `json:"module,omitzero"`

	// neighborSeen is when it last had a neighbor or was down, and moduleSeen when its
	// module last gave a reading. Both begin as the time of the first look.
	neighborSeen, moduleSeen time.Time
	// mtuChanged is when it was last found with another MTU.
	mtuChanged time.Time

	// read is the link in the snapshot in hand.
	read model.Link
	// wasLost is what Lost was before that snapshot.
	wasLost bool
}

// updateLinks gives each link its reading. Until the port's interfaces are known,
// its links stay as they were.
func (m *Monitor) updateLinks(p *port) {
	if !p.read.Described {
		for _, l := range p.Links {
			l.update(model.Link{}, p.UpBy)
		}
		return
	}
	// Each link that is read moves to the front, so that the rest are those that are gone.
	for i, read := range p.read.Links {
		member := ""
		if p.read.Bond {
			member = cmp.Or(read.PCIAddress, read.Interface)
		}
		j := slices.IndexFunc(p.Links[i:], func(l *link) bool { return l.Member == member })
		if j < 0 {
			j, p.Links = len(p.Links)-i, append(p.Links, &link{Member: member})
		}
		p.Links[i], p.Links[i+j] = p.Links[i+j], p.Links[i]
		p.Links[i].update(read, p.UpBy)
	}

	listed := len(p.read.Links)
	gone := slices.DeleteFunc(p.Links[listed:], func(l *link) bool { return !m.lacksMember(p, l) })
	for _, l := range gone {
		l.update(model.Link{Carrier: model.Some(false)}, p.UpBy)
	}
	p.Links = p.Links[:listed+len(gone)]
}

// lacksMember reports whether a link that the port no longer lists still belongs to
// it. A function that is taken out of its adapter's bond gets a device of its own,
// and one that has died does not.
func (m *Monitor) lacksMember(p *port, l *link) bool {
	if !p.read.Bond || p.device.Address == "" || slotOf(l.Member) != slotOf(p.device.Address) {
		return false
	}
	for _, d := range m.devices {
		if d != p.device && d.seen != nil && d.Address == l.Member {
			return false
		}
	}
	return true
}

// slotOf returns a PCI address without the number of its function.
func slotOf(address string) string {
	return strings.TrimSuffix(address, path.Ext(address))
}

// update takes a reading. upBy is set while the link's port is starting.
func (l *link) update(read model.Link, upBy time.Time) {
	l.read, l.wasLost = read, l.Lost
	if read.Carrier.Valid {
		l.Lost = !read.Carrier.Value
	}
	if l.Lost {
		l.UpBy = cmp.Or(upBy, l.UpBy)
	} else {
		l.UpBy = time.Time{}
	}
}

func (l *link) isLost() bool { return l.Lost }

// interfaceName returns what an event calls a bond's member.
func (l *link) interfaceName() string {
	return cmp.Or(l.read.Interface, l.Member)
}

// name returns what an event calls the link.
func (l *link) name() string {
	if l.Member == "" {
		return "its link"
	}
	return "the link of " + l.interfaceName()
}
