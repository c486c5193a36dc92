//go:build lab

package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func TestSpiderpoolScrapeConfiguration(t *testing.T) {
	page, err := os.ReadFile(harness.Path(t, "docs/comparison.md"))
	require.NoError(t, err)
	_, config, _ := strings.Cut(string(page), "```yaml\n")
	config, _, _ = strings.Cut(config, "```")
	require.Contains(t, config, "node1:9464")

	_, address := startSpiderpool(t)
	prometheus := harness.StartPrometheus(t, "global: {scrape_interval: 1s}\n"+strings.Replace(config, "node1:9464", address, 1))
	for query, want := range map[string]float64{
		`rdma_vendor_event_total{ifname="mlx5_0", is_root="true"}`:                            9,
		`rdma_rx_vport_unicast_bytes_total{pod_name="train-0"}`:                               8,
		`sum by (owner_name) (rdma_rx_pause_total + rdma_tx_pause_total{priority="3"})`:       23 + 33,
		`rdma_vport_speed_mbps_total{is_root="true"} - rdma_device_tos_total{is_root="true"}`: 400_000 - 106,
	} {
		assert.InDelta(t, want, prometheus.WaitQuery(query, 1)[0].Value, 0, query)
	}
}
