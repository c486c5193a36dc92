package proc

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const podUID = "0b9c6f2e-51d4-4a7e-9c03-7d1e8f2a6b45"

func assertOf(t *testing.T, l *Lookup, pid int, want model.Workload) {
	t.Helper()
	got, err := l.Of(pid)
	if assert.NoError(t, err) {
		assert.Equal(t, want, got, "process %d", pid)
	}
}

func TestKindsOfWorkload(t *testing.T) {
	container, node := strings.Repeat("c", 64), strings.Repeat("d", 64)
	lookup := NewResolver(newProc(t, tasks{
		1:  {cgroup: "/docker/" + node + "/init.scope"},
		10: inJob(7),
		11: {cgroup: "/docker/" + node + "/kubepods/pod" + podUID + "/" + container},
		12: {cgroup: "/kubepods/pod" + podUID + "/" + container + inJob(7).cgroup},
		13: {cgroup: "/docker/" + container},
		14: {cgroup: "/system.slice/vllm.service"},
		15: {cgroup: "/user.slice/user-7.slice/session-1.scope", comm: "python3"},
		16: {cgroup: "/user.slice/user-7.slice/session-1.scope", comm: "NCCL Service", leader: 15},
		17: {comm: "a) Z 1\n\x1b\xff"},
		18: {},
		19: {comm: "led by a zombie", state: "Z", threads: 2},
		20: {comm: " spaced\n"},
	})).Begin()
	want := map[int]model.Workload{
		10: job(7),
		11: model.PodWorkload(podUID),
		12: {Kind: model.KindSlurmJob, Key: "7", PodUID: podUID},
		13: {Kind: model.KindContainer, Key: container},
		14: {Kind: model.KindSystemdUnit, Key: "vllm.service"},
		15: {Kind: model.KindProcess, Key: "python3"},
		16: {Kind: model.KindProcess, Key: "python3"},
		17: {Kind: model.KindProcess, Key: "a) Z 1\ufffd\ufffd\ufffd"},
		18: {Kind: model.KindProcess, Key: "unnamed"},
		19: {Kind: model.KindProcess, Key: "led by a zombie"},
		20: {Kind: model.KindProcess, Key: " spaced\ufffd"},
	}
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			for pid, id := range want {
				assertOf(t, lookup, pid, id)
			}
		})
	}
	wg.Wait()
}

func TestGone(t *testing.T) {
	lookup := NewResolver(newProc(t, tasks{
		10: {state: "Z"},
		11: {started: 100_001},
		12: {leader: 99},
		13: {comm: "just in time", started: 100_000},
	})).Begin()
	for _, pid := range []int{10, 11, 12, 99} {
		id, err := lookup.Of(pid)
		require.ErrorIs(t, err, ErrGone, pid)
		assert.Equal(t, model.Host, id)
	}
	assertOf(t, lookup, 13, model.Workload{Kind: model.KindProcess, Key: "just in time"})
}

func TestDamagedFileIsNamed(t *testing.T) {
	for _, name := range []string{"stat", "status", "cgroup"} {
		proc := newProc(t, tasks{10: {}})
		require.NoError(t, os.WriteFile(filepath.Join(proc, "10", name), []byte("junk"), 0o644))
		_, err := NewResolver(proc).Begin().Of(10)
		require.NotErrorIs(t, err, ErrGone)
		require.ErrorContains(t, err, "process 10: "+name+": ")
	}
}

func TestAnswersLastOneScrape(t *testing.T) {
	proc := newProc(t, tasks{10: inJob(1)})
	resolver := NewResolver(proc)
	first := resolver.Begin()
	assertOf(t, first, 10, job(1))
	inJob(2).write(t, proc, 10)
	assertOf(t, first, 10, job(1))
	assertOf(t, resolver.Begin(), 10, job(2))
}

func TestSLUID(t *testing.T) {
	const a, b = "/system.slice/slurmstepd.scope/sEKNKTV3WPV500", "/system.slice/slurmstepd.scope/sEKNKTV3WPV600"
	proc := newProc(t, tasks{
		10: {cgroup: a + "/step_batch/slurm", title: "slurmstepd: [42.batch]"},
		11: {cgroup: a + "/step_0/user/task_0", title: "slurmstepd: [666.0]"},
		12: {cgroup: a + "/step_0/slurm", title: "slurmstepd: [666.0]", uid: 1000},
		13: {cgroup: "/kubepods/pod" + podUID + a + "/step_0/slurm", title: "slurmstepd: [666.0]"},
		20: {cgroup: b + "/step_0/user/task_0"},
	})
	resolver := NewResolver(proc)
	assertOf(t, resolver.Begin(), 11, job(42))
	assertOf(t, resolver.Begin(), 20, model.Workload{Kind: model.KindSlurmJob, Key: "sEKNKTV3WPV600"})

	require.NoError(t, os.RemoveAll(filepath.Join(proc, "10")))
	assertOf(t, resolver.Begin(), 11, job(42)) // Known jobs cost no scan.

	task{cgroup: b + "/step_0/slurm", title: "slurmstepd: [43.0]"}.write(t, proc, 21)
	assertOf(t, resolver.Begin(), 20, job(43))
	assert.NotContains(t, *resolver.jobNumbers.Load(), jobKey{sluid: "sEKNKTV3WPV500"}, "an ended job is forgotten")
}

// A procfs that is mounted with subset=pid has no file but those of processes.
func TestProcfsWithOnlyProcesses(t *testing.T) {
	proc := newProc(t, tasks{10: {comm: "python3", started: 200_000}})
	require.NoError(t, os.Remove(filepath.Join(proc, "uptime")))
	assertOf(t, NewResolver(proc).Begin(), 10, model.Workload{Kind: model.KindProcess, Key: "python3"})
}

func TestProcfsThatAppearsLater(t *testing.T) {
	proc := filepath.Join(t.TempDir(), "proc")
	resolver := NewResolver(proc)
	assert.Equal(t, proc, resolver.Dir())
	_, err := resolver.Begin().Of(10)
	require.ErrorIs(t, err, ErrGone)

	inJob(1).write(t, proc, 10)
	assertOf(t, resolver.Begin(), 10, job(1))
}

func TestBootTime(t *testing.T) {
	root := t.TempDir()
	assert.WithinDuration(t, BootTime("/"), BootTime(root), time.Minute, "a copy without the file takes this machine's time")

	require.NoError(t, os.Mkdir(filepath.Join(root, "proc"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(root, "proc/stat"), []byte("cpu 1 2 3\nbtime 1700000000\n"), 0o644))
	assert.Equal(t, time.Unix(1700000000, 0), BootTime(root))
}

func FuzzCommandName(f *testing.F) {
	f.Add("python3")
	f.Add(") Z 1\n\xff")
	f.Add("\nTgid:\t12\n")
	f.Fuzz(func(t *testing.T, comm string) {
		name := commandName(comm)
		require.NotEmpty(t, name)
		require.True(t, utf8.ValidString(name))
		require.NotContains(t, name, "\n")

		// The name is in the stat file, where it must not pass for a state or a start time.
		lookup := NewResolver(newProc(t, tasks{10: {comm: comm, started: 100_000}})).Begin()
		assertOf(t, lookup, 10, model.Workload{Kind: model.KindProcess, Key: name})
	})
}
