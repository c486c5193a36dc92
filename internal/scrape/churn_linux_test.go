//go:build lab

package scrape

import (
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
)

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
	synctest.Test(t, testChurn)
}

func testChurn(t *testing.T) {
	const scrapes, settled, early, pid = 10_000, 5_000, 10, jobNumber
	host := hosttest.New(t)
	kernel := &nldevtest.Kernel{Devices: make([]nldevtest.Device, 2)}
	objects := usedByJob(host)
	plug := func(slot, n int) *hosttest.Device {
		name := fmt.Sprint("dev", n)
		d := host.Device(name)
		d.Set("ports/1/counters/symbol_error", "N/A (no PMA)")
		kernel.Devices[slot] = kernelDevice(n, name, outOfBuffer)
		kernel.Devices[slot].Objects = objects
		return d
	}
	plug(0, 0)
	passing := plug(1, 1)

	r := newRig(t, host, withNetlink(kernel))
	var heap int64
	var files int
	for i := range scrapes {
		host.Process(pid, hosttest.JobCgroup(i+1))
		kernel.Update(func() {
			kernel.Devices[0].CounterSets = []nldev.CounterSet{{ID: uint32(i), Port: 1, PID: pid, Counters: []nldev.Counter{outOfBuffer}}}
			if i%2 == 1 && i > 1 {
				passing.Unregister()
				passing = plug(1, i)
			}
		})
		snap := r.collect()
		r.takeEvents()
		r.logs.TakeAll()
		require.Len(t, snap.Devices, 2)
		require.Len(t, snap.Devices[1].Users, 1)
		require.Equal(t, fmt.Sprint(i+1), snap.Devices[1].Users[0].Workload.Key)
		// A file that gives no value is closed for a while each time that its device
		// is listed again. So the bound is the most descriptors of the early scrapes.
		if i < early {
			files = max(files, openFiles(t))
		}
		if i == settled {
			heap = liveHeap()
		}
	}
	// Keeping 64 bytes of each workload or 128 of each device would exceed this.
	assert.Less(t, liveHeap()-heap, int64(300<<10))
	assert.LessOrEqual(t, openFiles(t), files)
	synctest.Wait()
	assert.Zero(t, kernel.Open())
	runtime.KeepAlive(r)
}
