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
	return cfg.Enabled && p.target.Ethtool != nil && p.layer.text == snapshot.LinkEthernet &&
		(cfg.VirtualFunctions || !p.place.Virtual())
}

func (r *Reader) readEthernet() {
	used, hangs := false, false
	for _, p := range r.ports {
		p.findEthernet()
		used = used || len(p.members) > 0
		hangs = hangs || slices.ContainsFunc(p.members, func(m member) bool { return r.pass.Blocked(m.op) })
	}
	r.pass.Keep(func() { r.out.usesEthtool = used })
	// One lock covers every ethtool call, so behind one that hangs, all would.
	if hangs {
		r.missEthernet()
		return
	}
	for _, p := range r.ports {
		for _, m := range p.members {
			if r.scrape.Ethtool.Count(func() bool { return p.readMember(m) }) {
				p.set(func(out *snapshot.Port) { out.Ethernet = append(out.Ethernet, p.statistics...) })
			} else {
				p.membersDue = time.Time{}
			}
		}
	}
}

// missEthernet counts as failed the calls that this scrape will not make.
func (r *Reader) missEthernet() {
	r.pass.Keep(func() {
		if r.out.usesEthtool {
			r.scrape.Ethtool.Count(func() bool { return false })
		}
	})
}

// findEthernet leaves in p.members the interfaces to read in this scrape.
func (p *port) findEthernet() {
	switch {
	case !p.wantsEthtool() || p.iface == "":
		p.bond, p.members = "", nil
	case !p.nearby.Value && (p.nearby.Valid || p.place.Virtual()):
		// The interface may be in another namespace, as those of virtual functions
		// often are. One of that name in ours would then be another's.
		p.bond, p.members = "", nil
		p.pass.Keep(func() { p.out.NoInterface = !p.place.Virtual() })
	case p.bond != p.iface || !p.scrape.Now.Before(p.membersDue):
		p.findMembers()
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
			if p.parentIsRead {
				reader.SkipPhysical()
			}
			p.members = append(p.members, member{reader, name, guard.Op("ethtool statistics of " + name)})
		}
	}
}

func (p *port) readMember(m member) bool {
	return p.pass.Try(m.op, func() error {
		return p.target.Ethtool.Do(func(client *ethtool.Client) (err error) {
			p.statistics, err = m.Read(client, p.statistics[:0])
			return err
		})
	})
}
