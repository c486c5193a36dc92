package scrape

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

func TestLowDescriptorLimitCostsNoValue(t *testing.T) {
	const limit = 128
	host := hosttest.New(t)
	for i := range 16 {
		host.MLX5(fmt.Sprint("mlx5_", i))
	}
	s := withNetlink(nil)
	s.kernel.Budget = descriptors.New(limit)
	r := newRig(t, host, s)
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
	r := newRig(t, host, withNetlink(nil))
	for range 20 {
		ctx, cancel := hosttest.UntilIdle(t.Context())
		snap, _ := r.Scrape(ctx)
		cancel()
		require.Len(t, snap.Devices, blocked+1)
		assert.Len(t, values(snap.Devices[blocked]), hosttest.MLX5Counters)
		assert.Positive(t, snap.Devices[0].ReadErrors.Value)
		assert.True(t, snap.Devices[0].Ports[0].State.Valid)
	}
	const waiting = 1 // Eventually has a goroutine of its own.
	assert.Eventually(t, func() bool { return runtime.NumGoroutine()-before <= blocked*steps.MaxRunning+waiting }, time.Minute, time.Millisecond)

	for _, release := range releases {
		release()
	}
	assert.Eventually(t, func() bool {
		d := r.collect().Devices[0]
		return len(d.Ports) == 1 && d.Ports[0].State.Valid
	}, time.Minute, time.Millisecond)
}

func TestFilesOfAnAbsentDeviceAreClosed(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	r := newRig(t, host, withNetlink(nil))
	before := openFiles(t)
	r.collect()
	require.Greater(t, openFiles(t), before+hosttest.MLX5Counters)
	d.Unregister()
	r.collect()
	assert.LessOrEqual(t, openFiles(t), before)
}
