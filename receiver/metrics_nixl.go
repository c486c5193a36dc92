package receiver

import (
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

var operations = [...]metadata.AttributeNixlOperation{
	nixl.Write: metadata.AttributeNixlOperationWrite,
	nixl.Read:  metadata.AttributeNixlOperationRead,
}

// limitAgents moves the agents of workloads past the limit to "other", and adds
// up those that then have one name.
func limitAgents(agents []nixl.Agent, limiter *workload.Limiter) []nixl.Agent {
	limited, others := agents[:0], map[string]int{}
	for _, a := range agents {
		if a.Workload = limiter.Admit(a.Workload); a.Workload == workload.Other {
			if i, twice := others[a.Name]; twice {
				limited[i].Add(&a.Totals)
				continue
			}
			others[a.Name] = len(limited)
		}
		limited = append(limited, a)
	}
	return limited
}

func (w *metricsWriter) agent(a *nixl.Agent) {
	w.since(a.Start)
	for i, op := range operations {
		w.mb.RecordNixlTransferIoDataPoint(w.now, a.Operations[i].Bytes, a.Name, op)
		w.mb.RecordNixlTransferRequestsDataPoint(w.now, a.Operations[i].Requests, a.Name, op)
		w.mb.RecordNixlTransferSizeDataPoint(w.now, 0, a.Name, op)
	}
	w.mb.RecordNixlTransferDurationDataPoint(w.now, 0, a.Name)
	w.mb.RecordNixlTransferPostDurationDataPoint(w.now, 0, a.Name)
	// Zeros too: a series that began at 1 would hide its first error from a rate.
	for i, n := range a.Errors {
		w.mb.RecordNixlErrorsDataPoint(w.now, n, a.Name, nixl.ErrorTypes[i])
	}
	w.mb.RecordNixlMemoryRegisteredDataPoint(w.now, a.Registered, a.Name)
	w.mb.RecordNixlMemoryDeregisteredDataPoint(w.now, a.Deregistered, a.Name)
	if a.HasDropped {
		w.mb.RecordNixlTelemetryDroppedDataPoint(w.now, a.Dropped, a.Name)
	}
	w.mb.RecordNixlTelemetryOverflowsDataPoint(w.now, a.Overflows, a.Name)
	if w.cfg.Events.NixlTransfer.Enabled {
		w.mb.RecordNixlTransferRecordsDroppedDataPoint(w.now, a.RecordsDropped, a.Name)
	}
}

// fillHistograms turns the gauges that stand in for histograms, which mdatagen
// cannot generate, into the real thing. Their points are in the order in which
// agent recorded them.
func fillHistograms(metrics pmetric.MetricSlice, agents []*nixl.Agent) {
	if len(agents) == 0 {
		return
	}
	for _, m := range metrics.All() {
		switch m.Name() {
		case metadata.MetricsInfo.NixlTransferDuration.Name:
			toHistogram(m, func(i int) nixl.Histogram { return agents[i].Duration.Histogram() })
		case metadata.MetricsInfo.NixlTransferPostDuration.Name:
			toHistogram(m, func(i int) nixl.Histogram { return agents[i].PostDuration.Histogram() })
		case metadata.MetricsInfo.NixlTransferSize.Name:
			toHistogram(m, func(i int) nixl.Histogram {
				return agents[i/len(operations)].Operations[i%len(operations)].Size.Histogram()
			})
		}
	}
}

func toHistogram(m pmetric.Metric, valueOf func(point int) nixl.Histogram) {
	standIns := pmetric.NewNumberDataPointSlice()
	m.Gauge().DataPoints().MoveAndAppendTo(standIns)
	histogram := m.SetEmptyHistogram()
	histogram.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for i, standIn := range standIns.All() {
		value, point := valueOf(i), histogram.DataPoints().AppendEmpty()
		standIn.Attributes().MoveTo(point.Attributes())
		point.SetStartTimestamp(standIn.StartTimestamp())
		point.SetTimestamp(standIn.Timestamp())
		point.SetCount(value.Count)
		point.SetSum(value.Sum)
		point.ExplicitBounds().FromRaw(value.Bounds)
		point.BucketCounts().FromRaw(value.Counts)
	}
}
