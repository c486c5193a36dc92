package receiver

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
)

// rdmaReceiver serves a metrics pipeline, a logs pipeline or both. Each of them
// starts and stops it, and only the first call of each kind has an effect.
type rdmaReceiver struct {
	cfg      *Config
	settings receiver.Settings
	// Either consumer may be nil.
	nextMetrics consumer.Metrics
	nextLogs    consumer.Logs
	// forget removes the receiver from its factory.
	forget func()

	startOnce, stopOnce sync.Once
	scraper             *rdmaScraper
	controller          receiver.Metrics
	interrupt           context.CancelFunc
}

// Start opens the sources and begins to scrape.
func (r *rdmaReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.startOnce.Do(func() { err = r.start(ctx, host) })
	return err
}

func (r *rdmaReceiver) start(ctx context.Context, host component.Host) (err error) {
	if r.scraper, err = newScraper(r.cfg, r.settings, r.nextMetrics != nil, r.nextLogs); err != nil {
		return err
	}

	if r.scraper.collector.Proc() == "" {
		r.settings.Logger.Info("The sys under root_path is no live sysfs, so it is read as a copy: without netlink, ethtool or workloads",
			zap.String("remedy", "if it should be live, mount the whole of the host's /sys there"), zap.String("root_path", r.cfg.RootPath))
	}

	// The timeout is applied here. The controller would pass its expired context
	// on to the exporters, which would then refuse what had been read in time.
	schedule := r.cfg.ControllerConfig
	timeout := cmp.Or(schedule.Timeout, schedule.CollectionInterval)
	schedule.Timeout = 0

	var running context.Context
	running, r.interrupt = context.WithCancel(context.Background())
	scrape, err := scraper.NewMetrics(func(context.Context) (pmetric.Metrics, error) {
		ctx, cancel := context.WithTimeout(running, timeout)
		defer cancel()
		return r.scraper.scrape(ctx), nil
	})
	if err != nil {
		return err
	}
	next := r.nextMetrics
	if next == nil { // The controller then only keeps time for the events.
		if next, err = consumer.NewMetrics(func(context.Context, pmetric.Metrics) error { return nil }); err != nil {
			return err
		}
	}
	r.controller, err = scraperhelper.NewMetricsController(&schedule, r.settings, next, scraperhelper.AddMetricsScraper(metadata.Type, scrape))
	if err != nil {
		return fmt.Errorf("creating the scrape controller: %w", err)
	}
	return r.controller.Start(ctx, host)
}

// Shutdown interrupts a scrape in progress, delivers the events that wait, and
// releases the sources.
func (r *rdmaReceiver) Shutdown(ctx context.Context) (err error) {
	r.stopOnce.Do(func() {
		r.forget()
		if r.interrupt != nil {
			r.interrupt()
		}
		if r.controller != nil {
			err = r.controller.Shutdown(ctx)
		}
		if r.scraper != nil {
			r.scraper.close(ctx)
		}
	})
	return err
}
