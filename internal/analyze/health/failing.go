package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// errorScrapes is in how many scrapes a failing link's errors must rise. Plugging
// a cable in gives one burst.
const errorScrapes = 3

// errorHistory is the evidence that a link damages data.
type errorHistory struct {
	// Rises has the latest rises within the window, oldest first. It has no more
	// than are needed to pass the limits.
	Rises []errorRise `json:"rises,omitempty"`
	// Exceeded is when a rise last passed the limits.
	Exceeded time.Time `json:"exceeded,omitzero"`
	// Symbols says that most errors of the latest rise were in symbols, and not in whole packets.
	Symbols bool `json:"symbols,omitempty"`
	// Stuck names a counter that too many errors have driven to its maximum, where it
	// hides further ones. It says nothing of a cable that has been pulled since.
	Stuck string `json:"stuck,omitempty"`
}

type errorRise struct {
	Time   time.Time `json:"time"`
	Errors int64     `json:"errors"`
}

func sumOf(rises []errorRise) (total int64) {
	for _, r := range rises {
		model.AddUp(&total, r.Errors)
	}
	return total
}

// errorLimits returns how many errors are too many, and in what time. That is longer
// than flap_window if the window has too few scrapes.
func (m *Monitor) errorLimits() (limit int64, window time.Duration) {
	window = max(m.cfg.FlapWindow, errorScrapes*m.interval)
	return int64(min(float64(m.cfg.ErrorLimit)*(float64(window)/float64(m.cfg.FlapWindow)), 1<<62)), window
}

// countErrors notes the errors since the last look, if the link has been steadily up.
func (m *Monitor) countErrors(p *port, steady bool) {
	h := &p.Errors
	limit, window := m.errorLimits()
	h.Rises = slices.DeleteFunc(h.Rises, func(r errorRise) bool { return m.now.Sub(r.Time) >= window })
	filled := p.findFilledCounter()
	// The errors that filled a counter were not those of a cable that was being pulled.
	if h.Stuck != "" && h.Exceeded.IsZero() && steady && p.active() {
		h.Exceeded = m.now
	}

	total, inPackets := p.newErrors()
	if total == 0 || !steady {
		return
	}
	h.Rises, h.Symbols = append(h.Rises, errorRise{m.now, total}), inPackets <= total/2
	for len(h.Rises) > errorScrapes && sumOf(h.Rises[1:]) > limit {
		h.Rises = h.Rises[1:]
	}
	if sumOf(h.Rises) <= limit {
		return
	}
	scrapes := len(h.Rises)
	if filled != "" {
		h.Stuck = filled
		scrapes++ // It would have risen again.
	}
	if scrapes >= errorScrapes {
		h.Exceeded = m.now
	}
}

// findFilledCounter returns the name of an error counter that has just reached its
// maximum, if there is one. It forgets the one that is stuck once that proves nothing.
func (p *port) findFilledCounter() (name string) {
	if p.fell || p.leader != nil { // A port that has come to follow another has no counters to clear.
		p.Errors.Stuck = ""
	}
	for i := range p.read.Counters {
		switch c := &p.read.Counters[i]; {
		case c.Name == p.Errors.Stuck && !c.Saturated():
			p.Errors.Stuck = ""
		case c.Saturated() && p.ErrorCounters.IsBelow(c):
			name = c.Name
		}
	}
	return name
}

// newErrors returns the errors since the last look, and how many were in whole packets.
func (p *port) newErrors() (total, inPackets int64) {
	p.errorsRead = false
	for sum, rise := range p.ErrorCounters.Rises(model.FirstError, p.read, nil) {
		p.errorsRead = p.errorsRead || rise.Valid
		model.AddUp(&total, rise.Value)
		if s := model.Sum(sum); s == model.ReceiveErrors || s == model.CRCErrors {
			model.AddUp(&inPackets, rise.Value)
		}
	}
	return total, inPackets
}

// pcieErrors is the evidence of uncorrected errors on a device's way to the processor.
// Errors from before the first look prove nothing: many hosts have some at boot.
type pcieErrors struct {
	// Totals has the last reading, by function and severity.
	Totals map[string]int64 `json:"totals,omitempty"`
	// Rose is when a total last rose, and Where says which.
	Rose  time.Time `json:"rose,omitzero"`
	Where string    `json:"where,omitempty"`
}

func (e *pcieErrors) update(readings []model.PCIeErrors, now time.Time) {
	for _, r := range readings {
		key := r.Severity + " error on " + r.Place
		if last, known := e.Totals[key]; known && r.Value > last {
			e.Rose, e.Where = now, key
		}
		if e.Totals == nil {
			e.Totals = map[string]int64{}
		}
		e.Totals[key] = r.Value
	}
}

// failing holds for one window after the last evidence of errors, and for as long
// as the falls are too many.
func (m *Monitor) failing(p *port) finding {
	if p.isMirror() {
		return finding{}
	}
	wire, module := m.wireErrors(p), m.badModule(p)
	return p.worstOf(model.Failing, []aspect{
		{model.ReasonLight, module},
		{model.ReasonTemperature, module},
		{model.ReasonSymbolErrors, wire},
		{model.ReasonReceiveErrors, wire},
		{model.ReasonFalls, m.slowFalls(p)},
		{model.ReasonPCIe, m.uncorrectedErrors(p)},
	})
}

func (m *Monitor) wireErrors(p *port) finding {
	h := &p.Errors
	if h.Exceeded.IsZero() || h.Stuck == "" && m.now.Sub(h.Exceeded) >= m.cfg.FlapWindow {
		if h.Exceeded = (time.Time{}); len(h.Rises) == 0 {
			*h = errorHistory{}
		}
		if !p.errorsRead {
			return finding{outcome: lapsed}
		}
		return finding{outcome: healthy}
	}
	reason, kind := model.ReasonReceiveErrors, "receive"
	if h.Symbols {
		reason, kind = model.ReasonSymbolErrors, "symbol"
	}
	f := fault(reason, fmt.Sprintf("it keeps counting %s errors, more than %d within %v", kind, m.cfg.ErrorLimit, model.Spell(m.cfg.FlapWindow)))
	if h.Stuck != "" {
		f.detail = "errors have filled its counter " + h.Stuck + ", which must be cleared after the repair"
	}
	if len(h.Rises) > 0 {
		f.began = h.Rises[0].Time
	}
	return f
}

// slowFalls begins only with a fall, so that a link that has stopped flapping is
// not blamed again for the same ones.
func (m *Monitor) slowFalls(p *port) finding {
	window := longWindows * m.cfg.FlapWindow
	l := m.fallingLink(p, window)
	// An ignored port flaps without a verdict.
	flaps := p.Verdicts[model.Flapping] != nil || m.fallingLink(p, m.cfg.FlapWindow) != nil
	if p.FallsOften = p.FallsOften && l != nil && !flaps; p.FallsOften {
		return m.fallsFinding(l, window)
	}
	if !p.read.State.Valid || p.leader != nil {
		return finding{outcome: lapsed}
	}
	return finding{outcome: healthy}
}

func (m *Monitor) uncorrectedErrors(p *port) finding {
	e := &p.device.PCIeErrors
	if m.now.Sub(e.Rose) >= m.cfg.FlapWindow || !p.shouldWork() {
		return finding{outcome: lapsed}
	}
	f := fault(model.ReasonPCIe, "PCIe had a "+e.Where)
	f.cause = e.Where
	return f
}
