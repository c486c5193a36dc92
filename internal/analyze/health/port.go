package health

import (
	"fmt"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// port is what is remembered of one port.
type port struct {
	device *device
	number int
	uplink bool

	// known says that the state was ever read, active that it was last ACTIVE,
	// and wasUp that it has been ACTIVE for its present owner.
	known, active, wasUp bool
	downSince            time.Time
	// justFell says that down began in the last scrape that read the state.
	justFell bool
	// unread says that its latest scrape lacked the state, or the speed of a live link.
	unread bool
	// upBy is when it should be up after a reload, and zero once it is.
	upBy time.Time

	down, flapping, degraded verdict
	flaps                    flaps
	speed                    speed
	saturated                saturated
}

// inUse reports whether anyone can be taken to care about the port.
func (p *port) inUse() bool {
	return p.wasUp || p.down.holds || p.device.want.up()
}

// handOver starts afresh for a new owner. Moving a network interface to
// another namespace takes it down, which says nothing of the link.
func (p *port) handOver() {
	p.wasUp = false
	p.flaps.skip()
}

func (m *Monitor) judgePort(p *port, read *model.Port, pcie *model.PCIe) {
	parent := m.parentPort(p.device, p.number)
	wasActive := p.active
	if read.State.Valid {
		m.judgeState(p, parent, read)
	}
	p.unread = !read.State.Valid || p.active && !read.BitsPerSecond.Valid
	m.judgeFlaps(p, parent, read, wasActive)
	m.judgeSpeed(p, parent, read, pcie)
	if p.inUse() || !p.known {
		m.judgeCounters(p.device, p.number, &p.saturated, read.Counters)
	}
}

func (m *Monitor) judgeState(p, parent *port, read *model.Port) {
	d := p.device
	atStartUp := !p.known && d.atStartUp
	fell, released := p.active && p.wasUp, p.justFell && d.moved
	p.known, p.active, p.justFell = true, read.State.Value == model.PortActive, false
	parentDown := parent != nil && parent.down.holds

	switch {
	case p.active:
		p.wasUp, p.down.holds, p.upBy = true, false, time.Time{}
	case parent != nil && !parentDown && (len(d.users) == 0 || d.moved) && !d.want.up():
		// A virtual function is taken down whenever its workload ends.
		p.wasUp, p.down = false, verdict{}
	case released && read.LinkLayer == model.LinkEthernet && !d.want.up():
		// The last scrape came between the interface going down and the device moving.
		p.down = verdict{}
	case p.starting(m.now) || parent.starting(m.now):
	case p.inUse() && !p.down.holds && !d.moved:
		p.down.holds, p.downSince, p.justFell = true, m.now, fell
		p.down.told = atStartUp && !parentDown // No event now, but one when it ends.
		if fell {
			p.flaps.state.add(m.cfg, m.now, 1)
		}
	}

	switch {
	case !p.down.tell(m.now, parent, parentDown):
	case p.down.holds:
		m.raise(d, model.Event{Name: model.PortDown, Port: p.number}, "is down: "+downAdvice(read))
	default:
		m.raise(d, model.Event{Name: model.PortUp, Port: p.number},
			fmt.Sprintf("is up, %v after it was first seen down", m.now.Sub(p.downSince).Round(time.Second)))
	}
}

func downAdvice(read *model.Port) string {
	const stateInit, stateArmed, physicalDisabled = 2, 3, 3
	waiting := read.State.Value == stateInit || read.State.Value == stateArmed
	switch {
	case waiting && read.LinkLayer == model.LinkInfiniBand:
		return "it has a link that no subnet manager has activated; check the subnet manager"
	case waiting:
		return "it has a link but is not active; check that its network interface has an address"
	case read.LinkLayer == model.LinkEthernet:
		// These report Disabled for a lost carrier too.
		return "check that its network interface is up, then the cable and the switch port"
	case read.PhysicalState == model.Some(physicalDisabled):
		return "it is disabled; check who disabled it, and that its cable is plugged in"
	default:
		return "check the cable and the switch port"
	}
}

// verdicts returns the port's own verdicts. A virtual function in use also has its
// parent's, since flaps and PCIe are measured there alone.
func (p *port) verdicts(parent *port) model.PortVerdicts {
	s := model.PortVerdicts{Port: p.number}
	inherits := parent != nil && p.inUse()
	if p.known {
		s.Down = model.Some(p.down.holds)
	}
	if p.known || p.flapping.holds {
		s.Flapping = model.Some(p.flapping.holds || inherits && parent.flapping.holds)
	}
	if p.known && p.speed.known {
		s.Degraded = model.Some(p.active && (p.degraded.holds || inherits && parent.degraded.holds))
	}
	return s
}

// starting reports whether p, which may be nil, is still coming up after a reload.
func (p *port) starting(now time.Time) bool {
	return p != nil && now.Before(p.upBy)
}
