package nixl

import (
	"context"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// Source adds NIXL's agents to the snapshot. It reads all the time between Start
// and Shutdown, and Collect only hands over what was read.
type Source struct {
	config    Config
	processes *proc.Resolver

	reader   *reader
	recorder *recorder
	problems problemSet
}

// New returns a Source. If processes is nil, every agent belongs to the host.
func New(config Config, processes *proc.Resolver) *Source {
	return &Source{config: config, processes: processes, problems: problemSet{
		current: map[string][]model.Problem{}, unlisted: map[string][]model.Problem{},
	}}
}

// Name implements source.Source.
func (*Source) Name() string { return "nixl" }

// Needed implements source.Source. Reading a ring takes its events from any
// other reader, so the rings are left alone unless something is reported.
func (s *Source) Needed(enabled source.Enabled) bool {
	m := &enabled.Metrics
	return len(s.config.Directories) > 0 && slices.Contains([]bool{
		enabled.Status, enabled.Events.NixlTransfer.Enabled,
		m.NixlTransferIo.Enabled, m.NixlTransferRequests.Enabled, m.NixlTransferSize.Enabled,
		m.NixlTransferDuration.Enabled, m.NixlTransferPostDuration.Enabled, m.NixlTransferRecordsDropped.Enabled,
		m.NixlMemoryRegistered.Enabled, m.NixlMemoryDeregistered.Enabled,
		m.NixlErrors.Enabled, m.NixlTelemetryDropped.Enabled, m.NixlTelemetryOverflows.Enabled,
	}, true)
}

// Start implements source.Source. When it returns, the events that were waiting
// in the rings have been read, unless a file system is slow to answer.
func (s *Source) Start(settings source.Settings) error {
	totals := accumulator{idleTimeout: s.config.IdleTimeout, holdTime: s.config.HoldTime, series: map[agentKey]*series{}}
	s.recorder = &recorder{settings: settings, totals: totals}
	s.reader = startReader(s)
	return nil
}

// Collect implements source.Source. It makes no system call, so it never waits.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	var dropping bool
	snap.Agents, dropping = s.recorder.collect()
	if dropping {
		report.Add(model.Problem{
			Message: "Dropping nixl.transfer records that do not fit in the queue",
			Remedy:  "Raise nixl.min_duration, or speed up the logs pipeline. Metrics still count every transfer.",
		})
	}
	report.Problems = append(report.Problems, s.problems.list()...)
	report.SetUp(model.SourceNIXL, s.reader.up.Load())
	return report
}

// Shutdown implements source.Source. Unread events stay in their rings for the
// next collector, and Flush delivers the events that were read.
func (s *Source) Shutdown() {
	if s.reader != nil {
		s.reader.stop()
		s.recorder.giveUpSearches(0)
	}
}

// Flush implements source.Flusher. A new agent takes two calls: one for its
// zeros, and one for its totals.
func (s *Source) Flush(snap *model.Snapshot) (added bool) {
	if s.recorder != nil {
		snap.Agents = s.recorder.flush()
	}
	return len(snap.Agents) > 0
}
