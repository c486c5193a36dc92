// Package transceiver reads the memory of an optic or a cable, as CMIS and SFF-8636
// lay it out.
//
// That memory is read over I²C, which is slow, and reading a module's alarm flags
// clears them for everyone else. So only the bytes that are needed are asked for.
package transceiver

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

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
	// noAnswer is what a bus without an answer reads.
	noAnswer = 0xffff
	// advertisingPage is where a CMIS module says which monitors it has.
	advertisingPage = 1
	// maxFailures is how often in a row a page may fail before it counts as refused.
	maxFailures = 3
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

	// monitors says, by model.Direction, whether the module measures its light.
	monitors func(r *reading, revision byte) [2]bool
	// temperatureFirst says that a module without a temperature has no other monitor either.
	temperatureFirst bool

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
		monitors: func(r *reading, _ byte) [2]bool {
			advertised := r.byte(advertisingPage, 160)
			return [2]bool{model.Receive: advertised&0x04 != 0, model.Transmit: advertised&0x02 != 0}
		},
		lanes: 8, powerPage: 0x11, power: [2]int{186, 154},
		limitsPage: 2, temperatureLimits: 128, powerLimits: [2]int{192, 176},
	},
	{ // SFF-8636: QSFP, QSFP+ and QSFP28
		identifiers: []byte{0x0c, 0x0d, 0x11}, flat: 0x04,
		temperature: 22, vendor: 148, partNumber: 168, serialNumber: 196, technology: 147,
		isCopper: func(technology byte) bool { return technology>>4 >= 0x0a },
		monitors: func(r *reading, revision byte) [2]bool {
			const revision2 = 6 // Older modules may measure sent light without saying so.
			return [2]bool{model.Receive: true, model.Transmit: revision < revision2 || r.byte(0, 220)&0x04 != 0}
		},
		temperatureFirst: true,
		lanes:            4, power: [2]int{34, 50},
		limitsPage: 3, temperatureLimits: 128, powerLimits: [2]int{176, 192},
	},
}

// Reader reads the module in one port, and remembers what need not be asked of it
// again. Its zero value is ready for use.
type Reader struct {
	identity model.ModuleIdentity
	monitors model.Optional[[2]bool]
	limits   model.ModuleLimits
	// failures counts, by page, the requests in a row that the driver has failed.
	failures map[uint8]int
}

// Refused reports whether the driver refuses some of the module's pages. They are not
// asked for again, since each request can write a line to the kernel's log.
func (m *Reader) Refused() bool {
	for _, n := range m.failures {
		if n >= maxFailures {
			return true
		}
	}
	return false
}

// Read returns the module's values. A module that is blank, or of another standard,
// gives the zero value. After an error, what was read before it is returned too.
func (m *Reader) Read(memory Memory) (model.Module, error) {
	r := &reading{Reader: m, memory: memory}
	head := r.span(0, 0, 3)
	i := slices.IndexFunc(layouts, func(l layout) bool { return slices.Contains(l.identifiers, head.byte(0)) })
	if i < 0 {
		return model.Module{}, r.err
	}
	l := &layouts[i]

	labels := r.span(0, min(l.vendor, l.technology), max(l.serialNumber+textSize, l.technology+1))
	identity := model.ModuleIdentity{Vendor: labels.text(l.vendor), PartNumber: labels.text(l.partNumber), SerialNumber: labels.text(l.serialNumber)}
	module := model.Module{ModuleIdentity: identity}
	if identity == (model.ModuleIdentity{}) {
		return module, r.err
	}
	if identity != m.identity {
		*m = Reader{identity: identity, failures: map[uint8]int{}}
	}
	if head.byte(2)&l.flat != 0 || l.isCopper(labels.byte(l.technology)) {
		return module, nil
	}

	// A module without a sensor reads as one of these two values.
	if units := r.span(0, l.temperature, l.temperature+2).word(l.temperature); units != 0 && units != noAnswer {
		module.Temperature = model.Some(degrees(units))
	} else if l.temperatureFirst {
		return module, r.err
	}
	if !m.monitors.Valid {
		m.monitors.Value = l.monitors(r, head.byte(1))
		m.monitors.Valid = r.err == nil
	}
	if m.limits == (model.ModuleLimits{}) && m.failures[advertisingPage] < maxFailures {
		m.limits = l.readLimits(r)
	}
	module.ModuleLimits = m.limits
	if m.monitors.Value != [2]bool{} {
		module.Lanes = l.readLanes(r)
	}
	return module, r.err
}

func (l *layout) readLimits(r *reading) model.ModuleLimits {
	page := r.span(l.limitsPage, l.temperatureLimits, slices.Max(l.powerLimits[:])+limitsSize)
	limits := model.ModuleLimits{TemperatureLimits: page.limits(l.temperatureLimits, degrees)}
	for direction, offset := range l.powerLimits {
		limits.PowerLimits[direction] = page.limits(offset, watts)
	}
	// Healthy lasers often send more than their warning threshold, and no cleaning would mend that.
	sent := &limits.PowerLimits[model.Transmit]
	sent.High = max(sent.High, page.pair(l.powerLimits[model.Transmit], watts).High)
	return limits
}

func (l *layout) readLanes(r *reading) (lanes []model.Lane) {
	page := r.span(l.powerPage, slices.Min(l.power[:]), slices.Max(l.power[:])+2*l.lanes)
	for i := range l.lanes {
		lane := model.Lane{Number: i + 1}
		for direction, offset := range l.power {
			if units := page.word(offset + 2*i); r.monitors.Value[direction] && units > dark && units != noAnswer {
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

// reading is one call of Read. It stops asking after the first error, and then gives zeros.
type reading struct {
	*Reader
	memory Memory
	err    error
}

// span is a part of a page, whose bytes go by their offsets in the page.
type span struct {
	from int
	data []byte
}

// span gives zeros, and no error, for a page that the driver refuses.
func (r *reading) span(page uint8, from, to int) span {
	zeros := span{from, make([]byte, to-from)}
	if r.err != nil || r.failures[page] >= maxFailures {
		return zeros
	}
	data, err := r.memory(page, from, to-from)
	if err == nil && len(data) != to-from {
		err = fmt.Errorf("page %#x of the module: %w", page, io.ErrUnexpectedEOF)
	}
	if err == nil {
		delete(r.failures, page)
		return span{from, data}
	}
	if page == 0 || !r.noteFailure(page, err) {
		r.err = err
	}
	return zeros
}

// noteFailure reports whether the page now counts as refused. The kernel answers EINVAL
// for a page that a driver cannot reach, but mlx5 answers EIO, as it does for a passing fault.
func (r *reading) noteFailure(page uint8, err error) (refused bool) {
	switch {
	case errors.Is(err, syscall.EINVAL), errors.Is(err, errors.ErrUnsupported):
		r.failures[page] = maxFailures
	case errors.Is(err, syscall.EIO):
		r.failures[page]++
	}
	return r.failures[page] >= maxFailures
}

func (r *reading) byte(page uint8, offset int) byte {
	return r.span(page, offset, offset+1).byte(offset)
}

func (s span) byte(offset int) byte { return s.data[offset-s.from] }

func (s span) word(offset int) uint16 { return binary.BigEndian.Uint16(s.data[offset-s.from:]) }

func (s span) text(offset int) string {
	field := bytes.ReplaceAll(s.data[offset-s.from:][:textSize], []byte{0xff}, nil) // That is what erased memory holds.
	return model.OneLine(strings.Trim(string(field), " \x00"))
}

// limits prefers the warnings, which are the closer pair, to the alarms.
func (s span) limits(offset int, scale func(uint16) float64) model.Limits {
	return cmp.Or(s.pair(offset+limitsSize/2, scale), s.pair(offset, scale))
}

// pair returns a high and a low threshold, unless they make no sense.
func (s span) pair(offset int, scale func(uint16) float64) model.Limits {
	limits := model.Limits{High: scale(s.word(offset)), Low: scale(s.word(offset + 2))}
	if limits.High <= limits.Low {
		return model.Limits{}
	}
	return limits
}
