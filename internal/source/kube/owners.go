package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// maxDepth bounds a chain of owners. A LeaderWorkerSet's worker has four: a
	// StatefulSet, the leader pod, another StatefulSet and the set itself.
	maxDepth = 16
	// refreshInterval is how soon an adoption or a new grant is noticed.
	refreshInterval = 5 * time.Minute
)

// ownerCache knows who owns the owners of this node's pods.
type ownerCache struct {
	mu    sync.Mutex
	links map[reference]link
	// wanted has the first owner of each chain that lacks a link or has an old one.
	wanted map[reference]demand
	wake   chan struct{}
}

// demand is why a chain is wanted. Most pods never use RDMA, so their chains
// are fetched last, only once, and without a word in the log.
type demand int

const (
	expected demand = iota // its pod is listed
	asked                  // its pod is in a scrape
)

// link is what the last request told of one owner.
type link struct {
	parent reference
	due    time.Time // when to ask again
	// settled is false until a request is answered or refused.
	settled bool
}

// chain is the result of following the links from one reference.
type chain struct {
	known []reference
	// next is the first reference to ask the API server about, if any.
	next reference
	// missing is the last known reference, if it is unsettled and may be asked about.
	missing reference
	// unfinished says that the chain leads to a link that is not settled.
	unfinished, endless bool
}

func newOwnerCache() *ownerCache {
	return &ownerCache{links: map[reference]link{}, wanted: map[reference]demand{}, wake: make(chan struct{}, 1)}
}

// follow needs the lock.
func (o *ownerCache) follow(ref reference, now time.Time) chain {
	var c chain
	for ref != none {
		if c.endless = len(c.known) == maxDepth || slices.Contains(c.known, ref); c.endless {
			break
		}
		c.known = append(c.known, ref)
		if ref.isNode() {
			break
		}
		l := o.links[ref]
		if !now.Before(l.due) {
			c.next = cmp.Or(c.next, ref)
			if !l.settled {
				c.missing = ref
			}
		}
		ref, c.unfinished = l.parent, !l.settled
	}
	return c
}

// top returns the end of the chain that begins at first, and has what is missing
// or old fetched. It returns no owner for an unfinished chain: one from the
// middle would show in queries as a workload that never was.
func (o *ownerCache) top(first reference, now time.Time) (top model.PodOwner, endless bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.follow(first, now)
	if c.next != none {
		o.want(first, asked)
	}
	if c.unfinished || len(c.known) == 0 {
		return model.PodOwner{}, false
	}
	return c.known[len(c.known)-1].PodOwner, c.endless
}

// expect has the missing links of chains fetched before a scrape needs them. A
// pod that is first reported without its owner becomes two series.
func (o *ownerCache) expect(now time.Time, firsts ...reference) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, first := range firsts {
		if o.follow(first, now).missing != none {
			o.want(first, expected)
		}
	}
}

// want needs the lock.
func (o *ownerCache) want(first reference, d demand) {
	o.wanted[first] = max(o.wanted[first], d)
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// run fetches the wanted links, one at a time.
func (o *ownerCache) run(ctx context.Context, f *fetcher) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.wake:
		}
		for ref, d := o.next(); ref != none && ctx.Err() == nil; ref, d = o.next() {
			parent, outcome := f.parent(ctx, ref, d)
			o.record(ref, parent, outcome, d)
		}
	}
}

func (o *ownerCache) next() (reference, demand) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var missing reference
	for first, d := range o.wanted {
		switch c := o.follow(first, time.Now()); {
		case d == asked && c.next != none:
			return c.next, asked
		case c.missing != none:
			missing = c.missing
		default:
			delete(o.wanted, first)
		}
	}
	return missing, expected
}

// record keeps the last known parent unless there is a new answer. So a pod that
// outlives its deleted owners stays with them.
func (o *ownerCache) record(ref, parent reference, outcome outcome, d demand) {
	o.mu.Lock()
	defer o.mu.Unlock()
	l, wait := o.links[ref], refreshInterval
	switch outcome {
	case answered:
		l.parent, l.settled = parent, true
	case failed:
		wait = retryInterval
	case refused:
		l.settled = true
		if d == expected {
			wait = 0 // The first scrape to need it asks again, which logs a missing grant.
		}
	}
	l.due = time.Now().Add(wait)
	o.links[ref] = l
}

// keep forgets every owner that is not in a chain from one of firsts.
func (o *ownerCache) keep(firsts []reference) {
	o.mu.Lock()
	defer o.mu.Unlock()
	used := map[reference]bool{}
	for _, first := range firsts {
		for _, ref := range o.follow(first, time.Time{}).known {
			used[ref] = true
		}
	}
	maps.DeleteFunc(o.links, func(ref reference, _ link) bool { return !used[ref] })
	maps.DeleteFunc(o.wanted, func(ref reference, _ demand) bool { return !used[ref] })
}
