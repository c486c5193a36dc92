package source

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// FallSign adds up every counter of falls that has been read of a port and some of its
// links. One fall can be in several of them, so the sum only shows that there was one.
//
// It is valid if a link cannot train again without changing it. That is not so while an
// interface is down, because no fall is counted when it comes up.
func FallSign(p *model.Port, links []model.Link) (sign model.Optional[int64]) {
	for i := range p.Counters {
		if c := &p.Counters[i]; c.Name == model.LinkDowned {
			sign.Value += c.Value
			sign.Valid = !c.Saturated()
		}
	}
	for i := range p.Ethernet {
		if c := &p.Ethernet[i]; c.Kind == model.LinkDowns {
			sign.Value += c.Value
		}
	}
	for i := range links {
		sign.Value += links[i].CarrierFalls.Value
	}
	if len(links) > 0 {
		sign.Valid = !slices.ContainsFunc(links, func(l model.Link) bool { return !p.IsUp(&l) || !l.CarrierFalls.Valid })
	}
	return sign
}
