package emit

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

// sample is one point, as a backend that keeps only a resource's id would see it.
type sample struct {
	series string
	time   pcommon.Timestamp
	ends   bool
}

func samples(metrics pmetric.Metrics) (all []sample) {
	for _, rm := range metrics.ResourceMetrics().All() {
		id := emittest.Text(rm.Resource().Attributes())["service.instance.id"]
		for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
			add := func(attributes pcommon.Map, time pcommon.Timestamp, flags pmetric.DataPointFlags, bounds int) {
				all = append(all, sample{fmt.Sprint(id, m.Name(), m.Unit(), m.Type(), emittest.Text(attributes), bounds), time, flags.NoRecordedValue()})
			}
			numbers := pmetric.NewNumberDataPointSlice()
			switch m.Type() {
			case pmetric.MetricTypeHistogram:
				for _, p := range m.Histogram().DataPoints().All() {
					add(p.Attributes(), p.Timestamp(), p.Flags(), p.ExplicitBounds().Len()+p.BucketCounts().Len())
				}
			case pmetric.MetricTypeSum:
				numbers = m.Sum().DataPoints()
			default:
				numbers = m.Gauge().DataPoints()
			}
			for _, p := range numbers.All() {
				add(p.Attributes(), p.Timestamp(), p.Flags(), 0)
			}
		}
	}
	return all
}

func anySnapshot(t *rapid.T, now time.Time) *model.Snapshot {
	workloads := rapid.SampledFrom([]model.Workload{model.Host, model.PodWorkload("a"), model.PodWorkload("b")})
	snap := &model.Snapshot{Time: now}
	if rapid.Bool().Draw(t, "pod is named") {
		snap.Pods = model.Pods{"a": {Name: "trainer"}}
	}
	for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"mlx5_0", "mlx5_1"}), rapid.ID).Draw(t, "devices") {
		d := model.Device{Name: name, Owner: workloads.Draw(t, "owner")}
		d.Ports = []model.Port{{Number: 1, State: model.Optional[model.PortState]{Value: 4, Valid: rapid.Bool().Draw(t, "state is read")}}}
		state := rapid.SampledFrom([]string{"INIT", "RTS"}).Draw(t, "state")
		d.Users = []model.Usage{{Workload: workloads.Draw(t, "user"), QueuePairs: []model.QueuePairCount{{Port: 1, State: state, Count: 1}}}}
		snap.Devices = append(snap.Devices, d)
	}
	if rapid.Bool().Draw(t, "agent") {
		snap.Agents = []model.Agent{{Name: "rank0", Workload: workloads.Draw(t, "agent's workload")}}
	}
	return snap
}

func TestBackendHasExactlyTheSeriesOfTheLastScrape(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		writer, backend := NewMetricsWriter(defaultOptions(), settings()), map[string]sample{}
		for i := range int64(6) {
			snap := anySnapshot(t, time.Unix(1e9+15*i, 0))
			var want, got []string
			for _, s := range samples(writer.Write(snap)) {
				last, known := backend[s.series]
				require.Greater(t, s.time, last.time, s.series)
				require.False(t, s.ends && (!known || last.ends), "%s ends without a value", s.series)
				if backend[s.series] = s; !s.ends {
					want = append(want, s.series)
				}
			}
			for series, s := range backend {
				if !s.ends {
					got = append(got, series)
				}
			}
			require.ElementsMatch(t, want, got)
		}
	})
}

func TestPartOfASnapshotEndsNothing(t *testing.T) {
	writer := NewMetricsWriter(defaultOptions(), settings())
	writer.Write(&model.Snapshot{Devices: []model.Device{{Name: "mlx5_0"}}})
	assert.False(t, slices.ContainsFunc(samples(writer.WritePart(&model.Snapshot{})), func(s sample) bool { return s.ends }))
	assert.Len(t, samples(writer.Write(&model.Snapshot{})), 1)
	assert.Empty(t, writer.ended.resources)
}
