package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// maxDepth bounds a chain of owners. A LeaderWorkerSet's worker has four: a
	// StatefulSet, the leader pod, another StatefulSet and the set itself.
	maxDepth = 16
	// refreshInterval is how soon a new owner or a new RBAC rule is noticed.
	refreshInterval = 5 * time.Minute
)

// ownerCache knows who owns the owners of this node's pods. A chain of owners is
// identified by its first, the pod's own owner. It is safe for concurrent use.
type ownerCache struct {
	mu      sync.Mutex
	entries map[reference]ownerEntry
	// queue has the chains in which an owner is to be fetched. The value says that
	// the chain's pod is in use. Most pods never use RDMA, so the other chains are
	// fetched last, are never refreshed, and raise no problem.
	queue map[reference]bool
	// unreadable has a problem for each kind whose last request was forbidden or failed.
	unreadable map[schema.GroupVersionKind]model.Problem
	wake       chan struct{}
}

// ownerEntry is what the requests for one owner have told.
type ownerEntry struct {
	parent reference
	due    time.Time // when to ask again
	// answered is false until the API server has returned the owner or refused to.
	answered bool
}

// chain is the result of following the cache's entries up from one owner.
type chain struct {
	owners []reference
	// due is the first of the owners that it is time to ask about, if any.
	due reference
	// missing is the last of the owners, if it has no answer and it is time to ask.
	missing reference
	// unfinished says that the last of the owners has no answer, so there may be more.
	unfinished bool
	// endless says that the chain is a cycle, or is longer than maxDepth.
	endless bool
}

func newOwnerCache() *ownerCache {
	return &ownerCache{
		entries: map[reference]ownerEntry{}, queue: map[reference]bool{},
		unreadable: map[schema.GroupVersionKind]model.Problem{}, wake: make(chan struct{}, 1),
	}
}

// follow returns the chain that begins at ref. The caller holds the lock.
func (o *ownerCache) follow(ref reference) chain {
	var c chain
	for ref != none {
		if len(c.owners) == maxDepth || slices.Contains(c.owners, ref) {
			c.endless = true
			break
		}
		c.owners = append(c.owners, ref)
		if ref.isNode() {
			break
		}
		entry := o.entries[ref]
		if !time.Now().Before(entry.due) {
			c.due = cmp.Or(c.due, ref)
			if !entry.answered {
				c.missing = ref
			}
		}
		ref, c.unfinished = entry.parent, !entry.answered
	}
	return c
}

// top returns the last owner in the chain of a pod that is in use, and queues the
// chain if any of it is missing or old. It returns no owner for an unfinished chain,
// because one from the middle would show in queries as a workload that never was.
func (o *ownerCache) top(first reference) (top model.PodOwner, endless bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.follow(first)
	if c.due != none {
		o.enqueue(first, true)
	}
	if c.unfinished || len(c.owners) == 0 {
		return model.PodOwner{}, false
	}
	return c.owners[len(c.owners)-1].PodOwner, c.endless
}

// prefetch queues unfinished chains before a scrape needs them. A pod that is
// first reported without its owner becomes two series.
func (o *ownerCache) prefetch(firsts ...reference) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, first := range firsts {
		if o.follow(first).missing != none {
			o.enqueue(first, false)
		}
	}
}

// enqueue adds a chain to the queue. The caller holds the lock.
func (o *ownerCache) enqueue(first reference, inUse bool) {
	o.queue[first] = o.queue[first] || inUse
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// run fetches the owners of the queued chains, one at a time.
func (o *ownerCache) run(ctx context.Context, c *client) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.wake:
		}
		for ref, inUse := o.next(); ref != none; ref, inUse = o.next() {
			parent, err := c.parent(ctx, ref)
			if ctx.Err() != nil {
				return
			}
			o.record(ref, inUse, parent, err)
		}
	}
}

// next returns the owner to fetch, if any, and drops finished chains from the queue.
func (o *ownerCache) next() (ref reference, inUse bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for first, inUse := range o.queue {
		switch c := o.follow(first); {
		case inUse && c.due != none:
			return c.due, true
		case c.missing != none:
			ref = c.missing
		default:
			delete(o.queue, first)
		}
	}
	return ref, false
}

// record stores the result of a request for ref. Only a success replaces the known
// parent, so a pod that outlives its deleted owners is still reported with them.
func (o *ownerCache) record(ref reference, inUse bool, parent reference, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	entry, wait := o.entries[ref], refreshInterval
	problem := model.Problem{Subject: []model.Field{{Key: "kind", Value: ref.Kind}}}
	forbidden, isForbidden := errors.AsType[*forbiddenError](err)
	switch {
	case err == nil:
		entry.parent, entry.answered = parent, true
	case isForbidden:
		entry.answered = true
		problem.Message = "Owners of one kind may not be read, so they are reported as top owners"
		problem.Remedy = fmt.Sprintf("if they have owners, add to the collector's ClusterRole: {apiGroups: [%q], resources: [%s], verbs: [get]}",
			forbidden.Group, forbidden.Resource)
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err), errors.Is(err, errUnknownKind), errors.Is(err, errReplaced):
		entry.answered = true
	default:
		wait = retryInterval
		problem.Message = "A pod's owner cannot be read, so the last known one, if any, is reported"
		problem.Remedy = "check that the API server runs and serves this kind"
		problem.Details = model.ErrorDetails(err)
	}
	switch {
	case problem.Message == "":
		delete(o.unreadable, ref.kind())
	case inUse:
		o.unreadable[ref.kind()] = problem
	}
	if err != nil && entry.answered && !inUse {
		wait = 0 // The first scrape to need the owner asks again, and so raises any problem.
	}
	entry.due = time.Now().Add(wait)
	o.entries[ref] = entry
}

func (o *ownerCache) problems() []model.Problem {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.unreadable))
}

// keepOnly forgets every owner that is not in one of the given chains, and the
// problems of the kinds that are left without an owner.
func (o *ownerCache) keepOnly(firsts []reference) {
	o.mu.Lock()
	defer o.mu.Unlock()
	owners, kinds := map[reference]bool{}, map[schema.GroupVersionKind]bool{}
	for _, first := range firsts {
		for _, ref := range o.follow(first).owners {
			owners[ref], kinds[ref.kind()] = true, true
		}
	}
	maps.DeleteFunc(o.entries, func(ref reference, _ ownerEntry) bool { return !owners[ref] })
	maps.DeleteFunc(o.queue, func(ref reference, _ bool) bool { return !owners[ref] })
	maps.DeleteFunc(o.unreadable, func(kind schema.GroupVersionKind, _ model.Problem) bool { return !kinds[kind] })
}
