//go:build lab

package lab

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// Sh runs shell code to its end and returns its trimmed output, standard error
// included. Any command that fails, fails the test. With args, script is a
// format for [fmt.Sprintf].
func Sh(tb testing.TB, script string, args ...any) string {
	tb.Helper()
	process := Background(tb, script, args...)
	require.Zero(tb, process.Wait(), "exit status of: %s", expand(script, args))
	return strings.TrimSpace(process.Log())
}

// Background starts shell code that runs until it is stopped or the test ends.
// Begin the last command with exec if its pid matters.
func Background(tb testing.TB, script string, args ...any) *harness.Process {
	tb.Helper()
	return harness.StartProcess(tb, exec.Command("bash", "-c", prelude(tb)+expand(script, args)))
}

func expand(script string, args []any) string {
	if len(args) == 0 {
		return script
	}
	return fmt.Sprintf(script, args...)
}

func prelude(tb testing.TB) string {
	tb.Helper()
	dir := quote(harness.Path(tb, "test/lab"))
	return "set -e; . " + dir + "/kube.sh; . " + dir + "/slurm.sh\n"
}

// quote makes text one word for the shell.
func quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
