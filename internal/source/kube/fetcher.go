package kube

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/otel-rdma/rdmareceiver/internal/problem"
)

// outcome is how a request for an owner ended.
type outcome int

const (
	answered outcome = iota
	refused          // forbidden or gone: asking again soon is of no use
	failed
)

// fetcher asks the API server who owns an owner. It is for one goroutine.
type fetcher struct {
	client *client
	log    *zap.Logger
	// kinds has only kinds that the cluster serves, which bounds it.
	kinds   map[schema.GroupVersionKind]*kind
	trouble problem.Problem
}

type kind struct {
	resource
	forbidden problem.Problem
}

func newFetcher(c *client, log *zap.Logger) *fetcher {
	return &fetcher{client: c, log: log, kinds: map[schema.GroupVersionKind]*kind{}}
}

func (f *fetcher) parent(ctx context.Context, ref reference, d demand) (reference, outcome) {
	parent, err := f.fetch(ctx, ref, d)
	switch {
	case err == nil:
		f.trouble.Clear(f.log)
		return parent, answered
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err), errors.Is(err, errUnknownKind), errors.Is(err, errReplaced):
		return none, refused
	case d == asked && ctx.Err() == nil:
		f.trouble.Warn(f.log, "A pod's owner cannot be read, so the last known one, if any, is reported",
			"check that the API server runs and serves this kind", zap.String("kind", ref.Kind), zap.Error(err))
	}
	return none, failed
}

var errReplaced = errors.New("the owner's name now belongs to another object")

func (f *fetcher) fetch(ctx context.Context, ref reference, d demand) (reference, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	k, err := f.kind(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if err != nil {
		return none, err
	}
	object, err := f.client.get(ctx, k.resource, ref.namespace, ref.Name, cached)
	if apierrors.IsNotFound(err) || err == nil && object.UID != ref.uid {
		// The cache may be behind an owner that was made a moment ago.
		object, err = f.client.get(ctx, k.resource, ref.namespace, ref.Name, latest)
	}
	if d == asked && apierrors.IsForbidden(err) {
		k.forbidden.Warn(f.log, "Owners of one kind may not be read, so they are reported as top owners",
			fmt.Sprintf("if they have owners, add to the collector's ClusterRole: {apiGroups: [%q], resources: [%s], verbs: [get]}", k.Group, k.Resource),
			zap.String("kind", ref.Kind))
	}
	if err != nil {
		return none, err
	}
	k.forbidden.Clear(f.log, zap.String("kind", ref.Kind))
	if object.UID != ref.uid {
		return none, errReplaced
	}
	return ownerOf(object), nil
}

func (f *fetcher) kind(ctx context.Context, name schema.GroupVersionKind) (*kind, error) {
	if k := f.kinds[name]; k != nil {
		return k, nil
	}
	r, err := f.client.discover(ctx, name)
	if err != nil {
		return nil, err
	}
	f.kinds[name] = &kind{resource: r}
	return f.kinds[name], nil
}
