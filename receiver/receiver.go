package receiver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
	"github.com/otel-rdma/rdmareceiver/internal/emit"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/scrape"
	"github.com/otel-rdma/rdmareceiver/internal/sources"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// drainTimeout bounds the wait at shutdown for pipelines that are stuck.
const drainTimeout = 5 * time.Second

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
	telemetry           telemetry
	report              *receiverhelper.ObsReport
	schedule            *scrape.Schedule
	scraper             *scrape.Scraper
	memory              *memory
	// statusFile is nil unless status_file is set.
	statusFile *status.Publisher
	metrics    *emit.MetricsWriter
	controller receiver.Metrics
	// stopScraping interrupts the reads of a scrape, and stopSending its delivery.
	stopScraping, stopSending context.CancelFunc
	scheduling                sync.WaitGroup
	// stopEvents delivers the events that wait, until its context ends.
	stopEvents func(context.Context)
}

// Start opens the sources and begins to scrape.
func (r *rdmaReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.telemetry.addHost(host)
	r.startOnce.Do(func() { err = r.start(ctx, host) })
	return err
}

func (r *rdmaReceiver) start(ctx context.Context, host component.Host) error {
	m, err := machine.Open(r.cfg.machine())
	if err != nil {
		return fmt.Errorf("root_path: %w; set it to the directory that holds the host's sys and proc", err)
	}
	if !m.Tree.Live() {
		r.settings.Logger.Info("The sys under root_path is no live sysfs, so it is read as a copy: without netlink, ethtool or workloads",
			zap.String("remedy", "if it should be live, mount the whole of the host's /sys there"), zap.String("root_path", r.cfg.RootPath))
	}
	if err := r.open(m, host); err != nil {
		return err
	}
	r.controller, err = r.newController()
	if err != nil {
		return fmt.Errorf("create the scrape controller: %w", err)
	}
	return r.controller.Start(ctx, host)
}

// open starts the sources and the delivery of events.
func (r *rdmaReceiver) open(m *machine.Machine, host component.Host) (err error) {
	r.telemetry.builder, err = metadata.NewTelemetryBuilder(r.settings.TelemetrySettings)
	if err != nil {
		return err
	}
	r.report, err = receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: r.settings.ID, ReceiverCreateSettings: r.settings})
	if err != nil {
		return err
	}
	output := r.cfg.output()
	if name, _, _ := strings.Cut(output.Host.Name, "."); name == "localhost" {
		r.settings.Logger.Warn("The host is called localhost, so its series cannot be told from those of any other such host",
			zap.String("remedy", "start the collector after the host has its name, or set override_value under resource_attributes::host.name"))
	}
	r.cfg.warnOfTags(r.settings.Logger)

	monitor := health.NewMonitor(r.cfg.Health, health.Host{Name: output.Host.Name, Boot: m.Boot, BootID: m.BootID, Devices: r.cfg.deviceFilter()})
	r.memory, err = openMemory(r.cfg, r.settings.ID, host, monitor)
	if err != nil {
		return err
	}
	selected := newSelection(r.cfg)
	r.schedule = scrape.NewSchedule()
	options := scrape.Options{
		Stages: sources.Stages(m, r.cfg.sourceOptions(selected, monitor.History(), output.Host.Node)), Wake: r.schedule.Wake,
		Health: monitor, Reporters: []scrape.Reporter{selected, r.memory},
		WorkloadLimit: r.cfg.Workloads.Limit, Boot: m.Boot, Log: r.settings.Logger,
	}
	if r.nextMetrics != nil {
		options.Enabled.Metrics, options.Enabled.NamedCounters = r.cfg.Metrics, emit.NamedCountersEnabled(&r.cfg.Metrics)
		r.metrics = emit.NewMetricsWriter(output, r.settings)
	}
	if r.nextLogs != nil {
		options.Enabled.Events, options.Events = r.cfg.Events, r.startEvents(emit.NewEventWriter(output, r.settings))
	}
	if r.cfg.StatusFile != "" {
		r.statusFile = status.NewPublisher(r.cfg.StatusFile, output.Host.Name, r.cfg.CollectionInterval+r.cfg.scrapeTimeout())
		options.Enabled.Status, options.Reporters = true, append(options.Reporters, r.statusFile)
	}
	r.scraper, err = scrape.Start(options)
	return err
}

// newController applies the timeout itself. The controller would pass its expired
// context on to the exporters, which would then refuse what had been read in time.
func (r *rdmaReceiver) newController() (receiver.Metrics, error) {
	config := r.cfg.ControllerConfig
	config.Timeout = 0

	var scraping, sending context.Context
	scraping, r.stopScraping = context.WithCancel(context.Background())
	sending, r.stopSending = context.WithCancel(context.Background())
	first := time.Now().Add(max(0, config.InitialDelay))
	r.scheduling.Go(func() { r.schedule.Run(scraping, first, config.CollectionInterval) })
	once, err := scraper.NewMetrics(func(context.Context) (pmetric.Metrics, error) {
		ctx, cancel := context.WithTimeout(scraping, r.cfg.scrapeTimeout())
		defer cancel()
		return r.scrape(ctx), nil // The controller would log a lasting error in every scrape.
	})
	if err != nil {
		return nil, err
	}
	// A scrape has no metrics if a stop has interrupted it, or if there is only a logs pipeline.
	next, err := consumer.NewMetrics(func(ctx context.Context, metrics pmetric.Metrics) error {
		if metrics.ResourceMetrics().Len() == 0 {
			return nil
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(sending, cancel)()
		return r.nextMetrics.ConsumeMetrics(ctx, metrics)
	})
	if err != nil {
		return nil, err
	}
	// The ticker's channel is the controller's only trigger. Through it, an early scrape
	// is delivered and counted just like a timed one.
	return scraperhelper.NewMetricsController(&config, r.settings, next,
		scraperhelper.AddMetricsScraper(metadata.Type, once), scraperhelper.WithTickerChannel(r.schedule.Ticks()))
}

func (r *rdmaReceiver) scrape(ctx context.Context) pmetric.Metrics {
	r.memory.load()
	snap, whole := r.scraper.Scrape(ctx)
	if whole {
		r.telemetry.update(ctx, r.settings.ID, snap)
		r.memory.save()
		if r.statusFile != nil {
			r.statusFile.Publish(snap)
		}
	}
	switch {
	case r.metrics == nil:
		return pmetric.NewMetrics()
	case whole:
		return r.metrics.Write(snap)
	default:
		return r.metrics.WritePart(snap)
	}
}

// startEvents delivers events on a goroutine of its own, so that a slow logs
// pipeline never delays a scrape.
func (r *rdmaReceiver) startEvents(writer *emit.EventWriter) *scrape.Queue {
	queue, done := scrape.NewQueue(), make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer close(done)
		queue.Deliver(ctx, func(ctx context.Context, events []model.Event) error { return r.sendEvents(ctx, writer, events) })
	}()
	r.stopEvents = func(ctx context.Context) {
		defer cancel()
		queue.Close()
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return queue
}

func (r *rdmaReceiver) sendEvents(ctx context.Context, writer *emit.EventWriter, events []model.Event) error {
	logs := writer.Write(ctx, events)
	count := logs.LogRecordCount()
	if count == 0 {
		return nil
	}
	ctx = r.report.StartLogsOp(ctx)
	err := r.nextLogs.ConsumeLogs(ctx, logs)
	r.report.EndLogsOp(ctx, metadata.Type.String(), count, err)
	if consumererror.IsPermanent(err) {
		return backoff.Permanent(err)
	}
	return err
}

// Shutdown interrupts a scrape in progress, releases the sources, and delivers
// what they have read since the last scrape.
func (r *rdmaReceiver) Shutdown(ctx context.Context) (err error) {
	r.stopOnce.Do(func() {
		r.forget()
		drain, cancel := context.WithTimeout(ctx, drainTimeout)
		defer cancel()
		if r.stopScraping != nil {
			r.stopScraping()
			r.scheduling.Wait()
		}
		if r.controller != nil {
			context.AfterFunc(drain, r.stopSending)
			err = r.controller.Shutdown(ctx)
		}
		r.close(drain)
	})
	return err
}

// close waits for the pipelines until ctx ends.
func (r *rdmaReceiver) close(ctx context.Context) {
	if r.statusFile != nil {
		r.statusFile.Close(ctx)
	}
	if r.scraper != nil {
		r.scraper.Shutdown()
	}
	if r.scraper != nil && r.metrics != nil {
		if err := r.flush(ctx); err != nil {
			r.settings.Logger.Warn("The metrics pipeline refused the last values before the stop", zap.Error(err))
		}
	}
	if r.memory != nil {
		r.memory.close(ctx)
	}
	if r.stopEvents != nil {
		r.stopEvents(ctx)
	}
	if r.telemetry.builder != nil {
		r.telemetry.builder.Shutdown()
	}
}

func (r *rdmaReceiver) flush(ctx context.Context) (errs error) {
	for snap := range r.scraper.Flush() {
		metrics := r.metrics.WritePart(snap)
		count := metrics.DataPointCount()
		ctx := r.report.StartMetricsOp(ctx)
		err := r.nextMetrics.ConsumeMetrics(ctx, metrics)
		r.report.EndMetricsOp(ctx, metadata.Type.String(), count, err)
		errs = errors.Join(errs, err)
	}
	return errs
}
