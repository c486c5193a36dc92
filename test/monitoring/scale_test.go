//go:build lab

package monitoring_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	jobHosts, hostPorts, jobMinutes = 500, 8, 10
	// A graph may have maxLines lines, and a table one row for each host.
	maxLines = 20
)

// TestDashboardsOfAJobOn500Hosts loads ten minutes of the Slurm job 4711 into Prometheus. The
// pods of the Job train are on the same ports, which gives the owner's dashboard the same hosts.
func TestDashboardsOfAJobOn500Hosts(t *testing.T) {
	prometheus := harness.StartPrometheus(t, "")
	end := time.Now().Truncate(time.Minute)
	start := end.Add(-jobMinutes * time.Minute)
	job := bigJob{totals: map[string]float64{}, random: rand.New(rand.NewPCG(1, 2))}
	for minute := range jobMinutes + 1 {
		body, err := new(pmetric.ProtoMarshaler).MarshalMetrics(job.report(start, minute))
		require.NoError(t, err)
		response, err := http.Post(prometheus.OTLP+"/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
	}

	choices := strings.NewReplacer("$namespace", ".*", "$workload", "4711", "$__interval", "1m", "$__range", "11m")
	results, lines := map[string]model.Matrix{}, map[string]int{}
	for _, q := range dashboardQueries(t) {
		board, rest, _ := strings.Cut(q.name, "/")
		title, _, isPanel := strings.Cut(rest, "/")
		if !isPanel || board != "rdma-workload" && board != "rdma-owner" {
			continue
		}
		from, limit := end, jobHosts
		if q.graph {
			from, limit = start, maxLines
		}
		body, err := harness.Get(fmt.Sprintf("%s/api/v1/query_range?start=%d&end=%d&step=60&query=%s",
			prometheus.URL, from.Unix(), end.Unix(), url.QueryEscape(variables.Replace(choices.Replace(q.expr)))))
		require.NoError(t, err, q.name)
		var reply struct{ Data struct{ Result model.Matrix } }
		require.NoError(t, json.Unmarshal(body, &reply))
		results[q.name] = reply.Data.Result
		if strings.Contains(q.expr, "rdma:") {
			continue // This Prometheus runs no rules. TestFleet has these tables.
		}
		lines[board+"/"+title] += len(reply.Data.Result)
		assert.Positive(t, lines[board+"/"+title], "%s is empty, so its bound is not tested", q.name)
		assert.LessOrEqual(t, lines[board+"/"+title], limit, q.name)
	}

	// values returns a panel's last values by one label.
	values := func(name string, label model.LabelName) map[string]float64 {
		found := map[string]float64{}
		for _, series := range results[name+"/A"] {
			found[string(series.Metric[label])] = float64(series.Values[len(series.Values)-1].Value)
		}
		return found
	}
	for _, board := range []string{"rdma-workload/", "rdma-owner/"} {
		assert.Equal(t, map[string]float64{"": jobHosts}, values(board+"Hosts", ""))
		assert.Equal(t, map[string]float64{"": 100}, values(board+"Hosts stalled", ""), "the stall of node100 spares the job")
		assert.Equal(t, map[string]float64{"": 1}, values(board+"Hosts idle", ""))
		assert.InDelta(t, 99*60+300+120, values(board+"Node time on bad links", "")[""], 1)
		assert.InDelta(t, 300, values(board+"Stalled longest", "host_name")["node17"], 1)
		assert.InDelta(t, 600, values(board+"Idle longest", "host_name")["node230"], 1)
		assert.Equal(t, map[string]float64{"node404": 1}, values(board+"Silent hosts by name", "host_name"))
		assert.Contains(t, values(board+"Idle time", "host_name"), "node230")
		assert.Contains(t, values(board+"Faults on its hosts", "rdma_port_condition"), "down", "800 stalls must not hide it")
	}
	assert.Equal(t, map[string]float64{"alice": jobHosts}, values("rdma-workload/Whose it is", "user_name"))
	assert.Equal(t, map[string]float64{"train": jobHosts}, values("rdma-owner/Whose it is", "rdma_workload_owner_name"))
}

// bigJob makes the series of a job in trouble. node17 stalls for the last five minutes, and the
// other hosts up to node100 for the last one. node230 is idle, node404 is silent, and node499 has
// a port down. All other values are random, so that other ports are the worst in each minute.
type bigJob struct {
	totals map[string]float64
	random *rand.Rand
	// These belong to the report that is being made.
	now     time.Time
	metrics pmetric.MetricSlice
}

func (j *bigJob) report(start time.Time, minute int) pmetric.Metrics {
	all := pmetric.NewMetrics()
	j.now = start.Add(time.Duration(minute) * time.Minute)
	j.metrics = all.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	for h := range jobHosts {
		j.addHost(h, minute)
	}
	return all
}

func (j *bigJob) addHost(h, minute int) {
	oneIf := map[bool]float64{true: 1}
	host := fmt.Sprint("host_name=node", h)
	workloads := []string{
		host + " instance=job rdma_workload_kind=slurm_job rdma_workload_name=4711 user_id=1200 user_name=alice",
		fmt.Sprint(host, " instance=pod k8s_namespace_name=default rdma_workload_kind=pod rdma_workload_owner_name=train rdma_workload_name=train-", h),
	}
	if h != 404 {
		j.gauge("rdma_source_up", host+" rdma_source_name=sysfs", 1)
	}
	stalled, down := h == 17 && minute > jobMinutes-5 || h <= 100 && minute == jobMinutes, h == 499 && minute > jobMinutes-2
	for _, w := range workloads {
		j.counter("rdma_workload_impaired_time_seconds_total", w+" rdma_port_condition=stalled", 60*oneIf[stalled && h != 100])
		j.counter("rdma_workload_impaired_time_seconds_total", w+" rdma_port_condition=down", 60*oneIf[down])
		j.gauge("rdma_workload_idle_time_seconds", w, max(30*j.random.Float64(), oneIf[h == 230]*float64(60*minute)))
	}
	for d := range hostPorts {
		device := fmt.Sprint(" rdma_device_name=mlx5_", d)
		port := device + " rdma_port_number=1"
		j.gauge("rdma_port_up", host+port, 1)
		for condition, holds := range map[string]bool{"stalled": stalled, "down": down && d == 0} {
			j.gauge("rdma_port_status", host+port+" rdma_port_condition="+condition, oneIf[holds])
			if holds {
				j.gauge("rdma_port_fault", host+port+" rdma_port_condition="+condition, 1)
			}
		}
		j.counter("rdma_port_retransmits_total", host+port, j.random.Float64())
		j.counter("rdma_global_pause_time_seconds_total", host+port, j.random.Float64())
		for _, direction := range []string{"receive", "transmit"} {
			j.counter("rdma_port_packets_total", host+port+" network_io_direction="+direction, 1e6*(2+j.random.Float64()))
		}
		for _, w := range workloads {
			j.gauge("rdma_workload_object_count", w+device+" rdma_object_type=ctx", 1)
			j.gauge("rdma_workload_memory_usage_bytes", w+device, 1e9*j.random.Float64())
			j.counter("rdma_workload_io_bytes_total", w+port+" network_io_direction=receive", 1e9)
			if d%2 == 0 { // On the other devices, only the context shows the workload.
				j.gauge("rdma_workload_queue_pair_count", w+port+" rdma_queue_pair_state=RTS", 4)
			}
		}
	}
}

// gauge adds a point. Its labels are written as "name=value name=value".
func (j *bigJob) gauge(name, labels string, value float64) {
	m := j.metrics.AppendEmpty()
	m.SetName(name)
	point := m.SetEmptyGauge().DataPoints().AppendEmpty()
	point.SetTimestamp(pcommon.NewTimestampFromTime(j.now))
	point.SetDoubleValue(value)
	for label := range strings.FieldsSeq(labels) {
		key, text, _ := strings.Cut(label, "=")
		point.Attributes().PutStr(key, text)
	}
}

func (j *bigJob) counter(name, labels string, rise float64) {
	j.totals[name+labels] += rise
	j.gauge(name, labels, j.totals[name+labels])
}
