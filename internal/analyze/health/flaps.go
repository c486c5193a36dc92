package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// flaps is the evidence that a port went down. One fall can show in the state
// and in several counters, and in different scrapes. So each keeps its own
// list of times, and the lists are never added up.
type flaps struct {
	state    fallTimes
	counters []*downCounter
}

// fallTimes holds the times of the latest falls within the window, oldest first.
// It has at most FlapCount.
type fallTimes []time.Time

func (t *fallTimes) add(cfg Config, now time.Time, n int64) {
	for range min(n, int64(cfg.FlapCount)) {
		*t = append(*t, now)
	}
	*t = slices.Delete(*t, 0, max(0, len(*t)-cfg.FlapCount))
}

func (t *fallTimes) expire(cfg Config, now time.Time) {
	*t = slices.DeleteFunc(*t, func(fall time.Time) bool { return now.Sub(fall) >= cfg.FlapWindow })
}

// downCounter is link_downed, or ethtool's counter of the named interface.
type downCounter struct {
	iface string
	last  model.Optional[int64]
	read  time.Time
	falls fallTimes
}

// rise returns a counter, and how far it rose. One that was cleared rose by 0.
func (f *flaps) rise(iface string, value int64, now time.Time) (*downCounter, int64) {
	i := slices.IndexFunc(f.counters, func(c *downCounter) bool { return c.iface == iface })
	if i < 0 {
		i, f.counters = len(f.counters), append(f.counters, &downCounter{iface: iface})
	}
	c := f.counters[i]
	last := c.last
	c.last, c.read = model.Some(value), now
	if !last.Valid {
		return c, 0
	}
	return c, max(0, value-last.Value)
}

// skip disregards whatever the counters have counted since they were read.
func (f *flaps) skip() {
	for _, c := range f.counters {
		c.last.Valid = false
	}
}

// fullest drops what is too old, and returns the length of the longest list
// and the interface, if any, that it is about.
func (f *flaps) fullest(cfg Config, now time.Time) (falls int, iface string) {
	// The next rise of a counter that was unread for so long could not be dated.
	f.counters = slices.DeleteFunc(f.counters, func(c *downCounter) bool { return now.Sub(c.read) >= cfg.FlapWindow })
	f.state.expire(cfg, now)
	falls = len(f.state)
	for _, c := range f.counters {
		if c.falls.expire(cfg, now); len(c.falls) > falls {
			falls, iface = len(c.falls), c.iface
		}
	}
	return falls, iface
}

// softwareFalls converts a rise of rxe's link_downed, which counts
// notifications: one outage can bring a second when the interface is then set
// down. That can be allowed for when a scrape saw the outage.
func softwareFalls(rise int64, wasActive, active bool) int64 {
	switch {
	case rise == 0 || wasActive && active:
		return rise
	case wasActive:
		return max(1, rise-1)
	case active:
		return rise - 1
	default:
		return 0
	}
}

func (m *Monitor) countFalls(p *port, read *model.Port, wasActive bool) {
	i := slices.IndexFunc(read.Counters, func(c model.Counter) bool { return c.Name == model.LinkDowned })
	if i >= 0 {
		c, n := p.flaps.rise("", read.Counters[i].Value, m.now)
		if read.Counters[i].Dir != model.Standard {
			n = softwareFalls(n, wasActive, p.active)
		}
		c.falls.add(m.cfg, m.now, n)
	}
	for i := range read.Ethernet {
		if e := &read.Ethernet[i]; e.Kind == model.LinkDowns {
			c, n := p.flaps.rise(e.Interface, e.Value, m.now)
			c.falls.add(m.cfg, m.now, n)
		}
	}
}

func (m *Monitor) judgeFlaps(p, parent *port, read *model.Port, wasActive bool) {
	if p.inUse() {
		m.countFalls(p, read, wasActive)
	} else {
		p.flaps.skip()
	}
	falls, iface := p.flaps.fullest(m.cfg, m.now)
	switch {
	case falls >= m.cfg.FlapCount && !p.flapping.holds:
		p.flapping.holds = true
	case !read.State.Valid:
		return
	case falls >= m.cfg.FlapCount:
	case !p.flapping.told:
		// The falls were the parent's, and too few are left for an event of its own.
		p.flapping.holds = false
	case falls == 0 && (p.active || !p.inUse()):
		// Waiting for an empty window keeps a link that fails at about the
		// threshold's rate from recovering and relapsing over and over. One that
		// has stopped falling by staying down has not recovered.
		p.flapping.holds = false
	}

	recovered := model.Event{Name: model.PortRecovered, Port: p.number, Condition: model.Flapping}
	switch {
	case !p.flapping.tell(m.now, parent, parent != nil && parent.flapping.holds):
	case p.flapping.holds:
		link := "its link"
		if iface != "" {
			link = "the link of " + iface
		}
		m.raise(p.device, model.Event{Name: model.PortFlapping, Port: p.number},
			fmt.Sprintf("is flapping: %s went down %d or more times within %v; reseat or replace the cable or the optic", link, falls, m.cfg.FlapWindow))
	case p.active:
		m.raise(p.device, recovered, fmt.Sprintf("has stopped flapping: it is up, with no new fall for %v", m.cfg.FlapWindow))
	default:
		m.raise(p.device, recovered, "no longer counts as flapping: it is down, but not in use")
	}
}
