package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Port is the evidence of one port.
type Port struct {
	Host     *Host
	Device   *Device
	Number   int
	Expected Expected
	// Read is the port in the latest snapshot that had its device.
	Read *model.Port

	// State is the last one that was read, or 0.
	State model.PortState
	// LinkLayer is the one that the port had when the rest was learned.
	LinkLayer string
	// WasUp says that the port has ever been active, and UpForOwner that it has
	// been since the device came to its present owner.
	WasUp, UpForOwner bool
	// ReliedOn says that jobs have used the port, or that the host is built for them to.
	ReliedOn bool
	// HadInterface says that its network interface has been in view.
	HadInterface bool
	// SetDown says that the interface has been set down, or taken into a pod.
	SetDown bool
	// SetDownAt is since when an interface that is in view has been set down.
	SetDownAt time.Time
	// UpBy is when a port that is starting should be active. It is zero once it is.
	UpBy time.Time

	Links []*Link
	// Fell says that a link has fallen since the last snapshot, whoever caused that.
	Fell bool
	// Falls adds up those that have counted, since the port came to its owner.
	Falls      model.Total
	Errors     Errors
	Pauses     Pauses
	Sends      Sends
	Stall      *Stall
	Saturation Saturation

	// leader is the port that reports this one's link, or nil.
	leader *Port
	// formerMembers has the links of the bond that the port was last in, if it has left that.
	formerMembers []*Link
	// stateRead says that this run has read the port's state.
	stateRead bool
	// steady says that the link has been up since the last snapshot, and wasStarting that
	// it still had time to come up.
	steady, wasStarting bool
}

// Ref names the port.
func (p *Port) Ref() model.PortRef {
	return model.PortRef{Device: p.Device.Key, Port: p.Number}
}

// LinkLeader returns the port that reports this one's link, or nil if it does so itself.
func (p *Port) LinkLeader() *Port { return p.leader }

// Active reports whether the latest snapshot found the port active.
func (p *Port) Active() bool {
	return p.Read.State.Valid && p.Read.State.Value.IsActive()
}

// IsStarting reports whether the port still has time to come up.
func (p *Port) IsStarting() bool {
	return p.Host.Now.Before(p.UpBy)
}

// IsMirror reports whether the port has no state of its own that anyone depends on.
func (p *Port) IsMirror() bool {
	return p.Device.Kind == model.SubDevice || p.Read.Role == model.Representor
}

// HasProcess reports whether a process has the port open.
func (p *Port) HasProcess() bool {
	return p.Device.users.hasProcessOn(p.Number)
}

// IsInUse reports whether a process has the port open, or it has come up in its pod.
func (p *Port) IsInUse() bool {
	return p.Device.Owner != model.Host && p.UpForOwner || p.HasProcess()
}

// IsTenants reports whether the port's interface is in a pod, whose tenant can take the
// link down or change its settings.
func (p *Port) IsTenants() bool {
	inUnseenPod := p.SetDown && p.SetDownAt.IsZero()
	return p.LinkLayer == model.LinkEthernet && (p.Device.Owner != model.Host || inUnseenPod)
}

// IsRetired reports whether the interface had been set down well before the device was
// last listed. A driver that unloads sets it down too, but only at the last moment.
func (p *Port) IsRetired() bool {
	return !p.SetDownAt.IsZero() && p.Device.listed.Sub(p.SetDownAt) >= StartTime
}

// findLeader keeps the leader of a port while either of the two cannot be listed.
func (p *Port) findLeader() {
	switch ref := p.Read.Leader; {
	case ref.Valid:
		p.leader = p.Host.Device(ref.Value.Device).Port(ref.Value.Port)
	case p.leader == nil:
	case p.leader.Device.Read == nil, len(p.Device.Read.Ports) > 0 && len(p.leader.Device.Read.Ports) > 0:
		p.leader = nil
	}
}

// updateLink takes the port's state, its cables and their falls.
func (p *Port) updateLink() {
	read := p.Read
	// An adapter that was switched between InfiniBand and Ethernet is on another network.
	if read.LinkLayer != "" && p.LinkLayer != "" && read.LinkLayer != p.LinkLayer {
		*p = Port{Host: p.Host, Device: p.Device, Number: p.Number, Expected: p.Expected, Read: read, UpBy: p.UpBy, leader: p.leader}
	}
	p.LinkLayer = cmp.Or(read.LinkLayer, p.LinkLayer)

	before, wasSetDown := p.State, p.SetDown
	p.wasStarting = p.IsStarting()
	// The kernel's counters prove what this receiver has not seen.
	p.WasUp = p.WasUp || p.Active() || read.HasCarried
	if read.State.Valid {
		p.updateState()
	}
	p.updateLinks(before)

	// An interface is set down whenever it changes hands, which is no fall. That has
	// not happened to one in a pod while a workload has stayed on the port.
	stayedInPod := wasSetDown && read.InterfaceState == model.InterfaceHidden && p.Device.users.hasStayedOn(p.Number)
	leftAlone := !p.SetDown && !wasSetDown || stayedInPod
	meantToWork := p.Expected.Up || p.WasUp && (p.Device.Kind != model.VirtualFunction || p.IsInUse())
	p.countFalls(before, leftAlone && meantToWork && !p.wasStarting && !p.IsMirror())

	p.steady = before == model.PortActive && p.State == model.PortActive && !p.Fell && !slices.ContainsFunc(p.Links, func(l *Link) bool { return l.Lost })
	if p.Active() {
		p.UpBy = time.Time{}
	}
}

func (p *Port) updateState() {
	read, now := p.Read, p.Host.Now
	if !p.stateRead && p.Device.Read.AtStartUp && p.State == 0 {
		p.UpForOwner = p.UpForOwner || p.UpBy.IsZero() && read.HasCarried
		// An expected port is judged at once, unless it is known to have worked before.
		if p.Host.JustBooted && !read.HasCarried && (p.WasUp || !p.Expected.Up) {
			p.UpBy = now.Add(StartTime)
		}
	}
	p.stateRead, p.State = true, min(read.State.Value, model.PortActive)

	wasSetDown := p.SetDown
	switch read.InterfaceState {
	case model.InterfaceUp:
		p.HadInterface, p.SetDown, p.SetDownAt = true, false, time.Time{}
	case model.InterfaceSetDown:
		p.HadInterface, p.SetDown, p.SetDownAt = true, true, cmp.Or(p.SetDownAt, now)
	case model.InterfaceHidden:
		p.SetDown, p.SetDownAt = p.HadInterface, time.Time{}
	case model.InterfaceUnknown:
		if p.Active() {
			p.SetDown, p.SetDownAt = false, time.Time{}
		}
	}
	switch {
	case p.Active():
		p.UpForOwner = true
	case wasSetDown && !p.SetDown:
		p.UpBy = now.Add(StartTime)
	}
}

// updateTraffic takes the port's counters. A link that falls or trains has errors and
// timeouts of its own, so those count only while it is steady.
func (p *Port) updateTraffic() {
	p.countErrors(p.steady && !p.wasStarting)
	p.Pauses.update(p.Read.Ethernet, p.Host.Now)
	p.countSends(p.steady && (p.leader == nil || !p.leader.Fell))
	p.updateStall()
	p.Saturation.update(p.Read.Counters)
}

// updateReliance tells a port for jobs from a management port that can do RoCE.
func (p *Port) updateReliance(likePorts int) {
	cabled := p.LinkLayer == model.LinkInfiniBand && (p.WasUp || p.State.HasLink())
	oneOfMany := p.Read.Group != "" && likePorts >= MinPeers && p.WasUp
	p.ReliedOn = p.ReliedOn || p.Read.HasCarried || cabled || oneOfMany
	if p.leader != nil && p.Read.HasCarried {
		p.leader.ReliedOn = true
	}
}

// Inherit adds what an earlier run knew of the port to what this one has learned.
func (p *Port) Inherit(earlier *Port) {
	if earlier.LinkLayer != p.LinkLayer {
		return
	}
	p.WasUp, p.ReliedOn = p.WasUp || earlier.WasUp, p.ReliedOn || earlier.ReliedOn
	p.HadInterface = p.HadInterface || earlier.HadInterface
	p.Stall = cmp.Or(p.Stall, earlier.Stall)
	if p.Errors.Exceeded.IsZero() {
		p.Errors.Exceeded, p.Errors.Symbols, p.Errors.Stuck = earlier.Errors.Exceeded, earlier.Errors.Symbols, earlier.Errors.Stuck
	}
	for _, old := range earlier.Links {
		i := slices.IndexFunc(p.Links, func(l *Link) bool { return l.Member == old.Member })
		if i < 0 {
			p.Links = append(p.Links, old)
		} else {
			p.Links[i].inherit(old, p.Host.FlapCount)
		}
	}
}
