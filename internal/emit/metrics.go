package emit

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// MetricsWriter turns snapshots into metrics. It is for one goroutine at a time.
type MetricsWriter struct {
	resources
	mb    *metadata.MetricsBuilder
	named [len(drivers.NamedCounters)]namedCounter
	infos infos
	ended endedSeries

	now pcommon.Timestamp
	// start is the builder's start time.
	start time.Time
}

// NewMetricsWriter returns a MetricsWriter that has written nothing.
func NewMetricsWriter(options *Options, set receiver.Settings) *MetricsWriter {
	mb := metadata.NewMetricsBuilder(metadata.MetricsBuilderConfig{Metrics: options.Metrics, ResourceAttributes: options.ResourceAttributes}, set)
	return &MetricsWriter{resources: newResources(options), mb: mb, named: namedCounters(&options.Metrics), infos: infos{keys: options.DeviceAttributes}}
}

// holdings is all that is reported on one resource.
type holdings struct {
	id      model.Workload
	devices []*model.Device
	uses    []use
	agents  []*model.Agent
	// activity is nil for a workload that is on no port.
	activity *model.Activity
}

// use is a workload's part of a device.
type use struct {
	device string
	*model.Usage
}

// group sorts a snapshot by resource, with the host's first.
func group(snap *model.Snapshot) []*holdings {
	var all []*holdings
	byID := map[model.Workload]*holdings{}
	of := func(id model.Workload) *holdings {
		if byID[id] == nil {
			byID[id] = &holdings{id: id}
			all = append(all, byID[id])
		}
		return byID[id]
	}
	of(model.Host)
	for i := range snap.Devices {
		d := &snap.Devices[i]
		owner := of(d.Owner)
		owner.devices = append(owner.devices, d)
		for j := range d.Users {
			user := of(d.Users[j].Workload)
			user.uses = append(user.uses, use{d.Name, &d.Users[j]})
		}
	}
	for i := range snap.Agents {
		owner := of(snap.Agents[i].Workload)
		owner.agents = append(owner.agents, &snap.Agents[i])
	}
	for i := range snap.Activities {
		of(snap.Activities[i].Workload).activity = &snap.Activities[i]
	}
	return all
}

// Write returns the metrics of a whole snapshot. It also ends each series that
// the last such snapshot had and this one lacks.
func (w *MetricsWriter) Write(snap *model.Snapshot) pmetric.Metrics {
	metrics := w.WritePart(snap)
	all := w.ended.end(metrics, snap.Time)
	metrics.ResourceMetrics().MoveAndAppendTo(all.ResourceMetrics())
	return all
}

// WritePart returns the metrics of a snapshot that has only some sources' values.
func (w *MetricsWriter) WritePart(snap *model.Snapshot) pmetric.Metrics {
	w.now = pcommon.NewTimestampFromTime(snap.Time)
	w.gauges()
	w.infos.next()
	out := pmetric.NewMetrics()
	for _, h := range group(snap) {
		for _, d := range h.devices {
			w.device(d)
		}
		for _, u := range h.uses {
			w.use(u)
		}
		if h.activity != nil {
			w.activity(h.activity)
		}
		for _, a := range h.agents {
			w.agent(a)
		}
		w.gauges()
		if h.id == model.Host {
			w.host(snap)
		}

		res := w.of(h.id, snap.Pods, snap.Accounts[h.id])
		written := w.mb.Emit(metadata.WithResource(res.Resource)).ResourceMetrics()
		if written.Len() > 0 { // Unless resource_attributes filters it out.
			metrics := written.At(0).ScopeMetrics().At(0).Metrics()
			fillHistograms(metrics, h.agents)
			decorate(metrics, res, &w.infos)
			written.MoveAndAppendTo(out.ResourceMetrics())
		}
	}
	return out
}

// since sets the start time of the sums that follow.
func (w *MetricsWriter) since(start time.Time) {
	if !start.Equal(w.start) {
		w.setStart(start, pcommon.NewTimestampFromTime(start))
	}
}

// gauges says that the points that follow have no start time.
func (w *MetricsWriter) gauges() {
	w.setStart(time.Time{}, 0)
}

func (w *MetricsWriter) setStart(start time.Time, timestamp pcommon.Timestamp) {
	w.start = start
	// A clock that was set back must not put a start after its point.
	w.mb.Reset(metadata.WithStartTime(min(timestamp, w.now)))
}

func (w *MetricsWriter) host(snap *model.Snapshot) {
	for _, source := range snap.Sources {
		w.mb.RecordRdmaSourceUpDataPoint(w.now, oneIf(source.Up), string(source.Name))
	}
	if snap.Missing.Valid {
		w.mb.RecordRdmaDeviceMissingDataPoint(w.now, int64(snap.Missing.Value))
	}
	for _, a := range snap.Lacks {
		if a.Name == "" || a.Suspected {
			continue
		}
		address := make(info, 0, 1)
		address.text(metadata.WithRdmaDevicePciAddressMetricAttribute, a.PCIAddress)
		w.mb.RecordRdmaDeviceVanishedDataPoint(w.now, 1, a.Name, a.Expected, scopeOf(a.Scope), mention(a.Accounts.Describe(a.Workloads)), address...)
	}
}

func (w *MetricsWriter) verdict(device string, v model.Verdict) {
	port, condition := int64(v.Port), metadata.MapAttributeRdmaPortCondition[string(v.Condition)]
	w.mb.RecordRdmaPortStatusDataPoint(w.now, oneIf(v.Holds), device, port, condition)
	if f := v.Fault; f != nil {
		var cable info
		cable.text(metadata.WithRdmaFaultCableMetricAttribute, f.Cable)
		w.mb.RecordRdmaPortFaultDataPoint(w.now, 1, device, port, condition, string(f.Reason), scopeOf(f.Scope),
			f.Detail, model.Advice[f.Reason], mention(f.Accounts.Describe(f.Workloads)), cable...)
	}
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
