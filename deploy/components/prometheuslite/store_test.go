package prometheuslite

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const expiration = 45 * time.Second

var epoch = time.Unix(1e9, 0)

func shippedStore() *store {
	return newStore(&Config{
		MetricExpiration: expiration, WithoutScopeInfo: true,
		ResourceConstantLabels: Selection{Excluded: []string{"service.*"}},
	})
}

func samplesOf(t *testing.T, s *store) []string {
	t.Helper()
	page, err := new(encoder).encode(s.gather(), encoding{format: expfmt.FmtText})
	require.NoError(t, err)
	return samples(string(page))
}

func TestServesWhatContribWouldDrop(t *testing.T) {
	for want, given := range map[string]struct{ resource, point attributes }{
		`up{a_b="1;2;3"} 1`:      {attributes{"a.b": 2}, attributes{"a_b": 3, "a-b": 1}},
		`up{job="rdma"} 1`:       {attributes{serviceName: "rdma"}, attributes{"job": "mine"}},
		"up{pod=\"a\uFFFDb\"} 1": {nil, attributes{"pod": "a\xffb"}},
	} {
		s := shippedStore()
		require.NoError(t, s.add(gauge(t, "up", 1, given.resource, given.point), epoch))
		assert.Equal(t, []string{want}, samplesOf(t, s))
	}
}

func TestATargetHasOneInfoSeries(t *testing.T) {
	s, batch := shippedStore(), pmetric.NewMetrics()
	addGauge(t, batch, "up", 1, attributes{serviceName: "rdma", serviceInstanceID: "n1", "pod": "a"}, nil)
	host := addGauge(t, batch, "up", 1, attributes{serviceName: "rdma", serviceInstanceID: "n1"}, nil)
	require.NoError(t, s.add(batch, epoch))
	assert.Equal(t, []string{
		`target_info{instance="n1",job="rdma"} 1`,
		`up{instance="n1",job="rdma"} 1`,
		`up{instance="n1",job="rdma",pod="a"} 1`,
	}, samplesOf(t, s))

	host.Gauge().DataPoints().At(0).SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
	require.NoError(t, s.add(batch, epoch))
	assert.Equal(t, []string{
		`target_info{instance="n1",job="rdma",pod="a"} 1`,
		`up{instance="n1",job="rdma",pod="a"} 1`,
	}, samplesOf(t, s))
}

func TestARefusedMetricCostsOnlyItself(t *testing.T) {
	const cumulative, delta = pmetric.AggregationTemporalityCumulative, pmetric.AggregationTemporalityDelta
	label := func(name string) func(pmetric.Metric) {
		return func(m pmetric.Metric) { m.Gauge().DataPoints().At(0).Attributes().PutStr(name, "x") }
	}
	for want, spoil := range map[string]func(pmetric.Metric){
		`metric "bad": prometheus_lite does not serve the type Summary: use contrib's exporter "prometheus"`: func(m pmetric.Metric) {
			m.SetEmptySummary()
		},
		"ExponentialHistogram: use contrib's":    func(m pmetric.Metric) { m.SetEmptyExponentialHistogram() },
		"delta temporality: use contrib's":       func(m pmetric.Metric) { m.SetEmptySum().SetAggregationTemporality(delta) },
		"unspecified temporality: use contrib's": func(m pmetric.Metric) { m.SetEmptyHistogram() },
		`metric "": `:                            func(m pmetric.Metric) { m.SetName("") },
		`cannot be served as "target_info"`:      func(m pmetric.Metric) { m.SetName("target.info") },
		"Prometheus reserves __name__":           label("__name__"),
		`the attribute "" cannot be a label`:     label(""),
		"a histogram cannot have the label le": func(m pmetric.Metric) {
			m.SetEmptyHistogram().SetAggregationTemporality(cumulative)
			m.Histogram().DataPoints().AppendEmpty().Attributes().PutStr("le", "x")
		},
		"before is already served as a gauge": func(m pmetric.Metric) {
			m.SetName("before")
			m.SetEmptyHistogram().SetAggregationTemporality(cumulative)
		},
	} {
		s, batch := shippedStore(), gauge(t, "before", 1, nil, nil)
		spoil(addGauge(t, batch, "bad", 1, nil, nil))
		addGauge(t, batch, "later", 2, nil, nil)
		require.ErrorContains(t, s.add(batch, epoch), want)
		assert.Equal(t, []string{"before 1", "later 2"}, samplesOf(t, s), want)
	}
}

func TestEachSeriesExpiresByItsOwnLastPoint(t *testing.T) {
	s := shippedStore()
	require.NoError(t, s.add(gauge(t, "a", 1, attributes{serviceName: "rdma", serviceInstanceID: "n1"}, nil), epoch))
	require.NoError(t, s.add(gauge(t, "b", 2, nil, nil), epoch.Add(time.Second)))

	assert.False(t, s.expire(epoch.Add(expiration)))
	assert.Len(t, samplesOf(t, s), 3)
	assert.True(t, s.expire(epoch.Add(expiration+1)))
	assert.Equal(t, []string{"b 2"}, samplesOf(t, s))
	assert.True(t, s.expire(epoch.Add(expiration+time.Second+1)))
	assert.Empty(t, samplesOf(t, s))
}

func TestMemoryStaysFlatWhileJobsComeAndGo(t *testing.T) {
	const interval = 15 * time.Second
	for _, ended := range []bool{false, true} {
		s := shippedStore()
		for i := range 2000 { // Nobody asks for a page.
			batch := gauge(t, "host", 1, nil, attributes{"pid": i})
			addGauge(t, batch, fmt.Sprint("metric", i), 1, attributes{"job.id": i}, nil)
			require.NoError(t, s.add(batch, epoch.Add(time.Duration(i)*interval)))
			if ended {
				for _, rm := range batch.ResourceMetrics().All() {
					p := rm.ScopeMetrics().At(0).Metrics().At(0).Gauge().DataPoints().At(0)
					p.SetFlags(p.Flags().WithNoRecordedValue(true))
				}
				require.NoError(t, s.add(batch, epoch.Add(time.Duration(i)*interval)))
			}

			kept := len(s.names) + len(s.origins) + len(s.families)
			for _, o := range s.origins {
				kept += len(o.value.labelSets)
			}
			for _, f := range s.families {
				kept += len(f.series)
			}
			const forEachBatch = 7
			require.LessOrEqual(t, kept, forEachBatch*int(2*expiration/interval+1))
		}
	}
}

func TestAKnownSeriesAllocatesNothing(t *testing.T) {
	s, batch := shippedStore(), pmetric.NewMetrics()
	for port := range 100 {
		m := addGauge(t, batch, "sent", 1, attributes{"host.name": "n1"}, nil)
		counter := m.SetEmptySum()
		counter.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		counter.SetIsMonotonic(true)
		counter.DataPoints().AppendEmpty().Attributes().PutInt("port", int64(1000+port))
		addGauge(t, batch, "up", 1, attributes{"host.name": "n1"}, attributes{"device": "mlx5_0", "port": 1000 + port})
	}
	var err error
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		err = s.add(batch, epoch)
		s.gather()
	}))
	require.NoError(t, err)
	assert.Len(t, samplesOf(t, s), 200)
}
