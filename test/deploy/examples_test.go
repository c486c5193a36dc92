package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// shippedConfigurations returns the paths of the examples and of the packages' configuration.
func shippedConfigurations(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob(harness.Path(t, "examples/*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return append(files, harness.Path(t, "deploy/linux/config.yaml"))
}

func TestEveryShippedConfigurationIsValid(t *testing.T) {
	for _, file := range shippedConfigurations(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			output, valid := harness.Validate(t, "", harness.Base(file))
			assert.True(t, valid, output)
			assert.NotContains(t, strings.ToLower(output), "deprecated")
		})
	}
}

func TestEveryShippedConfigurationBoundsItsMemory(t *testing.T) {
	type queue struct {
		Enabled   *bool
		Sizer     string
		Storage   string
		QueueSize int `yaml:"queue_size"`
	}
	off := func(q queue) bool { return q.Enabled != nil && !*q.Enabled }
	for _, file := range shippedConfigurations(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var config struct {
				Processors map[string]map[string]any
				Exporters  map[string]struct {
					OTLP        queue `yaml:"sending_queue"`
					RemoteWrite queue `yaml:"remote_write_queue"`
				}
				Service struct {
					Pipelines map[string]struct{ Processors []string }
				}
			}
			require.NoError(t, yaml.Unmarshal([]byte(read(t, file)), &config))
			assert.Contains(t, config.Processors["memory_limiter"], "limit_mib", "a share of a GPU host's memory is no bound")
			assert.Contains(t, config.Service.Pipelines["metrics"].Processors, "memory_limiter")
			for id, exporter := range config.Exporters {
				if q := exporter.OTLP; strings.HasPrefix(id, "otlp") && !off(q) {
					assert.Equal(t, "bytes", q.Sizer, id)
					assert.True(t, q.Storage != "" || q.QueueSize <= 16<<20, id)
				}
				if q := exporter.RemoteWrite; strings.HasPrefix(id, "prometheus_remote_write") && !off(q) {
					assert.True(t, q.QueueSize > 0 && q.QueueSize <= 40, id)
				}
			}
		})
	}
}

// By default an exporter drops a request after 5 minutes, however much room its queue has.
func TestEveryShippedQueueRetriesForAtLeastAnHour(t *testing.T) {
	type queue struct{ Enabled *bool }
	off := func(q queue) bool { return q.Enabled != nil && !*q.Enabled }
	for _, file := range shippedConfigurations(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var config struct {
				Exporters map[string]struct {
					OTLP        queue `yaml:"sending_queue"`
					RemoteWrite queue `yaml:"remote_write_queue"`
					Retry       struct {
						Limit string `yaml:"max_elapsed_time"`
					} `yaml:"retry_on_failure"`
				}
			}
			require.NoError(t, yaml.Unmarshal([]byte(read(t, file)), &config))
			for id, exporter := range config.Exporters {
				pushes := strings.HasPrefix(id, "otlp") || strings.HasPrefix(id, "prometheus_remote_write")
				if pushes && !off(exporter.OTLP) && !off(exporter.RemoteWrite) {
					assert.Contains(t, []string{"1h", "0s"}, exporter.Retry.Limit, "%s; 0s is no limit", id)
				}
			}
		})
	}
}

func TestEveryShippedReceiverTakesTagsFromTheEnvironment(t *testing.T) {
	for _, file := range shippedConfigurations(t) {
		var config struct {
			Receivers map[string]struct{ Tags string }
		}
		require.NoError(t, yaml.Unmarshal([]byte(read(t, file)), &config))
		if receiver, ok := config.Receivers["rdma"]; ok {
			assert.Equal(t, "${env:RDMA_TAGS:-}", receiver.Tags, filepath.Base(file))
		}
	}
}

func TestSlurmExampleFindsTheMissingAdapterAndRecordsEvents(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	adapter := host.MLX5("mlx5_4")
	adapter.VirtualFunction("mlx5_8") // It must not stand in for an adapter.
	address, state := harness.FreeAddress(t), filepath.Join(t.TempDir(), "absent")
	harness.Start(t, quickly(host), example(t, "slurm.yaml"),
		harness.Env("RDMA_LISTEN="+address, "STATE_DIRECTORY="+state, "RDMA_TAGS=cluster=east"))

	points := harness.Scrape(t, address, "rdma_port_up", "rdma_device_name=mlx5_4")
	assert.EqualValues(t, 6, points.One(t, "rdma_device_missing", "cluster=east").Int)
	points.One(t, "rdma_port_up", "rdma_device_name=mlx5_0", "plane=a")
	points.One(t, "rdma_port_up", "rdma_device_name=mlx5_4", "plane=b")

	adapter.Set("ports/1/state", "1: DOWN")
	harness.Eventually(t, "the event", func() bool {
		events, _ := os.ReadFile(filepath.Join(state, "events.jsonl")) // The first event makes the file.
		return strings.Contains(string(events), `"rdma.port.down"`)
	})
}

func TestNIXLExampleKeepsLinkEventsThroughAFloodOfTransfers(t *testing.T) {
	host, rings, state, address := hosttest.New(t), t.TempDir(), t.TempDir(), harness.FreeAddress(t)
	adapter := host.MLX5("mlx5_0")
	agent := nixltest.Create(t, filepath.Join(rings, "decode"), 4, 1<<16)
	collector := harness.Start(t, quickly(host)+"exporters: {file: &small {rotation: {max_megabytes: 2}}, file/transfers: *small}", example(t, "nixl.yaml"),
		harness.Env("NIXL_TELEMETRY_DIR="+rings, "STATE_DIRECTORY="+state, "RDMA_LISTEN="+address))
	events := filepath.Join(state, "events.jsonl")

	harness.Scrape(t, address, "rdma_port_up")
	adapter.Replace("ports/1/state", "1: DOWN")
	collector.Await("the event", func() bool {
		text, _ := os.ReadFile(events) // The first event makes the file.
		return strings.Contains(string(text), `"rdma.port.down"`)
	})
	slow := nixltest.Events(nixltest.Transfer{Bytes: 1, Post: 1, Duration: 200_000})
	collector.Await("a file to be rotated", func() bool {
		agent.Push(slices.Repeat(slow, 500)...)
		rotated, _ := filepath.Glob(filepath.Join(state, "*-*.jsonl")) // The pattern is valid.
		return len(rotated) > 0
	})
	collector.Stop() // A file is absent for a moment while it is rotated.
	assert.Contains(t, read(t, events), `"rdma.port.down"`)
	assert.NotContains(t, read(t, events), `"nixl.transfer"`)
	assert.NotContains(t, read(t, filepath.Join(state, "transfers.jsonl")), `"rdma.port.down"`)
}

func TestSampleHostsBadLinkIsFoundWithNothingExpected(t *testing.T) {
	root, address := t.TempDir(), harness.FreeAddress(t)
	require.NotContains(t, read(t, harness.Path(t, "examples/local.yaml")), "expect")
	require.NoError(t, exec.Command(harness.Path(t, "testdata/sample-host.sh"), root).Run())
	collector := harness.Start(t, "receivers: {rdma: {root_path: '"+root+"', initial_delay: 0s}}",
		example(t, "local.yaml"), harness.Env("RDMA_LISTEN="+address))

	fault := harness.Scrape(t, address, "rdma_port_fault").One(t, "rdma_port_fault")
	assert.Subset(t, fault.Attrs, harness.Attrs{"rdma_device_name": "mlx5_5", "rdma_port_condition": "mismatched", "rdma_fault_reason": "speed"})
	collector.WaitLog("mlx5_5 port 1 is mismatched")
	assert.Empty(t, collector.Warnings())
}

func TestServiceWaitsForANameFromDHCP(t *testing.T) {
	unit := strings.Split(read(t, harness.Path(t, "deploy/linux/otelcol-rdma.service")), "\n")
	assert.Subset(t, unit, []string{"Wants=network-online.target", "After=network-online.target"})
}

func example(t *testing.T, name string) harness.Option {
	t.Helper()
	return harness.Base(harness.Path(t, "examples/"+name))
}

// quickly returns a configuration, to be merged over another, that reads host often.
func quickly(host *hosttest.Host) string {
	return "receivers: {rdma: {root_path: '" + host.Root + "', collection_interval: 200ms, initial_delay: 0s}}\n"
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// yamlBlock returns the first block of YAML in a page of the manual that contains text.
func yamlBlock(t *testing.T, page, text string) string {
	t.Helper()
	for _, rest := range strings.Split(read(t, harness.Path(t, page)), "```yaml\n")[1:] {
		if block, _, _ := strings.Cut(rest, "```"); strings.Contains(block, text) {
			return block
		}
	}
	require.FailNow(t, "no such block", "%s: %s", page, text)
	return ""
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
