package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func init() { register(model.Flapping, flapping) }

func flapping(p *Port, held *faults.Fault) faults.Finding {
	window := p.Host.FlapWindow
	if l := p.FallingLink(window); l != nil && p.Leader == nil {
		return p.fallsFinding(l, window)
	}
	switch {
	case !p.Read.State.Valid || p.Leader != nil && held == nil:
		return unknown
	case held == nil:
		return healthy
	case p.hasFullCounter():
		return fullCounterFinding()
	// Waiting for an empty window keeps a link that falls at about the threshold's
	// rate from recovering and relapsing over and over. One that has stopped
	// falling by staying down has not recovered.
	case p.Host.Since(p.LastFall()) < window || p.has(model.Down):
		return fault(held.Reason, held.Detail)
	default:
		return healthy
	}
}

func (p *Port) fallsFinding(l *evidence.Link, window time.Duration) faults.Finding {
	f := fault(model.ReasonFalls, fmt.Sprintf("%s went down %d or more times within %v", l.Name(), p.Host.FlapCount, model.Spell(window)))
	f.FirstSign = l.Falls[0]
	return f
}

func (p *Port) hasFullCounter() bool {
	return slices.ContainsFunc(p.Links, func(l *evidence.Link) bool { return l.CounterFull })
}

func fullCounterFinding() faults.Finding {
	return fault(model.ReasonFalls, "falls have filled its counter "+model.LinkDowned+", which must be cleared after the repair")
}
