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
	still     evidence = iota
	unread             // It may have been still. The next snapshot can tell.
	ambiguous          // Something has moved, and it cannot be known whose it was.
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

// survey gathers the evidence of one snapshot.
type survey struct {
	*Tracker
	now time.Time
	// blind says that some device's users could not be listed.
	blind bool
	// connected has the workloads that have connected queue pairs on any device.
	connected map[model.Workload]bool

	byWorkload map[model.Workload]evidence
	order      []model.Workload
}

func (s *survey) add(id model.Workload, e evidence) {
	if _, known := s.byWorkload[id]; !known {
		s.order = append(s.order, id)
	}
	if s.blind {
		e = max(e, unread)
	}
	s.byWorkload[id] = max(s.byWorkload[id], e)
}

func (s *survey) atDevice(d *model.Device) {
	if len(d.Ports) == 0 {
		for _, id := range d.WorkloadsOn(model.AnyPort) {
			s.add(id, unread)
		}
	}
	for i := range d.Ports {
		read := &d.Ports[i]
		ref, users := model.PortRef{Device: d.Key, Port: read.Number}, d.WorkloadsOn(read.Number)
		if len(users) == 0 {
			delete(s.ports, ref)
			continue
		}
		ofPort := s.atPort(ref, read)
		for _, id := range users {
			usage := d.UsageOf(id)
			own, exists := s.atUse(useKey{id, ref}, d, usage)
			switch {
			case exists:
				s.add(id, own)
			// Libraries open every device, also those that they then do not use.
			case usage != nil && d.QueuePairsListed && len(usage.QueuePairs) == 0 && s.connected[id],
				read.State.Valid && !read.State.Value.IsActive(), read.Role > model.FirstUplink:
				s.add(id, still)
			case id == d.Owner || len(d.Users) == 1 || len(users) == 1:
				s.add(id, ofPort)
			case ofPort == moved:
				s.add(id, ambiguous)
			default:
				s.add(id, unread)
			}
		}
	}
}

func (s *survey) atPort(ref model.PortRef, read *model.Port) evidence {
	p, sends := s.ports[ref], read.Sends()
	if _, counted := sends.PacketsSince(&sends); !counted.Valid {
		return unread
	}
	if p == nil {
		p = &port{}
		s.ports[ref] = p
	}
	received, sent := sends.PacketsSince(&p.sends)
	if sends.Rise(&p.sends, model.Timeouts) > 0 || sends.Rise(&p.sends, model.EarlyResends) > 0 {
		p.timedOut = s.now
	}
	var noise int64
	if read.LinkLayer == model.LinkInfiniBand {
		noise = int64(chatter * s.now.Sub(p.readAt).Seconds())
	}
	p.sends, p.readAt = sends, s.now
	switch {
	case received.Value > noise, sent.Value > noise && s.now.Sub(p.timedOut) > resendTime:
		return moved
	case !received.Valid || !sent.Valid:
		return ambiguous
	default:
		return still
	}
}

// atUse returns what a workload's own objects on a port say, if it has any that can.
func (s *survey) atUse(key useKey, d *model.Device, usage *model.Usage) (_ evidence, exists bool) {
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

	u := s.uses[key]
	if u == nil {
		u = &use{}
		s.uses[key] = u
	}
	u.seen = s.now
	if connections == nil {
		return u.followBytes(bytes), true
	}
	e := u.sequences.follow(connections)
	if e == moved {
		u.lastMoved = s.now
	}
	if e != ambiguous {
		usage.Motions = append(usage.Motions, model.Motion{Port: key.port.Port, Moved: e == moved, Last: u.lastMoved})
	}
	return e, true
}

func (u *use) followBytes(bytes [2]model.Optional[model.Total]) evidence {
	received, sent := model.Rise(u.bytes[0], bytes[0]), model.Rise(u.bytes[1], bytes[1])
	u.bytes = bytes
	switch {
	case received.Value > 0 || sent.Value > 0:
		return moved
	case received.Valid:
		return still
	default:
		return ambiguous
	}
}
