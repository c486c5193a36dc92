package device

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

// portEthernet is what is kept for reading a port's ethtool statistics.
type portEthernet struct {
	// members are the interfaces of the bond called bond, or else bond alone.
	bond       string
	members    []member
	membersDue time.Time
	statistics []snapshot.EthernetCounter
}

type member struct {
	*ethtool.Reader
	name string
	op   guard.Op
}

func (p *port) wantsEthtool() bool {
	cfg := &p.wants.Ethtool
	return cfg.Enabled && p.target.Ethtool != nil && p.layer.text == ethernet &&
		(cfg.VirtualFunctions || !p.place.Virtual())
}

func (p *port) readEthernet() {
	if !p.wantsEthtool() || p.iface == "" {
		return
	}
	// The interface may be in another namespace, as those of virtual functions
	// often are. One of that name in ours would then be another's.
	if !p.nearby.Value && (p.nearby.Valid || p.place.Virtual()) {
		p.pass.Keep(func() { p.out.NoInterface = !p.place.Virtual() })
		return
	}
	if p.bond != p.iface || !p.scrape.Now.Before(p.membersDue) {
		p.findMembers()
	}
	// One lock covers every ethtool call, so behind one that hangs, all would.
	if slices.ContainsFunc(p.members, func(m member) bool { return p.pass.Blocked(m.op) }) {
		p.scrape.Ethtool.Count(func() bool { return false })
		return
	}
	for _, m := range p.members {
		if p.scrape.Ethtool.Count(func() bool { return p.readMember(m) }) {
			p.set(func(out *snapshot.Port) { out.Ethernet = append(out.Ethernet, p.statistics...) })
		} else {
			p.membersDue = time.Time{}
		}
	}
}

func (p *port) findMembers() {
	old := p.members
	p.bond, p.members, p.membersDue = p.iface, nil, p.scrape.Now.Add(addressInterval)
	for _, name := range p.tree.Members(p.iface) {
		if i := slices.IndexFunc(old, func(m member) bool { return m.name == name }); i >= 0 {
			p.members = append(p.members, old[i])
		} else {
			reader := ethtool.NewReader(name, p.wants.Ethtool.ExtraStatistics)
			p.members = append(p.members, member{reader, name, guard.Op("ethtool statistics of " + name)})
		}
	}
}

func (p *port) readMember(m member) bool {
	return p.pass.Try(m.op, func() error {
		return p.target.Ethtool.Do(func(client *ethtool.Client) (err error) {
			p.statistics, err = m.Read(client, p.statistics[:0])
			if p.parentIsRead {
				p.statistics = slices.DeleteFunc(p.statistics, func(c snapshot.EthernetCounter) bool { return c.Kind.IsPhysical() })
			}
			return err
		})
	})
}
