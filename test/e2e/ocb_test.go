//go:build lab && linux

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

var (
	receiverEntry    = regexp.MustCompile(`(?m)^( *- gomod: github.com/otel-rdma/rdmareceiver .*\n +path:) .*`)
	collectorVersion = regexp.MustCompile(`/otlpexporter (v\S+)`)
)

func findIn(t *testing.T, file string, pattern *regexp.Regexp) string {
	t.Helper()
	text, err := os.ReadFile(harness.Path(t, file))
	require.NoError(t, err)
	match := pattern.FindSubmatch(text)
	require.NotNil(t, match, "%s has nothing like %s", file, pattern)
	return string(match[1])
}

func TestManualAddsTheReceiverToAnotherDistribution(t *testing.T) {
	dir := t.TempDir()
	manifest := strings.NewReplacer(
		"RECEIVER", findIn(t, "docs/install.md", receiverEntry)+" "+harness.Path(t, "."),
		"VERSION", findIn(t, "builder-config.yaml", collectorVersion),
	).Replace(`
dist: {name: mine, output_path: ./dist}
receivers:
RECEIVER
processors:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/groupbyattrsprocessor VERSION
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter VERSION
`)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.yaml"), []byte(manifest), 0o644))
	build := exec.CommandContext(t.Context(), harness.Tool(t, "builder"), "--config", "manifest.yaml")
	build.Dir = dir
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	t.Setenv("OTELCOL_RDMA", filepath.Join(dir, "dist", "mine"))
	host, sink := hosttest.New(t), harness.NewSink(t)
	host.MLX5("mlx5_0").Set(outOfBufferFile, "7")
	base := filepath.Join(dir, "base.yaml")
	require.NoError(t, os.WriteFile(base, []byte(sink.Config("root_path: "+host.Root)), 0o644))
	harness.Start(t, `
processors: {groupbyattrs: {keys: [rdma.device.name]}}
service: {pipelines: {metrics: {processors: [groupbyattrs]}}}`, harness.Base(base))

	point := sink.WaitPoint("rdma.out_of_buffer")
	assert.EqualValues(t, 7, point.Int)
	assert.Equal(t, "mlx5_0", point.Resource["rdma.device.name"], "the other component took part")
}
