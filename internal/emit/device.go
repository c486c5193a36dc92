package emit

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func (w *MetricsWriter) device(d *model.Device) {
	w.since(d.ReadErrors.Start)
	w.mb.RecordRdmaDeviceReadErrorsDataPoint(w.now, d.ReadErrors.Value, d.Name)
	w.counters(d.Name, 0, d.Counters)
	for i := range d.Ports {
		p := &d.Ports[i]
		w.counters(d.Name, int64(p.Number), p.Counters)
		w.traffic(d.Name, p)
		w.sums(d.Name, p)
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
		w.deviceInfo(d)
	}
	for i := range d.Ports {
		w.portState(d.Name, &d.Ports[i])
		w.portInfo(d.Name, &d.Ports[i])
		w.cables(d.Name, &d.Ports[i])
	}
	if d.Temperature.Valid {
		w.mb.RecordRdmaDeviceTemperatureDataPoint(w.now, d.Temperature.Value, d.Name)
	}
	for _, v := range d.Verdicts {
		w.verdict(d.Name, v)
	}
	if len(d.PCIe.Hops) > 0 {
		w.pcieLink(d.Name, &d.PCIe.Hops[0])
	}
	for _, o := range d.Objects {
		w.mb.RecordRdmaDeviceObjectCountDataPoint(w.now, o.Count, d.Name, string(o.Type))
	}
}

func (w *MetricsWriter) counters(device string, port int64, counters []model.Counter) {
	for _, c := range counters {
		w.since(c.Start)
		switch c.Form {
		case model.Named:
			w.named[c.Index].record(w.mb, w.now, c.Value, device, port)
		case model.GenericSum:
			w.mb.RecordRdmaDriverCounterDataPoint(w.now, c.Value, device, port, c.Name)
		case model.GenericGauge:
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

var flows = [model.Flows]struct {
	record    func(*builder, pcommon.Timestamp, int64, string, int64, metadata.AttributeNetworkIoDirection)
	direction metadata.AttributeNetworkIoDirection
}{
	model.BytesReceived:   {(*builder).RecordRdmaPortIoDataPoint, receive},
	model.BytesSent:       {(*builder).RecordRdmaPortIoDataPoint, transmit},
	model.PacketsReceived: {(*builder).RecordRdmaPortPacketsDataPoint, receive},
	model.PacketsSent:     {(*builder).RecordRdmaPortPacketsDataPoint, transmit},
}

func (w *MetricsWriter) traffic(device string, p *model.Port) {
	for i, flow := range flows {
		if total := p.Traffic[i]; total.Valid {
			w.since(total.Value.Start)
			flow.record(w.mb, w.now, total.Value.Value, device, int64(p.Number), flow.direction)
		}
	}
}

func (w *MetricsWriter) sums(device string, p *model.Port) {
	if p.Falls.Valid {
		w.since(p.Falls.Value.Start)
		w.mb.RecordRdmaPortFallsDataPoint(w.now, p.Falls.Value.Value, device, int64(p.Number))
	}
	for sum := range model.Sums {
		if !p.Sums[sum].Valid {
			continue
		}
		total, port := p.Sums[sum].Value, int64(p.Number)
		w.since(total.Start)
		switch {
		case sum == model.Retransmits:
			w.mb.RecordRdmaPortRetransmitsDataPoint(w.now, total.Value, device, port)
		case sum == model.Timeouts:
			w.mb.RecordRdmaPortTimeoutsDataPoint(w.now, total.Value, device, port)
		case sum >= model.FirstError:
			w.mb.RecordRdmaPortErrorsDataPoint(w.now, total.Value, device, port, model.ErrorTypes[sum])
		}
	}
}

func (w *MetricsWriter) portState(device string, p *model.Port) {
	port := int64(p.Number)
	if p.State.Valid {
		w.mb.RecordRdmaPortUpDataPoint(w.now, oneIf(p.State.Value == model.PortActive), device, port)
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

func (w *MetricsWriter) pcieLink(device string, link *model.PCIeHop) {
	record := func(metric func(*builder, pcommon.Timestamp, int64, string), v model.Optional[int64]) {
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

func (i *info) number(with func(int64) metadata.MetricAttributeOption, value model.Optional[int]) {
	if value.Valid {
		*i = append(*i, with(int64(value.Value)))
	}
}

func (w *MetricsWriter) deviceInfo(d *model.Device) {
	id := &d.Identity.Value
	i := make(info, 0, len(DeviceInfoAttributes))
	i.text(metadata.WithRdmaDeviceDriverMetricAttribute, d.Driver)
	i.text(metadata.WithRdmaDeviceFirmwareVersionMetricAttribute, id.Firmware)
	i.text(metadata.WithRdmaDeviceBoardIDMetricAttribute, id.BoardID)
	i.text(metadata.WithRdmaDeviceNodeGUIDMetricAttribute, id.NodeGUID)
	i.text(metadata.WithRdmaDeviceSysImageGUIDMetricAttribute, id.SysImageGUID)
	i.text(metadata.WithRdmaDevicePciAddressMetricAttribute, d.PCIAddress)
	i.number(metadata.WithRdmaDeviceNumaNodeMetricAttribute, id.NUMANode)
	i.text(metadata.WithRdmaDeviceUverbsMetricAttribute, id.Uverbs)
	i.text(metadata.WithRdmaDeviceParentMetricAttribute, d.Parent)
	i.text(metadata.WithRdmaDeviceParentInterfaceMetricAttribute, id.ParentInterface)
	i.text(metadata.WithRdmaDeviceNearestGpuMetricAttribute, id.NearestGPU)
	w.mb.RecordRdmaDeviceInfoDataPoint(w.now, 1, d.Name, d.Kind.Virtual(), i...)
}

func (w *MetricsWriter) portInfo(device string, p *model.Port) {
	if !p.Described {
		return
	}
	i := make(info, 0, len(PortInfoAttributes))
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
