package deploy

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// statusFileOf returns the status_file of a collector's configuration.
func statusFileOf(t *testing.T, text string) string {
	t.Helper()
	var config struct {
		Receivers map[string]struct {
			StatusFile string `yaml:"status_file"`
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(text), &config))
	return config.Receivers["rdma"].StatusFile
}

// awaitCheck waits until an rdmactl gives an answer that begins with want.
func awaitCheck(t *testing.T, rdmactl, runtimeDirectory, want string) {
	t.Helper()
	harness.Eventually(t, want, func() bool {
		// The exit status repeats the first word.
		output, _ := exec.Command(rdmactl, "check", "--grace", "0s", "--status-file", filepath.Join(runtimeDirectory, "status.json")).Output()
		return strings.HasPrefix(string(output), want)
	})
}

func TestEveryConfigurationForANodePublishesItsStatus(t *testing.T) {
	for _, file := range shippedConfigurations(t) {
		if name := filepath.Base(file); name != "gateway.yaml" {
			assert.Equal(t, "${env:RUNTIME_DIRECTORY:-/run/otelcol-rdma}/status.json", statusFileOf(t, read(t, file)), name)
		}
	}
}

func TestPackagedConfigurationAnswersRdmactl(t *testing.T) {
	host, dir, rdmactl := hosttest.New(t), t.TempDir(), harness.RdmactlPath(t)
	adapter := host.MLX5("mlx5_0")
	collector := harness.Start(t, quickly(host), harness.Base(harness.Path(t, "deploy/linux/config.yaml")),
		harness.Env("RDMA_LISTEN="+harness.FreeAddress(t), "RUNTIME_DIRECTORY="+dir))
	awaitCheck(t, rdmactl, dir, "OK: ")
	adapter.Replace("ports/1/state", "1: DOWN")
	awaitCheck(t, rdmactl, dir, "FAULT: mlx5_0 port 1 is down")
	collector.Stop()
	awaitCheck(t, rdmactl, dir, "UNKNOWN: ")
}
