package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// LongWindows is for how many flap windows a fall is remembered.
	LongWindows = 6
	// lagTime is how much later one counter may show a fall than another does.
	lagTime = 45 * time.Second
	// carrierPause is how soon after the last one a fall counts that only the carrier
	// shows. A driver also drops the carrier for each change of its rings or channels.
	// A short flap_window shortens the pause to a tenth of itself, or no such link could flap.
	carrierPause = time.Minute
)

// FallSource is one of the ways in which a fall shows.
type FallSource int

// The sources, the surest first, and their number. The first two count on the wire.
const (
	ByEthtool FallSource = iota
	ByLinkDowned
	ByState
	ByCarrier
	FallSources
)

// FallHistory is the evidence of a link's falls.
type FallHistory struct {
	// Falls has the times of the latest flap_count falls, oldest first.
	Falls    []time.Time
	Counters [FallSources]*FallCounter
	// CounterFull says that frequent falls have driven link_downed to its maximum,
	// where it hides further ones.
	CounterFull bool
	// TenantFall is when the link last fell while a tenant had its interface.
	TenantFall time.Time
	// MTU is the last one that was read, or 0.
	MTU int
	// Bounced says that the link has fallen and returned since the last snapshot.
	Bounced bool

	mtuChanged time.Time
}

// FallCounter is one source's view of a link's falls. One fall can show in
// several sources, and in different scrapes, but must count once.
type FallCounter struct {
	Last int64
	// Behind is how many falls other sources have shown that this one may yet show.
	Behind int64
	// Unread is since when the source has not been read. It is zero while it is.
	Unread time.Time
}

// LastFall returns the zero time if the link has not fallen lately.
func (h *FallHistory) LastFall() time.Time {
	if len(h.Falls) == 0 {
		return time.Time{}
	}
	return h.Falls[len(h.Falls)-1]
}

// LastFall returns the latest fall of any of the port's links.
func (p *Port) LastFall() (last time.Time) {
	for _, l := range p.Links {
		if l.LastFall().After(last) {
			last = l.LastFall()
		}
	}
	return last
}

// FallingLink returns a link that has fallen flap_count times within a window, or nil.
func (p *Port) FallingLink(window time.Duration) *Link {
	for _, l := range p.Links {
		first := len(l.Falls) - p.Host.FlapCount
		if first >= 0 && p.Host.Since(l.Falls[first]) < window {
			return l
		}
	}
	return nil
}

// fallRises has how many falls each source that was read has shown since its last reading.
type fallRises [FallSources]model.Optional[int64]

// countFalls notes the falls since the last snapshot. They count only if the port is watched.
func (p *Port) countFalls(before model.PortState, watched bool) {
	p.Fell = false
	if p.Read.State.Valid {
		p.Falls.Start = cmp.Or(p.Falls.Start, p.Host.Now)
	}
	for i, l := range p.Links {
		l.expire(p.Host)
		rises := l.readRises(p, i == 0, before)
		falls := p.creditAll(l, rises, watched)
		l.Bounced = falls > 0 && before == model.PortActive && !l.wasLost && p.Active() && !l.Lost
		if falls > 0 && p.IsTenants() {
			l.TenantFall = p.Host.Now
		}
		model.AddUp(&p.Falls.Value, falls)
		if i == 0 {
			l.followFullCounter(p, rises)
		}
	}
}

func (h *FallHistory) expire(host *Host) {
	h.Falls = slices.DeleteFunc(h.Falls, func(fall time.Time) bool { return host.Since(fall) >= LongWindows*host.FlapWindow })
	if len(h.Falls) == 0 {
		h.TenantFall = time.Time{}
	}
	for source, c := range h.Counters {
		if c == nil {
			continue
		}
		c.Unread = cmp.Or(c.Unread, host.Now)
		if host.Since(c.Unread) >= host.FlapWindow { // Its next rise could not be dated.
			h.Counters[source] = nil
		}
	}
}

// creditAll returns how many new falls the rises amount to.
func (p *Port) creditAll(l *Link, rises fallRises, watched bool) (falls int64) {
	newMTU := l.followMTU(p.Host.Now)
	// The state of a virtual machine's Ethernet function only repeats its carrier.
	isGuest := p.Device.Kind == model.GuestFunction && p.LinkLayer == model.LinkEthernet
	for source := range FallSources {
		rise := rises[source]
		if !watched || newMTU && source >= ByState {
			p.Fell = p.Fell || rise.Value > 0
			continue
		}
		if !rise.Valid {
			continue
		}
		news := l.settle(source, rise.Value, p.Host)
		p.Fell = p.Fell || news > 0
		if source == ByCarrier || source == ByState && isGuest {
			news = min(news, 1)
			if p.Host.Since(l.LastFall()) < min(carrierPause, p.Host.FlapWindow/10) {
				news = 0
			}
		}
		l.record(source, news, p.Host)
		falls += news
	}
	return falls
}

// followMTU notes the link's MTU, and reports whether that has just changed. The
// carrier is read at another moment, and so may show the change later.
func (l *Link) followMTU(now time.Time) (changed bool) {
	if mtu := l.Read.MTU; mtu.Valid {
		if l.MTU != 0 && l.MTU != mtu.Value {
			l.mtuChanged = now
		}
		l.MTU = mtu.Value
	}
	return now.Sub(l.mtuChanged) < lagTime
}

// readRises takes each source's reading. The port's own state and counter describe its first link.
func (l *Link) readRises(p *Port, first bool, before model.PortState) (rises fallRises) {
	note := func(source FallSource, value int64) { rises[source] = model.Some(l.rise(source, value)) }
	noteState := func(fell bool) {
		note(ByState, 0)
		if fell {
			rises[ByState].Value = 1
		}
	}
	for i := range p.Read.Ethernet {
		// An InfiniBand link has no interface of its own, and is read through its port's.
		if e := &p.Read.Ethernet[i]; e.Kind == model.LinkDowns && (e.Interface == l.Read.Interface || p.LinkLayer == model.LinkInfiniBand) {
			note(ByEthtool, e.Value)
		}
	}
	if l.Read.CarrierFalls.Valid && l.Counters[ByEthtool] == nil {
		note(ByCarrier, l.Read.CarrierFalls.Value)
	}
	switch {
	case l.Read.Carrier.Valid: // A bond's member has a state of its own.
		noteState(l.Counters[ByState] != nil && l.Lost && !l.wasLost)
	case first && p.Read.State.Valid:
		noteState(before.HasLink() && !p.State.HasLink())
	}
	switch c := linkDowned(p.Read); {
	case !first || c == nil:
	case c.Dir == model.Standard:
		note(ByLinkDowned, c.Value)
	// Soft-RoCE has a hardware counter of that name, which can count one outage
	// twice. It is used only for falls that nothing else shows.
	case l.Counters[ByCarrier] == nil:
		if before != model.PortActive || !p.Active() {
			l.Counters[ByLinkDowned] = nil
		}
		note(ByLinkDowned, c.Value)
	}
	return rises
}

func linkDowned(read *model.Port) *model.Counter {
	for i := range read.Counters {
		if read.Counters[i].Name == model.LinkDowned {
			return &read.Counters[i]
		}
	}
	return nil
}

// rise notes a source's reading, and returns by how much that exceeds its last one.
func (h *FallHistory) rise(source FallSource, value int64) int64 {
	if h.Counters[source] == nil {
		h.Counters[source] = &FallCounter{Last: value}
	}
	c := h.Counters[source]
	rise := max(0, value-c.Last) // A counter that fell was cleared, at an unknown time.
	c.Last, c.Unread = value, time.Time{}
	return rise
}

// settle returns how many falls of one source's rise no other source has shown.
func (h *FallHistory) settle(source FallSource, rise int64, host *Host) (news int64) {
	c := h.Counters[source]
	news = max(0, rise-c.Behind)
	c.Behind -= rise - news
	if host.Since(h.LastFall()) >= lagTime {
		c.Behind = 0
	}
	return news
}

// record notes new falls, which the other sources may yet show.
func (h *FallHistory) record(source FallSource, falls int64, host *Host) {
	for other, c := range h.Counters {
		if c != nil && FallSource(other) != source {
			c.Behind += falls
		}
	}
	for range min(falls, int64(host.FlapCount)) {
		h.Falls = append(h.Falls, host.Now)
	}
	h.Falls = latest(h.Falls, host.FlapCount)
}

// followFullCounter notes when the only counter of a link that keeps falling has stuck.
func (h *FallHistory) followFullCounter(p *Port, rises fallRises) {
	switch c := linkDowned(p.Read); {
	case rises[ByEthtool].Valid || rises[ByCarrier].Valid || c != nil && !c.Saturated() || p.leader != nil:
		h.CounterFull = false
	case rises[ByLinkDowned].Value > 0 && len(h.Falls) == p.Host.FlapCount:
		h.CounterFull = true
	}
}
