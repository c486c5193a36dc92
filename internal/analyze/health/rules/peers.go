package rules

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// group counts the values of some like ports once, so that a host with many stays cheap.
type group struct {
	size, reliedOn int
	activity       tally[model.PortState]
	speed          tally[int64]
	addressKind    tally[addressKind]
	mtu            tally[int]
	pfc, firmware  tally[string]
}

func newGroup(ports []*Port) *group {
	g := &group{size: len(ports)}
	for _, p := range ports {
		if p.ReliedOn {
			g.reliedOn++
		}
		g.activity.add(p.activity())
		g.speed.add(p.speed())
		g.addressKind.add(p.addressKind())
		g.mtu.add(p.mtu())
		g.pfc.add(p.pfc())
		g.firmware.add(p.firmware())
	}
	return g
}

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
	join := func(peers []*Port) {
		if len(peers) == 1 { // A port without peers can differ in nothing.
			return
		}
		g := newGroup(peers)
		for _, p := range peers {
			p.groups = append(p.groups, g)
		}
	}
	for _, peers := range alike {
		join(peers)
	}
	for _, peers := range planes {
		join(peers)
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

// tally has how many ports have each value. It leaves out the zero value, which is not known.
type tally[T comparable] []share[T]

type share[T comparable] struct {
	value T
	ports int
}

func (t *tally[T]) add(value T) {
	var none T
	switch i := slices.IndexFunc(*t, func(s share[T]) bool { return s.value == value }); {
	case value == none:
	case i < 0:
		*t = append(*t, share[T]{value, 1})
	default:
		(*t)[i].ports++
	}
}

// compare takes the value of one of the ports that were counted.
func (t tally[T]) compare(own T) (c comparison[T]) {
	var none T
	for _, s := range t {
		switch own {
		case none:
		case s.value:
			c.alike = s.ports - 1
		default:
			c.varied = c.unlike > 0
			c.other = cmp.Or(c.other, s.value)
			c.unlike += s.ports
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
