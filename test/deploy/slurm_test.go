package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// What the fake rdmactl does.
const (
	saysOK      = `echo 'OK: the link is up and has no fault'`
	saysWarning = `echo 'WARNING: mlx5_0 port 1 is congested'`
	saysFault   = `printf 'FAULT: mlx5_0 port 1 is down: "$(no link)" *\nthe whole reason\n'; exit 1`
	saysUnknown = `echo 'UNKNOWN: the status file is stale'; exit 2`
)

// What the health check asks of scontrol.
const (
	drain   = `update NodeName=gpu5 State=DRAIN Reason=rdmactl: mlx5_0 port 1 is down: "$(no link)" *` + "\n"
	undrain = "update NodeName=gpu5 State=UNDRAIN\n"
)

const idle = "gpu5|idle|Unknown|none"

// drainedAt returns the line of sinfo for a node that the health check drained in a given second.
func drainedAt(node string, second int) string {
	return fmt.Sprintf("%s|idle+drain|2026-01-01T00:00:%02d|rdmactl: mlx5_0 port 1 is down", node, second)
}

// fakeSlurm runs the health check as the node gpu5, with fakes of the programs that it calls.
type fakeSlurm struct {
	t   *testing.T
	dir string
}

func newFakeSlurm(t *testing.T, settings string) *fakeSlurm {
	t.Helper()
	s := &fakeSlurm{t, t.TempDir()}
	write(t, s.path("settings"), fmt.Sprintf("cd '%s'\nPATH=$PWD:$PATH STAMP=stamp\n%s\n", s.dir, settings))
	s.fake("logger", "")
	s.fake("scontrol", "[ ! -e nodes.next ] || mv nodes.next nodes")
	s.fake("sinfo", `case $* in *--nodes=gpu5) grep '^gpu5|' nodes || true ;; *) cat nodes ;; esac`)
	return s
}

func (s *fakeSlurm) path(name string) string { return filepath.Join(s.dir, name) }

// fake makes a program that records its arguments and then runs script.
func (s *fakeSlurm) fake(name, script string) {
	s.t.Helper()
	write(s.t, s.path(name+".calls"), "")
	require.NoError(s.t, os.WriteFile(s.path(name), fmt.Appendf(nil, "#!/bin/sh\necho \"$*\" >>%s.calls\n%s\n", name, script), 0o755))
}

func (s *fakeSlurm) calls(name string) string { return read(s.t, s.path(name+".calls")) }

// list writes sinfo's lines for a cluster of 20 nodes, each in two partitions. Those
// not given are idle. The list "nodes.next" applies after a call of scontrol.
func (s *fakeSlurm) list(name string, lines ...string) {
	s.t.Helper()
	for i := len(lines); i < 20; i++ {
		lines = append(lines, fmt.Sprintf("cpu%d|idle|Unknown|none", i))
	}
	write(s.t, s.path(name), strings.Repeat(strings.Join(lines, "\n")+"\n", 2))
}

// check runs the health check in the environment that slurmd gives it.
func (s *fakeSlurm) check(rdmactl string) (output string, err error) {
	s.t.Helper()
	s.fake("rdmactl", rdmactl)
	script := harness.Path(s.t, "deploy/slurm/health-check")
	require.FileExists(s.t, script) // go test records this call, and so notices a change.
	cmd := exec.Command(script, s.path("settings"))
	cmd.Env = []string{"SLURMD_NODENAME=gpu5"}
	text, err := cmd.CombinedOutput()
	return string(text), err
}

func (s *fakeSlurm) mustCheck(rdmactl string) {
	s.t.Helper()
	output, err := s.check(rdmactl)
	require.NoError(s.t, err, output)
}

func TestHealthCheckDecides(t *testing.T) {
	type lines = []string
	ours := drainedAt("gpu5", 30)
	for name, c := range map[string]struct {
		settings, rdmactl string
		nodes, afterDrain lines
		want              string
	}{
		"a fault drains":                 {rdmactl: saysFault, nodes: lines{idle}, want: drain},
		"a fault under a job drains":     {rdmactl: saysFault, nodes: lines{"gpu5|allocated|Unknown|none"}, want: drain},
		"a standing fault stays drained": {rdmactl: saysFault, nodes: lines{ours}},
		"a repair undrains":              {rdmactl: saysOK, nodes: lines{ours}, want: undrain},
		"a warning undrains":             {rdmactl: saysWarning, nodes: lines{ours}, want: undrain},
		"a warning drains nothing":       {rdmactl: saysWarning, nodes: lines{idle}},
		"unknown drains nothing":         {rdmactl: saysUnknown, nodes: lines{idle}},
		"unknown undrains nothing":       {rdmactl: saysUnknown, nodes: lines{ours}},

		"another's drain keeps its reason": {rdmactl: saysFault, nodes: lines{"gpu5|idle+drain|2026-01-01T00:00:00|new disk"}},
		"another's drain is not ended":     {rdmactl: saysOK, nodes: lines{"gpu5|idle+drain|2026-01-01T00:00:00|keep, see rdmactl: mlx5_0"}},
		"a down node keeps its reason":     {rdmactl: saysFault, nodes: lines{"gpu5|down+not_responding|2026-01-01T00:00:00|Not responding"}},
		"a failing node keeps its reason":  {rdmactl: saysFault, nodes: lines{"gpu5|allocated+fail|2026-01-01T00:00:00|fan"}},
		"a reason that Slurm extended":     {rdmactl: saysOK, nodes: lines{ours + " : reboot issued"}, want: undrain},
		"a reboot is waited for":           {rdmactl: saysOK, nodes: lines{strings.Replace(ours, "+drain", "+drain+reboot_requested", 1)}},
		"a node that went down stays down": {
			rdmactl: saysOK, nodes: lines{strings.Replace(ours, "idle", "down", 1)},
			want: "update NodeName=gpu5 State=UNDRAIN Reason=Slurm set the node down while it was drained for an RDMA fault\n",
		},

		"below the limit":           {rdmactl: saysFault, nodes: lines{idle, drainedAt("gpu50", 0)}, want: drain},
		"at the limit":              {rdmactl: saysFault, nodes: lines{idle, drainedAt("gpu1", 0), drainedAt("gpu2", 0)}},
		"a higher limit":            {settings: "MAX_DRAINED_PERCENT=15", rdmactl: saysFault, nodes: lines{idle, drainedAt("gpu1", 0), drainedAt("gpu2", 0)}, want: drain},
		"one node is always let go": {settings: "MAX_DRAINED_PERCENT=0", rdmactl: saysFault, nodes: lines{idle}, want: drain},
		"others' drains do not count": {
			rdmactl: saysFault, nodes: lines{idle, "gpu1|idle+drain|2026-01-01T00:00:00|disk", "gpu2|idle+drain|2026-01-01T00:00:00|disk"}, want: drain,
		},
		"a race is lost to lower names": {
			rdmactl: saysFault, nodes: lines{idle}, afterDrain: lines{ours, drainedAt("gpu1", 30), drainedAt("gpu2", 30)}, want: drain + undrain,
		},
		"a race is won against later drains": {
			rdmactl: saysFault, nodes: lines{idle}, afterDrain: lines{drainedAt("gpu1", 31), drainedAt("gpu2", 31), ours}, want: drain,
		},
		"an excess is ended by a later run": {rdmactl: saysFault, nodes: lines{ours, drainedAt("gpu8", 0), drainedAt("gpu9", 0)}, want: undrain},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFakeSlurm(t, c.settings)
			s.fake("sleep", "")
			s.list("nodes", c.nodes...)
			if c.afterDrain != nil {
				s.list("nodes.next", c.afterDrain...)
			}
			s.mustCheck(c.rdmactl)
			assert.Equal(t, c.want, s.calls("scontrol"))
		})
	}
}

// After a reboot without stored verdicts, a dead link looks like a spare port.
func TestHealthCheckUndrainsOnlyOnceItsReasonIsRepaired(t *testing.T) {
	const forgetful = `[ "$2" != --require ] || { echo "UNKNOWN: $3 is absent"; exit 2; }; ` + saysOK
	for reason, subject := range map[string]string{
		"mlx5_0 port 1 is down: it is cut | short (+1 more)":    "mlx5_0 port 1",
		"mlx5_3 is missing: the host had the adapter":           "mlx5_3",
		"an expected device is missing: health.expect asks for": "",
	} {
		t.Run(reason, func(t *testing.T) {
			s := newFakeSlurm(t, "")
			s.list("nodes", "gpu5|idle+drain|2026-01-01T00:00:00|rdmactl: "+reason)
			s.mustCheck(forgetful)
			if subject != "" {
				assert.Empty(t, s.calls("scontrol"))
				assert.Contains(t, s.calls("logger"), "gpu5 stays drained: UNKNOWN: "+subject+" is absent")
				s.mustCheck(saysOK)
			}
			assert.Equal(t, undrain, s.calls("scontrol"))
		})
	}
}

func TestHealthCheckSaysWhatFailedAndDrainsNothing(t *testing.T) {
	for name, c := range map[string]struct{ settings, rdmactl, sinfo, want string }{
		"rdmactl is missing":     {rdmactl: "exec ./absent", want: "no verdict (exit 127)"},
		"exit 1 without a fault": {rdmactl: "echo crashed; exit 1", want: "no verdict (exit 1): crashed"},
		"a wrong option":         {rdmactl: "echo 'rdmactl: unknown flag' >&2; exit 2", want: "unknown flag"},
		"sinfo fails part way":   {rdmactl: saysFault, sinfo: "cat nodes; echo timed out >&2; exit 1", want: "is done to gpu5: timed out"},
		"the node is not listed": {rdmactl: saysFault, sinfo: "grep cpu nodes", want: "does not list gpu5"},
		"a bad limit":            {settings: "MAX_DRAINED_PERCENT=10%", rdmactl: saysFault, want: "MAX_DRAINED_PERCENT is '10%'"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFakeSlurm(t, c.settings)
			s.list("nodes", idle)
			if c.sinfo != "" {
				s.fake("sinfo", c.sinfo)
			}
			output, err := s.check(c.rdmactl)
			require.Error(t, err)
			assert.Contains(t, output, c.want)
			assert.Contains(t, s.calls("logger"), c.want)
			assert.Empty(t, s.calls("scontrol"))
		})
	}
}

func TestHealthCheckLogsWhySlurmRefusedADrain(t *testing.T) {
	s := newFakeSlurm(t, "")
	s.list("nodes", idle)
	s.fake("scontrol", "echo Invalid user id >&2; exit 1")
	_, err := s.check(saysFault)
	require.Error(t, err)
	assert.Contains(t, s.calls("logger"), "scontrol could not set State=DRAIN on gpu5: Invalid user id")
}

func TestHealthCheckRarelyAsksSlurmWhileHealthy(t *testing.T) {
	s := newFakeSlurm(t, "")
	questions := func() int { return strings.Count(s.calls("sinfo"), "\n") }
	s.list("nodes", idle)
	s.mustCheck(saysOK)
	s.mustCheck(saysOK)
	s.mustCheck(saysUnknown)
	assert.Equal(t, 1, questions())

	old := time.Now().Add(-61 * time.Minute)
	require.NoError(t, os.Chtimes(s.path("stamp"), old, old))
	s.mustCheck(saysOK)
	s.mustCheck(saysOK)
	assert.Equal(t, 2, questions())

	s.list("nodes.next", drainedAt("gpu5", 0))
	s.mustCheck(saysFault)
	s.mustCheck(saysOK)
	assert.Equal(t, drain+undrain, s.calls("scontrol"), "a repair is noticed at once")
}

func TestHealthCheckTriesAgainAfterScontrolFailed(t *testing.T) {
	s := newFakeSlurm(t, "")
	s.list("nodes", drainedAt("gpu5", 0))
	s.fake("scontrol", "exit 1")
	output, err := s.check(saysOK)
	require.Error(t, err)
	assert.Contains(t, output, "could not set State=UNDRAIN")

	s.fake("scontrol", "")
	s.mustCheck(saysOK)
	assert.Equal(t, undrain, s.calls("scontrol"))
}

func TestHealthCheckPassesItsSettingsOn(t *testing.T) {
	s := newFakeSlurm(t, "CHECK_OPTIONS='--fail-on down'\nSLURM_CONF=/opt/slurm.conf")
	s.fake("sinfo", `[ "$SLURM_CONF" = /opt/slurm.conf ] && echo '`+drainedAt("gpu5", 0)+`'`)
	s.mustCheck(`[ "$2" = --fail-on ] && [ "$3" = down ] && ` + saysOK)
	assert.Equal(t, undrain, s.calls("scontrol"))
}
