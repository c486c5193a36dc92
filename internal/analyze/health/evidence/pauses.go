package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// PauseWindow is the time of which a link's pauses are a share.
const PauseWindow = time.Minute

// Pauses is the evidence that a link is congested. Its counters rise in every
// scrape of a busy link, so it is not saved, and takes a minute to gather again.
type Pauses struct {
	// Began is when the port was first read, and ReadAt when a counter last was.
	Began, ReadAt time.Time
	counters      map[model.EthernetKey]*pauseCounter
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

func (h *Pauses) update(readings []model.EthernetCounter, now time.Time) {
	h.Began = cmp.Or(h.Began, now)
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
			paused := time.Duration(min(r.Value-c.microseconds, 1<<50)) * time.Microsecond
			c.rises = append(c.rises, pauseRise{c.readAt, now, paused})
		}
		c.microseconds, c.readAt, h.ReadAt = r.Value, now, now
	}
	for _, c := range h.counters {
		c.rises = slices.DeleteFunc(c.rises, func(r pauseRise) bool { return now.Sub(r.to) >= PauseWindow })
	}
	maps.DeleteFunc(h.counters, func(_ model.EthernetKey, c *pauseCounter) bool { return now.Sub(c.readAt) > LongWindows*PauseWindow })
}

// Worst returns the counter that was paused for the largest share of the last minute.
func (h *Pauses) Worst(now time.Time) (worst model.EthernetKey, share float64) {
	for key, c := range h.counters {
		s := c.share(now)
		if s > share || s == share && s > 0 && fmt.Sprint(key) < fmt.Sprint(worst) {
			worst, share = key, s
		}
	}
	return worst, share
}

// share takes a rise that began before the window to have been even.
func (c *pauseCounter) share(now time.Time) (share float64) {
	for _, r := range c.rises {
		inWindow := min(1, float64(PauseWindow-now.Sub(r.to))/float64(r.to.Sub(r.from)))
		share += inWindow * float64(r.paused) / float64(PauseWindow)
	}
	return min(share, 1)
}
