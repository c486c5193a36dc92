package rules

import (
	"fmt"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func init() { register(model.Failing, failing) }

// failing holds for one window after the last evidence of errors, and for as long
// as the falls are too many.
func failing(p *Port, held *faults.Fault) faults.Finding {
	if p.IsMirror() {
		return unknown
	}
	wire, module := p.wireErrors(), p.badModule(reasonOf(held))
	return worstOf(held,
		aspect{model.ReasonLight, module},
		aspect{model.ReasonTemperature, module},
		aspect{model.ReasonSymbolErrors, wire},
		aspect{model.ReasonReceiveErrors, wire},
		aspect{model.ReasonFalls, p.slowFalls(reasonOf(held))},
		aspect{model.ReasonPCIe, p.uncorrectedErrors()},
	)
}

// wireErrors leaves the errors of a link to the port that leads it.
func (p *Port) wireErrors() faults.Finding {
	e := &p.Errors
	switch {
	case !e.Exceeded.IsZero() && p.Leader == nil:
	case e.Read:
		return healthy
	default:
		return expired
	}
	reason, kind := model.ReasonReceiveErrors, "receive"
	if e.Symbols {
		reason, kind = model.ReasonSymbolErrors, "symbol"
	}
	f := fault(reason, fmt.Sprintf("it keeps counting %s errors, more than %d within %v", kind, p.Host.ErrorLimit, model.Spell(p.Host.FlapWindow)))
	if e.Stuck != "" {
		f.Detail = "errors have filled its counter " + e.Stuck + ", which must be cleared after the repair"
	}
	if len(e.Bursts) > 0 {
		f.FirstSign = e.Bursts[0].Time
	}
	return f
}

// slowFalls begins only soon after a fall, so that a link that has stopped flapping is
// not blamed again for the same ones.
func (p *Port) slowFalls(held model.Reason) faults.Finding {
	window := evidence.LongWindows * p.Host.FlapWindow
	switch l := p.FallingLink(window); {
	case p.Leader != nil:
		return expired
	case p.has(model.Flapping):
		return healthy
	case p.hasFullCounter():
		return fullCounterFinding()
	case l != nil && (held == model.ReasonFalls || p.Host.Since(l.LastFall()) < p.Host.FlapWindow):
		return p.fallsFinding(l, window)
	case !p.Read.State.Valid:
		return expired
	default:
		return healthy
	}
}

func (p *Port) uncorrectedErrors() faults.Finding {
	e := &p.Device.PCIeErrors
	if p.Host.Since(e.Rose) >= p.Host.FlapWindow || !p.ShouldWork() {
		return expired
	}
	return faultAt(e.Where, model.ReasonPCIe, "PCIe had a "+e.Where)
}
