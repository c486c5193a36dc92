// Package kube is the source that describes the pods of one node: their names,
// labels, tags and top owners.
//
// It follows the Kubernetes API in the background, so a scrape never waits for
// the API server. A podStore holds the pods that the watch has delivered, and an
// ownerCache fetches the chain of owners above each, such as a ReplicaSet and
// then its Deployment. While the API server is down, both keep what they know.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/connrotation"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

const (
	retryInterval = 30 * time.Second
	sweepInterval = time.Minute
)

// Source describes the pods that other sources have put in the snapshot, so it
// must run after them.
type Source struct {
	cfg    Config
	node   string
	dial   connrotation.DialFunc
	pods   *podStore
	owners *ownerCache

	// watching says that the last request for pods began a watch.
	watching atomic.Bool
	// watchProblem says why pods are not being watched. It is nil if nothing has failed.
	watchProblem atomic.Pointer[model.Problem]

	cancel context.CancelFunc
	wg     sync.WaitGroup
}

var (
	_ source.Source   = (*Source)(nil)
	_ source.PodNamer = (*Source)(nil)
)

// New returns a Source for the pods of a node.
func New(cfg Config, node string) *Source {
	owners := newOwnerCache()
	return &Source{
		cfg: cfg, node: node, dial: (&net.Dialer{Timeout: requestTimeout}).DialContext,
		pods: newPodStore(cfg, node, owners), owners: owners, cancel: func() {},
	}
}

// Name implements source.Source.
func (*Source) Name() string { return "kube" }

// Needed implements source.Source. Any metric or event may be about a pod.
func (s *Source) Needed(source.Enabled) bool { return s.cfg.Enabled }

// Start begins to watch in the background. It never fails: whatever goes wrong
// is a problem in Collect's report, and is tried again.
func (s *Source) Start(source.Settings) error {
	if s.node == "" {
		s.watchProblem.Store(&model.Problem{Message: "Pods cannot be named, because the node's name is not known", Remedy: nodeRemedy})
		return nil
	}
	// client-go would print each retry to stderr, unless the context has a logger.
	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	s.cancel = cancel
	s.wg.Go(func() { s.run(ctx) })
	return nil
}

// Collect sets the snapshot's Pods. The source is up if the pods have been
// listed and are being watched.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) source.Report {
	snap.Pods = s.Pods(snap.Workloads())

	report := source.Report{Problems: append(s.pods.problems(), s.owners.problems()...)}
	if problem := s.watchProblem.Load(); problem != nil {
		report.Add(*problem)
	}
	// The problems come from maps, and should not change places between scrapes.
	slices.SortFunc(report.Problems, func(a, b model.Problem) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	report.SetUp(model.SourceKubernetes, s.watching.Load() && s.pods.listed.Load())
	return report
}

// Pods implements source.PodNamer. It answers even if the API server is down,
// and remembers a deleted pod for as long as it is asked for.
func (s *Source) Pods(workloads []model.Workload) model.Pods {
	pods := model.Pods{}
	for _, w := range workloads {
		if _, done := pods[w.PodUID]; done || w.PodUID == "" {
			continue
		}
		if pod, ok := s.pods.use(w.PodUID); ok {
			pods[w.PodUID] = pod
		}
	}
	return pods
}

// Shutdown ends the watch and closes its connections.
func (s *Source) Shutdown() {
	s.cancel()
	s.wg.Wait()
	s.watching.Store(false)
}

func (s *Source) run(ctx context.Context) {
	c, err := newClient(s.cfg.AuthType, s.dial)
	for err != nil {
		s.watchProblem.Store(&model.Problem{
			Message: "Pods cannot be named, because there are no usable Kubernetes credentials",
			Remedy:  "in a pod, mount the service account's token; elsewhere, set kubernetes.auth_type to kubeConfig and KUBECONFIG to a file",
			Details: model.ErrorDetails(err),
		})
		if !source.Sleep(ctx, retryInterval) {
			return
		}
		c, err = newClient(s.cfg.AuthType, s.dial)
	}
	defer c.close()
	s.watchProblem.Store(nil)

	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { s.pods.run(ctx, s.listWatch(c)) })
	wg.Go(func() { s.owners.run(ctx, c) })
	for source.Sleep(ctx, sweepInterval) {
		// Free deleted pods and their owners, and retry the chains that a failure left unfinished.
		firsts := s.pods.sweep()
		s.owners.keepOnly(firsts)
		s.owners.prefetch(firsts...)
	}
}
