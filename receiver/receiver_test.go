//go:build linux

package receiver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/metric/metricdata/metricdatatest"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/metadatatest"
)

const quick = "collection_interval: 10ms\ninitial_delay: 0s\n"

// start runs a receiver for the pipelines that are not nil, until stop is called
// or the test ends.
func start(t *testing.T, cfg *Config, metrics consumer.Metrics, logs consumer.Logs) (stop func()) {
	t.Helper()
	factory := NewFactory()
	set, _ := observedSettings()
	var parts []component.Component
	add := func(part component.Component, err error) {
		require.NoError(t, err)
		parts = append(parts, part)
	}
	if metrics != nil {
		add(factory.CreateMetrics(t.Context(), set, cfg, metrics))
	}
	if logs != nil {
		add(factory.CreateLogs(t.Context(), set, cfg, logs))
	}
	for _, part := range parts {
		require.NoError(t, part.Start(t.Context(), componenttest.NewNopHost()))
	}
	stop = func() {
		for _, part := range parts {
			assert.NoError(t, part.Shutdown(context.Background()))
		}
	}
	t.Cleanup(stop)
	return stop
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, time.Millisecond)
}

func TestMissingRootPathIsAnErrorAtStart(t *testing.T) {
	set, _ := observedSettings()
	for _, root := range []string{filepath.Join(t.TempDir(), "nowhere"), "/dev/null"} {
		r, err := NewFactory().CreateMetrics(t.Context(), set, configFor(t, root, ""), consumertest.NewNop())
		require.NoError(t, err)
		err = r.Start(t.Context(), componenttest.NewNopHost())
		require.ErrorContains(t, err, "root_path")
		require.ErrorContains(t, err, root)
		require.NoError(t, r.Shutdown(t.Context()))
	}
}

func TestBothPipelinesShareOneRead(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0").Set("ports/1/counters/symbol_error", "65535")
	opened := spy(t, d.Path+"/ports/1/counters", unix.IN_OPEN)
	metrics, logs := &consumertest.MetricsSink{}, &consumertest.LogsSink{}
	stop := start(t, configFor(t, host.Root, quick), metrics, logs)
	await(t, func() bool { return len(metrics.AllMetrics()) >= 3 })
	stop()

	assert.Equal(t, 1, logs.LogRecordCount())
	times := 0
	for _, name := range opened() {
		if name == "symbol_error" {
			times++
		}
	}
	assert.Equal(t, 1, times)
}

func TestLogsPipelineAlone(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	d.Set("ports/1/state", "1: DOWN")
	opened := spy(t, d.Path, unix.IN_OPEN)
	logs := &consumertest.LogsSink{}
	stop := start(t, configFor(t, host.Root, quick+"health: {expect: [{devices: [mlx5_0], speed_gbps: 800}]}"), nil, logs)
	d.Set("ports/1/state", "4: ACTIVE")
	await(t, func() bool { return logs.LogRecordCount() > 0 })
	stop()
	assert.NotContains(t, opened(), "ports/1/hw_counters/out_of_buffer")
}

func TestTimeoutDoesNotReachTheExporter(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0").Block("ports/1/rate")
	results := make(chan error, 1)
	next, err := consumer.NewMetrics(func(ctx context.Context, _ pmetric.Metrics) error {
		results <- ctx.Err()
		return nil
	})
	require.NoError(t, err)
	start(t, configFor(t, host.Root, "{collection_interval: 1h, initial_delay: 0s, timeout: 50ms}"), next, nil)
	assert.NoError(t, <-results)
}

// The test hangs if it fails.
func TestShutdownDoesNotWaitForABlockedRead(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	d.Block("ports/1/rate")
	read := spy(t, d.Path, unix.IN_ACCESS)
	metrics := &consumertest.MetricsSink{}
	stop := start(t, configFor(t, host.Root, "{initial_delay: 0s, timeout: 24h}"), metrics, nil)
	await(t, func() bool { return len(read()) > 0 })
	stop()
	assert.Empty(t, metrics.AllMetrics(), "an interrupted scrape sends nothing")
}

func TestStuckLogsPipelineDoesNotDelayMetrics(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0").Set("ports/1/counters/symbol_error", "65535")
	var stuck atomic.Bool
	release := make(chan struct{})
	defer close(release)
	logs, err := consumer.NewLogs(func(context.Context, plog.Logs) error {
		stuck.Store(true)
		<-release
		return errors.New("down")
	})
	require.NoError(t, err)
	metrics := &consumertest.MetricsSink{}
	start(t, configFor(t, host.Root, quick), metrics, logs)
	await(t, func() bool { return stuck.Load() && len(metrics.AllMetrics()) > 5 })
}

func TestTwoReceiversWithDifferentRoots(t *testing.T) {
	var sinks [2]consumertest.MetricsSink
	for i := range sinks {
		host := hosttest.New(t)
		for range i {
			host.MLX5("filler").Unregister() // Gives the hosts different verbs devices.
		}
		d := host.MLX5("mlx5_0")
		d.Port(2 + i)
		d.Set("ports/1/counters/symbol_error", fmt.Sprint(i))
		start(t, configFor(t, host.Root, quick), &sinks[i], nil)
		// Each edit makes the receiver ask rdmamap again.
		done := make(chan struct{})
		go func() {
			defer close(done)
			for len(sinks[i].AllMetrics()) < 20 {
				host.Replace("sys/class/infiniband/mlx5_0/node_desc", "x")
				time.Sleep(time.Millisecond)
			}
		}()
		defer func() { <-done }()
	}
	await(t, func() bool { return len(sinks[0].AllMetrics()) >= 20 && len(sinks[1].AllMetrics()) >= 20 })
	for i := range sinks {
		for _, metrics := range sinks[i].AllMetrics()[:20] {
			got := emittest.Flatten(t, metrics)
			assert.EqualValues(t, i, got.One(t, "rdma.symbol_error").Value)
			got.One(t, "rdma.port.up", fmt.Sprint("rdma.port.number=", 2+i))
			got.One(t, "rdma.device.info", fmt.Sprint("uverbs", i))
		}
	}
}

func TestRestartsLeaveNoDescriptors(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	cycle := func() int {
		sink := &consumertest.MetricsSink{}
		stop := start(t, configFor(t, host.Root, quick), sink, consumertest.NewNop())
		await(t, func() bool { return sink.DataPointCount() > 0 })
		stop()
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(open)
	}
	before := cycle()
	for range 20 {
		cycle()
	}
	// A scrape that a shutdown interrupts closes its files a moment later.
	await(t, func() bool { return cycle() <= before })
}

func TestStopDoesNotWaitLongForAPipelineThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		host.MLX5("mlx5_0").Set("ports/1/counters/symbol_error", "65535")
		hang := func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		metrics, err := consumer.NewMetrics(func(ctx context.Context, _ pmetric.Metrics) error { return hang(ctx) })
		require.NoError(t, err)
		logs, err := consumer.NewLogs(func(ctx context.Context, _ plog.Logs) error { return hang(ctx) })
		require.NoError(t, err)
		stop := start(t, configFor(t, host.Root, ""), metrics, logs)
		time.Sleep(time.Minute)
		began := time.Now()
		stop()
		assert.LessOrEqual(t, time.Since(began), drainTimeout+time.Second)
	})
}

// statusRecorder is a Collector that notes the statuses that it is told of.
type statusRecorder struct {
	component.Host
	statuses []componentstatus.Status
}

func (h *statusRecorder) Report(event *componentstatus.Event) {
	h.statuses = append(h.statuses, event.Status())
}

func TestCollectorIsToldOfFailuresAndDurations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		d := host.MLX5("mlx5_0")
		telemetry, collector := componenttest.NewTelemetry(), &statusRecorder{Host: componenttest.NewNopHost()}
		set, _ := observedSettings()
		set.MeterProvider = telemetry.NewTelemetrySettings().MeterProvider
		r, err := NewFactory().CreateMetrics(t.Context(), set, configFor(t, host.Root, ""), consumertest.NewNop())
		require.NoError(t, err)
		require.NoError(t, r.Start(t.Context(), collector))
		for _, value := range []string{"0", "bad", "bad", "0"} {
			d.Set("ports/1/counters/symbol_error", value)
			time.Sleep(15 * time.Second)
		}
		require.NoError(t, r.Shutdown(t.Context()))

		assert.Equal(t, []componentstatus.Status{componentstatus.StatusRecoverableError, componentstatus.StatusOK}, collector.statuses)
		of := func(source string) attribute.Set {
			return attribute.NewSet(attribute.String("receiver", set.ID.String()), attribute.String("source", source))
		}
		metadatatest.AssertEqualRdmaSourceFailures(t, telemetry,
			[]metricdata.DataPoint[int64]{{Attributes: of("inventory")}, {Attributes: of("device"), Value: 2}, {Attributes: of("cable")}},
			metricdatatest.IgnoreTimestamp())
		durations, err := telemetry.GetMetric("otelcol_rdma_source_duration")
		require.NoError(t, err)
		assert.EqualValues(t, 4, durations.Data.(metricdata.Histogram[float64]).DataPoints[0].Count)
		require.NoError(t, telemetry.Shutdown(t.Context()))
	})
}
