// Package kube names the pods of one node and finds their top owners, from the
// Kubernetes API, without ever making a caller wait for it.
package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
)

const (
	retryInterval = 30 * time.Second
	sweepInterval = time.Minute
)

// Watcher follows the pods of one node. It is safe for concurrent use.
type Watcher struct {
	log    *zap.Logger
	node   string
	pods   *podStore
	owners *ownerCache

	up      atomic.Bool
	trouble problem.Problem

	cancel context.CancelFunc
	wg     sync.WaitGroup
}

// Start begins to watch in the background. Whatever goes wrong is logged once
// and tried again.
func Start(cfg Config, node string, log *zap.Logger) *Watcher {
	// client-go would print each retry to stderr, unless the context has a logger.
	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	owners := newOwnerCache()
	w := &Watcher{log: log, node: node, pods: newPodStore(cfg, node, owners, log), owners: owners, cancel: cancel}
	if node == "" {
		log.Warn("Pods cannot be named, because the node's name is not known", zap.String("remedy", nodeRemedy))
		return w
	}
	w.wg.Go(func() { w.run(ctx, cfg.AuthType) })
	return w
}

// Shutdown stops the Watcher and closes its connections.
func (w *Watcher) Shutdown() {
	w.cancel()
	w.wg.Wait()
	w.up.Store(false)
}

// Up reports whether the pods have been listed and are being watched.
func (w *Watcher) Up() bool {
	return w.up.Load() && w.pods.synced()
}

// Pod returns the pod whose cgroup has the given UID, even if the API server is
// down. A deleted pod is remembered for as long as it is asked for.
func (w *Watcher) Pod(uid string) (model.Pod, bool) {
	now := time.Now()
	entry, ok := w.pods.use(uid, now)
	if !ok {
		return model.Pod{}, false
	}
	pod := entry.Pod
	var endless bool
	if pod.Owner, endless = w.owners.top(entry.owner, now); endless {
		entry.problems.owners.Warn(w.log, "A pod's chain of owners has no end, so one from its middle is reported",
			"correct the ownerReferences of the pod's owners", entry.fields()...)
	}
	return pod, true
}

// Knows reports whether Pod would find a pod, without asking for it.
func (w *Watcher) Knows(uid string) bool {
	_, ok := w.pods.get(uid)
	return ok
}

func (w *Watcher) run(ctx context.Context, auth AuthType) {
	c, err := newClient(auth)
	for ; err != nil; c, err = newClient(auth) {
		w.trouble.Warn(w.log, "Pods cannot be named, because there are no usable Kubernetes credentials",
			"in a pod, mount the service account's token; elsewhere, set kubernetes.auth_type to kubeConfig and KUBECONFIG to a file",
			zap.Error(err))
		if !sleep(ctx, retryInterval) {
			return
		}
	}
	defer c.close()

	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { w.pods.run(ctx, w.listWatch(c)) })
	wg.Go(func() { w.owners.run(ctx, newFetcher(c, w.log)) })
	for sleep(ctx, sweepInterval) {
		w.sweep(time.Now())
	}
}

// sweep forgets pods that were deleted a while ago, and the owners of no pod.
// It has the chains that a failure left unfinished tried again.
func (w *Watcher) sweep(now time.Time) {
	firsts := w.pods.sweep(now)
	w.owners.keep(firsts)
	w.owners.expect(now, firsts...)
}

// sleep reports false if it was cut short.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
