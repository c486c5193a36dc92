//go:build linux

package receiver

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
)

func TestMain(m *testing.M) {
	descriptors.Process() // Its channels must not be made inside a synctest bubble.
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
	tb       testing.TB
	receiver *rdmaReceiver
	log      *observer.ObservedLogs
	events   *consumertest.LogsSink
	// turn is held during a scrape.
	turn sync.Mutex
}

// newRig applies each of fakes to the machine before the sources start.
func newRig(tb testing.TB, root, yaml string, fakes ...func(*machine.Machine)) *rig {
	tb.Helper()
	set, log := observedSettings()
	r := &rig{tb: tb, log: log, events: &consumertest.LogsSink{}}
	r.receiver = &rdmaReceiver{cfg: configFor(tb, root, yaml), settings: set, nextMetrics: consumertest.NewNop(), nextLogs: r.events}
	m, err := machine.Open(r.receiver.cfg.machine())
	require.NoError(tb, err)
	for _, fake := range fakes {
		fake(m)
	}
	require.NoError(tb, r.receiver.open(m, componenttest.NewNopHost()))
	tb.Cleanup(func() { r.receiver.close(context.Background()) })
	return r
}

func (r *rig) scrape() emittest.Points {
	r.tb.Helper()
	return emittest.Flatten(r.tb, r.scrapeInTurn())
}

// scrapeUntilIdle is a scrape that times out on the files that are blocked, and on no other.
func (r *rig) scrapeUntilIdle() emittest.Points {
	r.tb.Helper()
	ctx, cancel := hosttest.UntilIdle(r.tb.Context())
	defer cancel()
	return emittest.Flatten(r.tb, r.receiver.scrape(ctx))
}

func (r *rig) scrapeInTurn() pmetric.Metrics {
	r.turn.Lock()
	defer r.turn.Unlock()
	ctx, cancel := context.WithTimeout(r.tb.Context(), time.Minute)
	defer cancel()
	return r.receiver.scrape(ctx)
}

// scrapeOnChanges makes the early scrapes that the sources ask for, and no timed ones.
func (r *rig) scrapeOnChanges() {
	const never = 1000 * time.Hour
	ctx, schedule := r.tb.Context(), r.receiver.schedule
	var running sync.WaitGroup
	r.tb.Cleanup(running.Wait)
	running.Go(func() { schedule.Run(ctx, time.Now(), never) })
	running.Go(func() {
		for {
			select {
			case <-schedule.Ticks():
				r.scrapeInTurn()
			case <-ctx.Done():
				return
			}
		}
	})
}
