package rules

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// scope says who suffers from a fault of the port.
func (p *Port) scope(reason model.Reason, held *faults.Fault) model.Scope {
	switch {
	case !p.isDependedOn() || p.mayBeTenantsDoing(reason):
		return model.ScopePort
	case p.IsStarting() && held != nil && held.Scope == model.ScopePort: // It has just been set up again.
		return model.ScopePort
	case reason.IsBeyondTheCable():
		return model.ScopeFabric
	default:
		return model.ScopeNode
	}
}

// isDependedOn reports whether jobs depend on the port. A virtual function of this host
// belongs to its tenant, and its physical port reports whatever concerns the host.
func (p *Port) isDependedOn() bool {
	switch {
	case p.Device.Kind == model.VirtualFunction:
		return false
	case p.isExpected():
		return true
	case !p.SetDownAt.IsZero():
		return false
	default:
		return p.ReliedOn || slices.ContainsFunc(p.groups, (*group).isMostlyReliedOn)
	}
}

// isMostlyReliedOn reports whether jobs use most ports of a large group. Another one that
// has a fault is then no spare, even if it has been dead for as long as it is known.
func (g *group) isMostlyReliedOn() bool {
	return g.size >= evidence.MinPeers && 2*g.reliedOn > g.size
}

// mayBeTenantsDoing reports whether a pod that has the port's interface can have caused a fault.
func (p *Port) mayBeTenantsDoing(reason model.Reason) bool {
	switch reason {
	case model.ReasonFalls:
		return slices.ContainsFunc(p.Links, func(l *evidence.Link) bool { return !l.TenantFall.IsZero() && !l.TenantFall.Before(l.Falls[0]) })
	case model.ReasonNoLink: // If the interface is out of view, it may only have been set down.
		return p.IsTenants() && p.Read.InterfaceState != model.InterfaceUp
	case model.ReasonDisabled, model.ReasonSpeed, model.ReasonLinkSettings, model.ReasonNoAddress, model.ReasonMTU, model.ReasonPFC:
		return p.IsTenants()
	default:
		return false
	}
}

func (p *Port) isExpected() bool {
	return p.Expected.Up || slices.ContainsFunc(p.followers, (*Port).isExpected)
}

// hasProcess reports whether a process is on the port or on one that follows it.
func (p *Port) hasProcess() bool {
	return p.HasProcess() || slices.ContainsFunc(p.followers, (*Port).hasProcess)
}

// IsNeeded reports whether the port, or one that follows it, is expected or in use.
func (p *Port) IsNeeded() bool {
	return p.Expected.Up || p.IsInUse() || slices.ContainsFunc(p.followers, (*Port).IsNeeded)
}

// isOptional reports whether it is normal for the port to go down when nobody needs it.
func (p *Port) isOptional() bool {
	return p.SetDown || p.Device.Kind == model.VirtualFunction
}

// ShouldWork reports whether there is evidence that the port is meant to carry traffic.
func (p *Port) ShouldWork() bool {
	return p.isExpected() || p.WasUp && (!p.isOptional() || p.IsNeeded())
}
