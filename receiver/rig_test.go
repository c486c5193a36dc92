//go:build linux

package receiver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// loadConfig reads and validates the receiver's section of a configuration.
func loadConfig(yaml string) (*Config, error) {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	cfg := defaultConfig()
	if err := conf.Unmarshal(cfg); err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

func configFor(tb testing.TB, root, yaml string) *Config {
	tb.Helper()
	cfg, err := loadConfig(yaml)
	require.NoError(tb, err)
	cfg.RootPath = root
	return cfg
}

func observedSettings() (receiver.Settings, *observer.ObservedLogs) {
	core, logs := observer.New(zap.InfoLevel)
	set := receivertest.NewNopSettings(metadata.Type)
	set.Logger = zap.New(core)
	return set, logs
}

// rig scrapes a tree when a test says so.
type rig struct {
	tb      testing.TB
	scraper *rdmaScraper
	log     *observer.ObservedLogs
	events  *consumertest.LogsSink
}

func newRig(tb testing.TB, root, yaml string) *rig {
	tb.Helper()
	set, log := observedSettings()
	r := &rig{tb: tb, log: log, events: &consumertest.LogsSink{}}
	var err error
	r.scraper, err = newScraper(configFor(tb, root, yaml), set, true, r.events)
	require.NoError(tb, err)
	tb.Cleanup(func() { r.scraper.close(context.Background()) })
	return r
}

func (r *rig) scrape() points {
	r.tb.Helper()
	return r.scrapeWithin(time.Minute)
}

func (r *rig) scrapeWithin(timeout time.Duration) points {
	r.tb.Helper()
	ctx, cancel := context.WithTimeout(r.tb.Context(), timeout)
	defer cancel()
	return flatten(r.tb, r.scraper.scrape(ctx))
}

// point is one data point, with its attributes as text.
type point struct {
	metric               string
	attributes, resource map[string]string
	value                int64
	start, time          pcommon.Timestamp
}

type points []point

func text(attributes pcommon.Map) map[string]string {
	m := map[string]string{}
	for key, value := range attributes.All() {
		m[key] = value.AsString()
	}
	return m
}

// flatten fails the test if two points are one series.
func flatten(tb testing.TB, metrics pmetric.Metrics) points {
	tb.Helper()
	var all points
	seen := map[string]bool{}
	for _, rm := range metrics.ResourceMetrics().All() {
		resource := text(rm.Resource().Attributes())
		for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
			list := pmetric.NewNumberDataPointSlice()
			if m.Type() == pmetric.MetricTypeSum {
				list = m.Sum().DataPoints()
			} else if m.Type() == pmetric.MetricTypeGauge {
				list = m.Gauge().DataPoints()
			}
			for _, dp := range list.All() {
				p := point{m.Name(), text(dp.Attributes()), resource, dp.IntValue(), dp.StartTimestamp(), dp.Timestamp()}
				series := fmt.Sprint(resource["service.instance.id"], p.metric, p.attributes)
				require.False(tb, seen[series], "twice: %s", series)
				seen[series] = true
				all = append(all, p)
			}
		}
	}
	return all
}

// of returns the points of a metric, or of any if it is empty, whose attributes
// have each of the given values. A value may be given as key=value.
func (ps points) of(metric string, values ...string) points {
	return slices.DeleteFunc(slices.Clone(ps), func(p point) bool {
		return metric != "" && p.metric != metric || slices.ContainsFunc(values, func(want string) bool {
			for key, value := range p.attributes {
				if want == value || want == key+"="+value {
					return false
				}
			}
			return true
		})
	})
}

func (ps points) one(tb testing.TB, metric string, values ...string) point {
	tb.Helper()
	found := ps.of(metric, values...)
	require.Len(tb, found, 1, "%s %s", metric, strings.Join(values, " "))
	return found[0]
}

// names returns the distinct metrics, in order.
func (ps points) names() []string {
	var names []string
	for _, p := range ps {
		names = append(names, p.metric)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
