package deploy

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// startRun starts what `make run` runs, on the sample host, and returns the
// directory for its temporary files.
func startRun(t *testing.T, address string) (run *harness.Process, temporary string) {
	t.Helper()
	harness.RdmactlPath(t)
	// go test records these calls, and so runs the test again when a file changes.
	for _, name := range []string{"scripts/run", "examples/local.yaml", "testdata/sample-host.sh", "testdata/sample-traffic.sh"} {
		require.FileExists(t, harness.Path(t, name))
	}
	temporary = t.TempDir()
	cmd := exec.Command(harness.Path(t, "scripts/run"))
	cmd.Env = append(os.Environ(), "SAMPLE=1", "RDMA_LISTEN="+address, "TMPDIR="+temporary)
	return harness.StartProcess(t, cmd), temporary
}

func assertLeftNothing(t *testing.T, run *harness.Process, temporary string) {
	t.Helper()
	require.ErrorIs(t, syscall.Kill(-run.PID(), 0), syscall.ESRCH, "a process of its group is left")
	files, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, files)
}

// changing matches the numbers of a status that differ from one run to the next.
// It matches no rate of 0, so traffic and errors must move.
var changing = regexp.MustCompile(`[1-9][\d.]* Gb/s|[\d.]+/s|\d\d:\d\d:\d\d|(\d+m ?)?\d+s ago`)

// shape returns a status without those numbers, and without the spacing that depends on them.
func shape(status string) string {
	return changing.ReplaceAllString(strings.Join(strings.Fields(status), " "), "#")
}

func TestMakeRunPrintsWhatTheREADMEShows(t *testing.T) {
	blocks := strings.Split(read(t, harness.Path(t, "README.md")), "```")
	i := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, "sample-host at") })
	require.Positive(t, i, "the README shows no status")

	address := harness.FreeAddress(t)
	run, temporary := startRun(t, address)
	for part := range strings.SplitSeq(blocks[i], "\n...\n") { // The dots stand for lines that are left out.
		run.Await("the README's status", func() bool { return strings.Contains(shape(run.Log()), shape(part)) })
	}
	harness.Scrape(t, address, "rdma_port_fault", "sample=true", "rdma_device_name=mlx5_5")
	assert.Empty(t, run.Lines("\tinfo\t"), "the collector's log stays off the terminal")

	// Only the script gets this signal, as from make.
	require.NoError(t, syscall.Kill(run.PID(), syscall.SIGTERM))
	assert.Zero(t, run.Wait())
	assertLeftNothing(t, run, temporary)
}

func TestMakeRunShowsWhyTheCollectorDied(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	run, temporary := startRun(t, taken.Addr().String())
	assert.Equal(t, 1, run.Wait())
	assert.Contains(t, run.Log(), "address already in use")
	assertLeftNothing(t, run, temporary)
}
