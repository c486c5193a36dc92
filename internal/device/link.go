package device

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
)

// portLink is what is kept for reading a port's state, speed and addresses.
type portLink struct {
	// A file is nil if it is absent or not wanted.
	state, physicalState, rate, lid, trafficClass *file
	// query is the netlink request. It and each of the files but the last make
	// a live driver query the port, so when one of those reads hangs, all would.
	query   guard.Op
	queries []guard.Op

	layer     constant
	lastState snapshot.Optional[snapshot.PortState]
	addresses sysfs.Addresses
	// named is the interface that the kernel names for the port, and iface the
	// one that carries its traffic, which may be the bond above it.
	named, iface string
	// nearby says whether netlink found the interface in our namespace.
	nearby snapshot.Optional[bool]
}

func (p *port) layOutLink() {
	p.query = guard.Op(p.dir + " state by netlink")
	p.queries = []guard.Op{p.query}
	names := p.list(p.dir)
	query := func(name string, wanted bool) *file {
		if !wanted || !slices.Contains(names, name) {
			return nil
		}
		f := p.file(p.dir + "/" + name)
		if p.tree.Live() {
			p.queries = append(p.queries, f.op)
		}
		return f
	}
	p.state = query("state", p.wants.State)
	p.physicalState = query("phys_state", p.wants.PhysicalState)
	p.rate = query("rate", p.wants.Speed || p.wants.PortInfo)
	p.lid = query("lid", p.wants.PortInfo)

	if dir := "tc/" + strconv.Itoa(p.number); p.wants.TrafficClass && slices.Contains(p.list(dir), "traffic_class") {
		p.trafficClass = p.file(dir + "/traffic_class")
	}
}

// set changes the port in the Result.
func (p *port) set(change func(*snapshot.Port)) {
	p.pass.Keep(func() { change(&p.out.Ports[p.slot]) })
}

func (p *port) readLink(addresses bool) {
	layer := p.readOnce(&p.layer, p.dir+"/link_layer")
	p.set(func(out *snapshot.Port) { out.LinkLayer = layer })

	var viaNetlink snapshot.Optional[nldev.Port]
	if !p.pass.Blocked(p.queries...) {
		var state snapshot.Optional[snapshot.PortState]
		if viaNetlink = p.queryByNetlink(); viaNetlink.Valid {
			state = snapshot.Some(snapshot.PortState(viaNetlink.Value.State))
		} else {
			state = p.queryByFiles()
		}
		if state.Valid && state != p.lastState {
			p.lastState, addresses = state, true
			if p.rate != nil {
				p.pass.Hasten(p.rate.op) // The file refuses while a link has no width.
			}
		}
		p.readRate()
	}
	p.readAddresses(addresses, viaNetlink)

	if class, ok := read(p.Reader, p.trafficClass, sysfs.ParseTrafficClass); ok && class >= 0 {
		p.set(func(out *snapshot.Port) { out.TrafficClass = snapshot.Some(class) })
	}
}

// queryByNetlink gets with one query of the port what takes three by files.
func (p *port) queryByNetlink() (answer snapshot.Optional[nldev.Port]) {
	w := p.wants
	if !p.target.Index.Valid || !w.State && !w.PhysicalState && !w.PortInfo && !p.wantsEthtool() {
		return answer
	}
	answer.Valid = p.scrape.Netlink.Count(func() bool {
		return p.pass.Try(p.query, func() error {
			return p.target.Netlink.Do(func(conn *nldev.Conn) (err error) {
				answer.Value, err = conn.Port(p.target.Index.Value, p.number)
				return err
			})
		})
	})
	if v := answer.Value; answer.Valid {
		p.set(func(out *snapshot.Port) {
			out.State = snapshot.Some(snapshot.PortState(v.State))
			out.PhysicalState = snapshot.Some(v.PhysicalState)
			out.LID = snapshot.Optional[int]{Value: v.LID, Valid: v.HasLID}
		})
	}
	return answer
}

func (p *port) queryByFiles() (state snapshot.Optional[snapshot.PortState]) {
	if n, ok := read(p.Reader, p.state, sysfs.ParseState); ok {
		state = snapshot.Some(snapshot.PortState(n))
		p.set(func(out *snapshot.Port) { out.State = state })
	}
	if n, ok := read(p.Reader, p.physicalState, sysfs.ParseState); ok {
		p.set(func(out *snapshot.Port) { out.PhysicalState = snapshot.Some(n) })
	}
	if p.layer.text == snapshot.LinkInfiniBand {
		if n, ok := read(p.Reader, p.lid, sysfs.ParseLID); ok {
			p.set(func(out *snapshot.Port) { out.LID = snapshot.Some(n) })
		}
	}
	return state
}

func (p *port) readRate() {
	if rate, ok := read(p.Reader, p.rate, sysfs.ParseRate); ok && rate.BitsPerSecond != 0 {
		p.set(func(out *snapshot.Port) {
			out.BitsPerSecond = snapshot.Some(rate.BitsPerSecond)
			out.Lanes = snapshot.Optional[int]{Value: rate.Lanes, Valid: rate.Lanes != 0}
		})
	}
}

// readAddresses reports the port's GIDs and interface, and reads them if due.
func (p *port) readAddresses(due bool, viaNetlink snapshot.Optional[nldev.Port]) {
	if viaNetlink.Valid {
		p.nearby = snapshot.Some(viaNetlink.Value.Interface != "")
	}
	named := sysfs.Printable(viaNetlink.Value.Interface)
	if (due || named != "" && named != p.named) && (p.wants.GIDs || p.wants.PortInfo || p.wants.DeviceInfo || p.wantsEthtool()) {
		p.pass.Try(guard.Op(p.dir+"/gids"), func() error {
			dir := p.Reader.dir + "/" + p.dir
			p.tree.Watch(dir + "/gids")
			p.addresses = p.tree.ReadAddresses(dir, p.addresses)
			if p.named = cmp.Or(named, p.addresses.Interface); p.named == "" {
				p.named = p.tree.Interface(p.place.Base, p.number)
			}
			if p.iface = p.named; p.layer.text == snapshot.LinkEthernet {
				p.iface = p.tree.Carrier(p.named)
			}
			return nil
		})
	}
	p.set(func(out *snapshot.Port) { out.GIDs, out.Interface, out.Described = p.addresses.GIDs, p.iface, true })
}
