package receiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

func (w *metricsWriter) device(d *snapshot.Device) {
	w.since(d.ReadErrors.Start)
	w.mb.RecordRdmaDeviceReadErrorsDataPoint(w.now, d.ReadErrors.Value, d.Name)
	w.counters(d.Name, 0, d.Counters)
	for i := range d.Ports {
		p := &d.Ports[i]
		w.counters(d.Name, int64(p.Number), p.Counters)
		w.traffic(d.Name, p)
		for _, e := range p.Ethernet {
			w.ethernet(d.Name, int64(p.Number), e)
		}
	}
	for _, e := range d.PCIe.Errors {
		w.since(e.Start)
		w.mb.RecordRdmaPcieErrorsDataPoint(w.now, e.Value, d.Name, e.Severity)
	}

	w.gauges()
	if d.Identity.Valid {
		w.deviceInfo(d.Name, &d.Identity.Value)
	}
	for i := range d.Ports {
		w.portState(d.Name, &d.Ports[i])
		w.portInfo(d.Name, &d.Ports[i])
	}
	w.pcieLink(d.Name, &d.PCIe)
	for _, o := range d.Objects {
		w.mb.RecordRdmaDeviceObjectCountDataPoint(w.now, o.Count, d.Name, string(o.Type))
	}
}

func (w *metricsWriter) counters(device string, port int64, counters []snapshot.Counter) {
	for _, c := range counters {
		w.since(c.Start)
		switch c.Form {
		case counter.Named:
			w.named[c.Index].record(w.mb, w.now, c.Value, device, port)
		case counter.GenericSum:
			w.mb.RecordRdmaDriverCounterDataPoint(w.now, c.Value, device, port, c.Name)
		case counter.GenericGauge:
			w.gauges()
			w.mb.RecordRdmaDriverGaugeDataPoint(w.now, c.Value, device, port, c.Name)
		}
		if c.Saturated() {
			w.gauges()
			w.mb.RecordRdmaCounterSaturatedDataPoint(w.now, 1, device, port, c.Name)
		}
	}
}

const (
	receive  = metadata.AttributeNetworkIoDirectionReceive
	transmit = metadata.AttributeNetworkIoDirectionTransmit
)

var flows = [counter.Flows]struct {
	record    func(*builder, pcommon.Timestamp, int64, string, int64, metadata.AttributeNetworkIoDirection)
	direction metadata.AttributeNetworkIoDirection
}{
	counter.BytesReceived:   {(*builder).RecordRdmaPortIoDataPoint, receive},
	counter.BytesSent:       {(*builder).RecordRdmaPortIoDataPoint, transmit},
	counter.PacketsReceived: {(*builder).RecordRdmaPortPacketsDataPoint, receive},
	counter.PacketsSent:     {(*builder).RecordRdmaPortPacketsDataPoint, transmit},
}

func (w *metricsWriter) traffic(device string, p *snapshot.Port) {
	for i, flow := range flows {
		if total := p.Traffic[i]; total.Valid {
			w.since(total.Value.Start)
			flow.record(w.mb, w.now, total.Value.Value, device, int64(p.Number), flow.direction)
		}
	}
}

func (w *metricsWriter) portState(device string, p *snapshot.Port) {
	port := int64(p.Number)
	if p.State.Valid {
		w.mb.RecordRdmaPortUpDataPoint(w.now, oneIf(p.State.Value == snapshot.PortActive), device, port)
		w.mb.RecordRdmaPortStateDataPoint(w.now, int64(p.State.Value), device, port)
	}
	if p.PhysicalState.Valid {
		w.mb.RecordRdmaPortPhysicalStateDataPoint(w.now, int64(p.PhysicalState.Value), device, port)
	}
	if p.BitsPerSecond.Valid {
		w.mb.RecordRdmaPortSpeedDataPoint(w.now, p.BitsPerSecond.Value/8, device, port)
	}
	if p.TrafficClass.Valid {
		w.mb.RecordRdmaDeviceTrafficClassDataPoint(w.now, int64(p.TrafficClass.Value), device, port)
	}
}

func (w *metricsWriter) pcieLink(device string, link *snapshot.PCIe) {
	record := func(metric func(*builder, pcommon.Timestamp, int64, string), v snapshot.Optional[int64]) {
		if v.Valid {
			metric(w.mb, w.now, v.Value, device)
		}
	}
	record((*builder).RecordRdmaPcieSpeedDataPoint, link.Speed)
	record((*builder).RecordRdmaPcieSpeedLimitDataPoint, link.SpeedLimit)
	record((*builder).RecordRdmaPcieLanesDataPoint, link.Lanes)
	record((*builder).RecordRdmaPcieLanesLimitDataPoint, link.LanesLimit)
}

// info gathers the attributes of an info metric, leaving out what is not known.
type info []metadata.MetricAttributeOption

func (i *info) text(with func(string) metadata.MetricAttributeOption, value string) {
	if value != "" {
		*i = append(*i, with(value))
	}
}

func (i *info) number(with func(int64) metadata.MetricAttributeOption, value snapshot.Optional[int]) {
	if value.Valid {
		*i = append(*i, with(int64(value.Value)))
	}
}

func (w *metricsWriter) deviceInfo(device string, id *snapshot.Identity) {
	i := make(info, 0, len(deviceInfoAttributes))
	i.text(metadata.WithRdmaDeviceDriverMetricAttribute, id.Driver)
	i.text(metadata.WithRdmaDeviceFirmwareVersionMetricAttribute, id.Firmware)
	i.text(metadata.WithRdmaDeviceBoardIDMetricAttribute, id.BoardID)
	i.text(metadata.WithRdmaDeviceNodeGUIDMetricAttribute, id.NodeGUID)
	i.text(metadata.WithRdmaDeviceSysImageGUIDMetricAttribute, id.SysImageGUID)
	i.text(metadata.WithRdmaDevicePciAddressMetricAttribute, id.PCIAddress)
	i.number(metadata.WithRdmaDeviceNumaNodeMetricAttribute, id.NUMANode)
	i.text(metadata.WithRdmaDeviceUverbsMetricAttribute, id.Uverbs)
	i.text(metadata.WithRdmaDeviceParentMetricAttribute, id.Parent)
	i.text(metadata.WithRdmaDeviceParentInterfaceMetricAttribute, id.ParentInterface)
	i.text(metadata.WithRdmaDeviceNearestGpuMetricAttribute, id.NearestGPU)
	w.mb.RecordRdmaDeviceInfoDataPoint(w.now, 1, device, id.Virtual, i...)
}

func (w *metricsWriter) portInfo(device string, p *snapshot.Port) {
	if !p.Described {
		return
	}
	i := make(info, 0, len(portInfoAttributes))
	for n, gid := range p.GIDs {
		attribute := metadata.WithRdmaPortGidMetricAttribute(gid.String())
		w.mb.RecordRdmaPortGidInfoDataPoint(w.now, 1, device, int64(p.Number), attribute)
		if n == 0 {
			i = append(i, attribute)
		}
	}
	i.text(metadata.WithRdmaPortLinkLayerMetricAttribute, p.LinkLayer)
	i.number(metadata.WithRdmaPortLidMetricAttribute, p.LID)
	i.number(metadata.WithRdmaPortLanesMetricAttribute, p.Lanes)
	i.text(metadata.WithPortInterfaceMetricAttribute, p.Interface)
	w.mb.RecordRdmaPortInfoDataPoint(w.now, 1, device, int64(p.Number), i...)
}
