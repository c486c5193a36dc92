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
	// Symbols says that most errors were then in symbols, and not in whole packets.
	Symbols bool `json:"symbols,omitempty"`
	// Stuck names a counter that those rises have driven to its maximum.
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

// countErrors notes the errors since the last look. They count only on a link that
// has been steadily up, since one that falls or trains has errors of its own.
func (m *Monitor) countErrors(p *port, steady bool) {
	h := &p.Errors
	h.Rises = slices.DeleteFunc(h.Rises, func(r errorRise) bool { return m.now.Sub(r.Time) >= m.cfg.FlapWindow })
	for i := range p.read.Counters {
		switch c := &p.read.Counters[i]; {
		case c.Name == h.Stuck && !c.Saturated():
			h.Stuck = ""
		case steady && c.Saturated() && p.ErrorCounters.IsBelow(c):
			h.Stuck = c.Name
		}
	}
	p.errorsRead = false
	var total, inPackets int64
	for sum, rise := range p.ErrorCounters.Rises(model.FirstError, p.read, nil) {
		p.errorsRead = p.errorsRead || rise.Valid
		model.AddUp(&total, rise.Value)
		if s := model.Sum(sum); s == model.ReceiveErrors || s == model.CRCErrors {
			model.AddUp(&inPackets, rise.Value)
		}
	}
	if total == 0 || !steady {
		return
	}

	limit, scrapes := int64(m.cfg.ErrorLimit), errorScrapes
	if h.Stuck != "" {
		scrapes-- // It would have risen again.
	}
	h.Rises = append(h.Rises, errorRise{m.now, total})
	for len(h.Rises) > errorScrapes && sumOf(h.Rises[1:]) > limit {
		h.Rises = h.Rises[1:]
	}
	if len(h.Rises) >= scrapes && sumOf(h.Rises) > limit {
		h.Exceeded, h.Symbols = m.now, inPackets <= total/2
	}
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
	wire := m.wireErrors(p)
	return p.worstOf(model.Failing, []aspect{
		{model.ReasonSymbolErrors, wire},
		{model.ReasonReceiveErrors, wire},
		{model.ReasonFalls, m.slowFalls(p)},
		{model.ReasonPCIe, m.uncorrectedErrors(p)},
	})
}

func (m *Monitor) wireErrors(p *port) finding {
	h := &p.Errors
	// A counter that is stuck hides further errors. It says nothing of a cable that
	// has been pulled since.
	hidden := h.Stuck != "" && !h.Exceeded.IsZero() && p.lastFall().Before(h.Exceeded)
	if m.now.Sub(h.Exceeded) >= m.cfg.FlapWindow && !hidden {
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
	f := fault(reason, fmt.Sprintf("it keeps counting %s errors, %d or more within %v", kind, sumOf(h.Rises), m.cfg.FlapWindow))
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
	if p.FallsOften = p.FallsOften && l != nil && p.Verdicts[model.Flapping] == nil; p.FallsOften {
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
