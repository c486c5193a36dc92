package health

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/rules"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// selection is what is judged in one snapshot. health.ignore applies here and nowhere else.
type selection struct {
	ports []*rules.Port
	byRef map[model.PortRef]*rules.Port
	// absent has the devices that are not listed but are still wanted.
	absent []identity.Absence
	// bare has the PCI functions that should have a device.
	bare []model.BareFunction
	// passedThrough has the names of the adapters that have been handed to guests.
	passedThrough []string
	// ignored has the ports, listed or not, that health.ignore names. With model.AnyPort
	// it has the devices of which it names every port.
	ignored map[model.PortRef]bool
}

// selectJudged also tells the snapshot what is ignored.
func (m *Monitor) selectJudged(snap *model.Snapshot) *selection {
	s := &selection{ignored: map[model.PortRef]bool{}}
	snap.Ignore = m.cfg.Ignore.Strings()
	ignore := func(device *evidence.Device, name string, ids ...string) {
		if len(m.cfg.Ignore) == 0 {
			return
		}
		every := len(device.Ports) > 0
		for _, p := range device.Ports {
			s.ignored[p.Ref()] = m.cfg.Ignore.Match(name, p.Number, ids...)
			every = every && s.ignored[p.Ref()]
		}
		whole := every || m.cfg.Ignore.Match(name, model.AnyPort, ids...)
		s.ignored[model.PortRef{Device: device.Key}] = whole
		if whole && !m.cfg.Ignore.Match(name, model.AnyPort) { // Readers of the status know only names.
			snap.Ignore = append(snap.Ignore, name)
		}
	}
	for i := range snap.Devices {
		d := &snap.Devices[i]
		ignore(m.evidence.Device(d.Key), d.Name, d.GUID, d.PCIAddress)
		d.Ignored = s.ignored[model.PortRef{Device: d.Key}]
	}
	var ports []*evidence.Port
	for _, p := range m.evidence.Ports {
		p.Read.Ignored = s.ignored[p.Ref()]
		if !p.Read.Ignored {
			ports = append(ports, p)
		}
	}
	s.ports, s.byRef = rules.Relate(ports), make(map[model.PortRef]*rules.Port, len(ports))
	for _, p := range s.ports {
		s.byRef[p.Ref()] = p
	}

	for _, a := range m.history.Absent() {
		ignore(m.evidence.Device(a.Key), a.Name, a.GUID, a.Address)
		switch {
		case a.Whereabouts == identity.Replaced || a.Adapter && m.isLinkOfAnother(a.Address):
		case s.ignored[model.PortRef{Device: a.Key}]:
		case a.Whereabouts == identity.PassedThrough:
			s.passedThrough = append(s.passedThrough, a.Name)
		default:
			s.absent = append(s.absent, a)
		}
	}
	s.bare = slices.DeleteFunc(slices.Clone(snap.BareFunctions), func(f model.BareFunction) bool {
		remembered := slices.ContainsFunc(m.history.Absent(), func(a identity.Absence) bool { return a.Address == f.Address && a.Whereabouts != identity.Replaced })
		return remembered || m.isLinkOfAnother(f.Address) || m.cfg.Ignore.Match("", model.AnyPort, f.Address)
	})
	return s
}

// isLinkOfAnother reports whether a function's interface has joined a bond. The function
// then has no RDMA device of its own.
func (m *Monitor) isLinkOfAnother(address string) bool {
	return address != "" && slices.ContainsFunc(m.evidence.Ports, func(p *evidence.Port) bool {
		return p.Device.Read.PCIAddress != address &&
			slices.ContainsFunc(p.Links, func(l *evidence.Link) bool { return cmp.Or(l.Read.PCIAddress, l.Member) == address })
	})
}

// mayReturn reports whether a port is absent now, but will be judged when it is back.
func (s *selection) mayReturn(port model.PortRef) bool {
	return !s.ignored[port] && slices.ContainsFunc(s.absent, func(a identity.Absence) bool { return a.Key == port.Device })
}

// portOf returns the judged port that reports a fault, or nil.
func (s *selection) portOf(f *faults.Fault) *rules.Port {
	return s.byRef[f.Reporter().PortRef]
}
