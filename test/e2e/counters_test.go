//go:build linux

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	outOfBufferFile = "ports/1/hw_counters/out_of_buffer"
	onFirstDevice   = "rdma.device.name=mlx5_0"
	onSecondDevice  = "rdma.device.name=mlx5_1"
)

func TestTaggedCountersReachAnOTLPBackend(t *testing.T) {
	host := hosttest.New(t)
	device := host.MLX5("mlx5_0")
	device.Set(outOfBufferFile, "9007199254740993").Set("ports/1/counters/port_xmit_data", "1000").
		Set("ports/1/hw_counters/new_in_this_kernel", "5")
	host.MLX5("mlx5_1").Set(outOfBufferFile, "N/A (no PMA)")
	collector, sink := harness.Run(t, "root_path: "+host.Root+`
tags: ${env:JAX_MONITORING_TAGS}
device_tags: [{devices: [mlx5_0], tags: {rail: 0}}]
resource_attributes: {host.name: {override_value: gpu7}}`,
		harness.Env("JAX_MONITORING_TAGS=cluster=east, rail=none"))

	points := sink.At(0)
	first := points.One(t, "rdma.out_of_buffer")
	assert.Equal(t, pmetric.MetricTypeSum, first.Type)
	assert.EqualValues(t, 9007199254740993, first.Int, "a float64 cannot hold this")
	assert.Equal(t, harness.Attrs{"rdma.device.name": "mlx5_0", "rdma.port.number": "1", "rail": "0"}, first.Attrs)
	assert.Equal(t, harness.Attrs{"host.name": "gpu7", "service.name": "rdma", "service.instance.id": "gpu7", "cluster": "east"},
		first.Resource)
	assert.True(t, first.Start.Before(first.Time))
	assert.EqualValues(t, 4000, points.One(t, "rdma.port.io", onFirstDevice, "network.io.direction=transmit").Int)
	assert.EqualValues(t, 5, points.One(t, "rdma.driver.counter", "rdma.counter.name=new_in_this_kernel").Int)
	assert.EqualValues(t, 50_000_000_000, points.One(t, "rdma.port.speed", onSecondDevice, "rail=none").Int)

	device.Set(outOfBufferFile, "9007199254740995")
	later := sink.Next().One(t, "rdma.out_of_buffer")
	assert.EqualValues(t, 9007199254740995, later.Int)
	assert.Equal(t, first.Start, later.Start)

	device.Set("ports/1/state", "1: DOWN")
	sink.WaitValue(0, "rdma.port.up", onFirstDevice)
	assert.Contains(t, sink.WaitEvent("rdma.port.down", onFirstDevice, "cluster=east", "rail=0").Body, "mlx5_0")
	assert.LessOrEqual(t, len(collector.Warnings()), 1, "the unreadable counter is logged at most once")
}

func TestHostWithoutRDMAIsNoFault(t *testing.T) {
	host := hosttest.New(t)
	collector, sink := harness.Run(t, "root_path: "+host.Root)
	assert.Empty(t, sink.At(3).Find("", "rdma.device.name"))
	assert.Len(t, collector.Lines("No RDMA device"), 1)
	assert.Empty(t, collector.Warnings())

	host.MLX5("mlx5_0")
	sink.WaitValue(1, "rdma.port.up", onFirstDevice)
}
