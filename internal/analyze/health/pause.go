package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	pauseWindow = time.Minute
	// pauseMargin is the part of pause_limit below which congestion ends. Without
	// it, a link near the limit would raise an event in every other scrape.
	pauseMargin = 0.75
)

// pauseHistory is the evidence that a link is congested. Its counters rise in every
// scrape of a busy link, so it is not saved, and takes a minute to gather again.
type pauseHistory struct {
	counters map[model.EthernetKey]*pauseCounter
	// began is when the port was first looked at, and readAt when a counter was last read.
	began, readAt time.Time
}

// pauseCounter is the time for which one priority was paused in one direction.
type pauseCounter struct {
	microseconds int64
	readAt       time.Time
	// rises has those that reach into the window.
	rises []pauseRise
}

type pauseRise struct {
	from, to time.Time
	paused   time.Duration
}

func (h *pauseHistory) update(readings []model.EthernetCounter, now time.Time) {
	h.began = cmp.Or(h.began, now)
	for i := range readings {
		r := &readings[i]
		if r.Kind != model.PauseMicroseconds && r.Kind != model.GlobalPauseMicroseconds {
			continue
		}
		c := h.counters[r.EthernetKey]
		switch {
		case c == nil:
			if h.counters == nil {
				h.counters = map[model.EthernetKey]*pauseCounter{}
			}
			c = &pauseCounter{}
			h.counters[r.EthernetKey] = c
		case r.Value > c.microseconds:
			c.rises = append(c.rises, pauseRise{c.readAt, now, time.Duration(min(r.Value-c.microseconds, 1<<50)) * time.Microsecond})
		}
		c.microseconds, c.readAt, h.readAt = r.Value, now, now
	}
	maps.DeleteFunc(h.counters, func(_ model.EthernetKey, c *pauseCounter) bool {
		c.rises = slices.DeleteFunc(c.rises, func(r pauseRise) bool { return now.Sub(r.to) >= pauseWindow })
		return now.Sub(c.readAt) > longWindows*pauseWindow
	})
}

// share returns the part of the last minute that the counter was paused. A rise
// that began earlier is taken to have been even.
func (c *pauseCounter) share(now time.Time) (share float64) {
	for _, r := range c.rises {
		inWindow := min(1, float64(pauseWindow-now.Sub(r.to))/float64(r.to.Sub(r.from)))
		share += inWindow * float64(r.paused) / float64(pauseWindow)
	}
	return min(share, 1)
}

func (m *Monitor) congested(p *port) finding {
	h, holds := &p.pauses, p.Verdicts[model.Congested] != nil
	if !h.readAt.Equal(m.now) {
		if m.now.Sub(cmp.Or(h.readAt, h.began)) < m.cfg.FlapWindow {
			return finding{}
		}
		return finding{outcome: lapsed}
	}

	var worst model.EthernetKey
	var share float64
	for key, c := range h.counters {
		if s := c.share(m.now); s > share || s == share && s > 0 && strings.Compare(fmt.Sprint(key), fmt.Sprint(worst)) < 0 {
			worst, share = key, s
		}
	}
	switch {
	case share > m.cfg.PauseLimit || holds && share > pauseMargin*m.cfg.PauseLimit:
		return m.pauseFinding(worst, share)
	case holds && m.now.Sub(h.began) < pauseWindow:
		return finding{}
	default:
		return finding{outcome: healthy}
	}
}

func (m *Monitor) pauseFinding(key model.EthernetKey, share float64) finding {
	what := fmt.Sprintf("priority %d of %s", key.Priority, key.Interface)
	if key.Kind == model.GlobalPauseMicroseconds {
		what = key.Interface
	}
	howLong := fmt.Sprintf("for more than %.4g%% of the last minute", 100*m.cfg.PauseLimit)
	f := fault(model.ReasonPaused, "the switch paused "+what+" "+howLong)
	if key.Direction == model.Transmit {
		f = fault(model.ReasonPausing, what+" paused the switch "+howLong)
	}
	f.began = m.now.Add(-time.Duration(share * float64(pauseWindow)))
	return f
}
