package activity

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// resendTime is for how long after a timeout sent packets may only be resends.
	resendTime = 30 * time.Second
	// chatter is how many packets a second an InfiniBand port may carry for the
	// subnet manager and for monitors, while no workload uses it.
	chatter = 5
)

// evidence is what one port says of a workload. Of several ports, the highest counts.
type evidence int

const (
	still   evidence = iota
	unread           // It may have been still. The next look can tell.
	blurred          // Something has moved, and it cannot be known whose it was.
	moved
)

// port is what was last read of a port.
type port struct {
	sends            model.Sends
	readAt, timedOut time.Time
}

type useKey struct {
	workload model.Workload
	port     model.PortRef
}

// use is what was last read of one workload on one port.
type use struct {
	seen      time.Time
	sequences sequences
	lastMoved time.Time
	bytes     [2]model.Optional[model.Total]
}

// look gathers the evidence of one snapshot.
type look struct {
	*Tracker
	now time.Time
	// blind says that some device's users could not be listed.
	blind bool
	// connected has the workloads that have connected queue pairs on any device.
	connected map[model.Workload]bool

	found map[model.Workload]evidence
	order []model.Workload
}

func (l *look) add(id model.Workload, e evidence) {
	if _, known := l.found[id]; !known {
		l.order = append(l.order, id)
	}
	if l.blind {
		e = max(e, unread)
	}
	l.found[id] = max(l.found[id], e)
}

func (l *look) atDevice(d *model.Device) {
	if len(d.Ports) == 0 {
		for _, id := range d.WorkloadsOn(model.AnyPort) {
			l.add(id, unread)
		}
	}
	for i := range d.Ports {
		read := &d.Ports[i]
		ref, users := model.PortRef{Device: d.Key, Port: read.Number}, d.WorkloadsOn(read.Number)
		if len(users) == 0 {
			delete(l.ports, ref)
			continue
		}
		ofPort := l.atPort(ref, read)
		for _, id := range users {
			usage := d.UsageOf(id)
			own, exists := l.atUse(useKey{id, ref}, d, usage)
			switch {
			case exists:
				l.add(id, own)
			// Libraries open every device, also those that they then do not use.
			case usage != nil && d.QueuePairsListed && len(usage.QueuePairs) == 0 && l.connected[id],
				read.State.Valid && !read.State.Value.IsActive(), read.Role > model.FirstUplink:
				l.add(id, still)
			case id == d.Owner || len(d.Users) == 1 || len(users) == 1:
				l.add(id, ofPort)
			case ofPort == moved:
				l.add(id, blurred)
			default:
				l.add(id, unread)
			}
		}
	}
}

func (l *look) atPort(ref model.PortRef, read *model.Port) evidence {
	p, sends := l.ports[ref], read.Sends()
	if _, counted := sends.PacketsSince(&sends); !counted.Valid {
		return unread
	}
	if p == nil {
		p = &port{}
		l.ports[ref] = p
	}
	received, sent := sends.PacketsSince(&p.sends)
	if model.Rise(p.sends.Timeouts, sends.Timeouts).Value > 0 {
		p.timedOut = l.now
	}
	var noise int64
	if read.LinkLayer == model.LinkInfiniBand {
		noise = int64(chatter * l.now.Sub(p.readAt).Seconds())
	}
	p.sends, p.readAt = sends, l.now
	switch {
	case received.Value > noise, sent.Value > noise && l.now.Sub(p.timedOut) > resendTime:
		return moved
	case !received.Valid || !sent.Valid:
		return blurred
	default:
		return still
	}
}

// atUse returns what a workload's own objects on a port say, if it has any that can.
func (l *look) atUse(key useKey, d *model.Device, usage *model.Usage) (_ evidence, exists bool) {
	if usage == nil {
		return unread, false
	}
	var connections []model.Connection
	if drivers.Of(d.Driver, d.Name).LiveSequences {
		connections = usage.ConnectionsOn(key.port.Port)
	}
	var bytes [2]model.Optional[model.Total]
	if connections == nil {
		bytes[0], bytes[1] = drivers.BytesOn(usage, key.port.Port)
	}
	if connections == nil && !bytes[0].Valid {
		return unread, false
	}

	u := l.uses[key]
	if u == nil {
		u = &use{}
		l.uses[key] = u
	}
	u.seen = l.now
	if connections == nil {
		return u.followBytes(bytes), true
	}
	e := u.sequences.follow(connections)
	if e == moved {
		u.lastMoved = l.now
	}
	if e != blurred {
		usage.Motions = append(usage.Motions, model.Motion{Port: key.port.Port, Moved: e == moved, Last: u.lastMoved})
	}
	return e, true
}

func (u *use) followBytes(bytes [2]model.Optional[model.Total]) evidence {
	received, sent := model.Rise(u.bytes[0], bytes[0]), model.Rise(u.bytes[1], bytes[1])
	switch u.bytes = bytes; {
	case received.Value > 0 || sent.Value > 0:
		return moved
	case received.Valid:
		return still
	default:
		return blurred
	}
}
