package nldevtest_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
)

func TestKernelAnswersFromItsData(t *testing.T) {
	port := nldevtest.Port{
		BindsCounterSets: true,
		Port:             nldev.Port{State: 4, PhysicalState: 5, LID: 7, HasLID: true, Interface: "ib0"},
		Counters:         []nldev.Counter{{Name: "out_of_buffer", Value: 3}},
	}
	queuePairs := []nldev.Object{{ID: 9, PID: 100, PD: 2, HasPD: true, Port: 1, State: "RTS"}}
	sets := []nldev.CounterSet{{ID: 4, Port: 1, PID: 100, QueuePairs: []uint32{9}, Counters: port.Counters}}
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{{
		Index: 3, Name: "mlx5_0", Ports: map[int]nldevtest.Port{1: port},
		Objects: map[nldev.ObjectType][]nldev.Object{nldev.QP: queuePairs}, CounterSets: sets,
	}}}
	conn, err := kernel.Dial()
	require.NoError(t, err)

	devices, err := conn.Devices()
	require.NoError(t, err)
	assert.Equal(t, []nldev.Device{{Index: 3, Name: "mlx5_0"}}, devices)

	binds, err := conn.BindsCounterSets(3, 1)
	require.NoError(t, err)
	assert.True(t, binds)

	state, err := conn.Port(3, 1)
	require.NoError(t, err)
	assert.Equal(t, port.Port, state)

	var counters []nldev.Counter
	require.NoError(t, conn.PortCounters(3, 1, func(name []byte, value uint64) {
		counters = append(counters, nldev.Counter{Name: string(name), Value: value})
	}))
	assert.Equal(t, port.Counters, counters)

	summary, err := conn.Summary(3)
	require.NoError(t, err)
	assert.Contains(t, summary, nldev.ObjectCount{Type: nldev.QP, Count: 1})

	var objects []nldev.Object
	require.NoError(t, conn.Objects(3, nldev.QP, func(o nldev.Object) { objects = append(objects, o) }))
	assert.Equal(t, queuePairs, objects)

	gotSets, err := conn.CounterSets(3)
	require.NoError(t, err)
	assert.Equal(t, sets, gotSets)

	assert.Equal(t, 7, kernel.Requests())
	assert.Equal(t, 1, kernel.Open())
	require.NoError(t, conn.Close())
	assert.Zero(t, kernel.Open())
}

func TestInterceptSeesAndRefusesRequests(t *testing.T) {
	var seen []nldevtest.Request
	kernel := &nldevtest.Kernel{Intercept: func(r nldevtest.Request) syscall.Errno {
		seen = append(seen, r)
		return syscall.EIO
	}}
	conn, err := kernel.Dial()
	require.NoError(t, err)

	require.ErrorIs(t, conn.PortCounters(3, 2, nil), syscall.EIO)
	require.ErrorIs(t, conn.Objects(4, nldev.MR, nil), syscall.EIO)
	assert.Equal(t, []nldevtest.Request{
		{Method: nldevtest.PortCounters, Device: 3, Port: 2},
		{Method: nldevtest.Objects, Device: 4, Type: nldev.MR},
	}, seen)
}
