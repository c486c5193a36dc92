package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// cables returns the links that carry the port's traffic.
func (p *Port) cables() []*evidence.Link {
	return cmp.Or(p.Leader, p).Links
}

// DescribeCable tells a technician what was measured on the cable of a port's fault, and
// how to find that cable. Of a bond it describes the members that are at fault, or else all.
func (p *Port) DescribeCable(f *faults.Fault) string {
	if f.Reason == model.ReasonPCIe || f.Condition == model.Unresponsive { // The cable has no part in those.
		return ""
	}
	links := slices.DeleteFunc(slices.Clone(p.cables()), isSound)
	if len(links) == 0 {
		links = p.cables()
	}
	var sentences []string
	for _, l := range links {
		if dark := p.darkLaneOf(l); dark != "" {
			sentences = append(sentences, dark)
		}
		if e, found := excessOf(&l.Read.Module, false); found {
			sentences = append(sentences, e.figures)
		}
		if place := p.describePlace(l); place != "" {
			sentences = append(sentences, place)
		}
	}
	return strings.Join(sentences, ". ")
}

// KnowsCableBetter reports whether the module, the far end or a dark lane of a fault's
// cable has become known. A fault that is found at start-up is raised before any of them
// has been heard of, and a module is read only after its link has fallen.
func (p *Port) KnowsCableBetter(f *faults.Fault) bool {
	hasDarkLane := slices.ContainsFunc(p.cables(), func(l *evidence.Link) bool { return p.darkLaneOf(l) != "" })
	if hasDarkLane && !strings.Contains(f.Cable, darkLaneText) {
		return true
	}
	return len(p.Links) == 1 && !strings.HasSuffix(f.Cable, p.describePlace(p.Links[0]))
}

// darkLaneOf says nothing of a link that works, since that cannot be using a dark lane.
func (p *Port) darkLaneOf(l *evidence.Link) string {
	if cmp.Or(p.Leader, p).Active() && !l.Lost {
		return ""
	}
	return darkLane(&l.Read.Module)
}

func isSound(l *evidence.Link) bool {
	_, exceeds := excessOf(&l.Read.Module, false)
	return !l.Lost && !l.Read.LeftOut && !exceeds
}

// describePlace returns text such as "Module SN0042, to leaf-07 Ethernet17/1".
func (p *Port) describePlace(l *evidence.Link) string {
	var place string
	switch serial, far := l.Module.SerialNumber, l.Neighbor.String(); {
	case serial != "" && far != "":
		place = "Module " + serial + ", to " + far
	case serial != "":
		place = "Module " + serial
	case far != "" && p.LinkLayer == model.LinkInfiniBand:
		place = "To " + far
	case far != "":
		place = "Cable to " + far
	}
	if place != "" && l.Member != "" {
		place += " on " + l.InterfaceName()
	}
	return place
}
