package health

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/faults"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/rules"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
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
	// ignored has the ports, listed or not, that health.ignore names.
	ignored map[model.PortRef]bool
}

// selectJudged also tells the snapshot what is ignored, and what has been handed to guests.
func (m *Monitor) selectJudged(snap *model.Snapshot) *selection {
	s := &selection{ignored: map[model.PortRef]bool{}}
	snap.Ignore, snap.PassedThrough = m.cfg.Ignore.Strings(), nil
	for i := range snap.Devices {
		d := &snap.Devices[i]
		d.Ignored = s.ignore(m.cfg.Ignore, m.evidence.Device(d.Key), d.Name, d.GUID, d.PCIAddress)
		if d.Ignored {
			m.publishIgnored(snap, d.Name)
		}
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

	m.selectAbsent(s, snap)
	return s
}

// selectAbsent adds the devices that are not listed, and the functions that have none.
func (m *Monitor) selectAbsent(s *selection, snap *model.Snapshot) {
	absent := m.history.Absent()
	for _, a := range absent {
		ignored := s.ignore(m.cfg.Ignore, m.evidence.Device(a.Key), a.Name, a.GUID, a.Address)
		if ignored && !slices.ContainsFunc(snap.Devices, func(d model.Device) bool { return d.Name == a.Name }) {
			m.publishIgnored(snap, a.Name)
		}
		switch {
		case ignored || a.Whereabouts == identity.Replaced || a.Adapter && m.evidence.IsInBond(a.Address, a.Key):
		case a.Whereabouts == identity.PassedThrough:
			snap.PassedThrough = append(snap.PassedThrough, a.Name)
		default:
			s.absent = append(s.absent, a)
		}
	}
	s.bare = slices.DeleteFunc(slices.Clone(snap.BareFunctions), func(f model.BareFunction) bool {
		remembered := slices.ContainsFunc(absent, func(a identity.Absence) bool { return a.Address == f.Address && a.Whereabouts != identity.Replaced })
		return remembered || m.evidence.IsInBond(f.Address, 0) || m.cfg.Ignore.Match("", model.AnyPort, f.Address)
	})
}

// ignore notes which ports of a device a list names, and reports whether that is all of them.
func (s *selection) ignore(list glob.PortList, device *evidence.Device, name string, ids ...string) bool {
	if len(list) == 0 {
		return false
	}
	every := len(device.Ports) > 0
	for _, p := range device.Ports {
		s.ignored[p.Ref()] = list.Match(name, p.Number, ids...)
		every = every && s.ignored[p.Ref()]
	}
	return every || list.Match(name, model.AnyPort, ids...)
}

// publishIgnored adds a device's name to the snapshot's list, whose readers know no GUIDs.
func (m *Monitor) publishIgnored(snap *model.Snapshot, name string) {
	if !m.cfg.Ignore.Match(name, model.AnyPort) {
		snap.Ignore = append(snap.Ignore, name)
	}
}

// mayReturn reports whether a port is absent now, but will be judged when it is back.
func (s *selection) mayReturn(port model.PortRef) bool {
	return !s.ignored[port] && slices.ContainsFunc(s.absent, func(a identity.Absence) bool { return a.Key == port.Device })
}

// portOf returns the judged port that reports a fault, or nil.
func (s *selection) portOf(f *faults.Fault) *rules.Port {
	return s.byRef[f.Reporter().PortRef]
}
