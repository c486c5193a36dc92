package deploy

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// infinibandSeries returns the value of each node_infiniband_* series, and each
// metric's type. It leaves out what docs/comparison.md says is never served.
func infinibandSeries(t *testing.T, address string) (values map[string]float64, types []string) {
	t.Helper()
	text, err := harness.Get("http://" + address + "/metrics")
	require.NoError(t, err)
	values = map[string]float64{}
	for _, p := range harness.ParseText(t, text) {
		if name, ok := strings.CutPrefix(p.Name, "node_infiniband_"); ok && name != "lifespan_seconds" {
			// To Prometheus, an empty label is no label.
			maps.DeleteFunc(p.Attrs, func(key, value string) bool { return key == "hca_type" || value == "" })
			values[fmt.Sprint(name, " ", p.Attrs)] = p.Value
		}
	}
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "# TYPE node_infiniband_") && !strings.Contains(line, "lifespan_seconds") {
			types = append(types, line)
		}
	}
	return values, types
}

// besideNodeExporter runs the example and the real node_exporter on one tree, and
// returns the series of each. It returns none if node_exporter cannot read the tree.
func besideNodeExporter(t *testing.T, root string) (ours, theirs map[string]float64) {
	t.Helper()
	ourAddress, theirAddress := harness.FreeAddress(t), harness.FreeAddress(t)
	harness.StartProcess(t, exec.Command(harness.Tool(t, "node_exporter"),
		"--collector.disable-defaults", "--collector.infiniband", "--web.disable-exporter-metrics",
		"--path.sysfs", filepath.Join(root, "sys"), "--web.listen-address", theirAddress))
	collector := harness.Start(t, "receivers: {rdma: {root_path: '"+root+"', initial_delay: 0s}}",
		example(t, "node-exporter.yaml"), harness.Env("RDMA_LISTEN="+ourAddress, "RDMA_TAGS=cluster=east"))

	if harness.Scrape(t, theirAddress, "node_scrape_collector_success").One(t, "node_scrape_collector_success").Value == 0 {
		return nil, nil
	}
	harness.Scrape(t, ourAddress, "rdma_port_up", "cluster=east")
	harness.Scrape(t, ourAddress, "node_infiniband_state_id")
	collector.Await("a whole scrape", func() bool {
		before := len(ours)
		ours, _ = infinibandSeries(t, ourAddress)
		return len(ours) == before
	})
	_, ourTypes := infinibandSeries(t, ourAddress)
	theirs, theirTypes := infinibandSeries(t, theirAddress)
	assert.Subset(t, ourTypes, theirTypes)
	assert.Empty(t, collector.Lines("paths were modified"), "every path in the example names its context")
	assert.Empty(t, collector.Lines("failed to execute statement"))
	return ours, theirs
}

// differences lists the series that only one side has, or whose values differ.
func differences(ours, theirs map[string]float64) (lines []string) {
	for series, want := range theirs {
		if got, ok := ours[series]; !ok {
			lines = append(lines, "missing "+series)
		} else if got != want {
			lines = append(lines, fmt.Sprintf("%s is %g instead of %g", series, got, want))
		}
	}
	for series := range ours {
		if _, ok := theirs[series]; !ok {
			lines = append(lines, "extra "+series)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestNodeExporterExampleServesTheSameSeries(t *testing.T) {
	host := hosttest.New(t)
	// Every counter has a value of its own, so that two names cannot be swapped.
	port, value := host.MLX5("mlx5_0").Port(1), 0
	set := func(file string) {
		value++
		port.Set(file, strconv.Itoa(value))
	}
	for _, name := range drivers.NamedCounters {
		if _, err := os.Stat(filepath.Join(port.Path, "counters", name)); err == nil {
			set("counters/" + name)
		} else {
			set("hw_counters/" + name)
		}
	}
	set("counters/port_rcv_discards")
	set("hw_counters/vendor_event")
	for name := range strings.FieldsSeq(`port_rcv_data_64 port_xmit_data_64 port_rcv_packets_64 port_xmit_packets_64
		port_unicast_rcv_packets port_unicast_xmit_packets port_multicast_rcv_packets port_multicast_xmit_packets`) {
		set("counters_ext/" + name)
	}
	host.MLX5("mlx5_1").Down(1)
	host.RoCE("mlx5_2", "eth2")

	ours, theirs := besideNodeExporter(t, host.Root)
	require.NotEmpty(t, theirs)
	assert.Empty(t, differences(ours, theirs))
	t.Logf("%d series", len(theirs))
}

func TestNodeExporterExampleLeavesOutWhatRepeatsAnotherPort(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("whole").VirtualFunction("virtual")
	host.Bond("bond")
	host.SocketDirect("first", "second")
	host.MLX5("xdr").SubDevice("sub").Set("fw_ver", "28.39.1002")
	host.MultiPlane("planes")
	ours, theirs := besideNodeExporter(t, host.Root)

	missing := map[string]int{}
	for _, line := range differences(ours, theirs) {
		require.True(t, strings.HasPrefix(line, "missing "), line)
		_, device, _ := strings.Cut(line, "device:")
		missing[strings.Fields(device)[0]]++
	}
	assert.ElementsMatch(t, []string{"virtual", "second", "sub", "planes"}, slices.Collect(maps.Keys(missing)))
	const linkErrors = 13
	assert.Equal(t, linkErrors, missing["virtual"])
	assert.Equal(t, linkErrors, missing["second"])
}

func TestNodeExporterExampleEndsTheSeriesOfARemovedDevice(t *testing.T) {
	host, address := hosttest.New(t), harness.FreeAddress(t)
	host.MLX5("mlx5_0")
	removed := host.MLX5("mlx5_1")
	collector := harness.Start(t, quickly(host)+"exporters: {prometheus_lite: {metric_expiration: 1h}}",
		example(t, "node-exporter.yaml"), harness.Env("RDMA_LISTEN="+address))
	harness.Scrape(t, address, "node_infiniband_port_data_received_bytes_total", "device=mlx5_1")
	removed.Unregister()
	collector.Await("the end of the series", func() bool {
		return len(harness.Scrape(t, address, "node_infiniband_state_id", "device=mlx5_0").Find("", "device=mlx5_1")) == 0
	})
}

func TestNodeExporterExampleOnCapturedHosts(t *testing.T) {
	dir := os.Getenv("RDMA_TEST_HOSTS")
	if dir == "" {
		t.Skip("set RDMA_TEST_HOSTS to a directory of *.tar.gz, each holding a host's sys")
	}
	archives, _ := filepath.Glob(filepath.Join(dir, "*.tar.gz")) // The pattern is valid.
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			root := t.TempDir()
			require.NoError(t, exec.Command("tar", "-xzf", archive, "-C", root).Run())
			ours, theirs := besideNodeExporter(t, root)
			if theirs == nil {
				t.Skip("node_exporter cannot read this tree")
			}
			assert.Empty(t, differences(ours, theirs))
			t.Logf("%d series", len(theirs))
		})
	}
}
