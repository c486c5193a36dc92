//go:build lab && linux

package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func TestEndedSeriesLeavePrometheusAtOnce(t *testing.T) {
	for _, example := range []string{"prometheus-scrape", "prometheus-otlp", "prometheus-remote-write", "spiderpool"} {
		t.Run(example, func(t *testing.T) {
			listen, config := harness.FreeAddress(t), ""
			if example == "prometheus-scrape" || example == "spiderpool" {
				config = strings.Replace(harness.ScrapeConfig(listen), "job_name", "honor_labels: true, job_name", 1)
			}
			server := harness.StartPrometheus(t, config)
			host := hosttest.New(t)
			host.MLX5("mlx5_0")
			adapter := host.MLX5("mlx5_1")
			adapter.Set(outOfBufferFile, "7").Set("tc/1/traffic_class", "Global tclass=106")
			collector := harness.Start(t, fmt.Sprintf(`receivers: {rdma: {root_path: %q, collection_interval: 500ms, kubernetes: {enabled: false},
				device_tags: [{devices: [mlx5_1], tags: {rail: 1}}]}}`, host.Root), harness.Base(harness.Path(t, "examples/"+example+".yaml")),
				harness.Env("RDMA_TAGS=cluster=east", "RDMA_LISTEN="+listen, "PROMETHEUS_URL="+server.URL))

			const removed, kept = `{rdma_device_name="mlx5_1"}`, `{rdma_device_name="mlx5_0"}`
			server.WaitQuery(`count_over_time(rdma_port_up`+removed+`[1m]) > 1`, 1)
			others := len(server.Query(kept))
			adapter.Unregister()
			// Left alone, the series would stay for 45 s on /metrics, and for 5 minutes where they are pushed.
			// Only the series that reports the loss may still name the device.
			const left = `{rdma_device_name="mlx5_1", __name__!="rdma_device_vanished"}`
			began := time.Now()
			server.Await("the series to end", func() bool { return len(server.Query(left)) == 0 || time.Since(began) > 20*time.Second })
			require.Empty(t, server.Query(left))
			t.Logf("gone after %v", time.Since(began).Round(100*time.Millisecond))
			server.WaitQuery("rdma_device_vanished"+removed, 1)

			assert.Len(t, server.Query(kept), others)
			names := []string{"rdma_out_of_buffer_total", "rdma_port_speed_bytes_per_second", "rdma_device_info"}
			if example == "spiderpool" {
				names = append(names, "rdma_vport_speed_mbps_total", "rdma_device_tos_total")
			}
			for _, name := range names {
				assert.Positive(t, server.Query("min_over_time("+name+removed+"[5m])").One(t, "").Value, "the end of %s became a 0", name)
			}
			assert.Empty(t, collector.Lines("Exporting failed"))
		})
	}
}

func TestFailedReadsRestartNoAlertsWait(t *testing.T) {
	server := harness.StartPrometheus(t, fmt.Sprintf("{global: {evaluation_interval: 250ms}, rule_files: [%q]}", harness.EagerRules(t)))
	host := hosttest.New(t)
	down, damaged := host.MLX5("mlx5_0"), host.MLX5("mlx5_1")
	down.Set("ports/1/state", "1: DOWN").Set("ports/1/counters/symbol_error", "65535")
	collector := harness.Start(t, fmt.Sprintf(`receivers: {rdma: {root_path: %q, collection_interval: 250ms, health: {flap_window: 2m, expect: [{devices: ["mlx5_*"], count: 3}]}}}`, host.Root),
		harness.Base(harness.Path(t, "examples/prometheus-otlp.yaml")), harness.Env("PROMETHEUS_URL="+server.URL))
	// A counter that is full from the start proves no fault. Only errors that keep rising do.
	count := 0
	server.Await("errors that keep coming to be a fault", func() bool {
		count += 100
		damaged.Set("ports/1/counters/symbol_error", fmt.Sprint(count))
		return len(server.Query(`rdma_port_fault{rdma_port_condition="failing"}`)) > 0
	})
	damaged.Set("ports/1/counters/symbol_error", "65535")

	// The value of this series is the time at which an alert began to wait.
	const waits = `ALERTS_FOR_STATE{alertname=~"RDMAPortDown|RDMADeviceMissing|RDMACounterSaturated|RDMASymbolErrors"}`
	server.WaitQuery(waits, 4)
	began := server.Query("sum(" + waits + ")")[0].Value
	// outlast waits until a query holds, and then for the rules to be evaluated on what it saw.
	outlast := func(query string) {
		server.WaitQuery(query, 1)
		server.WaitQuery(fmt.Sprintf("timestamp(%s) > %d", waits, time.Now().Unix()+2), 4)
	}

	for _, adapter := range []*hosttest.Device{down, damaged} {
		adapter.Set("ports/1/state", "unreadable").Set("ports/1/counters/symbol_error", "unreadable")
	}
	outlast("absent(rdma_port_up) and absent(rdma_counter_saturated)")

	// The list of devices becomes a file. A scrape between the two steps would see an empty host.
	collector.Pause()
	host.Remove("sys/class/infiniband").Set("sys/class/infiniband", "not a directory")
	collector.Resume()
	outlast(`rdma_source_up{rdma_source_name="sysfs"} == 0`)

	assert.InDelta(t, began, server.Query("sum(" + waits + ")")[0].Value, 0)
}
