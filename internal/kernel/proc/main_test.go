package proc

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	goleak.VerifyTestMain(m)
}

// task is a thread in a fake procfs, whose clock stands at 1,000 seconds.
type task struct {
	cgroup, comm, title string
	leader, uid         int
	started             uint64
	state               string
	threads             int
}

type tasks map[int]task

func newProc(tb testing.TB, all tasks) string {
	tb.Helper()
	proc := tb.TempDir()
	require.NoError(tb, os.WriteFile(filepath.Join(proc, "uptime"), []byte("1000.00 1900.00\n"), 0o644))
	for pid, task := range all {
		task.write(tb, proc, pid)
	}
	return proc
}

func (k task) write(tb testing.TB, proc string, pid int) {
	tb.Helper()
	if k.leader == 0 {
		k.leader = pid
	}
	if k.state == "" {
		k.state = "S"
	}
	dir := filepath.Join(proc, strconv.Itoa(pid))
	require.NoError(tb, os.MkdirAll(dir, 0o755))
	for name, text := range map[string]string{
		"cgroup":  "0::" + k.cgroup + "\n",
		"cmdline": k.title + "\x00",
		"status":  fmt.Sprintf("Name:\tx\nTgid:\t%d\nUid:\t%d\t0\t0\t0\n", k.leader, k.uid),
		"stat": fmt.Sprintf("%d (%s) %s 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 %d 0 %d%s\n",
			pid, k.comm, k.state, max(1, k.threads), k.started, strings.Repeat(" 0", 30)),
	} {
		require.NoError(tb, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func inJob(number int) task {
	return task{cgroup: fmt.Sprintf("/system.slice/slurmstepd.scope/job_%d/step_0/user/task_0", number)}
}

func job(number int) model.Workload {
	return model.Workload{Kind: model.KindSlurmJob, Key: strconv.Itoa(number)}
}
