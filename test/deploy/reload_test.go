package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func TestServicesReloadCommandsLoadOnlyAValidConfiguration(t *testing.T) {
	host, address := hosttest.New(t), harness.FreeAddress(t)
	host.MLX5("mlx5_0")
	path := filepath.Join(t.TempDir(), "config.yaml")
	configure := func(setting string) {
		write(t, path, strings.Replace(read(t, harness.Path(t, "deploy/linux/config.yaml")), "tags: ${env:RDMA_TAGS:-}",
			fmt.Sprintf("root_path: %q\n    initial_delay: 0s\n    %s", host.Root, setting), 1))
	}
	env := append(os.Environ(), "RDMA_LISTEN="+address, "STATE_DIRECTORY="+t.TempDir(), "RUNTIME_DIRECTORY="+t.TempDir())
	configure("tags: rack=1")
	start := exec.Command(harness.Binary(t), "--config", path)
	start.Env = env
	collector := harness.StartProcess(t, start)
	harness.Scrape(t, address, "rdma_port_up", "rack=1")

	// As systemd does, this runs the commands in order, and stops at the first that fails.
	reload := func() error {
		local := strings.NewReplacer("/usr/bin/otelcol-rdma", harness.Binary(t), "/etc/otelcol-rdma/config.yaml", path, "$$", "$")
		var script string
		for line := range strings.Lines(read(t, harness.Path(t, "deploy/linux/otelcol-rdma.service"))) {
			if command, ok := strings.CutPrefix(line, "ExecReload="); ok {
				script += local.Replace(command)
			}
		}
		cmd := exec.Command("sh", "-ec", script)
		cmd.Env = append([]string{fmt.Sprint("MAINPID=", collector.PID())}, env...)
		return cmd.Run()
	}

	configure("no_such_key: 1")
	require.Error(t, reload())
	configure("tags: rack=2")
	require.NoError(t, reload())
	harness.Scrape(t, address, "rdma_port_up", "rack=2")
	const ready = "Everything is ready"
	collector.Await("the reload to end", func() bool { return len(collector.Lines(ready)) > 1 })
	assert.Len(t, collector.Lines(ready), 2)
}
