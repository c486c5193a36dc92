package rules

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// stallTime is longer than a connection takes to recover from one lost burst.
const stallTime = 1500 * time.Millisecond

func init() { register(model.Stalled, stalled) }

// stalled judges one function's own sends. Other functions on its cable have other peers.
func stalled(p *Port, _ *faults.Fault) faults.Finding {
	switch {
	case p.IsMirror() || !p.Read.State.Valid:
		return unknown
	case p.Stall == nil && p.Active() && !p.Sends.Read:
		return expired
	case p.Stall == nil: // If the port is not active, the condition down says more.
		return healthy
	}
	f := fault(model.ReasonRetriesExceeded, "a send has run out of retries")
	if !p.Stall.GaveUp {
		f = fault(model.ReasonTimeouts, "its sends keep timing out and make no progress")
		f.Wait = stallTime
	}
	if p.Stall.IsAmbiguous() {
		f.Detail += " (at least one of its workloads is stuck, but the others may only have paused)"
	}
	f.Since = p.Stall.Began
	return f
}
