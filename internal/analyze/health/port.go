package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/totals"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// port is what is remembered of one port.
type port struct {
	Number   int                          `json:"number"`
	Verdicts map[model.Condition]*verdict `json:"verdicts,omitempty"`

	// State is the last one that was read, or 0.
	State model.PortState `json:"state,omitempty"`
	// LinkLayer is the one that the port had when the rest was learned.
	LinkLayer string `json:"link_layer,omitempty"`
	// WasUp says that the port has ever been active, and UpForOwner that it has
	// been since the device came to its present owner.
	WasUp      bool `json:"was_up,omitempty"`
	UpForOwner bool `json:"up_for_owner,omitempty"`
	// HadInterface says that its network interface has been in view.
	HadInterface bool `json:"had_interface,omitempty"`
	// SetDown says that the interface has been set down, or taken into a pod.
	SetDown bool `json:"set_down,omitempty"`
	// UpBy is when a port that is starting should be active. It is zero once it is.
	UpBy time.Time `json:"up_by,omitzero"`

	Links []*link `json:"links,omitempty"`
	// FallsOften says that its latest fall was one of too many in the longer window.
	FallsOften bool         `json:"falls_often,omitempty"`
	Errors     errorHistory `json:"errors,omitzero"`
	// ErrorCounters has the last values that Errors was worked out from.
	ErrorCounters totals.Terms `json:"error_counters,omitempty"`
	Stall         *stall       `json:"stall,omitempty"`
	Saturated     []string     `json:"saturated,omitempty"`

	device *device
	pauses pauseHistory
	sends  sendHistory
	// looked says that this run has read the port's state.
	looked bool

	// These describe the snapshot in hand.
	read *model.Port
	// leader is the port that reports this one's link, or nil.
	leader    *port
	followers []*port
	outcomes  [len(model.Conditions)]outcome
	// fell says that a link has fallen since the last look, whoever caused that.
	fell bool
	// fellBetween says that a look has seen the link fall or return since the last scrape.
	fellBetween bool
	// errorsRead says that a counter of errors could be read.
	errorsRead bool
}

// rank puts a leader before its followers.
func (p *port) rank() int {
	if p.leader != nil {
		return 1
	}
	return 0
}

func (p *port) active() bool {
	return p.read.State.Valid && p.read.State.Value.IsActive()
}

// isMirror reports whether the port has no state of its own that anyone depends on.
func (p *port) isMirror() bool {
	return p.device.kind == model.SubDevice || p.read.Role == model.Representor
}

func (p *port) isExpected() bool {
	return p.device.want.up || slices.ContainsFunc(p.followers, (*port).isExpected)
}

// hasProcess reports whether a process is on the port or on one that follows it.
func (p *port) hasProcess() bool {
	return p.device.users.hasProcessOn(p.Number) || slices.ContainsFunc(p.followers, (*port).hasProcess)
}

// isNeeded reports whether the port is expected or in use. A pod that has been
// given a port needs it from when it has come up.
func (p *port) isNeeded() bool {
	return p.device.want.up || p.device.owner != model.Host && p.UpForOwner ||
		p.device.users.hasProcessOn(p.Number) || slices.ContainsFunc(p.followers, (*port).isNeeded)
}

// isOptional reports whether it is normal for the port to go down when nobody needs it.
func (p *port) isOptional() bool {
	return p.SetDown || p.device.kind == model.VirtualFunction
}

// shouldWork reports whether there is evidence that the port is meant to carry traffic.
func (p *port) shouldWork() bool {
	return p.isExpected() || p.WasUp && (!p.isOptional() || p.isNeeded())
}

// gatherEvidence takes the latest reading into the port's memory.
func (m *Monitor) gatherEvidence(p *port) {
	read := p.read
	// An adapter that was switched between InfiniBand and Ethernet is on another network.
	if read.LinkLayer != "" && p.LinkLayer != "" && read.LinkLayer != p.LinkLayer {
		p.startAfresh()
	}
	p.LinkLayer = cmp.Or(read.LinkLayer, p.LinkLayer)

	before, watched := m.followLink(p)
	p.fellBetween = false
	p.updateSpeeds()

	// A link that falls or trains has errors of its own.
	steady := before == model.PortActive && p.State == model.PortActive && !p.fell && !slices.ContainsFunc(p.Links, (*link).isLost)
	m.countErrors(p, watched && steady)
	p.pauses.update(read.Ethernet, m.now)
	m.countSends(p, steady && (p.leader == nil || !p.leader.fell))

	if p.active() {
		p.UpBy = time.Time{}
	}
}

// followLink takes the port's state, and counts its falls. It returns the state
// before, and whether the port has had a link of its own to judge since then.
func (m *Monitor) followLink(p *port) (_ model.PortState, watched bool) {
	read := p.read
	before, wasSetDown, wasStarting := p.State, p.SetDown, m.now.Before(p.UpBy)
	// The kernel's counters prove what this receiver has not seen.
	p.WasUp = p.WasUp || p.active() || read.HasCarried
	if read.State.Valid {
		m.updateState(p)
	}
	m.updateLinks(p)

	// An interface is set down whenever it changes hands, which is no fall. That has
	// not happened to one in a pod while a workload has stayed on the port.
	stayedInPod := wasSetDown && read.InterfaceState == model.InterfaceHidden && p.device.users.hasStayedOn(p.Number)
	leftAlone := !p.SetDown && !wasSetDown || stayedInPod
	watched = p.leader == nil && !p.isMirror() && !wasStarting
	m.countFalls(p, before, watched && leftAlone && p.shouldWork())
	p.fell = p.fell || p.fellBetween
	m.rememberCables(p)
	p.completeCables()
	return before, watched
}

func (m *Monitor) updateState(p *port) {
	read := p.read
	if !p.looked && p.device.seen.AtStartUp {
		p.UpForOwner = p.UpForOwner || p.State == 0 && p.UpBy.IsZero() && read.HasCarried
		// An expected port is judged at once, unless it is known to have worked before.
		if m.justBooted() && p.State == 0 && !read.HasCarried && (p.WasUp || !p.device.want.up) {
			p.UpBy = m.now.Add(startTime)
		}
	}
	p.looked, p.State = true, min(read.State.Value, model.PortActive)

	wasSetDown := p.SetDown
	switch read.InterfaceState {
	case model.InterfaceUp, model.InterfaceSetDown:
		p.HadInterface, p.SetDown = true, read.InterfaceState == model.InterfaceSetDown
	case model.InterfaceHidden:
		p.SetDown = p.HadInterface
	case model.InterfaceUnknown:
		p.SetDown = p.SetDown && !p.active()
	}
	switch {
	case p.active():
		p.UpForOwner = true
	case wasSetDown && !p.SetDown:
		p.UpBy = m.now.Add(startTime)
	}
}

// startAfresh forgets what was learned of a port that has become another. Its
// conditions stay until they are judged, so that their ends are announced.
func (p *port) startAfresh() {
	*p = port{
		Number: p.Number, Verdicts: p.Verdicts, UpBy: p.UpBy,
		device: p.device, read: p.read, leader: p.leader, followers: p.followers,
	}
}

// forgetCounters disregards whatever the port's counters count until the next look.
func (p *port) forgetCounters() {
	p.ErrorCounters, p.pauses, p.sends = nil, pauseHistory{}, sendHistory{}
	for _, l := range p.Links {
		l.Counters = nil
	}
}
