package receiver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/collect"
	"github.com/otel-rdma/rdmareceiver/internal/health"
	"github.com/otel-rdma/rdmareceiver/internal/kube"
	"github.com/otel-rdma/rdmareceiver/internal/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// rdmaScraper owns the sources, and takes each scrape from them to pdata.
type rdmaScraper struct {
	log       *zap.Logger
	collector *collect.Collector
	health    *health.Monitor
	limiter   *workload.Limiter
	overLimit problem.Problem
	// unmatched has one problem for each entry of expect.
	expect    []health.Expectation
	unmatched []problem.Problem

	// Each of these is nil unless it is in use.
	pods    *kube.Watcher
	nixl    *nixl.Reader
	metrics *metricsWriter
	events  *eventSender
}

func newScraper(cfg *Config, set receiver.Settings, withMetrics bool, nextLogs consumer.Logs) (*rdmaScraper, error) {
	s := &rdmaScraper{log: set.Logger, health: health.NewMonitor(cfg.Health), limiter: workload.NewLimiter(cfg.Workloads.Limit)}
	s.expect, s.unmatched = cfg.Health.Expect, make([]problem.Problem, len(cfg.Health.Expect))
	want := newDemand(cfg, withMetrics, nextLogs != nil)
	opts := want.collectOptions()
	if cfg.Workloads.Enabled {
		opts.Limiter = s.limiter
	}
	var err error
	if s.collector, err = collect.New(opts, s.log); err != nil {
		return nil, fmt.Errorf("root_path: %w; set it to the directory that holds the host's sys and proc", err)
	}

	host := nameHost(cfg)
	if name, _, _ := strings.Cut(host.host, "."); name == "localhost" {
		s.log.Warn("The host is called localhost, so its series cannot be told from those of any other such host",
			zap.String("remedy", "start the collector after the host has its name, or set override_value under resource_attributes::host.name"))
	}
	if cfg.Kubernetes.Enabled {
		s.pods = kube.Start(cfg.Kubernetes, host.node, s.log)
	}
	// Draining a ring takes its events from any other reader, so it needs a use.
	if len(cfg.NIXL.Directories) > 0 && (withMetrics || want.events.NixlTransfer.Enabled) {
		nixlOpts := nixl.Options{Log: s.log, Transfers: want.events.NixlTransfer.Enabled}
		if cfg.Workloads.Enabled {
			nixlOpts.Proc = s.collector.Proc()
		}
		s.nixl = nixl.Start(cfg.NIXL, nixlOpts)
	}

	resources := newResources(cfg, host, s.pods, s.log)
	if withMetrics {
		s.metrics = newMetricsWriter(cfg, set, resources)
	}
	if nextLogs != nil {
		writer := newEventWriter(cfg, set, resources, s.limiter)
		if s.events, err = startEventSender(set, nextLogs, writer, s.nixl); err != nil {
			s.close(context.Background())
			return nil, err
		}
	}
	return s, nil
}

// scrape returns the metrics, and queues the events. It has no error to return:
// each source logs its own problems once, where the controller would log them
// in every scrape.
func (s *rdmaScraper) scrape(ctx context.Context) pmetric.Metrics {
	snap := s.collector.Collect(ctx)
	if errors.Is(ctx.Err(), context.Canceled) {
		return pmetric.NewMetrics() // Shutting down.
	}
	report := s.health.Observe(snap)
	s.logUnmatched(report.Unmatched)
	if s.events != nil && len(report.Events) > 0 {
		s.events.queue(snap.Time, report.Events)
	}

	var agents []nixl.Agent
	if s.nixl != nil {
		agents = limitAgents(s.nixl.Agents(), s.limiter)
		snap.Sources = append(snap.Sources, snapshot.Source{Name: snapshot.SourceNIXL, Up: s.nixl.Up()})
	}
	if s.pods != nil {
		snap.Sources = append(snap.Sources, snapshot.Source{Name: snapshot.SourceKubernetes, Up: s.pods.Up()})
	}
	if over := s.limiter.Sweep(); over > 0 {
		s.overLimit.Warn(s.log, `More workloads than workloads.limit use RDMA; the rest are reported together as "other"`,
			"raise workloads.limit", zap.Int("workloads", over))
	} else {
		s.overLimit.Clear(s.log)
	}

	if s.metrics == nil {
		return pmetric.NewMetrics()
	}
	return s.metrics.write(snap, &report, agents)
}

func (s *rdmaScraper) logUnmatched(unmatched []bool) {
	for i, e := range s.expect {
		devices := zap.Any("devices", e.Devices)
		if unmatched[i] {
			s.unmatched[i].Warn(s.log, "An entry of health.expect matches no device",
				"compare its patterns with the names in /sys/class/infiniband, and with devices.include and devices.exclude", devices)
		} else {
			s.unmatched[i].Clear(s.log, devices)
		}
	}
}

func (s *rdmaScraper) close(ctx context.Context) {
	s.collector.Close()
	if s.nixl != nil {
		s.nixl.Shutdown() // First, so that its last transfers are among the events.
	}
	if s.events != nil {
		s.events.stop(ctx)
	}
	if s.pods != nil {
		s.pods.Shutdown()
	}
}
