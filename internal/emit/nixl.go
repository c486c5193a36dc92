package emit

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

var operations = [...]metadata.AttributeNixlOperation{
	model.Write: metadata.AttributeNixlOperationWrite,
	model.Read:  metadata.AttributeNixlOperationRead,
}

// agent stamps an agent's points with the time at which its totals were taken.
// The snapshot's time is earlier, and may be from before the agent began.
func (w *MetricsWriter) agent(a *model.Agent) {
	if !a.Time.IsZero() {
		defer func(now pcommon.Timestamp) { w.now = now }(w.now)
		w.now = pcommon.NewTimestampFromTime(a.Time)
	}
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
		w.mb.RecordNixlErrorsDataPoint(w.now, n, a.Name, model.AgentErrorTypes[i])
	}
	w.mb.RecordNixlMemoryRegisteredDataPoint(w.now, a.Registered, a.Name)
	w.mb.RecordNixlMemoryDeregisteredDataPoint(w.now, a.Deregistered, a.Name)
	if a.HasDropped {
		w.mb.RecordNixlTelemetryDroppedDataPoint(w.now, a.Dropped, a.Name)
	}
	w.mb.RecordNixlTelemetryOverflowsDataPoint(w.now, a.Overflows, a.Name)
	if w.Events.NixlTransfer.Enabled {
		w.mb.RecordNixlTransferRecordsDroppedDataPoint(w.now, a.RecordsDropped, a.Name)
	}
}

// fillHistograms turns the gauges that stand in for histograms, which mdatagen
// cannot generate, into the real thing. Their points are in the order in which
// agent recorded them.
func fillHistograms(metrics pmetric.MetricSlice, agents []*model.Agent) {
	if len(agents) == 0 {
		return
	}
	for _, m := range metrics.All() {
		switch m.Name() {
		case metadata.MetricsInfo.NixlTransferDuration.Name:
			toHistogram(m, func(i int) model.Histogram { return agents[i].Duration.Histogram() })
		case metadata.MetricsInfo.NixlTransferPostDuration.Name:
			toHistogram(m, func(i int) model.Histogram { return agents[i].PostDuration.Histogram() })
		case metadata.MetricsInfo.NixlTransferSize.Name:
			toHistogram(m, func(i int) model.Histogram {
				return agents[i/len(operations)].Operations[i%len(operations)].Size.Histogram()
			})
		}
	}
}

func toHistogram(m pmetric.Metric, valueOf func(point int) model.Histogram) {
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
