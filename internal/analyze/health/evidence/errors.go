package evidence

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/totals"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// minBursts is how many bursts of errors a failing link must have. Plugging a cable
	// in gives one, which a scrape can cut in two.
	minBursts = 3
	// burstsPerWindow gives the time within which errors are one burst, however many
	// scrapes see them. That is 10 s by default.
	burstsPerWindow = 60
)

// Errors is the evidence that a link damages data.
type Errors struct {
	// Counters has the last values that the rest was worked out from.
	Counters totals.Terms
	// Read says that the latest snapshot had a counter of errors.
	Read bool
	// Bursts has the latest ones within the window, oldest first. It has no more
	// than are needed to pass the limits.
	Bursts []Burst
	// Exceeded is when errors last passed the limits. It is zero once that is too long ago.
	Exceeded time.Time
	// Symbols says that most of the latest errors were in symbols, and not in whole packets.
	Symbols bool
	// Stuck names a counter that too many errors have driven to its maximum, where it
	// hides further ones. It says nothing of a cable that has been pulled since.
	Stuck string

	readAt time.Time
}

// Burst is the errors that were seen at about one time.
type Burst struct {
	Time   time.Time
	Errors int64
	// gap is how long the counters had gone unread before.
	gap time.Duration
}

func sumOf(bursts []Burst) (total int64) {
	for _, b := range bursts {
		model.AddUp(&total, b.Errors)
	}
	return total
}

// countErrors notes the errors since the last snapshot, if the link has been steady.
func (p *Port) countErrors(steady bool) {
	e, host := &p.Errors, p.Host
	var gap time.Duration
	if !e.readAt.IsZero() {
		gap = host.Since(e.readAt)
	}
	e.readAt = host.Now
	limit, window := e.limits(host.Limits, gap)
	e.Bursts = slices.DeleteFunc(e.Bursts, func(b Burst) bool { return host.Since(b.Time) >= window })

	filled := p.findFilledCounter()
	// The errors that filled a counter were not those of a cable that was being pulled.
	if e.Stuck != "" && e.Exceeded.IsZero() && steady && p.Active() {
		e.Exceeded = host.Now
	}
	total, inPackets := e.readRise(p.Read)
	if total > 0 && steady {
		e.Symbols = inPackets <= total/2
		e.add(Burst{host.Now, total, gap}, host.FlapWindow/burstsPerWindow)
		e.compare(limit, filled, host.Now)
	}

	if e.Stuck == "" && host.Since(e.Exceeded) >= host.FlapWindow {
		e.Exceeded = time.Time{}
	}
	if e.Exceeded.IsZero() && len(e.Bursts) == 0 {
		e.Symbols = false
	}
}

// limits returns how many errors are too many, and in what time. Where scrapes are too far
// apart for flap_window to hold enough bursts, both grow, so that the rate stays the same.
func (e *Errors) limits(limits Limits, gap time.Duration) (limit int64, window time.Duration) {
	for _, b := range e.Bursts {
		gap = max(gap, b.gap)
	}
	window = max(limits.FlapWindow, minBursts*gap)
	scaled := float64(limits.ErrorLimit) * (float64(window) / float64(limits.FlapWindow))
	return int64(min(scaled, 1<<62)), window
}

func (e *Errors) add(b Burst, burstTime time.Duration) {
	last := len(e.Bursts) - 1
	if last >= 0 && b.Time.Sub(e.Bursts[last].Time) < burstTime {
		model.AddUp(&e.Bursts[last].Errors, b.Errors)
		return
	}
	e.Bursts = append(e.Bursts, b)
}

// compare holds the bursts to the limit. filled names a counter that has just stuck, if any.
func (e *Errors) compare(limit int64, filled string, now time.Time) {
	for len(e.Bursts) > minBursts && sumOf(e.Bursts[1:]) > limit {
		e.Bursts = e.Bursts[1:]
	}
	if sumOf(e.Bursts) <= limit {
		return
	}
	bursts := len(e.Bursts)
	if filled != "" {
		e.Stuck = filled
		bursts++ // It would have risen again.
	}
	if bursts >= minBursts {
		e.Exceeded = now
	}
}

// findFilledCounter returns the name of an error counter that has just reached its
// maximum, if there is one. It forgets the one that is stuck once that proves nothing.
func (p *Port) findFilledCounter() (name string) {
	if p.Fell || p.leader != nil { // A port that has come to follow another has no counters to clear.
		p.Errors.Stuck = ""
	}
	for i := range p.Read.Counters {
		switch c := &p.Read.Counters[i]; {
		case c.Name == p.Errors.Stuck && !c.Saturated():
			p.Errors.Stuck = ""
		case c.Saturated() && p.Errors.Counters.IsBelow(c):
			name = c.Name
		}
	}
	return name
}

// readRise returns the errors since the last snapshot, and how many were in whole packets.
func (e *Errors) readRise(read *model.Port) (total, inPackets int64) {
	e.Read = false
	for sum, rise := range e.Counters.Rises(model.FirstError, read, nil) {
		e.Read = e.Read || rise.Valid
		model.AddUp(&total, rise.Value)
		if model.Sum(sum) == model.ReceiveErrors || model.Sum(sum) == model.CRCErrors {
			model.AddUp(&inPackets, rise.Value)
		}
	}
	return total, inPackets
}

// PCIeErrors is the evidence of uncorrected errors on a device's way to the processor.
// Errors from before the first snapshot prove nothing: many hosts have some at boot.
type PCIeErrors struct {
	// Totals has the last reading, by function and severity.
	Totals map[string]int64
	// Rose is when a total last rose, and Where says which.
	Rose  time.Time
	Where string
}

func (e *PCIeErrors) update(readings []model.PCIeErrors, now time.Time) {
	for _, r := range readings {
		key := r.Severity + " error on " + r.Place
		last, known := e.Totals[key]
		if known && r.Value > last {
			e.Rose, e.Where = now, key
		}
		if e.Totals == nil {
			e.Totals = map[string]int64{}
		}
		e.Totals[key] = r.Value
	}
}
