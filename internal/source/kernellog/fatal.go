package kernellog

import (
	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/kmsg"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// fatalFaults has the latest fatal fault of each registration of a device.
type fatalFaults map[model.DeviceID]model.DriverReport

// note takes one line. A driver tells of one death in several lines, of which only one
// may name the cause, so a line that names none does not replace one that does.
func (f fatalFaults) note(id model.DeviceID, effect drivers.Effect, report model.DriverReport) {
	held, isDead := f[id]
	switch {
	case effect == drivers.Recovery, effect == drivers.Registration:
		delete(f, id)
	case effect == drivers.Cause && isDead:
		held.Reason, held.Meaning = report.Reason, report.Meaning
		f[id] = held
	case report.Fatal && (!isDead || held.Reason == model.ReasonFirmwareFault || report.Reason != model.ReasonFirmwareFault):
		f[id] = report
	}
}

// replay finds the earlier faults of the devices that were there at the start. It reads
// the log once, unless the first scrape has missed one of those devices.
func (s *Source) replay() {
	var due []*adapter
	for _, a := range s.adapters {
		if a.atStartUp && !s.replayed[a.id] {
			due = append(due, a)
			s.replayed[a.id] = true
		}
	}
	if due == nil {
		return
	}
	found := fatalFaults{}
	s.replayErr = s.log.Replay(func(record kmsg.Record) {
		if a := s.adapters[record.PCIAddress]; a != nil {
			effect, report := a.driver.Interpret(record.Text)
			found.note(a.id, effect, report)
		} else if record.PCIAddress == "" && len(found) > 0 {
			s.forgetRegistered(found, record)
		}
	})
	if s.replayErr != nil {
		return // The part that was not read may tell of a recovery.
	}
	for _, a := range due {
		if report, isDead := found[a.id]; isDead {
			s.earlier[a.id] = report
		}
	}
}

// forgetRegistered ends the faults of a device that a line says has registered again.
// Such a line has at most the name that the device had before udev renamed it. If no
// device has that name, it may mean any of the driver's, and we rather miss a fault
// than keep one that is over.
func (s *Source) forgetRegistered(found fatalFaults, record kmsg.Record) {
	named := false
	for _, a := range s.adapters {
		named = named || a.event.Device == record.RDMADevice
	}
	for _, a := range s.adapters {
		if _, isDead := found[a.id]; !isDead || named && a.event.Device != record.RDMADevice {
			continue
		}
		if effect, _ := a.driver.Interpret(record.Text); effect == drivers.Registration {
			delete(found, a.id)
		}
	}
}
