//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/capture"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

const captureWithJob = "testdata/simnic-1.tar.gz"

func TestReplayKnowsNoIdleTime(t *testing.T) {
	t.Parallel()
	output, _ := rdmactl(t, "status", "--json", "--root", captureWithJob)
	s, err := status.Parse([]byte(output))
	require.NoError(t, err, output)
	require.Len(t, s.Workloads, 1)
	assert.Nil(t, s.Workloads[0].Idle)
}

func TestReplayKeepsTheEventsOfItsMoment(t *testing.T) {
	t.Parallel()
	h := hosttest.New(t)
	h.MLX5("mlx5_0").Set("ports/1/counters/link_downed", "255")
	output, _ := rdmactl(t, "status", "--json", "--root", captureOf(t, h.Root))
	s, err := status.Parse([]byte(output))
	require.NoError(t, err, output)
	require.Len(t, s.Events, 1)
	assert.Contains(t, s.Events[0].Text, "stuck at its maximum")
	assert.Equal(t, s.Time, s.Events[0].Time)
}

// A link has time to come up after a boot, and that is the boot of the captured host.
func TestReplayKnowsHowLongTheHostHadRun(t *testing.T) {
	t.Parallel()
	answers := map[string]bool{}
	for _, uptime := range []time.Duration{0, time.Hour} {
		h := hosttest.New(t)
		rails(h)
		h.MLX5("mlx5_4").Unbind()
		h.Set("proc/stat", fmt.Sprint("btime ", time.Now().Add(-uptime).Unix()))
		want, _ := rdmactl(t, "check", "--root", h.Root)
		got, _ := rdmactl(t, "check", "--root", captureOf(t, h.Root))
		assert.Equal(t, want, got, uptime)
		answers[want] = true
	}
	assert.Len(t, answers, 2)
}

func unpacked(t *testing.T, file string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, capture.Extract(file, dir))
	return dir
}

func TestCaptureThatHasLostADeviceIsRefused(t *testing.T) {
	t.Parallel()
	dir := unpacked(t, captureWithJob)
	require.NoError(t, os.Remove(dir+"/sys/class/infiniband/mlx5_0")) // This is the one that is down.
	output, exitCode := rdmactl(t, "check", "--root", dir)
	assert.Contains(t, output, `the capture is damaged: it lacks the device "mlx5_0"`)
	assert.Equal(t, 2, exitCode)
}

func TestAuditNotesACrashThatTheAdapterHasRecoveredFrom(t *testing.T) {
	t.Parallel()
	dir := unpacked(t, captureWithJob)
	const manifest = `{"version": 1, "time": "2026-01-01T00:00:00Z", "log_read": true, "devices": [{"name": "mlx5_1"%s}]}`
	for fatal, want := range map[string]string{
		"": `\ndriver_log +pass +no driver`,
		`, "fatal": {"reason": "firmware", "meaning": "it fell"}`: `\ndriver_log +note +mlx5_1 port 1: its driver has reported that it fell\n`,
	} {
		require.NoError(t, os.WriteFile(dir+"/capture.json", fmt.Appendf(nil, manifest, fatal), 0o600))
		output, _ := rdmactl(t, "audit", "--root", dir)
		assert.Regexp(t, want, output)
	}
}

func TestCaptureToTheStandardOutput(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "capture", "-", "--root", captureWithJob)
	var summary strings.Builder
	cmd.Env, cmd.Stderr = []string{"RDMACTL_TEST_MAIN=1"}, &summary
	archive, err := cmd.Output()
	require.NoError(t, err)
	assert.Contains(t, summary.String(), "Wrote the capture: 2 devices")
	assert.Contains(t, summary.String(), "It lacks the collector's status")
	file := filepath.Join(t.TempDir(), "capture.tar.gz")
	require.NoError(t, os.WriteFile(file, archive, 0o600))
	assert.Equal(t, auditOf(t, captureWithJob).Checks, auditOf(t, file).Checks)
}

func TestCaptureRefusesANamedStatusFileThatIsMissing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output, exitCode := rdmactl(t, "capture", dir+"/capture.tar.gz", "--status-file", dir+"/absent.json")
	assert.Contains(t, output, "absent.json")
	assert.Equal(t, 2, exitCode)
	assert.NoFileExists(t, dir+"/capture.tar.gz")
}

func TestReplayLeavesNoFilesWhenItIsEnded(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(pid int) error{
		"killed":      func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
		"with Ctrl-C": func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
	} {
		temp := t.TempDir()
		isEmpty := func() bool {
			entries, err := os.ReadDir(temp)
			return err == nil && len(entries) == 0
		}
		cmd := exec.CommandContext(t.Context(), os.Args[0], "status", "--root", captureWithJob)
		cmd.Env = []string{"RDMACTL_TEST_MAIN=1", "TMPDIR=" + temp}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		require.NoError(t, cmd.Start())
		require.Eventually(t, func() bool { return !isEmpty() }, time.Minute, time.Millisecond, name)
		require.NoError(t, end(cmd.Process.Pid), name)
		_ = cmd.Wait() // It reports the signal.
		assert.Eventually(t, isEmpty, time.Minute, time.Millisecond, name)
	}
}

// filesReadBy returns the files below a directory that are read while run runs.
func filesReadBy(t *testing.T, dir string, run func()) map[string]bool {
	t.Helper()
	watcher, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	require.NoError(t, err)
	defer syscall.Close(watcher)
	dirs := map[int]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		watch, err := syscall.InotifyAddWatch(watcher, path, syscall.IN_ACCESS)
		dirs[watch] = strings.TrimPrefix(path, dir)
		return err
	}))
	run()

	files, buffer := map[string]bool{}, make([]byte, 1<<16)
	for {
		n, err := syscall.Read(watcher, buffer)
		if errors.Is(err, syscall.EAGAIN) {
			return files
		}
		require.NoError(t, err)
		for rest := buffer[:n]; len(rest) > 0; {
			var event syscall.InotifyEvent
			_, err := binary.Decode(rest, binary.NativeEndian, &event)
			require.NoError(t, err)
			require.Zero(t, event.Mask&syscall.IN_Q_OVERFLOW)
			const size = syscall.SizeofInotifyEvent
			name := strings.TrimRight(string(rest[size:][:event.Len]), "\x00")
			rest = rest[size+int(event.Len):]
			if event.Mask&syscall.IN_ISDIR == 0 {
				files[dirs[int(event.Wd)]+"/"+name] = true
			}
		}
	}
}

func TestCaptureHasEveryFileThatIsRead(t *testing.T) {
	t.Parallel()
	h := hosttest.New(t)
	withGPU(t, h, sysfs.ACS{Present: true}.Config())
	h.MLX5("mlx5_1").VirtualFunction("mlx5_2")
	h.MLX5("mlx5_3").Unbind()
	h.MultiPlane("mlx5_4")
	h.RoCE("mlx5_5", "rail-a")
	h.LACPBond("mlx5_bond_0")
	read := filesReadBy(t, h.Root+"/sys", func() { auditOf(t, h.Root) })
	require.NotEmpty(t, read)

	dir := unpacked(t, captureOf(t, h.Root, "--no-redact"))
	for file := range read {
		value, err := os.ReadFile(h.Root + "/sys" + file)
		require.NoError(t, err)
		isUnusedGID := strings.Contains(file, "/gids/") && strings.HasSuffix(strings.TrimSpace(string(value)), ":0000:0000:0000:0000")
		if !isUnusedGID {
			assert.FileExists(t, dir+"/sys"+file, "add it to internal/capture/files.go")
		}
	}
}
