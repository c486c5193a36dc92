//go:build lab

package lab

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// BuildProgram compiles test/lab/testdata/NAME.c on the host, where that is quick. Call
// it before Run. Shell code in the guest finds the program "hold" in $RDMA_LAB_HOLD.
func BuildProgram(tb testing.TB, name string) {
	tb.Helper()
	if !InGuest() {
		tb.Setenv("RDMA_LAB_"+strings.ToUpper(name), compile(tb, "test/lab/testdata/"+name+".c", "-libverbs"))
	}
}

// compile returns the path of a program that every user may run.
func compile(tb testing.TB, source, library string) string {
	tb.Helper()
	program := filepath.Join(harness.PublicDir(tb), strings.TrimSuffix(filepath.Base(source), ".c"))
	output, err := exec.Command("cc", "-Wall", "-Werror", "-o", program, harness.Path(tb, source), library).CombinedOutput()
	require.NoError(tb, err, string(output))
	return program
}
