package emit

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func (w *MetricsWriter) use(u use) {
	w.gauges()
	for _, o := range u.Objects {
		w.mb.RecordRdmaWorkloadObjectCountDataPoint(w.now, o.Count, u.device, string(o.Type))
	}
	for _, qp := range u.QueuePairs {
		w.mb.RecordRdmaWorkloadQueuePairCountDataPoint(w.now, qp.Count, u.device, int64(qp.Port), qp.State)
	}
	if u.HasMemory {
		w.mb.RecordRdmaWorkloadMemoryUsageDataPoint(w.now, u.RegisteredBytes, u.device)
	}
	for _, set := range u.CounterSets {
		w.counterSet(u.device, set)
	}
}

func (w *MetricsWriter) counterSet(device string, set model.CounterSet) {
	w.since(set.Start)
	for _, v := range set.Values {
		if w.Counters.Allows(v.Name) {
			w.mb.RecordRdmaWorkloadCounterDataPoint(w.now, v.Value, device, int64(set.Port), v.Name)
		}
	}
	received, sent := drivers.BytesOf(set, w.Counters)
	if received.Valid {
		w.mb.RecordRdmaWorkloadIoDataPoint(w.now, received.Value.Value, device, int64(set.Port), flows[model.BytesReceived].direction)
	}
	if sent.Valid {
		w.mb.RecordRdmaWorkloadIoDataPoint(w.now, sent.Value.Value, device, int64(set.Port), flows[model.BytesSent].direction)
	}
}

// activity reports every condition from the start, so that a backend sees its first rise.
func (w *MetricsWriter) activity(a *model.Activity) {
	w.gauges()
	if a.Idle.Valid {
		w.mb.RecordRdmaWorkloadIdleTimeDataPoint(w.now, seconds(a.Idle.Value))
	}
	w.since(a.Start)
	for i, condition := range model.Conditions {
		w.mb.RecordRdmaWorkloadImpairedTimeDataPoint(w.now, seconds(a.Impaired[i]), metadata.MapAttributeRdmaPortCondition[string(condition)])
	}
}

func seconds(d time.Duration) float64 {
	return float64(d.Milliseconds()) / 1000
}
