// Package scrape runs the sources and then the analysis. It turns the host into
// one snapshot for each scrape and a stream of events, and writes no pdata.
package scrape

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/activity"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/links"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/totals"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// Options says what a Scraper does.
type Options struct {
	// Stages run one after the other. The sources of a stage run at the same time.
	// A nil source is skipped.
	Stages  [][]source.Source
	Enabled source.Enabled
	// Events receives the events. If it is nil, they are dropped.
	Events *Queue
	// Wake, if set, is told of each change that should bring the next scrape forward.
	Wake          func(subject string)
	Health        *health.Monitor
	WorkloadLimit int
	// Reporters have problems that are logged and reported with those of the sources.
	Reporters []Reporter
	// Boot is when the host booted, and so when its counters began.
	Boot time.Time
	Log  *zap.Logger
}

// Reporter is a part beside the sources that can have problems, such as an output.
type Reporter interface {
	// Problems returns all that the part has now. It never waits.
	Problems() []model.Problem
}

// Scraper takes snapshots of one host. It is for one goroutine at a time.
type Scraper struct {
	stages    [][]source.Source
	events    *Queue
	reporters []Reporter
	limiter   *limits.Limiter
	totals    *totals.Tracker
	activity  *activity.Tracker
	health    *health.Monitor
	problems  *problemLog
	recent    recentEvents
	// pods and accounts are nil unless a source knows them.
	pods     source.PodNamer
	accounts source.AccountNamer
}

// Start starts the sources that are needed.
func Start(options Options) (*Scraper, error) {
	s := &Scraper{
		events: options.Events, reporters: options.Reporters, limiter: limits.New(options.WorkloadLimit), problems: newProblemLog(options.Log),
		totals: totals.NewTracker(options.Boot, time.Now()), activity: activity.NewTracker(), health: options.Health,
		stages: make([][]source.Source, len(options.Stages)),
	}
	if s.events != nil {
		s.reporters = append(s.reporters, s.events)
	}
	wake := options.Wake
	if wake == nil {
		wake = func(string) {}
	}
	// A later stage describes what an earlier one finds, which may be at once.
	for i, stage := range slices.Backward(options.Stages) {
		for _, src := range stage {
			if src == nil || !src.Needed(options.Enabled) {
				continue
			}
			settings := source.Settings{
				Enabled: options.Enabled, Limiter: s.limiter, Publish: s.publish,
				Wake: func() { wake(src.Name()) }, WakeFor: func(subject string) { wake(src.Name() + " " + subject) },
			}
			if err := src.Start(settings); err != nil {
				s.Shutdown()
				return nil, fmt.Errorf("start the source %s: %w", src.Name(), err)
			}
			s.stages[i] = append(s.stages[i], src)
			if pods, ok := src.(source.PodNamer); ok {
				s.pods = pods
			}
			if accounts, ok := src.(source.AccountNamer); ok {
				s.accounts = accounts
			}
		}
	}
	return s, nil
}

// Scrape returns whatever has been read when all is read or ctx ends, and queues
// the events. The snapshot is valid until the next call.
//
// If ctx is cancelled, reads stop short through no fault of the devices. Scrape
// then judges nothing, and reports that the snapshot is not whole.
func (s *Scraper) Scrape(ctx context.Context) (snap *model.Snapshot, whole bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // The sources close their sockets.
	snap = &model.Snapshot{Time: time.Now()}
	for _, stage := range s.stages {
		collect(ctx, stage, snap)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return &model.Snapshot{Time: snap.Time, Agents: snap.Agents, Pods: snap.Pods, Accounts: snap.Accounts}, false
	}

	links.Apply(snap.Devices)
	s.totals.Apply(snap)
	s.activity.AddMotion(snap)
	s.announce(snap, s.health.Observe(snap))
	s.activity.AddImpairedTime(snap)
	if over := s.limiter.Sweep(); over > 0 {
		snap.Problems = append(snap.Problems, model.Problem{
			Message: `More workloads than workloads.limit use RDMA; the rest are reported together as "other"`,
			Remedy:  "raise workloads.limit", Details: []model.Field{{Key: "workloads", Value: strconv.Itoa(over)}},
		})
	}
	for _, reporter := range s.reporters {
		snap.Problems = append(snap.Problems, reporter.Problems()...)
	}
	snap.Problems = s.problems.update(snap.Problems)
	return snap, true
}

// collect runs the sources of one stage, and adds their reports to the snapshot.
func collect(ctx context.Context, stage []source.Source, snap *model.Snapshot) {
	reports, durations := make([]source.Report, len(stage)), make([]time.Duration, len(stage))
	var running sync.WaitGroup
	for i, src := range stage {
		running.Go(func() {
			began := time.Now()
			reports[i] = src.Collect(ctx, snap)
			durations[i] = time.Since(began)
		})
	}
	running.Wait()

	for i, report := range reports {
		failed := slices.ContainsFunc(report.Problems, model.Problem.IsFault)
		for _, status := range report.Statuses {
			failed = failed || !status.Up
			if j := slices.IndexFunc(snap.Sources, func(s model.SourceStatus) bool { return s.Name == status.Name }); j >= 0 {
				snap.Sources[j].Up = snap.Sources[j].Up && status.Up
			} else {
				snap.Sources = append(snap.Sources, status)
			}
		}
		snap.Problems = append(snap.Problems, report.Problems...)
		snap.Runs = append(snap.Runs, model.SourceRun{Source: stage[i].Name(), Duration: durations[i], Failed: failed})
	}
}

// announce queues the analysis's events, and lists them in the snapshot after those
// that the sources have published.
func (s *Scraper) announce(snap *model.Snapshot, events []model.Event) {
	snap.Events = append(s.recent.take(), events...)
	s.queue(events)
}

// publish takes the events of a source.
func (s *Scraper) publish(events []model.Event) int {
	s.recent.add(events)
	return s.queue(events)
}

// queue queues events, with their owners as they are known now.
func (s *Scraper) queue(events []model.Event) int {
	if s.events == nil || len(events) == 0 {
		return len(events)
	}
	var owners []model.Workload
	for i := range events {
		owners = append(owners, events[i].Owner)
	}
	pods, accounts := s.describe(slices.Compact(owners))
	for i := range events {
		events[i].Pods, events[i].Account = pods, accounts[events[i].Owner]
	}
	return s.events.push(events)
}

// describe says what is known of some workloads between scrapes.
func (s *Scraper) describe(workloads []model.Workload) (pods model.Pods, accounts map[model.Workload]model.Account) {
	if s.pods != nil {
		pods = s.pods.Pods(workloads)
	}
	if s.accounts != nil {
		accounts = map[model.Workload]model.Account{}
		for _, w := range workloads {
			accounts[w] = s.accounts.Account(w)
		}
	}
	return pods, accounts
}

// Shutdown stops the sources. Call Flush afterwards.
func (s *Scraper) Shutdown() {
	for _, src := range slices.Concat(s.stages...) {
		src.Shutdown()
	}
}

// Flush yields what the sources have consumed since the last scrape.
func (s *Scraper) Flush() iter.Seq[*model.Snapshot] {
	return func(yield func(*model.Snapshot) bool) {
		for {
			time.Sleep(2 * time.Millisecond) // Prometheus keeps one sample for each millisecond.
			snap, added := &model.Snapshot{Time: time.Now()}, false
			for _, src := range slices.Concat(s.stages...) {
				if flusher, ok := src.(source.Flusher); ok && flusher.Flush(snap) {
					added = true
				}
			}
			snap.Pods, snap.Accounts = s.describe(snap.Workloads())
			if !added || !yield(snap) {
				return
			}
		}
	}
}
