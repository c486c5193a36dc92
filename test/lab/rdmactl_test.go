//go:build lab

package lab_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

func TestRdmactlSparesTheFirmware(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 2)
		adapter.Functions[0].Hold(lab.Holder{Name: "train\n\x1b[2J", QueuePairs: 1})

		t.Run("the status file costs no command", func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "status.json")
			collector := harness.Start(t, `
receivers: {rdma: {collection_interval: 1h, timeout: 1m, status_file: `+file+`}}
exporters: {debug: {}}
service: {pipelines: {logs: {receivers: [rdma], exporters: [debug]}}}`)
			collector.Await("a status", func() bool {
				_, exitCode := harness.Rdmactl(t, "check", "--status-file", file)
				return exitCode == 0
			})
			before := adapter.Commands(lab.AnyCommand)
			harness.Rdmactl(t, "check", "--status-file", file)
			output, _ := harness.Rdmactl(t, "status", "--status-file", file)
			assert.Equal(t, before, adapter.Commands(lab.AnyCommand))
			assert.Regexp(t, `\nmlx5_0 +up .* 1/2 +process/train\S+\n`, output)
			assert.NotContains(t, output, "\x1b")
		})

		t.Run("a direct reading finds the fault and its user", func(t *testing.T) {
			adapter.Set("counters/port_xmit_packets", 1)
			adapter.Unplug()
			output, exitCode := harness.Rdmactl(t, "check", "--direct")
			assert.Equal(t, "FAULT: mlx5_0 port 1 is down: it has no link\n", output)
			assert.Equal(t, 1, exitCode)
			output, _ = harness.Rdmactl(t, "status")
			assert.Regexp(t, `Hit +process/train`, output)
		})

		t.Run("the command exits while its read still hangs", func(t *testing.T) {
			adapter.Hang(lab.AnyCommand)
			output, exitCode := harness.Rdmactl(t, "check", "--direct")
			assert.NotEqual(t, "0", lab.ReadFile(t, adapter.Controls("firmware/waiting")[0]))
			assert.Contains(t, output, "UNKNOWN: mlx5_0 port 1 may be unresponsive")
			assert.Equal(t, 2, exitCode)
		})
	})
}
