package deploy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/status"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// checkedHost is a host with the packaged configuration, and rdmactl to ask about it.
type checkedHost struct {
	*hosttest.Host
	t         *testing.T
	dir       string
	collector *harness.Collector
}

func newCheckedHost(t *testing.T) *checkedHost {
	t.Helper()
	t.Parallel()
	return &checkedHost{Host: hosttest.New(t), t: t, dir: t.TempDir()}
}

func (h *checkedHost) start() {
	h.collector = harness.Start(h.t, quickly(h.Host), harness.Base(harness.Path(h.t, "deploy/linux/config.yaml")),
		harness.Env("RDMA_LISTEN="+harness.FreeAddress(h.t), "RUNTIME_DIRECTORY="+h.dir, "STATE_DIRECTORY="+h.dir))
}

func (h *checkedHost) check(args ...string) string {
	output, _ := harness.Rdmactl(h.t, append([]string{"check", "--status-file", h.dir + "/status.json"}, args...)...)
	return output
}

// await waits for an answer with a grace, which begins with want.
func (h *checkedHost) await(grace, want string) {
	h.t.Helper()
	harness.Eventually(h.t, want, func() bool { return strings.HasPrefix(h.check("--grace", grace), want) })
}

func TestCheckWaitsLongerForTheSubnetManager(t *testing.T) {
	h := newCheckedHost(t)
	adapter := h.MLX5("mlx5_0")
	h.start()
	h.await("0s", "OK")
	adapter.Replace("ports/1/state", "2: INIT")
	h.await("0s", "FAULT: mlx5_0 port 1 is down")
	assert.Contains(t, h.check(), "UNKNOWN: mlx5_0 port 1 is down, but not yet for 10m")
}

func TestCheckWaitsForADriverReloadAndKeepsAFaultsAge(t *testing.T) {
	h := newCheckedHost(t)
	h.MLX5("mlx5_0")
	reloaded := h.MLX5("mlx5_1")
	h.start()
	h.await("0s", "OK: 2 of 2")
	reloaded.Unbind()
	h.await("0s", "FAULT: mlx5_1 is missing")
	assert.Contains(t, h.check(), "UNKNOWN: mlx5_1 is missing, but not yet for 1m")

	h.await("3s", "FAULT: mlx5_1 is missing")
	h.collector.Stop()
	h.start()
	h.await("0s", "FAULT: mlx5_1 is missing")
	assert.Contains(t, h.check("--grace", "3s"), "FAULT: mlx5_1 is missing")
}

func TestCheckWaitsAfterABootForADriverThatTheShutdownUnloaded(t *testing.T) {
	h := newCheckedHost(t)
	h.Set("proc/sys/kernel/random/boot_id", "first")
	h.MLX5("mlx5_0")
	unloaded := h.MLX5("mlx5_1")
	h.start()
	h.await("0s", "OK: 2 of 2")
	unloaded.Unbind()
	h.await("0s", "FAULT: mlx5_1 is missing")
	h.collector.Stop()

	h.Set("proc/sys/kernel/random/boot_id", "second")
	booted := time.Now()
	h.start()
	h.await("0s", "FAULT: mlx5_1 is missing")
	h.await("2s", "FAULT: mlx5_1 is missing")
	s, err := status.Read(h.dir + "/status.json")
	require.NoError(t, err)
	assert.True(t, s.Faults[0].Since.Before(booted), "the fault keeps its age")
	assert.True(t, s.BackFromBoot.After(booted))
	assert.GreaterOrEqual(t, s.Time.Sub(s.BackFromBoot), 2*time.Second)
}

func TestCheckPassesAHostWhoseAdapterWentToAGuest(t *testing.T) {
	h := newCheckedHost(t)
	h.MLX5("mlx5_0")
	given := h.MLX5("mlx5_1")
	h.start()
	h.await("0s", "OK: 2 of 2")
	given.Unbind()
	h.await("0s", "FAULT: mlx5_1 is missing")
	given.PCI.Link("driver", h.Mkdir("sys/bus/pci/drivers/vfio-pci"))
	h.await("0s", "OK: the link is up")
	assert.Contains(t, h.check("--require", "mlx5_1"), "OK", "a node that was drained for it returns")
}

func TestCheckOnlyWarnsOfAManagementLink(t *testing.T) {
	h := newCheckedHost(t)
	h.MLX5("mlx5_0")
	management, _ := h.RoCE("mlx5_1", "eth0")
	withoutTraffic(management.Mkdir("ports/1"))
	h.start()
	h.await("0s", "OK: 2 of 2")
	management.Replace("ports/1/state", "1: DOWN")
	h.await("0s", "WARNING: mlx5_1 port 1 is down")
}

func TestCheckDoesNotPassAB200WithDeadRails(t *testing.T) {
	h := newCheckedHost(t)
	for i := range 8 {
		withoutTraffic(h.MLX5(fmt.Sprint("mlx5_", i)).Down(1))
	}
	for i := 8; i < 12; i++ {
		h.MLX5(fmt.Sprint("mlx5_", i)).Set("board_id", "MT_0000001121").Set("ports/1/rate", "100 Gb/sec (2X HDR)")
	}
	h.start()
	h.await("0s", "UNKNOWN: no link like mlx5_0 port 1 is up (0 of 8)")
}

// withoutTraffic leaves no sign that a port has been used since the boot.
func withoutTraffic(port hosttest.Dir) {
	for counter := range strings.FieldsSeq(`port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets
		unicast_rcv_packets unicast_xmit_packets multicast_rcv_packets multicast_xmit_packets`) {
		port.Set("counters/"+counter, "0")
	}
}
