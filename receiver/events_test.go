//go:build linux

package receiver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
)

func records(batches ...plog.Logs) (all []plog.LogRecord) {
	for _, logs := range batches {
		for _, rl := range logs.ResourceLogs().All() {
			for _, record := range rl.ScopeLogs().At(0).LogRecords().All() {
				all = append(all, record)
			}
		}
	}
	return all
}

func TestEachChangeGivesOneEvent(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	host.MLX5("unused").Down(1).Remove("counters")
	r := newRig(t, host.Root, "{tags: {cluster: east}, device_tags: [{devices: [mlx5_0], tags: {rail: 3}}], health: {flap_count: 2}}")
	var other *hosttest.Device
	for _, change := range []func(){
		func() {},
		func() { d.Set("ports/1/state", "") }, // A failed read is no change.
		func() { d.Replace("ports/1/state", "1: DOWN").Set("ports/1/counters/link_downed", "1") },
		func() { d.Set("ports/1/state", "4: ACTIVE") },
		func() { d.Set("ports/1/counters/link_downed", "2") },
		func() { d.Set("ports/1/rate", "100 Gb/sec (1X NDR)") },
		func() { d.Set("ports/1/rate", "400 Gb/sec (4X NDR)") },
		func() { d.Set("ports/1/counters/symbol_error", "65535") },
		func() { other = host.MLX5("mlx5_1") },
		func() { other.Unregister() },
	} {
		change()
		r.scrape()
		r.scrape()
	}
	want := []string{
		"ERROR rdma.port.down", "INFO rdma.port.up", "WARN rdma.port.bounced", "WARN rdma.port.flapping", "WARN rdma.port.degraded",
		"INFO rdma.port.recovered", "WARN rdma.counter.saturated", "WARN rdma.port.failing", "INFO rdma.device.added", "WARN rdma.device.removed",
	}
	await(t, func() bool { return r.events.LogRecordCount() >= len(want) })
	all := records(r.events.AllLogs()...)
	var got []string
	for _, record := range all {
		got = append(got, record.SeverityText()+" "+record.EventName())
		assert.Contains(t, record.Body().Str(), emittest.Text(record.Attributes())["rdma.device.name"])
	}
	require.Equal(t, want, got)
	assert.Equal(t, map[string]string{"rdma.device.name": "mlx5_0", "rdma.port.number": "1", "rdma.fault.reason": "no_link", "rdma.fault.scope": "node", "rdma.workloads": "[]", "rail": "3"}, emittest.Text(all[0].Attributes()))
	assert.Equal(t, "east", emittest.Text(r.events.AllLogs()[0].ResourceLogs().At(0).Resource().Attributes())["cluster"])
}

func TestDeviceInAPodThatCannotBeSeenIsNotRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		host.Set("sys/module/ib_core/parameters/netns_mode", "N")
		d := host.MLX5("mlx5_0")
		w := &wire{rig: newRig(t, host.Root, "health: {expect: [{devices: [mlx5_0]}]}", inBubble)}
		// The kernel hides the device's directory, and leaves the one that holds it.
		hidden := filepath.Join(t.TempDir(), "device")
		lend := func() {
			host.Remove("sys/class/infiniband/mlx5_0")
			require.NoError(t, os.Rename(d.Path, hidden))
		}
		require.Empty(t, w.run(time.Minute))
		lend()
		require.Empty(t, w.run(time.Hour))
		assert.Zero(t, w.scrape().One(t, "rdma.device.missing").Value)

		require.NoError(t, os.Rename(hidden, d.Path))
		host.Link("sys/class/infiniband/mlx5_0", d.Dir)
		d.Down(1).Set("counters/link_downed", "1")
		require.Empty(t, w.run(30*time.Second), "a port that comes back has time to come up")
		d.Port(1)
		require.Empty(t, w.run(time.Minute))

		lend()
		require.Empty(t, w.run(time.Minute))
		d.PCI.Remove("infiniband") // The function and its driver are still there.
		requireOne(t, w.run(time.Minute), "mlx5_0 was removed")
		assert.EqualValues(t, 1, w.scrape().One(t, "rdma.device.missing").Value)
	})
}

func TestBodyOfAnEventNamesTheJob(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	kernel := kernelWithJob(host, "")
	r := newRig(t, host.Root, "", withNetlink(kernel))
	r.scrape()
	kernel.Update(func() { kernel.Devices[0].Ports[1] = nldevtest.Port{Port: nldev.Port{State: 1}} })
	r.scrape()
	await(t, func() bool { return r.events.LogRecordCount() > 0 })
	assert.Equal(t, "mlx5_0 port 1 is down: it has no link; check the cable and the switch port. Used by slurm_job/7", records(r.events.AllLogs()...)[0].Body().Str())
}

func TestRefusedEventIsTriedAgain(t *testing.T) {
	for _, permanent := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			host := hosttest.New(t)
			host.MLX5("mlx5_0").Set("ports/1/counters/symbol_error", "65535")
			sink, began := &consumertest.LogsSink{}, time.Now()
			next, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
				refusal := errors.New("memory is short")
				switch {
				case time.Since(began) > time.Minute:
					return sink.ConsumeLogs(ctx, logs)
				case permanent:
					return consumererror.NewPermanent(refusal)
				}
				logs.ResourceLogs().RemoveIf(func(plog.ResourceLogs) bool { return true }) // The pipeline owns them.
				return refusal
			})
			require.NoError(t, err)
			start(t, configFor(t, host.Root, ""), nil, next)
			time.Sleep(2 * time.Minute)
			assert.Equal(t, !permanent, sink.LogRecordCount() == 1)
		})
	}
}

func TestExpectationThatMatchesNothingIsLoggedOnce(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	r := newRig(t, host.Root, "health: {expect: [{devices: [mlx5_0]}, {devices: ['ib*']}]}")
	r.scrape()
	r.scrape()
	host.MLX5("ib0")
	r.scrape()
	r.scrape()
	logged := r.log.FilterFieldKey("devices").FilterMessageSnippet("health.expect").All()
	require.Len(t, logged, 1)
	assert.Equal(t, "[ib*]", fmt.Sprint(logged[0].ContextMap()["devices"]))
	assert.Equal(t, 1, r.log.FilterField(zap.String("problem", logged[0].Message)).Len())
}
