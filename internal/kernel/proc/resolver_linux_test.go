package proc

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestRealThreadBelongsToItsProcess(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	lookup := NewResolver("/proc").Begin()
	want, err := lookup.Of(os.Getpid())
	require.NoError(t, err)
	require.NotEmpty(t, want.Key)
	assertOf(t, lookup, unix.Gettid(), want)
}

func TestRealProcessComesAndGoes(t *testing.T) {
	resolver := NewResolver("/proc")
	before := resolver.Begin()
	for resolver.Begin().began == before.began {
		runtime.Gosched() // The kernel's clock has to tick once.
	}
	child := exec.Command("sleep", "600")
	require.NoError(t, child.Start())
	t.Cleanup(func() { _, _ = child.Process.Kill(), child.Wait() })
	pid := child.Process.Pid

	_, err := before.Of(pid)
	require.ErrorIs(t, err, ErrTooNew)
	_, err = resolver.Begin().Of(pid)
	require.NoError(t, err)

	require.NoError(t, child.Process.Kill())
	require.NoError(t, unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
	_, err = resolver.Begin().Of(pid)
	require.ErrorIs(t, err, ErrGone, "a zombie")
}
