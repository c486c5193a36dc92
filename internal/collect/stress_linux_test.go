package collect

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/health"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

func TestLowDescriptorLimitCostsNoValue(t *testing.T) {
	const limit = 128
	host := hosttest.New(t)
	for i := range 16 {
		host.MLX5(fmt.Sprint("mlx5_", i))
	}
	r := newRig(t, everything(host), nil, limit)
	before := openFiles(t)
	for range 3 {
		for _, d := range r.collect().Devices {
			assert.Len(t, values(d), hosttest.MLX5Counters)
		}
	}
	kept := openFiles(t) - before
	assert.Positive(t, kept)
	assert.LessOrEqual(t, kept, limit/2)
}

func TestManyDevicesBlockedAtOnce(t *testing.T) {
	const blocked = 40
	host := hosttest.New(t)
	var releases []func()
	for i := range blocked {
		port := host.Device(fmt.Sprint("blocked", i)).Port(1)
		for _, name := range []string{"a", "b", "c", "d"} {
			releases = append(releases, port.Block("hw_counters/"+name))
		}
	}
	host.MLX5("well")
	before := runtime.NumGoroutine()
	r := newRig(t, everything(host), nil, ample)
	for range 20 {
		snap := r.collectWithin(3 * time.Second)
		require.Len(t, snap.Devices, blocked+1)
		assert.Len(t, values(snap.Devices[blocked]), hosttest.MLX5Counters)
		assert.Positive(t, snap.Devices[0].ReadErrors.Value)
	}
	const ending = 5 // Goroutines that have done their work may not have exited yet.
	assert.LessOrEqual(t, runtime.NumGoroutine()-before, blocked*guard.MaxBlocked+ending)

	for _, release := range releases {
		release()
	}
	assert.Eventually(t, func() bool {
		d := r.collect().Devices[0]
		return len(d.Ports) == 1 && d.Ports[0].State.Valid
	}, time.Minute, time.Millisecond)
}

// On a live kernel no edit of the tree closes them.
func TestFilesOfAnAbsentDeviceAreClosed(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	r := newRig(t, everything(host), nil, ample)
	before := openFiles(t)
	r.collect()
	require.Greater(t, openFiles(t), before+hosttest.MLX5Counters)
	r.devices.endScrape(time.Now(), true)
	assert.LessOrEqual(t, openFiles(t), before)
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// In every scrape one workload ends and another begins, and in every second a
// device is replaced by one with a new name. Removed devices are remembered up
// to a limit, so memory is compared from when that has been reached.
func TestChurnLeavesMemoryAndDescriptorsFlat(t *testing.T) {
	const scrapes, settled, pid = 10_000, 5_000, 7
	host := hosttest.New(t)
	kernel := &nldevtest.Kernel{Devices: make([]nldevtest.Device, 2)}
	plug := func(slot, n int) *hosttest.Device {
		name := fmt.Sprint("dev", n)
		d := host.Device(name)
		d.Set("ports/1/counters/symbol_error", "N/A (no PMA)")
		kernel.Devices[slot] = kernelDevice(n, name, outOfBuffer)
		kernel.Devices[slot].Objects = usedBy(pid)
		return d
	}
	plug(0, 0)
	passing := plug(1, 1)
	stat, err := os.ReadFile("/proc/self/stat")
	require.NoError(t, err)
	process := host.Mkdir(fmt.Sprint("proc/", pid)).Set("stat", string(stat))

	r := newRig(t, everything(host), kernel, ample)
	r.usage.resolver = workload.NewResolver(host.Root + "/proc")
	monitor := health.NewMonitor(health.DefaultConfig())
	var heap int64
	var files int
	for i := range scrapes {
		process.Set("cgroup", fmt.Sprintf("0::/system.slice/slurmstepd.scope/job_%d/step_0/user/task_0", i+1))
		kernel.Update(func() {
			kernel.Devices[0].CounterSets = []nldev.CounterSet{{ID: uint32(i), Port: 1, PID: pid, Counters: []nldev.Counter{outOfBuffer}}}
			if i%2 == 1 && i > 1 {
				passing.Unregister()
				passing = plug(1, i)
			}
		})
		snap := r.collect()
		monitor.Observe(snap)
		r.logs.TakeAll()
		require.Len(t, snap.Devices, 2)
		require.Len(t, snap.Devices[1].Users, 1)
		require.Equal(t, fmt.Sprint(i+1), snap.Devices[1].Users[0].Workload.Key)
		if i == settled {
			heap, files = liveHeap(), openFiles(t)
		}
	}
	// Keeping 64 bytes of each workload or 128 of each device would exceed this.
	assert.Less(t, liveHeap()-heap, int64(300<<10))
	assert.LessOrEqual(t, openFiles(t), files)
	assert.LessOrEqual(t, kernel.Open(), 8)
	runtime.KeepAlive(monitor)
}
