package samplefleet

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// animate moves the counters and reports the jobs until the test ends.
func (f *Fleet) animate() {
	var running sync.WaitGroup
	f.tb.Cleanup(running.Wait)
	running.Go(func() {
		var previous map[series]float64
		for ticks := time.Tick(reportInterval / 2); ; {
			select {
			case <-f.tb.Context().Done():
				return
			case <-ticks:
				current := f.step(reportInterval / 2)
				f.push(current, previous)
				previous = current
			}
		}
	})
}

// series is one series of a job on a host.
type series struct {
	metric, job, user string
	host              *Host
	device, condition string
}

func (f *Fleet) step(elapsed time.Duration) map[series]float64 {
	values := map[series]float64{}
	f.change(f.Hosts, func(h *Host) {
		if h.stalled {
			h.timeouts++
			h.Adapters[0].Set("ports/1/hw_counters/local_ack_timeout_err", strconv.Itoa(h.timeouts))
		} else {
			h.steps++
			packets := strconv.Itoa(2e9 + 1e6*h.steps)
			h.Adapters[0].Set("ports/1/counters/port_rcv_packets", packets).Set("ports/1/counters/port_xmit_packets", packets)
		}
		if h.job == "" {
			return
		}
		h.impaired[h.impairedBy] += elapsed
		for _, condition := range []string{"down", "stalled"} {
			values[series{"rdma_workload_impaired_time_seconds_total", h.job, h.user, h, "", condition}] = h.impaired[condition].Seconds()
		}
		for a := range h.Adapters {
			values[series{"rdma_workload_object_count", h.job, h.user, h, fmt.Sprint("mlx5_", a), ""}] = 1
		}
	})
	return values
}

// push sends the current series, and ends the others as the receiver does. A dead host does neither.
func (f *Fleet) push(current, previous map[series]float64) {
	all := pmetric.NewMetrics()
	metrics := all.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	f.mu.Lock()
	for s, value := range current {
		if !s.host.dead {
			f.addPoint(metrics, s).SetDoubleValue(value)
		}
	}
	for s := range previous {
		if _, lasts := current[s]; !lasts && !s.host.dead {
			f.addPoint(metrics, s).SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
		}
	}
	f.mu.Unlock()
	if metrics.Len() == 0 {
		return
	}
	body, err := new(pmetric.ProtoMarshaler).MarshalMetrics(all)
	if !assert.NoError(f.tb, err) { //nolint:testifylint // This runs on another goroutine than the test.
		return
	}
	response, err := http.Post(f.prometheus.OTLP+"/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
	if assert.NoError(f.tb, err) {
		assert.Equal(f.tb, http.StatusOK, response.StatusCode)
		assert.NoError(f.tb, response.Body.Close())
	}
}

func (f *Fleet) addPoint(metrics pmetric.MetricSlice, s series) pmetric.NumberDataPoint {
	m := metrics.AppendEmpty()
	m.SetName(s.metric)
	point := m.SetEmptyGauge().DataPoints().AppendEmpty()
	point.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	labels := map[string]any{
		"cluster": f.Cluster, "host_name": s.host.Name, "instance": s.host.Name + "/" + s.job, "user_name": s.user,
		"rdma_workload_kind": "slurm_job", "rdma_workload_name": s.job, "slurm_job_id": s.job,
	}
	if s.device == "" {
		labels["rdma_port_condition"] = s.condition
	} else {
		labels["rdma_device_name"], labels["rdma_object_type"] = s.device, "ctx"
	}
	assert.NoError(f.tb, point.Attributes().FromRaw(labels))
	return point
}
