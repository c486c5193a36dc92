//go:build lab

package lab_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const (
	queuePairCount = "rdma.workload.queue_pair.count"
	// heldBytes is what hold registers on each device.
	heldBytes = 64 << 10
	// unhurried lets an emulated guest on a busy machine finish every scrape.
	unhurried = "collection_interval: 1s\ntimeout: 1m\n"
)

// hold starts a process that holds queue pairs, such as "rxe0 3 rxe1 5".
func hold(t *testing.T, arguments string) *harness.Process {
	t.Helper()
	process := harness.StartProcess(t, exec.Command(os.Getenv("RDMA_LAB_HOLD"), strings.Fields(arguments)...))
	process.WaitLog("holding")
	return process
}

// asNobodyWith runs the collector as an ordinary user with only these capabilities.
func asNobodyWith(capabilities ...string) harness.Option {
	set := strings.Join(append([]string{"-all"}, capabilities...), ",+")
	return harness.Under("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs",
		"--bounding-set="+set, "--inh-caps="+set, "--ambient-caps="+set)
}

// valuesBy returns the points' values by one attribute, which must tell them apart.
func valuesBy(t *testing.T, points harness.Points, key string) map[string]int64 {
	t.Helper()
	values := map[string]int64{}
	for _, point := range points {
		require.NotContains(t, values, point.Attrs[key], "among:\n%v", points)
		values[point.Attrs[key]] = point.Int
	}
	return values
}

func byDevice(t *testing.T, points harness.Points) map[string]int64 {
	t.Helper()
	return valuesBy(t, points, "rdma.device.name")
}

// hardwareCounters returns the points that `rdma statistic` has too, by its names.
func hardwareCounters(t *testing.T, points harness.Points) map[string]int64 {
	t.Helper()
	values := valuesBy(t, points.Find("rdma.driver.counter"), "rdma.counter.name")
	for _, name := range []string{"duplicate_request", "link_downed"} {
		values[name] = points.One(t, "rdma."+name).Int
	}
	return values
}

func sourceUp(t *testing.T, points harness.Points, source string) bool {
	t.Helper()
	return points.One(t, "rdma.source.up", "rdma.source.name="+source).Int == 1
}

func awaitNone(sink *harness.Sink, conditions ...string) harness.Points {
	return sink.Wait("the end of "+strings.Join(conditions, " "), func(points harness.Points) bool {
		return len(points.Find("", conditions...)) == 0
	})
}

func TestSharedDevices(t *testing.T) {
	lab.BuildProgram(t, "hold")
	for kernel, setup := range map[lab.Kernel]string{lab.Linux61: "use_cgroup_v1", lab.Linux612: ""} {
		t.Run(string(kernel), func(t *testing.T) {
			t.Parallel()
			lab.Run(t, lab.Guest{Kernel: kernel, Setup: setup}, func(t *testing.T) { //nolint:thelper // This is the test itself.
				lab.AddPair(t, 0)
				collector, sink := harness.Run(t, unhurried, asNobodyWith())
				t.Run("processes", func(t *testing.T) { testProcessesAreSummed(t, sink) })
				t.Run("thread", func(t *testing.T) { testObjectsOutliveTheirThread(t, sink) })
				t.Run("slurm", func(t *testing.T) { testSlurmJobs(t, sink) })
				assert.Empty(t, collector.Warnings())
				collector.Stop()
				t.Run("old kernel", testOldKernel)
				t.Run("limit", testWorkloadLimit)
				t.Run("pid namespace", testOtherPIDNamespace)
			})
		})
	}
}

// Both of the lab's kernels can list objects safely, so setarch makes the
// collector see a version that cannot.
func testOldKernel(t *testing.T) {
	hold(t, "rxe0 3")
	_, sink := harness.Run(t, unhurried, harness.Under("setarch", "--uname-2.6"))
	assertOnlyContexts(t, sink.At(0), "hold")
}

func testProcessesAreSummed(t *testing.T, sink *harness.Sink) {
	t.Helper()
	first, second := hold(t, "rxe0 3 rxe1 5"), hold(t, "rxe0 700") // more than one batch of a dump
	lab.PingPong(t, "rxe0", "rxe1", 20)

	points := sink.Next()
	own := points.Find("", "rdma.workload.kind=process", "rdma.workload.name=hold")
	assert.Equal(t, map[string]int64{"rxe0": 703, "rxe1": 5},
		byDevice(t, own.Find(queuePairCount, "rdma.port.number=1", "rdma.queue_pair.state=INIT")))
	assert.Equal(t, map[string]int64{"rxe0": 2 * heldBytes, "rxe1": heldBytes}, byDevice(t, own.Find("rdma.workload.memory.usage")))
	assert.Equal(t, map[string]int64{"ctx": 2, "pd": 2, "cq": 2, "srq": 2, "mr": 2, "qp": 703},
		valuesBy(t, own.Find("rdma.workload.object.count", "rdma.device.name=rxe0"), "rdma.object.type"))

	// The device's totals, which include the kernel's one queue pair, are the host's alone.
	assert.Equal(t, []string{"rdma.workload.memory.usage", "rdma.workload.object.count", queuePairCount}, own.Find("", "rdma.device.name").Names())
	host := points.Find("", "!rdma.workload.kind", "rdma.device.name=rxe0")
	assert.EqualValues(t, 704, host.One(t, "rdma.device.object.count", "rdma.object.type=qp").Int)
	assert.Equal(t, lab.Statistics(t)["rxe0"], hardwareCounters(t, host))

	second.Stop()
	assert.Equal(t, map[string]int64{"rxe0": 3, "rxe1": 5}, byDevice(t, sink.Next().Find(queuePairCount)))
	first.Stop()
	awaitNone(sink, "rdma.workload.kind")
}

func testObjectsOutliveTheirThread(t *testing.T, sink *harness.Sink) {
	t.Helper()
	hold(t, "-t rxe0 4")
	own := sink.Next().Find("", "rdma.workload.name=hold")
	assert.EqualValues(t, 4, own.One(t, queuePairCount).Int)
	assert.EqualValues(t, heldBytes, own.One(t, "rdma.workload.memory.usage").Int)
}

func testSlurmJobs(t *testing.T, sink *harness.Sink) {
	t.Helper()
	environment := "export SLURM_CONF=" + lab.Sh(t, `start_slurm >/dev/null 2>&1; echo "$SLURM_CONF"`) + "\n"
	srun := func(tasks int, arguments string) (job string) {
		process := lab.Background(t, `%sexec srun -n %d sh -c 'echo "job=$SLURM_JOB_ID"; exec "$RDMA_LAB_HOLD" %s'`,
			environment, tasks, arguments)
		process.Await("the tasks to start", func() bool { return len(process.Lines("holding")) == tasks })
		return strings.TrimPrefix(process.WaitLog("job="), "job=")
	}
	wide, narrow := srun(2, "rxe0 3 rxe1 5"), srun(1, "rxe1 7")

	points := sink.Next().Find(queuePairCount)
	assert.Len(t, points, 3)
	points = points.Find("", "rdma.workload.kind=slurm_job")
	assert.Equal(t, map[string]int64{"rxe0": 6, "rxe1": 10}, byDevice(t, points.Find("", "slurm.job.id="+wide)))
	assert.Equal(t, map[string]int64{"rxe1": 7}, byDevice(t, points.Find("", "slurm.job.id="+narrow)))

	lab.Sh(t, "%sscancel %s", environment, wide)
	assert.Equal(t, []string{narrow}, awaitNone(sink, "slurm.job.id="+wide).Values("slurm.job.id"))
	lab.Sh(t, "%sscancel %s", environment, narrow)
	awaitNone(sink, "rdma.workload.kind")
}

func testWorkloadLimit(t *testing.T) {
	collector, sink := harness.Run(t, unhurried+"workloads: {limit: 1}")
	hold(t, "rxe0 3")
	sink.WaitValue(3, queuePairCount, "rdma.workload.name=hold")
	for _, name := range []string{"second", "third"} {
		lab.Background(t, `ln -s "$RDMA_LAB_HOLD" /run/%[1]s; exec /run/%[1]s rxe0 10`, name).WaitLog("holding")
	}

	points := sink.Next().Find(queuePairCount)
	assert.Equal(t, []string{"hold", "other"}, points.Values("rdma.workload.name"))
	assert.EqualValues(t, 20, points.One(t, "", "rdma.workload.name=other").Int)
	assert.Len(t, collector.Lines("workloads.limit"), 1)
}

// The kernel names no process to a reader in another pid namespace.
func testOtherPIDNamespace(t *testing.T) {
	hold(t, "rxe0 3")
	collector, sink := harness.Run(t, unhurried, harness.Under("unshare", "--pid", "--fork", "--mount-proc"))
	collector.WaitLog("hostPID")

	points := sink.Next()
	assert.Empty(t, points.Values("rdma.workload.kind"))
	assert.False(t, sourceUp(t, points, "workloads"))
	device := points.Find("", "rdma.device.name=rxe0")
	assert.EqualValues(t, 4, device.One(t, "rdma.device.object.count", "rdma.object.type=qp").Int)
	assert.Equal(t, lab.Statistics(t)["rxe0"], hardwareCounters(t, device))
	assert.Len(t, collector.Lines("hostPID"), 1)
}
