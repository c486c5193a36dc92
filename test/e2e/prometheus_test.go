//go:build lab && linux

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// twinHosts returns the receiver's part of a configuration for each of two hosts
// with the same device names. Their out_of_buffer counters are 10, 11, 20 and 21.
func twinHosts(t *testing.T) []string {
	t.Helper()
	var configs []string
	for n := 1; n <= 2; n++ {
		host := hosttest.New(t)
		for i := range 2 {
			// The saturated counter adds a gauge that a healthy host lacks.
			host.MLX5(fmt.Sprint("mlx5_", i)).Set(outOfBufferFile, fmt.Sprint(10*n+i)).Set("ports/1/counters/symbol_error", "65535")
		}
		configs = append(configs, fmt.Sprintf(`
receivers:
  rdma:
    root_path: %s
    collection_interval: 1s
    resource_attributes: {host.name: {override_value: node%d}}
    device_tags: [{devices: [mlx5_1], tags: {rail: 1}}]
    health: {expect: [{devices: ["mlx5_*"], count: 2}]}
`, host.Root, n))
	}
	return configs
}

// assertTwinHosts checks what a Prometheus has made of twinHosts, and returns the four series.
func assertTwinHosts(t *testing.T, server *harness.Prometheus, instanceLabel string) harness.Points {
	t.Helper()
	series := server.WaitQuery("rdma_out_of_buffer_total", 4)
	assert.Len(t, series, 4)
	for n := 1; n <= 2; n++ {
		for i := range 2 {
			got := series.One(t, "", fmt.Sprint(instanceLabel, "=node", n), fmt.Sprint("rdma_device_name=mlx5_", i), "rdma_port_number=1")
			assert.EqualValues(t, 10*n+i, got.Int)
		}
	}
	for _, name := range []string{
		"rdma_port_io_bytes_total", "rdma_port_packets_total", "rdma_port_up", "rdma_port_state", "rdma_port_status",
		"rdma_port_speed_bytes_per_second", "rdma_port_info", "rdma_device_info", "rdma_counter_saturated", "rdma_device_missing",
	} {
		server.WaitQuery(name, 2)
	}
	for _, name := range server.Query(`{__name__=~"rdma.*"}`).Names() {
		assert.NotContains(t, name, "_ratio")
	}
	return series
}

func TestOnePipelineFansOutToUnconfiguredBackends(t *testing.T) {
	listen := []string{harness.FreeAddress(t), harness.FreeAddress(t)}
	// One server for each way in, so that none can stand in for another.
	otlp, written := harness.StartPrometheus(t, ""), harness.StartPrometheus(t, "")
	scraping := harness.StartPrometheus(t, harness.ScrapeConfig(listen...))
	sinks := []*harness.Sink{harness.NewSink(t), harness.NewSink(t)}
	var collectors []*harness.Collector
	for i, receiver := range twinHosts(t) {
		collectors = append(collectors, harness.Start(t, receiver+fmt.Sprintf(`
exporters:
  otlp_grpc: {endpoint: "%s", tls: {insecure: true}}
  otlp_http: {endpoint: "%s", sending_queue: {num_consumers: 1}}
  prometheus_remote_write: {http: {endpoint: "%s"}}
  prometheus_lite: {endpoint: "%s"}
service:
  pipelines:
    metrics: {receivers: [rdma], exporters: [otlp_grpc, otlp_http, prometheus_remote_write, prometheus_lite]}
`, sinks[i].Endpoint, otlp.OTLP, written.RemoteWrite, listen[i])))
	}

	sent := 0
	for i, sink := range sinks {
		points := sink.Next()
		assert.EqualValues(t, 10*(i+1)+1, points.One(t, "rdma.out_of_buffer", onSecondDevice, fmt.Sprint("host.name=node", i+1)).Int)
		sent += len(points)
	}
	for server, instanceLabel := range map[*harness.Prometheus]string{otlp: "instance", written: "instance", scraping: "exported_instance"} {
		assertTwinHosts(t, server, instanceLabel)
		assert.Len(t, server.WaitQuery(`{__name__=~"rdma.*"}`, sent), sent, "every point is a series of its own")
	}
	for _, collector := range collectors {
		assert.Empty(t, collector.Lines("Exporting failed"))
	}
}

func TestShippedPrometheusExamplesShowTags(t *testing.T) {
	for _, example := range []string{"scrape", "otlp", "remote-write"} {
		t.Run(example, func(t *testing.T) {
			listen, config := []string{harness.FreeAddress(t), harness.FreeAddress(t)}, ""
			if example == "scrape" { // As the example's comment asks.
				config = strings.Replace(harness.ScrapeConfig(listen...), "job_name", "honor_labels: true, job_name", 1)
			}
			server := harness.StartPrometheus(t, config)
			var collectors []*harness.Collector
			for i, receiver := range twinHosts(t) {
				collectors = append(collectors, harness.Start(t, receiver,
					harness.Base(harness.Path(t, "examples/prometheus-"+example+".yaml")),
					harness.Env("RDMA_TAGS=cluster=east,rail=none", "RDMA_LISTEN="+listen[i], "PROMETHEUS_URL="+server.URL)))
			}

			series := assertTwinHosts(t, server, "instance")
			assert.Len(t, series.Find("", "job=rdma", "cluster=east", "host_name"), 4)
			assert.Len(t, series.Find("", "rdma_device_name=mlx5_0", "rail=none"), 2)
			assert.Len(t, series.Find("", "rdma_device_name=mlx5_1", "rail=1"), 2)
			for _, collector := range collectors {
				assert.Empty(t, collector.Lines("Exporting failed"))
			}
		})
	}
}
