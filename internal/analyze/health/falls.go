package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// longWindows is how many flap windows the falls of a failing link may span.
	longWindows = 6
	// lagTime is how much later one counter may show a fall than another does.
	lagTime = 45 * time.Second
)

// fallSource names one of the ways in which a fall shows.
type fallSource string

const (
	byState      fallSource = "state"
	byLinkDowned fallSource = "link_downed"
	byEthtool    fallSource = "ethtool"
	byCarrier    fallSource = "carrier"
)

// isOfAdapter reports whether the source counts on the wire. The others also show a
// driver that restarts its queues, as many do for a new MTU.
func (s fallSource) isOfAdapter() bool {
	return s == byEthtool || s == byLinkDowned
}

// fallCounter is one source's view of a link's falls. One fall can show in
// several sources, and in different scrapes, but must count once.
type fallCounter struct {
	Last int64 `json:"last"`
	// Behind is how many falls other sources have shown that this one may yet show.
	Behind int64 `json:"behind,omitempty"`
	// Unread is since when the source has not been read. It is zero while it is.
	Unread time.Time `json:"unread,omitzero"`
}

// countFalls notes the falls since the last look, unless the port is not watched.
func (m *Monitor) countFalls(p *port, before model.PortState, watched bool) {
	p.fell = false
	for i, l := range p.Links {
		wasUp := before == model.PortActive && !l.wasLost
		l.Falls = slices.DeleteFunc(l.Falls, func(fall time.Time) bool { return m.now.Sub(fall) >= longWindows*m.cfg.FlapWindow })
		maps.DeleteFunc(l.Counters, func(_ fallSource, c *fallCounter) bool {
			c.Unread = cmp.Or(c.Unread, m.now)
			return m.now.Sub(c.Unread) >= m.cfg.FlapWindow // Its next rise could not be dated.
		})

		var falls int64
		rises, reconfigured := l.rises(p, i == 0, before), l.followMTU(m.now)
		for _, source := range []fallSource{byEthtool, byLinkDowned, byCarrier, byState} {
			switch rise, read := rises[source]; {
			case read && watched && (source.isOfAdapter() || !reconfigured):
				falls += m.credit(l, source, rise)
			case rise > 0:
				p.fell = true
			}
		}
		if falls == 0 {
			continue
		}
		p.fell = true
		p.FallsOften = p.FallsOften || len(l.Falls) == m.cfg.FlapCount
		if wasUp && p.active() && !l.Lost && p.Verdicts[model.Flapping] == nil {
			e := model.Event{Name: model.PortBounced, Port: p.Number, Reason: model.ReasonFalls}
			e.Workloads = m.workloadsOn(m.now, func(other *port) bool { return other == p })
			m.raise(p.device, e, fmt.Sprintf("bounced: %s went down and came back; if that recurs, %s", l.name(), model.Advice[e.Reason]))
		}
	}
}

// followMTU notes the link's MTU, and reports whether that has just changed. The
// carrier is read at another moment, and so may show the change later.
func (l *link) followMTU(now time.Time) (changed bool) {
	if mtu := l.read.MTU; mtu.Valid {
		if l.MTU != 0 && l.MTU != mtu.Value {
			l.mtuChanged = now
		}
		l.MTU = mtu.Value
	}
	return now.Sub(l.mtuChanged) < lagTime
}

// rises returns how many falls each source that was read has shown since its last
// reading. The port's own state and counter describe its first link.
func (l *link) rises(p *port, first bool, before model.PortState) map[fallSource]int64 {
	rises := map[fallSource]int64{}
	note := func(source fallSource, value int64) { rises[source] = l.rise(source, value) }

	for i := range p.read.Ethernet {
		if e := &p.read.Ethernet[i]; e.Kind == model.LinkDowns && e.Interface == l.read.Interface {
			note(byEthtool, e.Value)
		}
	}
	// Changing the MTU or the channels drops the carrier too, so the adapter's own count is better.
	if falls := l.read.CarrierFalls; falls.Valid && l.Counters[byEthtool] == nil {
		note(byCarrier, falls.Value)
	}
	// A bond's member has a state of its own.
	if l.read.Carrier.Valid {
		known := l.Counters[byState] != nil
		if note(byState, 0); known && l.Lost && !l.wasLost {
			rises[byState] = 1
		}
	}
	if !first {
		return rises
	}
	for i := range p.read.Counters {
		switch c := &p.read.Counters[i]; {
		case c.Name != model.LinkDowned:
		case c.Dir == model.Standard:
			note(byLinkDowned, c.Value)
		// Soft-RoCE has a hardware counter of that name, which can count one outage
		// twice. It is used only for falls that nothing else shows.
		case l.Counters[byCarrier] == nil:
			if before != model.PortActive || !p.active() {
				delete(l.Counters, byLinkDowned)
			}
			note(byLinkDowned, c.Value)
		}
	}
	if p.read.State.Valid && !l.read.Carrier.Valid {
		note(byState, 0)
		if before.HasLink() && !p.State.HasLink() {
			rises[byState] = 1
		}
	}
	return rises
}

// rise notes a source's reading, and returns by how much that exceeds its last one.
func (l *link) rise(source fallSource, value int64) int64 {
	c := l.Counters[source]
	if c == nil {
		if l.Counters == nil {
			l.Counters = map[fallSource]*fallCounter{}
		}
		c = &fallCounter{Last: value}
		l.Counters[source] = c
	}
	rise := max(0, value-c.Last) // A counter that fell was cleared, at an unknown time.
	c.Last, c.Unread = value, time.Time{}
	return rise
}

// credit takes a rise of one source, and returns how many of its falls are new.
func (m *Monitor) credit(l *link, source fallSource, rise int64) (falls int64) {
	c := l.Counters[source]
	falls = max(0, rise-c.Behind)
	c.Behind -= rise - falls
	if len(l.Falls) == 0 || m.now.Sub(l.Falls[len(l.Falls)-1]) >= lagTime {
		c.Behind = 0
	}
	if falls == 0 {
		return 0
	}
	for _, other := range l.Counters {
		if other != c {
			other.Behind += falls
		}
	}
	for range min(falls, int64(m.cfg.FlapCount)) {
		l.Falls = append(l.Falls, m.now)
	}
	l.Falls = slices.Delete(l.Falls, 0, max(0, len(l.Falls)-m.cfg.FlapCount))
	return falls
}

// fallingLink returns a link that has fallen flap_count times within a window, or nil.
func (m *Monitor) fallingLink(p *port, window time.Duration) *link {
	for _, l := range p.Links {
		if n := len(l.Falls) - m.cfg.FlapCount; n >= 0 && m.now.Sub(l.Falls[n]) < window {
			return l
		}
	}
	return nil
}

func (m *Monitor) fallsFinding(l *link, window time.Duration) finding {
	f := fault(model.ReasonFalls, fmt.Sprintf("%s went down %d or more times within %v", l.name(), m.cfg.FlapCount, model.Spell(window)))
	f.began = l.Falls[0]
	return f
}

// lastFall returns the zero time if the port has not fallen lately.
func (p *port) lastFall() (last time.Time) {
	for _, l := range p.Links {
		if n := len(l.Falls); n > 0 && l.Falls[n-1].After(last) {
			last = l.Falls[n-1]
		}
	}
	return last
}

func (m *Monitor) flapping(p *port) finding {
	if l := m.fallingLink(p, m.cfg.FlapWindow); l != nil {
		return m.fallsFinding(l, m.cfg.FlapWindow)
	}
	v := p.Verdicts[model.Flapping]
	switch {
	case !p.read.State.Valid || p.leader != nil && v == nil:
		return finding{}
	// Waiting for an empty window keeps a link that falls at about the threshold's
	// rate from recovering and relapsing over and over. One that has stopped
	// falling by staying down has not recovered.
	case v != nil && (m.now.Sub(p.lastFall()) < m.cfg.FlapWindow || p.Verdicts[model.Down] != nil):
		return fault(v.Reason, v.Detail)
	default:
		return finding{outcome: healthy}
	}
}
