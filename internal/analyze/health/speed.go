package health

import (
	"fmt"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const giga = 1e9

// speed is the evidence that a port is degraded.
type speed struct {
	known bool
	// best is the highest speed seen before latest. A port that is down shows a
	// made-up speed, and may go down between the reads of its state and its
	// speed, so latest joins best only as far as the next reading bears it out.
	best, latest int64

	link, pcieSpeed, pcieLanes shortfall
}

// shortfall is the last reading of a value, and what it should have been.
type shortfall struct{ have, want int64 }

func (s shortfall) short() bool { return s.have < s.want }

func (s *shortfall) update(have, want model.Optional[int64]) {
	if have.Valid && want.Valid {
		*s = shortfall{have.Value, want.Value}
	}
}

// judgeSpeed judges only a port that is up: an idle adapter may slow its PCIe
// link to save power.
func (m *Monitor) judgeSpeed(p, parent *port, read *model.Port, pcie *model.PCIe) {
	s, d := &p.speed, p.device
	s.known = s.known || read.BitsPerSecond.Valid || pcie.Speed.Valid || pcie.Lanes.Valid
	if !read.State.Valid {
		return
	}
	if s.best == 0 {
		s.best = s.latest
	} else if p.active && read.BitsPerSecond.Valid {
		s.best = max(s.best, min(s.latest, read.BitsPerSecond.Value))
	}
	s.latest = 0
	if !p.active {
		return
	}
	if read.BitsPerSecond.Valid {
		s.latest = read.BitsPerSecond.Value
	}
	s.link.update(read.BitsPerSecond, model.Some(max(s.best, d.want.bitsPerSecond)))
	if !pcie.SlotUnknown {
		s.pcieSpeed.update(pcie.Speed, pcie.SpeedLimit)
		s.pcieLanes.update(pcie.Lanes, pcie.LanesLimit)
	}

	p.degraded.holds = s.link.short() || s.pcieSpeed.short() || s.pcieLanes.short()
	switch {
	case !p.degraded.tell(m.now, parent, parent != nil && parent.degraded.holds):
	case p.degraded.holds:
		m.raise(d, model.Event{Name: model.PortDegraded, Port: p.number}, "is degraded: "+s.explain(d.want))
	default:
		m.raise(d, model.Event{Name: model.PortRecovered, Port: p.number, Condition: model.Degraded}, "is back at full speed")
	}
}

func (s *speed) explain(want expected) string {
	var parts []string
	if s.link.short() {
		basis := "it had before"
		if s.link.want == want.bitsPerSecond {
			basis = "expected"
		}
		parts = append(parts, fmt.Sprintf("it runs at %g Gb/s, not the %g Gb/s %s", float64(s.link.have)/giga, float64(s.link.want)/giga, basis))
	}
	if s.pcieSpeed.short() {
		parts = append(parts, fmt.Sprintf("PCIe runs at %g of %g GT/s", float64(s.pcieSpeed.have)/giga, float64(s.pcieSpeed.want)/giga))
	}
	if s.pcieLanes.short() {
		parts = append(parts, fmt.Sprintf("PCIe uses %d of %d lanes", s.pcieLanes.have, s.pcieLanes.want))
	}
	advice := "; reseat the adapter and check the slot's settings"
	if s.link.short() {
		advice = "; check the cable and the switch port's settings"
	}
	return strings.Join(parts, ", and ") + advice
}
