package rules

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// The findings that have nothing to say beside their outcome.
var (
	unknown = faults.Finding{Outcome: faults.Unknown}
	healthy = faults.Finding{Outcome: faults.Healthy}
	expired = faults.Finding{Outcome: faults.Expired}
	dormant = faults.Finding{Outcome: faults.Dormant}
)

// fault returns a finding whose subject is the port itself, unless the rule names another.
func fault(reason model.Reason, detail string) faults.Finding {
	return faults.Finding{Outcome: faults.Faulty, Reason: reason, Detail: detail}
}

// faultAt returns a finding whose subject is a place that several ports can share.
func faultAt(place string, reason model.Reason, detail string) faults.Finding {
	f := fault(reason, detail)
	f.Subject.Place = place
	return f
}

func isRaised(held *faults.Fault) bool {
	return held != nil && held.Raised
}

func reasonOf(held *faults.Fault) model.Reason {
	if held == nil {
		return ""
	}
	return held.Reason
}

// aspect is the finding on one of the reasons for which a condition can hold.
type aspect struct {
	reason model.Reason
	faults.Finding
}

// worstOf combines the aspects of a condition. A fault keeps its reason while it
// can, and ends only when the evidence for that reason says so.
func worstOf(held *faults.Fault, aspects ...aspect) faults.Finding {
	first := func(outcome faults.Outcome) int {
		return slices.IndexFunc(aspects, func(a aspect) bool { return a.Outcome == outcome })
	}
	own := slices.IndexFunc(aspects, func(a aspect) bool { return a.reason == reasonOf(held) })
	switch {
	case own >= 0 && aspects[own].Outcome == faults.Faulty:
		return aspects[own].Finding
	case first(faults.Faulty) >= 0:
		return aspects[first(faults.Faulty)].Finding
	case own >= 0 && aspects[own].Outcome == faults.Unknown:
		return unknown
	case first(faults.Healthy) >= 0:
		return healthy
	default:
		return expired
	}
}
