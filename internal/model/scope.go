package model

import "slices"

// Scope is a value of the attribute rdma.fault.scope. It says who suffers from a fault.
type Scope string

// The scopes.
const (
	// ScopeNode makes the host less fit for RDMA jobs. The cause is in the host or its cable.
	ScopeNode Scope = "node"
	// ScopeFabric has its cause beyond the cable, so other hosts probably suffer too.
	ScopeFabric Scope = "fabric"
	// ScopePort is on a port that jobs do not depend on, or was caused by its user or administrator.
	ScopePort Scope = "port"
)

// scopes has them all, the mildest first.
var scopes = []Scope{ScopePort, ScopeFabric, ScopeNode}

// ParseScope takes a scope that is absent or unknown for ScopeNode, which is the cautious one.
func ParseScope(text string) Scope {
	if slices.Contains(scopes, Scope(text)) {
		return Scope(text)
	}
	return ScopeNode
}

// Compare is positive if s says more against the host than other does.
func (s Scope) Compare(other Scope) int {
	return slices.Index(scopes, s) - slices.Index(scopes, other)
}
