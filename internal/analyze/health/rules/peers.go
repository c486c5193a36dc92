package rules

import (
	"cmp"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// groupPeers puts each port with those that are like it. The planes of one adapter
// are a group too.
func groupPeers(ports []*Port) {
	alike, planes := map[string][]*Port{}, map[*evidence.Device][]*Port{}
	for _, p := range ports {
		if p.Read.Group == "" {
			continue
		}
		alike[p.Read.Group] = append(alike[p.Read.Group], p)
		if p.Read.Role != model.OrdinaryPort {
			planes[p.Device] = append(planes[p.Device], p)
		}
	}
	join := func(group []*Port) {
		if len(group) == 1 { // A port without peers can differ in nothing.
			return
		}
		for _, p := range group {
			p.groups = append(p.groups, group)
		}
	}
	for _, group := range alike {
		join(group)
	}
	for _, group := range planes {
		join(group)
	}
}

// comparison is how one value of a port stands to that of its peers.
type comparison[T comparable] struct {
	// alike is how many peers have the port's value, and unlike how many have another.
	alike, unlike int
	// other is one of those other values, and varied says that there are several.
	other  T
	varied bool
}

// compare leaves out the ports whose value is the zero value, which is not known.
func compare[T comparable](p *Port, group []*Port, valueOf func(*Port) T) (c comparison[T]) {
	var none T
	own := valueOf(p)
	for _, peer := range group {
		switch value := valueOf(peer); {
		case peer == p || value == none || own == none:
		case value == own:
			c.alike++
		default:
			c.other = cmp.Or(c.other, value)
			c.varied = c.varied || value != c.other
			c.unlike++
		}
	}
	return c
}

// isOdd reports whether the port is the only one that differs.
func (c comparison[T]) isOdd() bool {
	return c.alike == 0 && !c.varied && 1+c.unlike >= evidence.MinPeers
}

// outcome keeps a mismatch that holds until most ports are like this one. It is no
// repair that a peer has gone down, or has the same fault.
func (c comparison[T]) outcome(holds bool) faults.Outcome {
	switch {
	case c.isOdd() || holds && c.unlike > c.alike:
		return faults.Faulty
	case holds && c.alike == 0:
		return faults.Unknown
	default:
		return faults.Healthy
	}
}
