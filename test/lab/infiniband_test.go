//go:build lab

package lab_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/ibnetdiscover"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// fabricFile is ibsim's description of a managed leaf with an adapter of its own for SHARP, an
// unmanaged one, and simnic's adapters in slots 1 and 2. A port's GUID is its node's plus its number.
const fabricFile = `switchguid=0xb83fd20300a10000
Switch	64 "MF0;leaf-07:MQM9700/U1"
[17]	"node1 mlx5_0"[1]
[33]	"Quantum-2 Mellanox Technologies"[1]
[64]	"Mellanox Technologies Aggregation Node"[1]

switchguid=0xb83fd20300a20000
Switch	64 "Quantum-2 Mellanox Technologies"
[1]	"MF0;leaf-07:MQM9700/U1"[33]
[5]	"node1 mlx5_1"[1]

caguid=0x02000000000000ff
Hca	1 "node1 mlx5_0"
[1]	"MF0;leaf-07:MQM9700/U1"[17]

caguid=0x02000000000001ff
Hca	1 "node1 mlx5_1"
[1]	"Quantum-2 Mellanox Technologies"[5]

caguid=0xb83fd20300a10008
Hca	1 "Mellanox Technologies Aggregation Node"
[1]	"MF0;leaf-07:MQM9700/U1"[64]
`

// fabric is a running ibsim.
type fabric struct {
	t       *testing.T
	console *os.File
	dir     string
	ibsim   *harness.Process
}

func startFabric(t *testing.T) *fabric {
	t.Helper()
	f := &fabric{t: t, dir: t.TempDir()}
	require.NoError(t, os.WriteFile(f.dir+"/net", []byte(fabricFile), 0o644))
	input, console, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _ = console.Close() })
	defer input.Close()
	ibsim := exec.Command("stdbuf", "-oL", "ibsim", "-s", f.dir+"/net")
	ibsim.Stdin, f.console = input, console
	f.ibsim = harness.StartProcess(t, ibsim)
	f.ibsim.WaitLog("Network simulator ready")
	return f
}

// change gives ibsim a command, and waits for the prompt that follows it.
func (f *fabric) change(format string, args ...any) {
	f.t.Helper()
	prompts := func() int { return strings.Count(f.ibsim.Log(), "sim> ") }
	harness.Eventually(f.t, "ibsim's first prompt", func() bool { return prompts() > 0 })
	before := prompts()
	fmt.Fprintf(f.console, format+"\n", args...)
	harness.Eventually(f.t, "ibsim's next prompt", func() bool { return prompts() > before })
}

// run runs a command on the fabric. ibsim gives each program a made-up sysfs in its working directory.
func (f *fabric) run(format string, args ...any) string {
	f.t.Helper()
	return lab.Sh(f.t, "cd %q; PATH=$PATH:/usr/sbin ibsim-run %s", f.dir, fmt.Sprintf(format, args...))
}

// farEnd returns the GUID, port and description that iblinkinfo gives for the far end of a port, or nil.
func (f *fabric) farEnd(guid string) []string {
	f.t.Helper()
	line := regexp.MustCompile(`(?m)^` + guid + ` .*==> +(0x\w+) +\d+ +(\d+)\[ *\] "(.*)"`).FindStringSubmatch(f.run("iblinkinfo --line"))
	if line == nil {
		return nil
	}
	return line[1:]
}

func TestInfiniBandCables(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		t.Run("far end", testPulledInfiniBandCable)
		t.Run("timer's script", testTopologyScript)
		t.Run("IPoIB", testIPoIB)
	})
}

func testPulledInfiniBandCable(t *testing.T) {
	const pulledGUID, otherGUID = "0x0200000000000100", "0x0200000000000200"
	pulled, other := lab.AddIPoIBAdapter(t, 1), lab.AddAdapter(t, 2, lab.InfiniBand, 1)
	lab.AddAdapter(t, 3, lab.InfiniBand, 0) // This one is on another fabric.
	pulled.Hold(lab.Holder{Name: "trainer", QueuePairs: 1})
	f, dir := startFabric(t), harness.PublicDir(t)
	file, statusFile := filepath.Join(dir, "shared/topology"), filepath.Join(dir, "status.json")
	want, wantOfOther := f.farEnd(pulledGUID), f.farEnd(otherGUID)
	require.Equal(t, []string{"0xb83fd20300a10000", "17", "MF0;leaf-07:MQM9700/U1"}, want)
	place := "To leaf-07 port " + want[1]

	prometheus := harness.StartAlerting(t, 2*time.Second, "")
	collector := harness.Start(t, fmt.Sprintf(`receivers: {rdma: {collection_interval: 2s, timeout: 2s, status_file: %q,
  infiniband: {topology_file: %q}, resource_attributes: {host.name: {override_value: node1}}}}
exporters: {debug: {verbosity: normal}}
service: {pipelines: {logs: {receivers: [rdma], exporters: [debug]}}}`, statusFile, file),
		harness.Base(harness.Path(t, "examples/prometheus-otlp.yaml")), harness.Env("PROMETHEUS_URL="+prometheus.URL, "STATE_DIRECTORY="+t.TempDir()))
	alerts := prometheus.AlertsOf(t, "node1")
	collector.WaitLog("The topology file does not exist")

	// The default form comes first, and then the timer's, which is that of -p.
	f.run("ibnetdiscover %q", filepath.Join(dir, "blocks"))
	lab.Sh(t, "cd %q; mkdir shared; mv blocks %q", dir, file)
	alerts.WaitQuery("rdma_port_neighbor_info", 2)
	assert.Len(t, alerts.Query("rdma_port_neighbor_info").Find("", "rdma_device_name="+other.Name,
		"rdma_neighbor_chassis_id="+wantOfOther[0], "rdma_neighbor_port="+wantOfOther[1], "rdma_neighbor_name="+wantOfOther[2]), 1)
	assert.Contains(t, collector.WaitLog("An active InfiniBand port is not in the topology file"), "0x0200000000000300")

	f.change(`Unlink "node1 mlx5_0"`)
	require.Nil(t, f.farEnd(pulledGUID))
	f.run("env RDMA_TOPOLOGY_FILE=%q %q", file, harness.Path(t, "deploy/linux/write-topology"))
	require.NotContains(t, lab.ReadFile(t, file), pulledGUID)
	collector.WaitLog(pulledGUID) // The new file has been read, and lacks the port.
	pulled.Unplug()

	event := collector.WaitLog(pulled.Name + " port 1 is down")
	t.Log(event)
	assert.Contains(t, event, "is down: it has no link; check the cable and the switch port. "+place+". Used by process/trainer")
	assert.Contains(t, alerts.Firing("RDMAPortDown", "rdma_device_name="+pulled.Name).Annotations.Description, place)
	screen, _ := harness.Rdmactl(t, "status", "--all", "--status-file", statusFile)
	t.Log(screen)
	assert.Contains(t, screen, "Cable  "+place)
	assert.Contains(t, screen, "port "+pulledGUID)
	assert.Contains(t, screen, "An active InfiniBand port is not in the topology file")
	text, _ := harness.Rdmactl(t, "status", "--json", "--status-file", statusFile)
	var s status.Status
	require.NoError(t, json.Unmarshal([]byte(text), &s), text)
	link := s.Links[0]
	assert.Equal(t, want[0], link.Cables[0].Neighbor.ChassisID)
	assert.Equal(t, status.Hardware{
		PCIAddress: pulled.Address, BoardID: "SIM_0000000001", Firmware: "28.0.1000",
		NodeGUID: "0200:0000:0000:0100", SystemImageGUID: "0200:0000:0000:0100", PortGUID: pulledGUID,
	}, link.Hardware)
	assert.EqualValues(t, 1, link.Falls)
	assert.Len(t, link.RecentFalls, 1)
	assert.EqualValues(t, 1, link.ErrorTotals["link_downed"])
	assert.Equal(t, 0x200, s.Links[1].Hardware.LID)
}

func testTopologyScript(t *testing.T) {
	const unmanaged = `"Quantum-2 Mellanox Technologies"`
	f, file := startFabric(t), filepath.Join(t.TempDir(), "shared/topology")
	script := harness.Path(t, "deploy/linux/write-topology")
	write := func(env string) string { return f.run("env RDMA_TOPOLOGY_FILE=%q %s %q || true", file, env, script) }
	write("")
	before, err := os.Stat(file)
	require.NoError(t, err)
	assertUntouched := func(by string) {
		t.Helper()
		after, err := os.Stat(file)
		require.NoError(t, err)
		require.True(t, os.SameFile(before, after), "%s has replaced the file", by)
	}

	write("")
	assertUntouched("the same fabric")
	assert.Regexp(t, `(?s)absent:1.*stays as it was`, write("SIM_HOST='node1 mlx5_1' RDMA_TOPOLOGY_PORTS='ibsim0:1 absent:1'"))
	assertUntouched("a failure")
	pipe := filepath.Join(t.TempDir(), "pipe")
	lab.Sh(t, "mkfifo %q", pipe)
	assert.Contains(t, write("RDMA_TOPOLOGY_FILE="+pipe), "must name a regular file")
	// ibsim drops the queries for a node's description (16), and then for the node itself (17).
	for _, attribute := range []int{16, 17} {
		f.change("Error %s 100 %d", unmanaged, attribute)
		assert.Contains(t, write(""), fmt.Sprintf("Attr %#x:0) bad status", attribute))
		assertUntouched("a switch that does not answer")
	}
	f.change("Error %s 0", unmanaged)
	f.change(`Unlink "node1 mlx5_0"`)
	write("")
	assertUntouched("a link that is down")

	// The other adapter takes the place of the one that is down.
	f.change(`Unlink "node1 mlx5_1"`)
	f.change(`Link "node1 mlx5_1"[1] "MF0;leaf-07:MQM9700/U1"[17]`)
	write("")
	found, err := ibnetdiscover.FarEnds(strings.NewReader(lab.ReadFile(t, file)), []model.GUID{0x0200000000000100, 0x0200000000000200})
	require.NoError(t, err)
	assert.Equal(t, map[model.GUID]model.Neighbor{0x0200000000000200: {Name: "leaf-07", Port: "17", ChassisID: "0xb83fd20300a10000"}}, found)
	assert.Equal(t, "644 topology", lab.Sh(t, "cd %q; stat -c '%%a %%n' *", filepath.Dir(file)))
}

func testIPoIB(t *testing.T) {
	adapter := lab.AddIPoIBAdapter(t, 1)
	lab.Sh(t, "ip link set %s down", adapter.Interface)
	adapter.Set("counters/link_downed", 255)
	adapter.Set("ethtool/link_down_events_phy", 300)
	adapter.Set("ethtool/rx_corrected_bits_phy", 123456)
	adapter.Set("ethtool/rx_pcs_symbol_err_phy", 9)
	assert.Contains(t, lab.Sh(t, "ethtool -i %s", adapter.Interface), "driver: mlx5_core[ib_ipoib]")

	_, sink := harness.Run(t, everySecond, asNobodyWith())
	points := awaitAll(sink, []string{"rdma.phy.corrected_bits"})
	assert.EqualValues(t, 123456, points.One(t, "rdma.phy.corrected_bits", "network.interface.name="+adapter.Interface).Int)
	assert.EqualValues(t, 9, points.One(t, "rdma.phy.errors", "error.type=pcs_symbol").Int)
	for _, name := range []string{"rdma.pfc.pause.time", "rdma.port.mtu", "rdma.rx_vport_rdma_unicast_bytes"} {
		assert.Empty(t, points.Find(name))
	}

	// Two falls come and go unseen. The next one has the statistics read.
	adapter.Set("ethtool/link_down_events_phy", 302)
	adapter.Unplug()
	sink.WaitValue(303, "rdma.phy.link_downs")
	sink.WaitValue(3, "rdma.port.falls")
	sink.WaitEvent("rdma.port.flapping", adapter.On())
}
