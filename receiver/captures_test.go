//go:build linux

package receiver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Mellanox/rdmamap"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
)

// reading is one counter's value.
type reading struct {
	device, port, name string
	value              int64
}

func kernelCounters(got emittest.Points) (list []reading) {
	for _, p := range got {
		name := ""
		if strings.HasPrefix(p.Metric, "rdma.driver.") {
			name = p.Attributes["rdma.counter.name"]
		}
		for _, named := range drivers.NamedCounters {
			if p.Metric == "rdma."+strings.ToLower(named) {
				name = named
			}
		}
		if name != "" {
			list = append(list, reading{p.Attributes["rdma.device.name"], p.Attributes["rdma.port.number"], name, p.Value})
		}
	}
	return list
}

func counterFiles(t *testing.T, class string) (list []reading) {
	t.Helper()
	ofPorts, _ := filepath.Glob(class + "/*/ports/*/*counters*/*")
	ofDevices, _ := filepath.Glob(class + "/*/hw_counters/*")
	for _, path := range append(ofPorts, ofDevices...) {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		parts := strings.Split(strings.TrimPrefix(path, class+"/"), "/")
		r := reading{device: parts[0], port: "0", name: filepath.Base(path)}
		if parts[1] == "ports" {
			r.port = parts[2]
		}
		r.value, err = strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
		if err == nil && r.name != "lifespan" {
			list = append(list, r)
		}
	}
	return list
}

// onCapturedHosts runs a test on the tree of each real host.
func onCapturedHosts(t *testing.T, test func(t *testing.T, root string)) {
	t.Helper()
	dir := os.Getenv("RDMA_TEST_HOSTS")
	if dir == "" {
		t.Skip("set RDMA_TEST_HOSTS to a directory of *.tar.gz, each holding a host's sys")
	}
	archives, _ := filepath.Glob(filepath.Join(dir, "*.tar.gz"))
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			root := t.TempDir()
			require.NoError(t, exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", root).Run())
			test(t, root)
		})
	}
}

func TestEveryCounterOfCapturedHostsComesOutOnce(t *testing.T) {
	onCapturedHosts(t, func(t *testing.T, root string) {
		t.Helper()
		want := counterFiles(t, root+"/sys/class/infiniband")
		require.NotEmpty(t, want)
		assert.ElementsMatch(t, want, kernelCounters(newRig(t, root, "").scrape()))
		t.Logf("%d counters", len(want))
	})
}

func TestCapturedHostsHaveNoFault(t *testing.T) {
	onCapturedHosts(t, func(t *testing.T, root string) {
		t.Helper()
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, root, "", inBubble)
			for range 3 {
				got := r.scrape()
				assert.Len(t, got.Of("rdma.port.status", "down"), len(got.Of("rdma.port.up")))
				assert.Empty(t, faults(got))
				time.Sleep(time.Minute) // Some conditions wait that long.
			}
		})
	})
}

func TestRdmamapAgreesOnTheSampleHost(t *testing.T) {
	root := sampleHost(t)
	got := kernelCounters(newRig(t, root, "").scrape())

	defer func(old string) { rdmamap.RdmaClassDir = old }(rdmamap.RdmaClassDir)
	rdmamap.RdmaClassDir = root + "/sys/class/infiniband"
	var want []reading
	for _, device := range rdmamap.GetRdmaDeviceList() {
		stats, err := rdmamap.GetRdmaSysfsAllStats(device, 1)
		require.NoError(t, err)
		for _, s := range append(stats.Stats, stats.HwStats...) {
			if s.Name != "lifespan" {
				want = append(want, reading{device, "1", s.Name, int64(s.Value)})
			}
		}
	}
	assert.Len(t, want, 8*len(drivers.NamedCounters))
	assert.ElementsMatch(t, want, got)
}
