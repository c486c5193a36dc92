package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// neighborTime is how long a link may be up and hear nothing before its last
	// neighbor is forgotten. Switches announce themselves every 30 s.
	neighborTime = 30 * time.Minute
	// moduleTime is how long a module may go unread before its fault ends. A slow one
	// is tried only every ten minutes.
	moduleTime = 15 * time.Minute
	// A value must come this far back within its limits before its fault ends. The
	// margin of power is 0.5 dB.
	powerMargin       = 1.12
	temperatureMargin = 2
)

// rememberCables keeps each link's neighbor and module, which are needed most once
// the link is down and neither can be asked.
func (m *Monitor) rememberCables(p *port) {
	for i, l := range p.Links {
		if l.read.Neighbor != (model.Neighbor{}) || !p.active() || l.Lost || l.neighborSeen.IsZero() {
			l.Neighbor, l.neighborSeen = cmp.Or(l.read.Neighbor, l.Neighbor), m.now
		} else if m.now.Sub(l.neighborSeen) >= neighborTime {
			l.Neighbor = model.Neighbor{}
		}
		if p.read.Described && i < len(p.read.Links) {
			p.read.Links[i].Neighbor = l.Neighbor
		}

		module := &l.read.Module
		if old := l.Module; old.SerialNumber != "" && module.SerialNumber != "" && old != module.ModuleIdentity && p.leader == nil {
			e := model.Event{Name: model.ModuleReplaced, Port: p.Number}
			e.Workloads = m.workloadsOn(m.now, func(other *port) bool { return other == p })
			m.raise(p.device, e, fmt.Sprintf("has another module in %s: %s has replaced %s", l.name(), nameModule(module.ModuleIdentity), nameModule(old)))
		}
		l.Module = cmp.Or(module.ModuleIdentity, l.Module)
	}
}

func nameModule(id model.ModuleIdentity) string {
	return strings.Join(strings.Fields(id.Vendor+" "+id.PartNumber+" "+id.SerialNumber), " ")
}

// excess is a value of a module that is past one of the module's own limits.
type excess struct {
	reason model.Reason
	// summary has no figure, and figures is a sentence that has them.
	summary, figures string
}

// excessOf returns the first value that is out of bounds. A lane without light is
// not in use, or else its link could not be up. If strict is set, the limits are
// closer by a margin.
func excessOf(module *model.Module, strict bool) (excess, bool) {
	degrees, factor := 0.0, 1.0
	if strict {
		degrees, factor = temperatureMargin, powerMargin
	}
	if t, limits := module.Temperature, module.TemperatureLimits; t.Valid && limits != (model.Limits{}) {
		if side, limit := beyond(t.Value, limits, limits.Low+degrees, limits.High-degrees); side != "" {
			return excess{
				model.ReasonTemperature, "the temperature of its module is " + side + " the module's limit",
				fmt.Sprintf("The module is at %.0f °C, %s its limit of %.0f", t.Value, side, limit),
			}, true
		}
	}
	for direction, verb := range [...]string{model.Receive: "received", model.Transmit: "sent"} {
		limits := module.PowerLimits[direction]
		for _, lane := range module.Lanes {
			watts := lane.Power[direction]
			if side, limit := beyond(watts, limits, limits.Low*factor, limits.High/factor); side != "" && watts > 0 && limits != (model.Limits{}) {
				return excess{
					model.ReasonLight, fmt.Sprintf("the light %s on lane %d is %s the module's limit", verb, lane.Number, side),
					fmt.Sprintf("Lane %d %s %g dBm, %s its limit of %g", lane.Number, verb, dBm(watts), side, dBm(limit)),
				}, true
			}
		}
	}
	return excess{}, false
}

// beyond says on which side of some bounds a value is, with the limit of that side.
func beyond(value float64, limits model.Limits, low, high float64) (side string, limit float64) {
	switch {
	case value < low:
		return "below", limits.Low
	case value > high:
		return "above", limits.High
	default:
		return "", 0
	}
}

// dBm rounds to a tenth. Adding 0 turns a negative zero into a plain one.
func dBm(watts float64) float64 {
	return math.Round(100*math.Log10(watts*1000))/10 + 0
}

// badModule judges the modules of a port whose link works.
func (m *Monitor) badModule(p *port) finding {
	held := cmp.Or(p.Verdicts[model.Failing], &verdict{}).Reason
	f := finding{outcome: lapsed}
	for _, l := range p.Links {
		module := &l.read.Module
		// The adapter's own sensor gives a temperature even when the light cannot be read.
		measured := module.Lanes != nil || module.Temperature.Valid && held != model.ReasonLight
		if measured || l.moduleSeen.IsZero() {
			l.moduleSeen = m.now
		}
		switch e, found := excessOf(module, held == model.ReasonLight || held == model.ReasonTemperature); {
		case !p.active() || l.Lost:
			f.outcome, l.moduleSeen = unknown, m.now
		case found:
			return fault(e.reason, e.summary)
		case !measured && m.now.Sub(l.moduleSeen) < moduleTime:
			f.outcome = unknown
		case measured && f.outcome == lapsed:
			f.outcome = healthy
		}
	}
	return f
}

// describeCable tells a technician what was measured on a port's cable, and how to
// find that cable. Of a bond it describes the members that are at fault, or else all.
func (p *port) describeCable(c model.Condition, reason model.Reason) string {
	if reason == model.ReasonPCIe || c == model.Unresponsive { // The cable has no part in those.
		return ""
	}
	links := cmp.Or(p.leader, p).Links
	if bad := slices.DeleteFunc(slices.Clone(links), (*link).isSound); len(bad) > 0 {
		links = bad
	}
	var sentences []string
	for _, l := range links {
		if e, found := excessOf(&l.read.Module, false); found {
			sentences = append(sentences, e.figures)
		}
		if place := l.describePlace(); place != "" {
			sentences = append(sentences, place)
		}
	}
	return strings.Join(sentences, ". ")
}

// completeCables describes a fault's cable again when its module or far end has become
// known. A fault that is found at start-up is raised before either has been heard of.
func (p *port) completeCables() {
	for c, v := range p.Verdicts {
		if v.State != raised || len(p.Links) != 1 {
			continue
		}
		if place := p.Links[0].describePlace(); !strings.HasSuffix(v.Cable, place) {
			v.Cable = p.describeCable(c, v.Reason)
		}
	}
}

func (l *link) isSound() bool {
	_, exceeds := excessOf(&l.read.Module, false)
	return !l.Lost && !exceeds
}

// describePlace returns text such as "Module SN0042, to leaf-07 Ethernet17/1".
func (l *link) describePlace() string {
	var place string
	switch serial, far := l.Module.SerialNumber, l.Neighbor.String(); {
	case serial != "" && far != "":
		place = "Module " + serial + ", to " + far
	case serial != "":
		place = "Module " + serial
	case far != "":
		place = "Cable to " + far
	}
	if place != "" && l.Member != "" {
		place += " on " + l.interfaceName()
	}
	return place
}

// troubles says what each reason that an adapter gives for a link means.
var troubles = map[model.Reason]string{
	model.ReasonNoCable:      "no cable is plugged in",
	model.ReasonBadSignal:    "bad signal",
	model.ReasonLinkSettings: "its two ends do not agree on speed or FEC",
	model.ReasonModule:       "its cable or optic is faulty or not supported",
	model.ReasonPower:        "its optic needs more power than the port gives",
	model.ReasonTemperature:  "it has overheated",
}

// trouble returns the adapter's reason for a port whose links are all down, if it gives one.
func (p *port) trouble() model.Reason {
	for _, l := range cmp.Or(p.leader, p).Links {
		if l.read.Trouble != "" {
			return l.read.Trouble
		}
	}
	return ""
}
