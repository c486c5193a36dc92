//go:build linux

package receiver

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/source/linkwatch"
)

func TestEarlyScrapeIsDeliveredAndCountedLikeATimedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		d, _ := host.RoCE("mlx5_0", "eth0")
		links := make(stream[[]string])
		r := newRig(t, host.Root, "collection_interval: 1h", inBubble, func(m *machine.Machine) {
			m.ListenLinks = func() (linkwatch.Listener, error) { return links, nil }
		})
		sink, own := &consumertest.MetricsSink{}, componenttest.NewTelemetry()
		r.receiver.nextMetrics, r.receiver.settings.TelemetrySettings = sink, own.NewTelemetrySettings()
		controller, err := r.receiver.newController()
		require.NoError(t, err)
		require.NoError(t, controller.Start(t.Context(), componenttest.NewNopHost()))
		t.Cleanup(func() {
			r.receiver.stopScraping()
			assert.NoError(t, controller.Shutdown(context.Background()))
			assert.NoError(t, own.Shutdown(context.Background()))
		})

		time.Sleep(time.Minute)
		d.Down(1)
		links <- []string{"eth0"}
		time.Sleep(2 * time.Second)

		scrapes := sink.AllMetrics()
		require.Len(t, scrapes, 2)
		for i, up := range []int{1, 0} {
			assert.EqualValues(t, up, emittest.Flatten(t, scrapes[i]).Of("rdma.port.up")[0].Value)
		}
		assert.Equal(t, 1, r.events.LogRecordCount())
		accepted, err := own.GetMetric("otelcol_receiver_accepted_metric_points")
		require.NoError(t, err)
		assert.EqualValues(t, sink.DataPointCount(), accepted.Data.(metricdata.Sum[int64]).DataPoints[0].Value)
	})
}
