//go:build lab

package lab_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const coreTaint = "/sys/module/ib_core/taint"

// NVIDIA's driver stack replaces the kernel's ib_core with a module of its own,
// which lacks the fixes that make it safe to list verbs objects.
func TestDriverStack(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		t.Run("no socket between scrapes", testNoSocketBetweenScrapes)
		t.Run("never", testListingIsOff)
		t.Run("replaced", testStackIsReplaced)
		t.Run("out of tree", testOutOfTreeCore)
		t.Run("always", testListingIsForced)
	})
}

// unloadDrivers removes every module that uses ib_core, and with them all devices.
func unloadDrivers(t *testing.T) {
	t.Helper()
	lab.Sh(t, `for module in simnic rdma_rxe rdma_ucm rdma_cm iw_cm ib_cm ib_uverbs; do
		[[ ! -d /sys/module/$module ]] || rmmod $module
	done`)
}

// loadOutOfTreeStack loads a copy of ib_core that the kernel takes for an out-of-tree module, and simnic.
func loadOutOfTreeStack(t *testing.T) {
	t.Helper()
	module, err := exec.Command("sh", "-c", `xz -dcf "$(modinfo -n ib_core)"`).Output()
	require.NoError(t, err)
	module = bytes.TrimSuffix(module, []byte("~Module signature appended~\n"))
	module = bytes.Replace(module, []byte("intree=Y"), []byte("copied=Y"), 1)
	path := filepath.Join(t.TempDir(), "ib_core.ko")
	require.NoError(t, os.WriteFile(path, module, 0o644))
	lab.Sh(t, "insmod %s; modprobe ib_uverbs; insmod /run/rdma-vm/simnic.ko", path)
	require.Contains(t, lab.ReadFile(t, coreTaint), "O")
}

// useOutOfTreeStack replaces the stack, unless an earlier subtest has done so.
func useOutOfTreeStack(t *testing.T) {
	t.Helper()
	if !strings.Contains(lab.ReadFile(t, coreTaint), "O") {
		unloadDrivers(t)
		lab.Sh(t, "rmmod ib_core")
		loadOutOfTreeStack(t)
	}
}

// watchDumps probes the kernel's handlers of the requests that list objects, until
// the test ends. The function that it returns gives the kinds that have been listed.
func watchDumps(t *testing.T) func() []string {
	t.Helper()
	const tracing = "/sys/kernel/debug/tracing"
	lab.Sh(t, `cd %s
		for kind in ctx qp cq pd mr srq cm_id; do echo "p:dumps/$kind nldev_res_get_${kind}_dumpit"; done >kprobe_events
		echo p:dumps/counter_set nldev_stat_get_dumpit >>kprobe_events
		echo 1 >events/dumps/enable`, tracing)
	t.Cleanup(func() { lab.Sh(t, "cd %s; echo 0 >events/dumps/enable; : >kprobe_events", tracing) })
	return func() []string {
		var kinds []string
		for line := range strings.Lines(lab.ReadFile(t, tracing+"/kprobe_profile")) {
			if fields := strings.Fields(line); fields[1] != "0" {
				kinds = append(kinds, fields[0])
			}
		}
		return kinds
	}
}

// assertOnlyContexts checks that a scrape has one workload, of which only the context is known.
func assertOnlyContexts(t *testing.T, points harness.Points, workload string) {
	t.Helper()
	own := points.Find("", "rdma.workload.kind")
	assert.Equal(t, []string{objectCount}, own.Find("", "rdma.device.name").Names())
	assert.Equal(t, map[string]int64{"ctx": 1}, valuesBy(t, own.Find(objectCount, "rdma.workload.name="+workload), "rdma.object.type"))
	assert.True(t, sourceUp(t, points, "workloads"))
}

// The collector is idle after its only scrape. A socket that it kept would hold a reference to ib_core.
func testNoSocketBetweenScrapes(t *testing.T) {
	adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 0)
	adapter.Hold(lab.Holder{Name: "trainer", QueuePairs: 1})
	references := lab.ReadFile(t, "/sys/module/ib_core/refcnt")
	collector, sink := harness.Run(t, "collection_interval: 1h\ntimeout: 1m")
	sink.At(0).One(t, queuePairCount) // Only netlink tells this.

	collector.Await("the scrape's sockets to close", func() bool {
		return !isScraping(t, collector) && lab.ReadFile(t, "/sys/module/ib_core/refcnt") == references
	})
}

func testListingIsOff(t *testing.T) {
	adapter := addAdapterWithSets(t, 0)
	adapter.Hold(lab.Holder{Name: "trainer", QueuePairs: 1})
	dumped := watchDumps(t)
	_, sink := harness.Run(t, unhurried+"workloads: {list_objects: never}")
	assertOnlyContexts(t, sink.At(1), "trainer")
	assert.Equal(t, []string{"ctx"}, dumped())
}

// This is what installing NVIDIA's stack does to a host on which the collector runs.
func testStackIsReplaced(t *testing.T) {
	adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 0)
	holder := adapter.Hold(lab.Holder{Name: "before", QueuePairs: 1})
	_, sink := harness.Run(t, unhurried)
	sink.WaitPoint(queuePairCount, "rdma.workload.name=before")
	holder.Stop()

	unloadDrivers(t)
	sink.WaitEvent("rdma.device.removed", adapter.On())
	sink.Next()
	lab.Sh(t, "rmmod ib_core")
	sink.Next()
	require.NoDirExists(t, "/sys/module/ib_core", "the collector loaded the module")

	loadOutOfTreeStack(t)
	adapter = lab.AddAdapter(t, 1, lab.InfiniBand, 0)
	adapter.Set("counters/port_rcv_data", 1000)
	adapter.Set("hw_counters/out_of_buffer", 7)
	adapter.Hold(lab.Holder{Name: "after", QueuePairs: 1})
	sink.WaitEvent("rdma.device.added", adapter.On())
	points := sink.Next()
	assert.EqualValues(t, 4000, points.One(t, "rdma.port.io", received).Int)
	assert.EqualValues(t, 7, points.One(t, "rdma.out_of_buffer").Int)
	assertOnlyContexts(t, points, "after")
	assert.Zero(t, adapter.Commands(lab.QueryQP), "the collector notices that the new module is not the kernel's own")
}

func testOutOfTreeCore(t *testing.T) {
	useOutOfTreeStack(t)
	adapter := addAdapterWithSets(t, 0)
	dumped := watchDumps(t)
	slurm := lab.Sh(t, `start_slurm >/dev/null 2>&1; echo "$SLURM_CONF"`)
	srun := lab.Background(t, `SLURM_CONF=%s exec srun sh -c 'echo "job=$SLURM_JOB_ID"; exec %s'`,
		slurm, strings.Join(adapter.HolderCommand(lab.Holder{Name: "trainer", QueuePairs: 2}), " "))
	job := strings.TrimPrefix(srun.WaitLog("job="), "job=")
	srun.WaitLog("ready")
	t.Cleanup(func() { lab.Sh(t, "SLURM_CONF=%s scancel %s", slurm, job) })

	collector, sink := harness.Run(t, unhurried, asNobodyWith())
	points := sink.At(1)
	assertOnlyContexts(t, points, job)
	assert.EqualValues(t, 2, points.One(t, "rdma.device.object.count", "rdma.object.type=qp").Int, "the summary is safe to ask for")

	adapter.Unplug()
	down := sink.WaitEvent("rdma.port.down", adapter.On())
	assert.Contains(t, down.Attrs["rdma.workloads"], strconv.Quote("slurm_job/"+job))
	assert.Contains(t, down.Body, "slurm_job/"+job)
	assert.Equal(t, []string{"ctx"}, dumped())
	assert.Zero(t, adapter.Commands(lab.QueryQP))
	assert.Empty(t, collector.Warnings())
}

func testListingIsForced(t *testing.T) {
	useOutOfTreeStack(t)
	adapter := addAdapterWithSets(t, 0)
	adapter.Hold(lab.Holder{Name: "trainer", QueuePairs: 2})
	dumped := watchDumps(t)
	_, sink := harness.Run(t, unhurried+"workloads: {list_objects: always}")
	assert.EqualValues(t, 2, sink.At(0).One(t, queuePairCount, "rdma.workload.name=trainer").Int)
	assert.Subset(t, dumped(), []string{"qp", "cq", "pd", "mr", "counter_set"})
}
