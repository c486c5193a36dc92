//go:build linux

package main

import (
	"encoding/binary"
	"errors"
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

	unpacked := t.TempDir()
	require.NoError(t, capture.Extract(captureOf(t, h.Root, "--no-redact"), unpacked))
	for file := range read {
		value, err := os.ReadFile(h.Root + "/sys" + file)
		require.NoError(t, err)
		isUnusedGID := strings.Contains(file, "/gids/") && strings.HasSuffix(strings.TrimSpace(string(value)), ":0000:0000:0000:0000")
		if !isUnusedGID {
			assert.FileExists(t, unpacked+"/sys"+file, "add it to internal/capture/files.go")
		}
	}
}
