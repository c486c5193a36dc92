//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// The test binary stands in for rdmactl, also as the child that reads the host.
func TestMain(m *testing.M) {
	if os.Getenv("RDMACTL_TEST_MAIN") != "" {
		main()
	}
	os.Exit(m.Run())
}

func rdmactl(t *testing.T, args ...string) (output string, exitCode int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{"RDMACTL_TEST_MAIN=1", "TERM=xterm-256color"}
	out, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return string(out), cmd.ProcessState.ExitCode()
}

// statusFile writes the status of a host with a port that is down and another that is failing.
func statusFile(t *testing.T, change func(*status.Status)) string {
	t.Helper()
	data, err := os.ReadFile("../../internal/status/testdata/status-1.json")
	require.NoError(t, err)
	s, err := status.Parse(data)
	require.NoError(t, err)
	s.Time, s.NextDue = time.Now(), time.Now().Add(time.Hour)
	change(s)
	path := filepath.Join(t.TempDir(), "status.json")
	require.NoError(t, s.Write(path))
	return "--status-file=" + path
}

func TestCheckGivesOneOnlyForAFault(t *testing.T) {
	t.Parallel()
	sick := statusFile(t, func(*status.Status) {})
	young := statusFile(t, func(s *status.Status) { s.Faults[0].Since = s.Time.Add(-time.Second) })
	warned := statusFile(t, func(s *status.Status) { s.Faults = s.Faults[1:] })
	for _, c := range []struct {
		args     []string
		exitCode int
		want     string
	}{
		{[]string{sick}, 1, "FAULT: mlx5_3 port 1 is down: it has no link (+1 more)\n"},
		{[]string{young}, 2, "UNKNOWN: mlx5_3 port 1 is down, but not yet for 1m: it has no link (+1 more)\n"},
		{[]string{young, "--grace", "0s"}, 1, "FAULT: mlx5_3 port 1 is down"},
		{[]string{young, "--grace", "-1s"}, 2, "rdmactl: --grace is -1s: it must be from 0s to "},
		{[]string{young, "--grace", "60"}, 2, `rdmactl: invalid argument "60" for "--grace" flag: time: missing unit`},
		{[]string{warned}, 0, "WARNING: mlx5_1 port 1 is failing"},
		{[]string{warned, "--require", "mlx5_0 port 1"}, 0, "WARNING: mlx5_1 port 1 is failing"},
		{[]string{warned, "--require", "mlx5_3 port 1", "--require", "mlx5_0"}, 2, "UNKNOWN: mlx5_3 port 1 is required, but is down"},
		{[]string{warned, "--fail-on", "down, failing"}, 1, "FAULT: mlx5_1 port 1 is failing"},
		{[]string{statusFile(t, func(s *status.Status) { s.Faults = s.Faults[:0] })}, 0, "OK: 2 of 4 links are up"},
		{[]string{statusFile(t, func(s *status.Status) { s.NextDue = s.Time })}, 2, "UNKNOWN: the status file is stale"},
		{[]string{statusFile(t, func(s *status.Status) { s.Version++ })}, 2, "UNKNOWN: the status file has format 2"},
		{[]string{statusFile(t, func(s *status.Status) { s.Links = nil })}, 2, "UNKNOWN: the status file is damaged"},
		{[]string{sick + ".absent"}, 2, "UNKNOWN: no collector has written"},
		{[]string{"--root", t.TempDir() + "/absent"}, 2, "UNKNOWN: --root: stat"},
		{[]string{"--root", t.TempDir()}, 2, "UNKNOWN: no sys directory in"},
		{[]string{"--root", ""}, 2, "rdmactl: --root is empty"},
		{[]string{sick, "--fail-on", "dwon"}, 2, `rdmactl: --fail-on: "dwon" is no condition`},
		{[]string{sick, "--fail-on="}, 2, "rdmactl: --fail-on: the list is empty"},
		{[]string{sick, "--bogus"}, 2, "rdmactl: unknown flag: --bogus; see rdmactl check --help"},
		{[]string{sick, "--direct"}, 2, "rdmactl: --status-file"},
		{[]string{sick, "extra"}, 2, "rdmactl: unknown command"},
	} {
		output, exitCode := rdmactl(t, append([]string{"check"}, c.args...)...)
		assert.Equal(t, c.exitCode, exitCode, c.args)
		assert.True(t, strings.HasPrefix(output, c.want), "%v gives %q", c.args, output)
	}
}

func TestTreeIsReadDirectly(t *testing.T) {
	t.Parallel()
	host := hosttest.New(t)
	host.Set("etc/hostname", "gpu7")
	host.MLX5("mlx5_0")
	host.MLX5("mlx5_1").Down(1)

	output, exitCode := rdmactl(t, "check", "--root", host.Root)
	assert.Equal(t, "FAULT: mlx5_1 port 1 is down: it has no link\n", output)
	assert.Equal(t, 1, exitCode)

	output, exitCode = rdmactl(t, "status", "--root", host.Root)
	assert.Zero(t, exitCode)
	assert.Contains(t, output, "check the cable")
	assert.Contains(t, output, "Scope  node: ")
	assert.NotContains(t, output, "\x1b", "a pipe gets no colour")
	assert.NotContains(t, output, "Since", "the fault may be of any age")

	output, _ = rdmactl(t, "status", "--json", "--root", host.Root)
	s, err := status.Parse([]byte(output))
	require.NoError(t, err)
	assert.Equal(t, "gpu7", s.Host)
	assert.Equal(t, status.FromHost, s.Origin)
	assert.Equal(t, model.ScopeNode, s.Faults[0].Scope)
	assert.True(t, s.Links[0].Rates.SentBits.Valid)
}

func TestStatusWithoutACollectorReadsTheHostAndSaysSo(t *testing.T) {
	t.Parallel()
	if _, err := status.Read(defaultStatusFile); err == nil {
		t.Skip("a collector runs on this machine")
	}
	output, exitCode := rdmactl(t, "status", "--json")
	assert.Zero(t, exitCode)
	s, err := status.Parse([]byte(output))
	require.NoError(t, err)
	assert.Equal(t, status.FromHost, s.Origin)
	assert.NotEmpty(t, s.Fallback)
}

func TestStatusShowsANamedFileAndItsAge(t *testing.T) {
	t.Parallel()
	saved := statusFile(t, func(s *status.Status) {
		s.Time = s.Time.Add(-3 * time.Hour)
		s.NextDue = s.Time
	})
	output, exitCode := rdmactl(t, "status", saved)
	assert.Zero(t, exitCode)
	assert.Contains(t, output, "mlx5_3 port 1 is down")
	assert.Contains(t, output, "read by the collector 3h")

	output, exitCode = rdmactl(t, "status", saved+".absent")
	assert.Contains(t, output, "no collector has written")
	assert.Equal(t, 2, exitCode)
}

func TestJSONKeepsANameButNotItsControlCharacters(t *testing.T) {
	t.Parallel()
	const name = "process/é\u009b2J\u202e\x7f\n\U000e0001"
	output, _ := rdmactl(t, "status", "--json", statusFile(t, func(s *status.Status) { s.Workloads[0].Name = name }))
	assert.Contains(t, output, `"process/é\u009b2J\u202e\u007f\n\udb40\udc01"`)
	s, err := status.Parse([]byte(output))
	require.NoError(t, err)
	assert.Equal(t, name, s.Workloads[0].Name)
}

func TestHostWithoutRDMAGetsOneSentence(t *testing.T) {
	t.Parallel()
	host := hosttest.New(t)
	host.Set("etc/hostname", "login-1").Mkdir("sys/class")
	output, exitCode := rdmactl(t, "status", "--root", host.Root)
	assert.Equal(t, "No RDMA device was found on login-1.\n", output)
	assert.Zero(t, exitCode)
}

func TestHungAdapterHangsNoCommand(t *testing.T) {
	t.Parallel()
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	host.MLX5("mlx5_1").Block("ports/1/state")
	output, exitCode := rdmactl(t, "check", "--root", host.Root)
	assert.Equal(t, "UNKNOWN: mlx5_1 port 1 may be unresponsive: its firmware does not answer\n", output)
	assert.Equal(t, 2, exitCode)
}

func TestTopRefusesAPipe(t *testing.T) {
	t.Parallel()
	output, exitCode := rdmactl(t, "top")
	assert.Equal(t, "rdmactl: top needs a terminal; in a pipe, use rdmactl status\n", output)
	assert.Equal(t, 2, exitCode)
}
