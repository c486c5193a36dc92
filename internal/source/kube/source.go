package kube

import (
	"context"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// Source describes the pods that other sources have put in the snapshot, so it
// must run after them.
type Source struct {
	cfg     Config
	node    string
	watcher *Watcher
}

// New returns a Source for the pods of a node.
func New(cfg Config, node string) *Source {
	return &Source{cfg: cfg, node: node}
}

// Name implements source.Source.
func (*Source) Name() string { return "kube" }

// Needed implements source.Source. Any metric or event may be about a pod.
func (s *Source) Needed(source.Enabled) bool { return s.cfg.Enabled }

// Start implements source.Source.
func (s *Source) Start(source.Settings) error {
	s.watcher = Start(s.cfg, s.node, zap.NewNop())
	return nil
}

// Collect implements source.Source.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	snap.Pods = s.Pods(snap.Workloads())
	report.SetUp(model.SourceKubernetes, s.watcher.Up())
	return report
}

// Pods implements source.PodNamer.
func (s *Source) Pods(workloads []model.Workload) model.Pods {
	pods := model.Pods{}
	for _, w := range workloads {
		if pod, ok := s.watcher.Pod(w.PodUID); ok {
			pods[w.PodUID] = pod
		}
	}
	return pods
}

// Shutdown implements source.Source.
func (s *Source) Shutdown() { s.watcher.Shutdown() }
