//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/audit"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func auditOf(t *testing.T, root string, flags ...string) *audit.Report {
	t.Helper()
	output, exitCode := rdmactl(t, append([]string{"audit", "--json", "--root", root}, flags...)...)
	var report audit.Report
	require.NoError(t, json.Unmarshal([]byte(output), &report), output)
	require.Equal(t, report.Answer.ExitCode(), exitCode)
	return &report
}

// remarks returns the checks that have failed or have a note.
func remarks(report *audit.Report) string {
	var all []string
	for _, c := range report.Checks {
		if c.Result == audit.Fail || c.Result == audit.Note {
			all = append(all, c.Name+" "+string(c.Result))
		}
	}
	return strings.Join(all, ", ")
}

// rails adds four like adapters, and returns the last.
func rails(h *hosttest.Host) (d *hosttest.Device) {
	for i := range 4 {
		d = h.MLX5(fmt.Sprint("mlx5_", i))
		d.Set("ports/1/pkeys/0", "0xffff")
	}
	return d
}

func gen3(d *hosttest.Device) {
	d.Slot().Set("max_link_speed", "8.0 GT/s PCIe").Set("current_link_speed", "8.0 GT/s PCIe")
	d.PCI.Set("current_link_speed", "8.0 GT/s PCIe")
}

// withGPU adds an adapter and a GPU on one switch, whose ports have a configuration space.
func withGPU(t *testing.T, h *hosttest.Host, config []byte) *hosttest.Device {
	t.Helper()
	d, uplink := h.BehindSwitch("mlx5_0")
	path, err := filepath.Rel(h.Root+"/sys/devices", uplink.Path)
	require.NoError(t, err)
	port := h.PCIFunction(path + "/0000:02:08.0")
	h.PCIFunction(path+"/0000:02:08.0/0000:09:00.0").Set("vendor", "0x10de").Set("class", "0x030200")
	h.Set("sys/module/nvidia/taint", "OE")
	require.NoError(t, os.WriteFile(port.Path+"/config", config, 0o644))
	require.NoError(t, os.WriteFile(d.Slot().Path+"/config", config, 0o644))
	return d
}

// TestAuditOfAHostAndOfItsCapture also shows that a capture has every file that decides an answer.
func TestAuditOfAHostAndOfItsCapture(t *testing.T) {
	t.Parallel()
	type host = *hosttest.Host
	direct := sysfs.ACS{Present: true}.Config()
	for name, c := range map[string]struct {
		build  func(host)
		answer audit.Answer
		want   string
	}{
		"healthy":  {func(h host) { rails(h) }, audit.Ready, ""},
		"no RDMA":  {func(host) {}, audit.Unknown, ""},
		"down":     {func(h host) { rails(h).Down(1) }, audit.NotReady, "links fail"},
		"never up": {func(h host) { neverUp(rails(h)) }, audit.NotReady, "links fail"},
		"seven of eight never up": {func(h host) {
			h.MLX5("mlx5_0")
			for i := range 7 {
				neverUp(h.MLX5(fmt.Sprint("mlx5_", i+1)))
			}
		}, audit.NotReady, "links fail"},
		"none up":        {func(h host) { neverUp(h.MLX5("mlx5_0")) }, audit.NotReady, "links fail"},
		"unlike spare":   {func(h host) { neverUp(rails(h)).Set("board_id", "MT_0000000001") }, audit.Ready, "links note"},
		"slow link":      {func(h host) { rails(h).Set("ports/1/rate", "200 Gb/sec (4X HDR)") }, audit.NotReady, "speed fail"},
		"firmware":       {func(h host) { rails(h).Set("fw_ver", "28.41.1000") }, audit.NotReady, "firmware fail"},
		"many errors":    {func(h host) { rails(h).Set("ports/1/counters/symbol_error", "48213") }, audit.NotReady, "errors fail"},
		"few errors":     {func(h host) { rails(h).Set("ports/1/counters/symbol_error", "3") }, audit.Ready, "errors note"},
		"falls":          {func(h host) { rails(h).Set("ports/1/counters/link_downed", "40") }, audit.Ready, "falls note"},
		"Gen3 slot":      {func(h host) { gen3(h.MLX5("mlx5_0")) }, audit.NotReady, "pcie fail"},
		"narrow link":    {func(h host) { rails(h).PCI.Set("current_link_width", "8") }, audit.NotReady, "pcie fail"},
		"PCIe errors":    {func(h host) { rails(h).PCI.Set("aer_dev_correctable", "RxErr 900\nTOTAL_ERR_COR 900") }, audit.Ready, "pcie_errors note"},
		"two ports":      {func(h host) { h.MLX5("mlx5_0").Port(2) }, audit.Ready, "pcie note"},
		"partition":      {func(h host) { rails(h).Set("ports/1/pkeys/1", "0x8001") }, audit.NotReady, "partitions fail"},
		"one subnet off": {func(h host) { rails(h).Set("ports/1/gids/0", "fec0:0000:0000:0001:0200:0000:0000:0004") }, audit.NotReady, "subnet fail"},
		"a subnet for each rail": {func(h host) {
			h.MLX5("mlx5_0")
			h.MLX5("mlx5_1").Set("ports/1/gids/0", "fec0:0000:0000:0001:0200:0000:0000:0002")
		}, audit.Ready, "subnet note"},
		"two slots for one cable": {func(h host) {
			for _, d := range h.SocketDirect("mlx5_0", "mlx5_1") {
				d.SetIPv4("eth0", "10.0.0.1").PCI.Set("current_link_width", "8").Set("max_link_width", "8")
			}
		}, audit.Ready, ""},
		"half of the rails unlike the others": {func(h host) {
			rails(h)
			for i := range 4 {
				h.MLX5(fmt.Sprint("mlx5_", i+4)).Set("ports/1/rate", "200 Gb/sec (4X HDR)").Set("fw_ver", "28.41.1000")
			}
		}, audit.Ready, "speed note, firmware note"},
		"RoCE without an address": {func(h host) {
			first, _ := h.RoCE("mlx5_0", "rail-a")
			first.SetIPv4("rail-a", "10.0.0.1")
			h.RoCE("mlx5_1", "rail-b")
		}, audit.NotReady, "address fail"},
		"small MTU": {func(h host) {
			d, iface := h.RoCE("mlx5_0", "eth0")
			d.SetIPv4("eth0", "10.0.0.1")
			iface.Set("mtu", "1500")
		}, audit.Ready, "mtu note"},
		"bond without a member": {func(h host) {
			d, members := h.LACPBond("mlx5_bond_0")
			d.SetIPv4("bond0", "10.0.0.1")
			members[1].Set("carrier", "0")
		}, audit.NotReady, "links fail"},
		"GPU":    {func(h host) { withGPU(t, h, direct) }, audit.Ready, ""},
		"ACS on": {func(h host) { withGPU(t, h, sysfs.ACS{Present: true, Control: 0x1d}.Config()) }, audit.Ready, "acs note"},
		"IOMMU": {func(h host) {
			withGPU(t, h, direct).PCI.Link("iommu_group", h.Mkdir("sys/kernel/iommu_groups/7").Set("type", "DMA-FQ"))
		}, audit.Ready, "iommu note"},
		"no peer memory": {func(h host) {
			withGPU(t, h, direct)
			h.Set("sys/module/nvidia/taint", "POE")
		}, audit.NotReady, "gpudirect fail"},
		"peer memory": {func(h host) {
			withGPU(t, h, direct)
			h.Set("sys/module/nvidia/taint", "POE").Mkdir("sys/module/nvidia_peermem")
		}, audit.Ready, ""},
		"hung": {func(h host) { rails(h).Block("ports/1/state") }, audit.Unknown, "links note"},
	} {
		h := hosttest.New(t)
		c.build(h)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := auditOf(t, h.Root)
			assert.Equal(t, c.answer, report.Answer)
			assert.Equal(t, c.want, remarks(report), "%+v", report.Checks)
			replayed := auditOf(t, captureOf(t, h.Root))
			assert.Equal(t, c.answer, replayed.Answer)
			assert.Equal(t, c.want, remarks(replayed), "%+v", replayed.Checks)
		})
	}
}

func neverUp(d *hosttest.Device) *hosttest.Device {
	d.Down(1).Remove("counters").Set("lid", "0xffff")
	return d
}

func captureOf(t *testing.T, root string, flags ...string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "capture.tar.gz")
	output, exitCode := rdmactl(t, append([]string{"capture", file, "--root", root}, flags...)...)
	require.Zero(t, exitCode, output)
	return file
}

func TestAuditScreenSaysWhatToDoAndWhatRootWouldAdd(t *testing.T) {
	t.Parallel()
	h := hosttest.New(t)
	withGPU(t, h, make([]byte, sysfs.ConfigHeaderSize))
	neverUp(h.MLX5("mlx5_1"))
	output, exitCode := rdmactl(t, "audit", "--root", h.Root)
	assert.Equal(t, 1, exitCode)
	assert.Regexp(t, `^NOT READY  failed: links\n`, output)
	assert.Regexp(t, `\nlinks +FAIL +mlx5_1 port 1: not up, although like ports are\n +To do: check the cable`, output)
	assert.Regexp(t, `\nacs +not checked +mlx5_0 port 1: only root can read it\n +To do: run as root`, output)
	assert.Regexp(t, `\ndriver_log +not checked +the kernel's log was not read\n +To do: run as root`, output)
}

func TestAuditIgnoresPortsAsTheCollectorDoes(t *testing.T) {
	t.Parallel()
	h := hosttest.New(t)
	neverUp(rails(h))
	for _, name := range []string{"mlx5_3", "=mlx5_3:1", "mlx5_9, mlx5_3", "0x0200000000000004", "0003:01:00.0"} {
		assert.Equal(t, audit.Ready, auditOf(t, h.Root, "--ignore", name).Answer, name)
	}
	assert.Equal(t, audit.Unknown, auditOf(t, h.Root, "--ignore", "mlx5_*").Answer)

	pair := hosttest.New(t)
	pair.MLX5("mlx5_0").Set("ports/1/rate", "200 Gb/sec (4X HDR)")
	pair.MLX5("mlx5_1")
	assert.Equal(t, "speed note", remarks(auditOf(t, pair.Root)))
	assert.Empty(t, remarks(auditOf(t, pair.Root, "--ignore", "mlx5_1")), "an ignored port is no measure for others")
}

func TestAuditSaysThatPodsMayHideDevices(t *testing.T) {
	t.Parallel()
	h := hosttest.New(t)
	h.MLX5("mlx5_0")
	h.Set("sys/module/ib_core/parameters/netns_mode", "N")
	output, _ := rdmactl(t, "audit", "--root", h.Root)
	assert.Regexp(t, `\nlinks +not checked +pods may hold further devices\n +To do: run as root.*\n +mlx5_0 port 1: up\n`, output)
}

func TestAuditScreenCountsManyPorts(t *testing.T) {
	t.Parallel()
	h := hosttest.New(t)
	for i := range 12 {
		h.Device(fmt.Sprint("mlx5_", i)).Down(1)
	}
	output, _ := rdmactl(t, "audit", "--root", h.Root)
	assert.Contains(t, strings.Join(strings.Fields(output), " "), "mlx5_8 port 1, mlx5_9 port 1 and 2 more: not up")
}

// verdictsOf returns the parts of a status that no time or rate is in.
func verdictsOf(t *testing.T, root string) []any {
	t.Helper()
	output, _ := rdmactl(t, "status", "--json", "--root", root)
	s, err := status.Parse([]byte(output))
	require.NoError(t, err, output)
	for i := range s.Links {
		link := &s.Links[i]
		link.Rates, link.History = status.Rates{}, nil
		for j := range link.Functions {
			link.Functions[j].Rates = status.Rates{}
		}
	}
	return []any{s.Links, s.Faults, s.Suspicions, auditOf(t, root).Checks}
}

func TestCaptureOfEveryLayoutHasTheSameStatus(t *testing.T) {
	t.Parallel()
	h := hosttest.New(t)
	rails(h).Unbind()
	h.MLX5("mlx5_4").VirtualFunction("mlx5_5").Down(1)
	h.MLX5("mlx5_6").SubDevice("smi0")
	h.MultiPlane("mlx5_7")
	h.PassedThrough("mlx5_8")
	h.BehindSwitch("mlx5_9")
	h.Bond("mlx5_bond_0")
	file := captureOf(t, h.Root, "--no-redact")
	assert.Equal(t, verdictsOf(t, h.Root), verdictsOf(t, file))

	output, exitCode := rdmactl(t, "capture", file, "--root", h.Root)
	assert.Contains(t, output, "file exists")
	assert.Equal(t, 2, exitCode)
}

func TestRealHostsPassAndReplay(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("RDMA_TEST_HOSTS")
	if dir == "" {
		t.Skip("set RDMA_TEST_HOSTS to a directory of *.tar.gz, each holding a healthy host's sys")
	}
	archives, err := filepath.Glob(dir + "/*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		root := t.TempDir()
		require.NoError(t, exec.CommandContext(t.Context(), "tar", "xzf", archive, "-C", root).Run())
		report := auditOf(t, root)
		assert.NotEqual(t, audit.NotReady, report.Answer, archive)
		assert.Equal(t, verdictsOf(t, root), verdictsOf(t, captureOf(t, root, "--no-redact")), archive)
		assert.Equal(t, report.Reason, auditOf(t, captureOf(t, root)).Reason, archive)
	}
}

// TestStoredCaptures has a row for each capture in testdata. No release may stop reading one.
func TestStoredCaptures(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]struct{ check, audit string }{
		"simnic-1.tar.gz":  {"FAULT: mlx5_0 port 1 is down: it has no link\n", "links fail, errors fail, pcie note, mtu note"},
		"made-up-1.tar.gz": {"OK: 6 of 6 links are up, and none has a fault\n", "errors fail, pcie fail"},
	} {
		output, _ := rdmactl(t, "check", "--root", "testdata/"+file)
		assert.Equal(t, want.check, output, file)
		assert.Equal(t, want.audit, remarks(auditOf(t, "testdata/"+file)), file)
	}
}
