package receiver

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/health"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// metricsWriter turns the results of a scrape into metrics.
type metricsWriter struct {
	cfg       *Config
	resources *resources
	mb        *metadata.MetricsBuilder
	named     [len(counter.Names)]namedCounter
	infos     infos

	now pcommon.Timestamp
	// start is the builder's start time.
	start time.Time
}

func newMetricsWriter(cfg *Config, set receiver.Settings, resources *resources) *metricsWriter {
	mb := metadata.NewMetricsBuilder(metadata.MetricsBuilderConfig{Metrics: cfg.Metrics, ResourceAttributes: cfg.ResourceAttributes}, set)
	return &metricsWriter{cfg: cfg, resources: resources, mb: mb, named: namedCounters(&cfg.Metrics), infos: infos{keys: cfg.Devices.Attributes}}
}

// holdings is all that is reported on one resource.
type holdings struct {
	id       workload.ID
	devices  []*snapshot.Device
	statuses []health.PortStatus
	uses     []use
	agents   []*nixl.Agent
}

// use is a workload's part of a device.
type use struct {
	device string
	*workload.Usage
}

// group sorts a scrape's results by resource, with the host's first.
func (w *metricsWriter) group(snap *snapshot.Snapshot, report *health.Report, agents []nixl.Agent) []*holdings {
	var all []*holdings
	byID := map[workload.ID]*holdings{}
	of := func(id workload.ID) *holdings {
		if byID[id] == nil {
			byID[id] = &holdings{id: id}
			all = append(all, byID[id])
		}
		return byID[id]
	}
	of(workload.Host)
	for i := range snap.Devices {
		d := &snap.Devices[i]
		owner := of(d.Owner)
		owner.devices = append(owner.devices, d)
		for j := range d.Users {
			user := of(d.Users[j].Workload)
			user.uses = append(user.uses, use{d.Name, &d.Users[j]})
		}
	}
	for _, status := range report.Ports {
		owner := of(snap.Devices[status.Device].Owner)
		owner.statuses = append(owner.statuses, status)
	}
	for i := range agents {
		owner := of(agents[i].Workload)
		owner.agents = append(owner.agents, &agents[i])
	}
	return all
}

func (w *metricsWriter) write(snap *snapshot.Snapshot, report *health.Report, agents []nixl.Agent) pmetric.Metrics {
	w.now = pcommon.NewTimestampFromTime(snap.Time)
	w.gauges()
	w.infos.next()
	out := pmetric.NewMetrics()
	for _, h := range w.group(snap, report, agents) {
		for _, d := range h.devices {
			w.device(d)
		}
		for _, u := range h.uses {
			w.use(u)
		}
		for _, a := range h.agents {
			w.agent(a)
		}
		w.gauges()
		for _, s := range h.statuses {
			w.status(snap.Devices[s.Device].Name, s)
		}
		if h.id == workload.Host {
			w.host(snap, report)
		}

		res := w.resources.of(h.id)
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
func (w *metricsWriter) since(start time.Time) {
	if !start.Equal(w.start) {
		w.setStart(start, pcommon.NewTimestampFromTime(start))
	}
}

// gauges says that the points that follow have no start time.
func (w *metricsWriter) gauges() {
	w.setStart(time.Time{}, 0)
}

func (w *metricsWriter) setStart(start time.Time, timestamp pcommon.Timestamp) {
	w.start = start
	// A clock that was set back must not put a start after its point.
	w.mb.Reset(metadata.WithStartTime(min(timestamp, w.now)))
}

func (w *metricsWriter) host(snap *snapshot.Snapshot, report *health.Report) {
	for _, source := range snap.Sources {
		w.mb.RecordRdmaSourceUpDataPoint(w.now, oneIf(source.Up), string(source.Name))
	}
	if report.Missing.Valid {
		w.mb.RecordRdmaDeviceMissingDataPoint(w.now, int64(report.Missing.Value))
	}
}

func (w *metricsWriter) status(device string, s health.PortStatus) {
	record := func(condition metadata.AttributeRdmaPortCondition, holds snapshot.Optional[bool]) {
		if holds.Valid {
			w.mb.RecordRdmaPortStatusDataPoint(w.now, oneIf(holds.Value), device, int64(s.Port), condition)
		}
	}
	record(metadata.AttributeRdmaPortConditionDown, s.Down)
	record(metadata.AttributeRdmaPortConditionFlapping, s.Flapping)
	record(metadata.AttributeRdmaPortConditionDegraded, s.Degraded)
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
