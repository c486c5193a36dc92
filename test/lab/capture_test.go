//go:build lab

package lab_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/status"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// TestCaptureReplaysOutsideTheGuest has the guest leave each capture in a shared
// directory, beside the answers that it got from a direct reading.
func TestCaptureReplaysOutsideTheGuest(t *testing.T) {
	share := t.TempDir()
	lab.Run(t, lab.Guest{SimNIC: true, IOMMU: true, Share: share}, captureInGuest)
	if lab.InGuest() {
		return
	}
	assert.Contains(t, lab.ReadFile(t, share+"/plain.answers"), "mlx5_0 port 1 is down")
	assert.Contains(t, lab.ReadFile(t, share+"/plain.answers"), "slurm_job/"+secretJob)
	assert.Contains(t, lab.ReadFile(t, share+"/hung.answers"), "unresponsive")
	for _, name := range []string{"plain", "hung"} {
		assert.Equal(t, lab.ReadFile(t, share+"/"+name+".answers"), answers(t, "--root", share+"/"+name+".tar.gz"), name)
	}
	standIns := strings.NewReplacer(secretJob, "job1", "alice", "user1", `"1200"`, `"60001"`, secretInterface, "name1")
	assert.Equal(t, standIns.Replace(lab.ReadFile(t, share+"/plain.answers")), answers(t, "--root", share+"/redacted.tar.gz"))

	plain, redacted := decompressed(t, share+"/plain.tar.gz"), decompressed(t, share+"/redacted.tar.gz")
	for identifier := range strings.Lines(lab.ReadFile(t, share+"/identifiers")) {
		identifier = strings.TrimSpace(identifier)
		assert.True(t, strings.Contains(plain, identifier), "--no-redact lacks %q", identifier)   //nolint:testifylint // It would print the archive.
		assert.False(t, strings.Contains(redacted, identifier), "the capture has %q", identifier) //nolint:testifylint // It would print the archive.
	}
	assert.Contains(t, lab.Sh(t, "tar xzOf %s/redacted.tar.gz kernel.log", share), "TX timeout detected")
}

func decompressed(t *testing.T, file string) string {
	t.Helper()
	data, err := exec.CommandContext(t.Context(), "zcat", file).Output()
	require.NoError(t, err)
	return string(data)
}

const (
	secretJob       = "7654321"
	secretInterface = "enx0c42a1b2c3d4"
)

func captureInGuest(t *testing.T) { //nolint:thelper // This is the test itself.
	share := os.Getenv("SHARE")
	down, roce := lab.AddAdapter(t, 1, lab.InfiniBand, 0), lab.AddAdapter(t, 2, lab.Ethernet, 0)
	compareWithLspci(t)

	module := make([]byte, 256)
	module[0], module[2] = 0x11, 0x04 // It is a QSFP28 with one page.
	copy(module[148:], "ACME")
	copy(module[196:], "SN998877")
	roce.Insert(module)
	roce.Set("pfc", 8)
	roce.Set("ethtool/rx_crc_errors_phy", 48213)
	roce.Log("TX timeout detected for alice on node1, from 10.99.88.77 and 0c:42:a1:b2:c3:d4")
	down.Set("counters/port_xmit_packets", 1)
	conf := lab.Sh(t, `old=$(ls /sys/class/infiniband/%[1]s/device/net); ip link set $old down; ip link set $old name %[2]s up
		ip address add 10.99.88.77/24 dev %[2]s
		echo 'alice:x:1200:1200::/:/bin/sh' >>/etc/passwd; chmod 666 /dev/infiniband/*
		start_slurm FirstJobId=%[3]s >/dev/null 2>&1; echo "$SLURM_CONF"`, roce.Name, secretInterface, secretJob)
	t.Setenv("SLURM_CONF", conf)
	lab.Background(t, "cd /; exec %s srun %s", asAlice, strings.Join(down.HolderCommand(lab.Holder{Name: "train", QueuePairs: 1}), " "))
	const file = "/run/otelcol-rdma/status.json"
	lab.Sh(t, "mkdir -p /run/otelcol-rdma")
	collector := harness.Start(t, `
receivers: {rdma: {collection_interval: 2s, timeout: 1m, status_file: `+file+`}}
exporters: {debug: {}}
service: {pipelines: {logs: {receivers: [rdma], exporters: [debug]}}}`)
	awaitText := func(text string) {
		collector.Await(text, func() bool {
			data, _ := os.ReadFile(file)
			return strings.Contains(string(data), text)
		})
	}
	awaitText("slurm_job/" + secretJob)
	awaitText("SN998877")
	down.Unplug()
	awaitText("rdma.port.down")

	capture := func(name string, flags ...string) string {
		output, exitCode := harness.Rdmactl(t, append([]string{"capture", share + "/" + name + ".tar.gz"}, flags...)...)
		require.Zero(t, exitCode, output)
		t.Log(output)
		return output
	}
	record := func(name string) {
		require.NoError(t, os.WriteFile(share+"/"+name+".answers", []byte(answers(t, "--direct")), 0o644))
	}
	assert.NotContains(t, capture("redacted"), "It lacks")
	capture("plain", "--no-redact")
	record("plain")
	lab.Sh(t, `{ printf '%%s\n' node1 alice '"1200"' %s %s 10.99.88.77 0a63:584d 0c:42:a1:b2:c3:d4 SN998877 '53 4e 39 39 38 38'
		cat /sys/class/infiniband/*/{node_guid,sys_image_guid,ports/1/gids/0}; } >%s/identifiers`, secretJob, secretInterface, share)

	unprivileged := lab.Sh(t, "install %q /run/rdmactl; mkdir -m 777 /run/out; %s /run/rdmactl capture /run/out/alice.tar.gz", harness.RdmactlPath(t), asAlice)
	assert.Contains(t, unprivileged, "It lacks the memory of some modules, which needs root.")
	t.Log(lab.Sh(t, "%s /run/rdmactl audit || (($? == 1))", asAlice))

	down.Hang(lab.AnyCommand)
	assert.Contains(t, capture("hung", "--no-redact"), "did not answer in time")
	record("hung")
	down.Heal()
}

func testCaptureOfAPodsDevice(t *testing.T, devices int) {
	t.Helper()
	pod := startSandboxes(t, "rxe0")[0]
	plain, redacted := t.TempDir()+"/plain.tar.gz", t.TempDir()+"/redacted.tar.gz"
	for _, args := range [][]string{{"capture", plain, "--no-redact"}, {"capture", redacted}} {
		output, exitCode := harness.Rdmactl(t, args...)
		require.Zero(t, exitCode, output)
		assert.NotContains(t, output, "did not answer")
	}
	direct := answers(t, "--direct")
	assert.Contains(t, direct, "pod/"+pod.uid)
	assert.Equal(t, direct, answers(t, "--root", plain))
	assert.Contains(t, answers(t, "--root", redacted), "pod/job1")
	assert.NotContains(t, decompressed(t, redacted), pod.uid)
	pod.Stop()
	awaitReturn(t, devices)
}

// answers returns all that check, audit and status say, apart from times, rates and GUIDs.
func answers(t *testing.T, from ...string) string {
	t.Helper()
	run := func(args ...string) string {
		output, _ := harness.Rdmactl(t, append(args, from...)...)
		return output
	}
	s, err := status.Parse([]byte(run("status", "--json")))
	require.NoError(t, err)
	for i := range s.Links {
		link := &s.Links[i]
		link.Rates, link.History, link.Hardware = status.Rates{}, nil, status.Hardware{PCIAddress: link.Hardware.PCIAddress}
		if link.State == status.StateUnknown { // What else a hung adapter gives depends on the order of the reads.
			*link = status.Link{Port: link.Port}
		}
	}
	verdicts, err := json.MarshalIndent([]any{s.Links, s.Faults, s.Suspicions}, "", " ")
	require.NoError(t, err)
	return run("check") + regexp.MustCompile(`.*"(time|host)".*\n`).ReplaceAllString(run("audit", "--json"), "") + string(verdicts)
}

// compareWithLspci compares ACS and the IOMMU group of every PCI function, with ACS on and off.
func compareWithLspci(t *testing.T) {
	t.Helper()
	tree := sysfs.Open("/sys", descriptors.Process())
	root := filepath.Base(filepath.Dir(tree.Locate("mlx5_0").Function))
	lab.Sh(t, "setpci -s %s ECAP_ACS+6.w=0", root)
	redirects := map[bool]int{}
	for text := range strings.SplitSeq(lab.Sh(t, "lspci -D -vv 2>/dev/null"), "\n\n") {
		address := strings.Fields(text)[0]
		function := tree.Follow("bus/pci/devices/" + address)
		acs, err := tree.ACS(function)
		require.NoError(t, err)
		control := regexp.MustCompile(`ACSCtl:.*`).FindString(text)
		assert.Equal(t, control != "", acs.Present, address)
		assert.Equal(t, strings.Contains(control, "ReqRedir+") || strings.Contains(control, "CmpltRedir+"), acs.Redirects(), address)
		if acs.Present {
			redirects[acs.Redirects()]++
		}
		group, kind := tree.IOMMU(function)
		assert.Contains(t, text+"\n", "IOMMU group: "+group+"\n")
		assert.Contains(t, kind, "DMA", address)
	}
	assert.Equal(t, map[bool]int{false: 1, true: lab.AERSlot - 1}, redirects)
}
