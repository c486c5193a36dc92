package emit

import (
	"cmp"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// cables reports a cable that several functions share once, on the port that leads it.
func (w *MetricsWriter) cables(device string, p *model.Port) {
	port := int64(p.Number)
	for i := range p.Links {
		l := &p.Links[i]
		if l.MTU.Valid {
			w.mb.RecordRdmaPortMtuDataPoint(w.now, int64(l.MTU.Value), device, port, l.Interface)
		}
		if p.Leader.Valid {
			continue
		}
		for _, priority := range l.Priorities() {
			w.mb.RecordRdmaPfcEnabledDataPoint(w.now, 1, device, port, l.Interface, int64(priority))
		}
		if n := l.Neighbor; n != (model.Neighbor{}) {
			w.mb.RecordRdmaPortNeighborInfoDataPoint(w.now, 1, device, port, cmp.Or(l.Interface, p.Interface), n.Name, n.Port, n.ChassisID)
		}
		w.module(device, port, l)
	}
}

func (w *MetricsWriter) module(device string, port int64, l *model.Link) {
	m := &l.Module
	if m.ModuleIdentity != (model.ModuleIdentity{}) {
		w.mb.RecordRdmaModuleInfoDataPoint(w.now, 1, device, port, l.Interface, m.Vendor, m.PartNumber, m.SerialNumber)
	}
	if m.Temperature.Valid {
		var iface info
		iface.text(metadata.WithPortInterfaceMetricAttribute, l.Interface)
		w.mb.RecordRdmaModuleTemperatureDataPoint(w.now, m.Temperature.Value, device, port, iface...)
	}
	for _, lane := range m.Lanes {
		for direction, watts := range lane.Power {
			w.mb.RecordRdmaModulePowerDataPoint(w.now, watts, device, port, l.Interface, int64(lane.Number), directions[direction])
		}
	}
}
