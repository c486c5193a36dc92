package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// RdmactlPath returns the path of the built rdmactl, which is beside the collector.
func RdmactlPath(tb testing.TB) string {
	tb.Helper()
	path := filepath.Join(filepath.Dir(Binary(tb)), "rdmactl")
	_, err := os.Stat(path) // As in Binary.
	require.NoError(tb, err, "run `make build`")
	return path
}

// Rdmactl runs the built rdmactl until it has exited and its output has ended.
func Rdmactl(tb testing.TB, args ...string) (output string, exitCode int) {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), RdmactlPath(tb), args...)
	out, err := cmd.CombinedOutput()
	require.NotNil(tb, cmd.ProcessState, "%v", err)
	return string(out), cmd.ProcessState.ExitCode()
}
