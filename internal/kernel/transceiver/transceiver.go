// Package transceiver reads the memory of an optic or a cable, as CMIS and SFF-8636
// lay it out.
//
// That memory is read over I²C, which is slow, and reading a module's alarm flags
// clears them for everyone else. So only the bytes that are needed are asked for.
package transceiver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// unitWatts is the unit of a module's power, and unitsPerDegree that of its temperature.
	unitWatts      = 1e-7
	unitsPerDegree = 256
	// dark is the most units, about -34 dBm, that a lane without light reads.
	dark     = 4
	textSize = 16
	// limitsSize is that of a high and a low alarm, and then a high and a low warning.
	limitsSize = 8
)

// Memory returns bytes from one half of a page. Offsets below 128 are in page 0.
type Memory func(page uint8, offset, length int) ([]byte, error)

// layout says where a standard keeps each value.
type layout struct {
	identifiers []byte
	// flat is the bit of byte 2 that marks a module with only page 0.
	flat byte
	// These are offsets in page 0. technology is the byte that tells copper from optics.
	temperature, vendor, partNumber, serialNumber, technology int
	isCopper                                                  func(technology byte) bool

	lanes     int
	powerPage uint8
	// power and powerLimits are indexed by model.Direction.
	power [2]int

	limitsPage        uint8
	temperatureLimits int
	powerLimits       [2]int
}

var layouts = []layout{
	{ // CMIS: QSFP-DD, OSFP, DSFP, and QSFP112 and its relatives
		identifiers: []byte{0x18, 0x19, 0x1b, 0x1e, 0x1f, 0x20, 0x21}, flat: 0x80,
		temperature: 14, vendor: 129, partNumber: 148, serialNumber: 166, technology: 212,
		isCopper: func(technology byte) bool { return technology >= 0x0a && technology <= 0x0f },
		lanes:    8, powerPage: 0x11, power: [2]int{186, 154},
		limitsPage: 2, temperatureLimits: 128, powerLimits: [2]int{192, 176},
	},
	{ // SFF-8636: QSFP, QSFP+ and QSFP28
		identifiers: []byte{0x0c, 0x0d, 0x11}, flat: 0x04,
		temperature: 22, vendor: 148, partNumber: 168, serialNumber: 196, technology: 147,
		isCopper: func(technology byte) bool { return technology>>4 >= 0x0a },
		lanes:    4, power: [2]int{34, 50},
		limitsPage: 3, temperatureLimits: 128, powerLimits: [2]int{176, 192},
	},
}

// Read returns the module's values. Its thresholds are read only if it is not the
// module of the last reading. A module that is blank, or of another standard, gives
// the zero value. After an error, what was read before it is returned too.
func Read(memory Memory, last *model.Module) (model.Module, error) {
	r := reader{memory: memory}
	head := r.span(0, 0, 3)
	i := slices.IndexFunc(layouts, func(l layout) bool { return slices.Contains(l.identifiers, head.byte(0)) })
	if i < 0 {
		return model.Module{}, r.err
	}
	l := &layouts[i]

	labels := r.span(0, min(l.vendor, l.technology), max(l.serialNumber+textSize, l.technology+1))
	m := model.Module{ModuleIdentity: model.ModuleIdentity{
		Vendor: labels.text(l.vendor), PartNumber: labels.text(l.partNumber), SerialNumber: labels.text(l.serialNumber),
	}}
	if m.ModuleIdentity == (model.ModuleIdentity{}) || head.byte(2)&l.flat != 0 || l.isCopper(labels.byte(l.technology)) {
		return m, r.err
	}

	if m.ModuleLimits = last.ModuleLimits; m.ModuleIdentity != last.ModuleIdentity || m.ModuleLimits == (model.ModuleLimits{}) {
		m.ModuleLimits = l.readLimits(&r)
	}
	// A module without a sensor reads 0.
	if celsius := degrees(r.span(0, l.temperature, l.temperature+2).word(l.temperature)); celsius != 0 {
		m.Temperature = model.Some(celsius)
	}
	m.Lanes = l.readLanes(&r)
	return m, r.err
}

func (l *layout) readLimits(r *reader) model.ModuleLimits {
	page := r.span(l.limitsPage, l.temperatureLimits, slices.Max(l.powerLimits[:])+limitsSize)
	return model.ModuleLimits{
		TemperatureLimits: page.limits(l.temperatureLimits, degrees),
		PowerLimits:       [2]model.Limits{page.limits(l.powerLimits[0], watts), page.limits(l.powerLimits[1], watts)},
	}
}

func (l *layout) readLanes(r *reader) (lanes []model.Lane) {
	page := r.span(l.powerPage, slices.Min(l.power[:]), slices.Max(l.power[:])+2*l.lanes)
	for i := range l.lanes {
		lane := model.Lane{Number: i + 1}
		for direction, offset := range l.power {
			// All ones are what a bus without an answer reads.
			if units := page.word(offset + 2*i); units > dark && units != 0xffff {
				lane.Power[direction] = watts(units)
			}
		}
		if lane.Power != [2]float64{} {
			lanes = append(lanes, lane)
		}
	}
	return lanes
}

func degrees(units uint16) float64 { return float64(int16(units)) / unitsPerDegree }
func watts(units uint16) float64   { return float64(units) * unitWatts }

// reader stops asking after the first error, and then gives zeros.
type reader struct {
	memory Memory
	err    error
}

// span is a part of a page, whose bytes go by their offsets in the page.
type span struct {
	from int
	data []byte
}

func (r *reader) span(page uint8, from, to int) span {
	s := span{from, make([]byte, to-from)}
	if r.err != nil {
		return s
	}
	data, err := r.memory(page, from, to-from)
	switch {
	case err != nil:
		r.err = err
	case len(data) != to-from:
		r.err = fmt.Errorf("page %#x of the module: %w", page, io.ErrUnexpectedEOF)
	default:
		s.data = data
	}
	return s
}

func (s span) byte(offset int) byte { return s.data[offset-s.from] }

func (s span) word(offset int) uint16 { return binary.BigEndian.Uint16(s.data[offset-s.from:]) }

func (s span) text(offset int) string {
	field := bytes.ReplaceAll(s.data[offset-s.from:][:textSize], []byte{0xff}, nil) // That is what erased memory holds.
	return model.OneLine(strings.Trim(string(field), " \x00"))
}

// limits prefers the warnings, which are the closer pair, to the alarms.
func (s span) limits(offset int, scale func(uint16) float64) model.Limits {
	for _, pair := range []int{offset + 4, offset} {
		if limits := (model.Limits{High: scale(s.word(pair)), Low: scale(s.word(pair + 2))}); limits.High > limits.Low {
			return limits
		}
	}
	return model.Limits{}
}
