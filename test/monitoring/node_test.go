//go:build lab || linux

package monitoring_test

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

const (
	// interval is that of both the collectors and the rules.
	interval = 500 * time.Millisecond
	// longestWait is more than an alert on a port waits under [harness.StartAlerting].
	longestWait = 12 * interval
)

// node is an imaginary host, its collector, and the alerts about it.
type node struct {
	*hosttest.Host
	harness.Alerts
	t         *testing.T
	collector *harness.Collector
	// health is the receiver's section of that name.
	health string
	// listen is where Prometheus scrapes the collector. If it is empty, the collector pushes.
	listen string
	name   string
	store  string
}

func newNode(t *testing.T, prometheus *harness.Prometheus, name string) *node {
	t.Helper()
	n := &node{Host: hosttest.New(t), Alerts: prometheus.AlertsOf(t, name), t: t, name: name, store: t.TempDir()}
	n.bootedAgo(24 * time.Hour)
	return n
}

func (n *node) bootedAgo(d time.Duration) {
	n.Set("proc/stat", fmt.Sprint("btime ", time.Now().Add(-d).Unix()))
}

// config changes a shipped example no more than the test needs.
func (n *node) config() string {
	return fmt.Sprintf(`
receivers:
  rdma:
    root_path: %q
    collection_interval: %v
    timeout: 1m
    resource_attributes: {host.name: {override_value: %s}}
    tags: {rack: r12}
    health: {%s}`, n.Root, interval, n.name, n.health)
}

// start runs the collector until Prometheus has some of its reports.
func (n *node) start() {
	n.t.Helper()
	example := "examples/prometheus-otlp.yaml"
	if n.listen != "" {
		example = "examples/prometheus-scrape.yaml"
	}
	n.collector = harness.Start(n.t, n.config(), harness.Base(harness.Path(n.t, example)),
		harness.Env("PROMETHEUS_URL="+n.URL, "RDMA_LISTEN="+n.listen, "STATE_DIRECTORY="+n.store))
	n.Outlast(2 * interval)
}

// adapters adds some like adapters, from mlx5_0 on.
func (n *node) adapters(count int) (all []*hosttest.Device) {
	for i := range count {
		all = append(all, n.MLX5(fmt.Sprint("mlx5_", i)))
	}
	return all
}

// alerts waits for an alert on a port, such as "mlx5_0 port 1", and checks its text.
func (n *node) alerts(name, port, says, reason, advice string) harness.Alert {
	n.t.Helper()
	device, number, _ := strings.Cut(port, " port ")
	alert := n.Firing(name, "rdma_device_name="+device, "rdma_port_number="+number)
	assert.Equal(n.t, "r12", alert.Labels["rack"])
	assert.Equal(n.t, fmt.Sprintf("%s on %s %s.", port, n.name, says), alert.Annotations.Summary)
	assert.Contains(n.t, alert.Annotations.Description, fmt.Sprintf("Cause: %s. What to do: %s", reason, advice))
	assert.Contains(n.t, alert.Annotations.Description, "Workloads on the link when the fault began: none.")
	return alert
}

// onlyFired checks all the alerts that the host has had, once any other would have fired too.
func (n *node) onlyFired(alerts ...string) {
	n.t.Helper()
	n.Outlast(longestWait)
	assert.ElementsMatch(n.t, alerts, n.History())
}

// staysHealthy checks that the host's ports are judged, and that nothing has ever been wrong.
func (n *node) staysHealthy() {
	n.t.Helper()
	n.Outlast(longestWait)
	require.NotEmpty(n.t, n.Query(n.Series("rdma_port_status")))
	for _, metric := range []string{"ALERTS", "rdma_port_fault", "rdma_port_status", "rdma_device_read_errors_total", "rdma_device_missing"} {
		assert.Empty(n.t, n.Query("max_over_time("+n.Series(metric)+"[1h]) > 0"), metric)
	}
}

// total adds up the host's series of a metric.
func (n *node) total(metric string, conditions ...string) (sum float64) {
	n.t.Helper()
	for _, p := range n.Query(n.Series(metric)).Find("", conditions...) {
		sum += p.Value
	}
	return sum
}
