// Package source defines what the scraper needs from a source of data. Each
// source is a package below this one, and one line in package sources.
package source

import (
	"context"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Source adds one kind of data to each snapshot. A source does not log, and
// writes no pdata. The scraper never calls two of its methods at once.
type Source interface {
	// Name identifies the source in the Collector's own telemetry.
	Name() string
	// Needed reports whether the source is switched on and has a use. One that gives
	// evidence for verdicts always has. A source that is not needed is never started.
	Needed(Enabled) bool
	// Start prepares the source. Its error stops the Collector, so it is only
	// for a configuration that can never work.
	Start(Settings) error
	// Collect adds the source's values to the snapshot, and returns by the time
	// ctx ends. Other sources may be running, so it writes only its own fields.
	Collect(ctx context.Context, snap *model.Snapshot) Report
	// Shutdown releases what the source holds. It waits for no read that hangs.
	Shutdown()
}

// Flusher is a Source that consumes what it reads, so that the next collector
// could not read it again.
type Flusher interface {
	// Flush is called after Shutdown, with an empty snapshot each time, until it
	// returns false. It adds what no scrape has delivered yet.
	Flush(snap *model.Snapshot) (added bool)
}

// PodNamer is a Source that knows pods, also between scrapes.
type PodNamer interface {
	// Pods describes the pods among some workloads. It is safe for concurrent
	// use, also after Shutdown, and never waits.
	Pods(workloads []model.Workload) model.Pods
}

// AccountNamer is a Source that knows whose workloads are, also between scrapes.
type AccountNamer interface {
	// Account is safe for concurrent use, also after Shutdown. It waits for nothing
	// but local files.
	Account(workload model.Workload) model.Account
}

// Enabled has the metrics and events that are switched on and have a pipeline.
type Enabled struct {
	Metrics metadata.MetricsConfig
	Events  metadata.EventsConfig
	// NamedCounters repeats the switches of the metrics of drivers.NamedCounters.
	NamedCounters [len(drivers.NamedCounters)]bool
	// Status asks for all that rdmactl shows, whichever metrics are on.
	Status bool
}

// Settings is what the scraper gives every source.
type Settings struct {
	Enabled
	// Limiter bounds the number of workloads that are reported by name.
	Limiter *limits.Limiter
	// Publish queues events at any time, without waiting. It returns how many of
	// them, from the first, found room. It is safe for concurrent use.
	Publish func(events []model.Event) (queued int)
	// Wake brings the next scrape forward, without waiting. A source that keeps calling
	// it is left to the timed scrapes. It is safe for concurrent use.
	Wake func()
	// WakeFor is Wake with a back-off for each subject, such as a link, so that a storm
	// on one delays no other.
	WakeFor func(subject string)
}

// Report says how one call of Collect went.
type Report struct {
	// Statuses are the source's points of rdma.source.up. A name that several
	// sources report is up only if all of them say so.
	Statuses []model.SourceStatus
	// Problems are all that the source has now, whether or not they are new.
	Problems []model.Problem
}

// SetUp adds a point of rdma.source.up.
func (r *Report) SetUp(name model.SourceName, up bool) {
	r.Statuses = append(r.Statuses, model.SourceStatus{Name: name, Up: up})
}

// Add adds a problem.
func (r *Report) Add(problem model.Problem) {
	r.Problems = append(r.Problems, problem)
}
