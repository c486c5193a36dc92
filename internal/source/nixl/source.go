package nixl

import (
	"context"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// Source adds NIXL's agents to the snapshot.
type Source struct {
	config    Config
	processes *proc.Resolver
	reader    *Reader
}

// New returns a Source. If processes is nil, every agent belongs to the host.
func New(config Config, processes *proc.Resolver) *Source {
	return &Source{config: config, processes: processes}
}

// Name implements source.Source.
func (*Source) Name() string { return "nixl" }

// Needed implements source.Source.
func (s *Source) Needed(source.Enabled) bool { return len(s.config.Directories) > 0 }

// Start implements source.Source.
func (s *Source) Start(source.Settings) error {
	options := Options{Log: zap.NewNop()}
	if s.processes != nil {
		options.Proc = s.processes.Dir()
	}
	s.reader = Start(s.config, options)
	return nil
}

// Collect implements source.Source.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	snap.Agents = s.reader.Agents()
	report.SetUp(model.SourceNIXL, s.reader.Up())
	return report
}

// Shutdown implements source.Source.
func (s *Source) Shutdown() { s.reader.Shutdown() }
