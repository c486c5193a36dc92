package rules

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// moduleTime is how long a module may go unread before its fault ends. A slow one
	// is tried only every ten minutes.
	moduleTime = 15 * time.Minute
	// A value must come this far back within its limits before its fault ends. The
	// margin of power is 0.5 dB.
	powerMargin       = 1.12
	temperatureMargin = 2
)

// badModule judges the modules of a port whose link works.
func (p *Port) badModule(held model.Reason) faults.Finding {
	f := expired
	for _, l := range p.Links {
		// The adapter's own sensor gives a temperature even when the light cannot be read.
		measured, measuredAt := l.Read.Module.Lanes != nil, l.LightRead
		if held != model.ReasonLight {
			measured, measuredAt = measured || l.Read.Module.Temperature.Valid, l.TemperatureRead
		}
		switch e, found := excessOf(&l.Read.Module, held == model.ReasonLight || held == model.ReasonTemperature); {
		case !p.Active() || l.Lost:
			f = unknown
		case found:
			return fault(e.reason, e.summary)
		case !measured && p.Host.Since(measuredAt) < moduleTime:
			f = unknown
		case measured && f.Outcome == faults.Expired:
			f = healthy
		}
	}
	return f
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

// darkLaneText ends every sentence of darkLane.
const darkLaneText = " no light, while other lanes do"

// darkLane returns a sentence about a lane that is dark among lit ones, if there is one.
// Sent light comes first, because it puts the blame on this end.
func darkLane(module *model.Module) string {
	if len(module.Lanes) == 0 {
		return ""
	}
	// A link has 1, 2, 4 or 8 lanes, and begins at a multiple of that. The module's other lanes are not in use.
	lowest, highest := module.Lanes[0].Number-1, module.Lanes[len(module.Lanes)-1].Number-1
	width := 1
	for lowest/width != highest/width {
		width *= 2
	}
	first := lowest/width*width + 1

	verbs := [...]string{model.Receive: "receives", model.Transmit: "sends"}
	for _, direction := range []model.Direction{model.Transmit, model.Receive} {
		var lit []int
		for _, lane := range module.Lanes {
			if lane.Power[direction] > 0 {
				lit = append(lit, lane.Number)
			}
		}
		for number := first; lit != nil && number < first+width; number++ {
			if !slices.Contains(lit, number) {
				return fmt.Sprintf("Lane %d %s%s", number, verbs[direction], darkLaneText)
			}
		}
	}
	return ""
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
