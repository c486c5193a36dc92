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

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// What the health check asks of scontrol.
const (
	takeOut = `update NodeName=gpu5 State=FAIL Reason=rdmactl: mlx5_0 port 1 is down: "$(no link)" *` + "\n"
	undrain = "update NodeName=gpu5 State=UNDRAIN\n"
)

// fakeSlurm runs the health check and the real rdmactl as the node gpu5, with fakes
// of Slurm's programs. The node is idle, and its link has been down for 90 s.
type fakeSlurm struct {
	t   *testing.T
	dir string
}

func newFakeSlurm(t *testing.T) *fakeSlurm {
	t.Helper()
	s := &fakeSlurm{t, t.TempDir()}
	s.fake("rdmactl", fmt.Sprintf(`exec '%s' "$@" --status-file=status.json --stamp-directory=.`, harness.RdmactlPath(t)))
	s.fake("scontrol", "")
	s.fake("sinfo", "cat nodes")
	s.list("gpu5|idle|Unknown|none")
	now := time.Now()
	faulty := status.Status{Version: status.Version, Time: now, NextDue: now.Add(time.Hour), Links: []status.Link{}, Faults: []status.Fault{
		{Device: "mlx5_0", Port: 1, Condition: model.Down, Detail: `"$(no link)" *`, Since: now.Add(-90 * time.Second)},
	}}
	require.NoError(t, faulty.Write(s.path("status.json")))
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
// not given are idle.
func (s *fakeSlurm) list(lines ...string) {
	s.t.Helper()
	for i := len(lines); i < 20; i++ {
		lines = append(lines, fmt.Sprintf("cpu%d|idle|Unknown|none", i))
	}
	write(s.t, s.path("nodes"), strings.Repeat(strings.Join(lines, "\n")+"\n", 2))
}

// check runs the health check in the environment that slurmd gives it, and returns
// what it has sent to the journal.
func (s *fakeSlurm) check(settings string) (journal string, err error) {
	s.t.Helper()
	write(s.t, s.path("settings"), settings+"\nPATH=$PWD:$PATH\n")
	write(s.t, s.path("journal"), "")
	script := harness.Path(s.t, "deploy/slurm/health-check")
	require.FileExists(s.t, script) // go test records this call, and so notices a change.
	cmd := exec.Command("/bin/sh", "-c", `logger() { cat >>journal; }; . "$0"`, script, s.path("settings"))
	cmd.Dir, cmd.Env = s.dir, []string{"SLURMD_NODENAME=gpu5"}
	output, err := cmd.CombinedOutput()
	journal = read(s.t, s.path("journal"))
	assert.Equal(s.t, string(output), journal)
	return journal, err
}

func (s *fakeSlurm) mustCheck(settings string) (journal string) {
	s.t.Helper()
	journal, err := s.check(settings)
	require.NoError(s.t, err, journal)
	return journal
}

func TestHealthCheckReadsSettingsAsPeopleSaveThem(t *testing.T) {
	const plain = "# Ours\nMAX_DRAINED_PERCENT=15\nCHECK_OPTIONS='--fail-on=down --grace 10s'\nSLURM_CONF=/opt/slurm.conf\n"
	for name, settings := range map[string]string{
		"plain":     plain,
		"Windows":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"pasted":    strings.NewReplacer("\n", "\r", " ", "\u00a0").Replace(plain),
		"spaces":    "MAX_DRAINED_PERCENT = 15 \n\tCHECK_OPTIONS= '--fail-on=down --grace 10s'\nexport SLURM_CONF\t=/opt/slurm.conf",
		"any shell": "if true; then MAX_DRAINED_PERCENT=$((3 * 5)); fi\nprefix=/opt CHECK_OPTIONS=\"--fail-on=down --grace 10s\"\nSLURM_CONF=$prefix/slurm.conf",
	} {
		t.Run(name, func(t *testing.T) {
			s := newFakeSlurm(t)
			s.fake("sinfo", `[ "$SLURM_CONF" = /opt/slurm.conf ] && cat nodes`)
			s.list("gpu5|idle|Unknown|none", "gpu1|idle+drain|2026-01-01T00:00:00|rdmactl: a", "gpu2|mixed+fail|2026-01-01T00:00:00|rdmactl: a")
			assert.Contains(t, s.mustCheck(settings), "drained gpu5: mlx5_0 port 1 is down")
			assert.Equal(t, takeOut, s.calls("scontrol"))
			assert.Contains(t, s.calls("rdmactl"), " --fail-on=down --grace 10s\n")
		})
	}
}

func TestHealthCheckWaitsForTheGrace(t *testing.T) {
	s := newFakeSlurm(t)
	assert.Contains(t, s.mustCheck("CHECK_OPTIONS='--grace 2m'"), "UNKNOWN: mlx5_0 port 1 is down, but not yet for 2m")
	assert.Empty(t, s.calls("scontrol"))
	s.mustCheck(read(t, harness.Path(t, "deploy/slurm/health-check.conf")))
	assert.Equal(t, takeOut, s.calls("scontrol"))
}

func TestHealthCheckSaysWhatFailed(t *testing.T) {
	const unusable = "settings cannot be used, so nothing is drained or undrained"
	for name, c := range map[string]struct{ settings, program, script, want string }{
		"a bad limit":            {settings: "MAX_DRAINED_PERCENT=10%", want: "MAX_DRAINED_PERCENT is '10%'"},
		"a wrong option":         {settings: "CHECK_OPTIONS=--fail", want: "unknown flag: --fail"},
		"options without quotes": {settings: "CHECK_OPTIONS=--fail-on down", want: "down: "},
		"an open quote":          {settings: "CHECK_OPTIONS='--direct", want: unusable},
		"another syntax":         {settings: "MAX_DRAINED_PERCENT: 5", want: unusable},
		"UTF-16":                 {settings: "\xff\xfe#\x00", want: "it is not text in UTF-8"},
		"rdmactl is missing":     {program: "rdmactl", script: "exec ./absent", want: "absent"},
		"sinfo fails part way":   {program: "sinfo", script: "cat nodes; echo timed out >&2; exit 1", want: "is done to gpu5: timed out"},
		"the node is not listed": {program: "sinfo", script: "grep cpu nodes", want: "does not list gpu5"},
		"Slurm refuses":          {program: "scontrol", script: "echo Invalid user id >&2; exit 1", want: "could not set State=FAIL on gpu5: Invalid user id"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFakeSlurm(t)
			if c.program != "" {
				s.fake(c.program, c.script)
			}
			journal, err := s.check(c.settings)
			require.Error(t, err)
			assert.Contains(t, journal, c.want)
			if c.program != "scontrol" {
				assert.Empty(t, s.calls("scontrol"))
			}
		})
	}
}

func TestHealthCheckGivesUpOnSlurm(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"sinfo", "scontrol"} {
		s := newFakeSlurm(t)
		s.fake(program, "trap '' TERM; exec sleep 50")
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			began := time.Now()
			journal, err := s.check("")
			require.Error(t, err)
			assert.Regexp(t, program+" .*: no answer within 9s", journal)
			assert.Less(t, time.Since(began), 30*time.Second)
		})
	}
}

// A collector without stored verdicts cannot know that the link was ever faster.
func TestDisklessNodeStaysDrainedWhileItsLinkIsSlow(t *testing.T) {
	s, host := newFakeSlurm(t), hosttest.New(t)
	s.list("gpu5|idle+drain|2026-01-01T00:00:00|rdmactl: mlx5_0 port 1 is degraded: it is slow")
	slow := host.MLX5("mlx5_0")
	for _, name := range []string{"mlx5_1", "mlx5_2", "mlx5_3"} {
		host.MLX5(name)
	}
	fullRate := read(t, filepath.Join(host.Root, "sys/class/infiniband/mlx5_0/ports/1/rate"))
	slow.Replace("ports/1/rate", "100 Gb/sec (1X NDR)")
	require.NoError(t, os.Remove(s.path("status.json")))
	harness.Start(t, quickly(host), harness.Base(harness.Path(t, "deploy/linux/config.yaml")),
		harness.Env("RDMA_LISTEN="+harness.FreeAddress(t), "RUNTIME_DIRECTORY="+s.dir))
	harness.Eventually(t, "the check to see the slow link", func() bool {
		return strings.Contains(s.mustCheck(""), "gpu5 stays drained: UNKNOWN: mlx5_0 port 1 is required, but ")
	})
	assert.Empty(t, s.calls("scontrol"))

	slow.Replace("ports/1/rate", strings.TrimSpace(fullRate))
	harness.Eventually(t, "the repair", func() bool { return strings.Contains(s.mustCheck(""), "undrained gpu5") })
	assert.Equal(t, undrain, s.calls("scontrol"))
}

// With one adapter there is no other to compare it with, so only Slurm's reason knows its speed.
func TestDisklessNodeWithOneSlowLinkStaysDrainedUntilThatIsIntended(t *testing.T) {
	s, host := newFakeSlurm(t), hosttest.New(t)
	adapter := host.MLX5("mlx5_0")
	boot := func(expect string) *harness.Collector {
		require.NoError(t, os.RemoveAll(s.path("status.json")))
		config := strings.Replace(quickly(host), "root_path", "health: {expect: ["+expect+"]}, root_path", 1)
		return harness.Start(t, config, harness.Base(harness.Path(t, "deploy/linux/config.yaml")),
			harness.Env("RDMA_LISTEN="+harness.FreeAddress(t), "RUNTIME_DIRECTORY="+s.dir))
	}
	await := func(want string) (journal string) {
		harness.Eventually(t, want, func() bool {
			journal = s.mustCheck("CHECK_OPTIONS='--grace 0s'")
			return strings.Contains(journal, want)
		})
		return strings.TrimSpace(journal)
	}
	collector := boot("")
	harness.Eventually(t, "the full speed to be seen", func() bool {
		_, code := harness.Rdmactl(t, "check", "--status-file", s.path("status.json"))
		return code == 0
	})
	adapter.Replace("ports/1/rate", "100 Gb/sec (1X NDR)")
	reason := strings.TrimPrefix(await("drained gpu5: mlx5_0 port 1 is degraded"), "drained gpu5: ")
	s.list("gpu5|idle+drain|2026-01-01T00:00:00|rdmactl: " + reason)
	collector.Stop()

	collector = boot("")
	await("gpu5 stays drained: UNKNOWN: mlx5_0 port 1 is required, but is still slower than the 400 Gb/s")
	collector.Stop()

	boot("{devices: [mlx5_0], speed_gbps: 100}")
	await("undrained gpu5")
	assert.Contains(t, s.calls("scontrol"), undrain)
}
