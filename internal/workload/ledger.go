package workload

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/nldev"
)

// Ledger sums what each workload holds on one device. The zero value is ready,
// and it is safe for concurrent use.
type Ledger struct {
	mu       sync.Mutex
	counters counterBook
}

// ReadOptions says what Read should find out.
type ReadOptions struct {
	Lookup  *Lookup
	Limiter *Limiter
	// Previous is the time of the previous scrape, from which the counters of
	// a workload that is new in this one are taken to count.
	Previous time.Time
	// Each of these costs dumps, and QueuePairs a query of the driver for each.
	Objects, QueuePairs, Memory, CounterSets bool
}

// Report is the result of one Read.
type Report struct {
	// Users are sorted by ID.
	Users []Usage
	// Unattributed counts the objects of processes that cannot be seen. A few
	// appear whenever a process exits; all do from another pid namespace.
	Unattributed int
}

// objectTypes are in the order in which they are dumped and reported. Queue
// pairs come last, as the only ones that can block in firmware.
var objectTypes = []nldev.ObjectType{nldev.Context, nldev.PD, nldev.CQ, nldev.MR, nldev.SRQ, nldev.CMID, nldev.QP}

func (o ReadOptions) wants(t nldev.ObjectType) bool {
	return o.Objects || t == nldev.QP && o.QueuePairs || t == nldev.MR && o.Memory
}

// Read lists the objects of a device, whose Summary is totals. A dump that fails
// leaves out only the values that depend on it: the Report holds the rest.
func (l *Ledger) Read(ctx context.Context, conn *nldev.Conn, dev nldev.Index, totals []nldev.ObjectCount, opts ReadOptions) (Report, error) {
	if len(totals) == 0 {
		return Report{}, nil // Nothing is known, not even that nobody is there.
	}
	c := newCensus(ctx, conn, dev, totals, opts)
	wanted := slices.DeleteFunc(slices.Clone(objectTypes), func(t nldev.ObjectType) bool { return !opts.wants(t) })
	for _, t := range wanted {
		c.table(t) // All first: an object of one type can reveal the owner of another.
	}
	sums := tally{users: map[ID]*holdings{}}
	for _, t := range wanted {
		sums.count(c, t)
	}
	// If an earlier Read is still at it, the two could enter their values out
	// of order, which would look like a reset and count them twice.
	if opts.CounterSets && l.mu.TryLock() {
		defer l.mu.Unlock()
		for id, sets := range l.counters.read(c) {
			sums.of(id).CounterSets = sets
		}
	}
	return sums.report(), errors.Join(c.errs...)
}

// tally is a Report in the making.
type tally struct {
	users        map[ID]*holdings
	unattributed int
	hasMemory    bool
}

type holdings struct {
	Usage
	queuePairs map[portState]int64
	overflowed bool
}

type portState struct {
	port  int
	state string
}

func (s *tally) of(id ID) *holdings {
	h := s.users[id]
	if h == nil {
		h = &holdings{Usage: Usage{Workload: id}, queuePairs: map[portState]int64{}}
		s.users[id] = h
	}
	return h
}

// count adds all the objects of one type, or none.
func (s *tally) count(c *census, t nldev.ObjectType) {
	owners, ok := c.owners(t)
	if !ok {
		return
	}
	s.hasMemory = s.hasMemory || t == nldev.MR && c.opts.Memory
	for i, o := range c.table(t).objects {
		switch owner := owners[i]; {
		case owner.known():
			s.of(owner.id).add(t, o, &c.opts)
		case !owner.tooNew:
			s.unattributed++
		}
	}
}

func (h *holdings) add(t nldev.ObjectType, o nldev.Object, opts *ReadOptions) {
	if opts.Objects {
		if n := len(h.Objects); n == 0 || h.Objects[n-1].Type != ObjectType(t) {
			h.Objects = append(h.Objects, ObjectCount{Type: ObjectType(t)})
		}
		h.Objects[len(h.Objects)-1].Count++
	}
	if t == nldev.QP && opts.QueuePairs {
		h.queuePairs[portState{o.Port, o.State}]++
	}
	// An on-demand region over the whole address space has length 2^64-1.
	if t == nldev.MR && opts.Memory && o.Length <= math.MaxInt64 {
		h.RegisteredBytes += int64(o.Length)
		h.overflowed = h.overflowed || h.RegisteredBytes < 0
	}
}

func (s *tally) report() Report {
	report := Report{Unattributed: s.unattributed}
	for _, id := range slices.SortedFunc(maps.Keys(s.users), compareIDs) {
		h := s.users[id]
		for key, n := range h.queuePairs {
			h.QueuePairs = append(h.QueuePairs, QueuePairCount{Port: key.port, State: key.state, Count: n})
		}
		slices.SortFunc(h.QueuePairs, func(a, b QueuePairCount) int {
			return cmp.Or(cmp.Compare(a.Port, b.Port), strings.Compare(a.State, b.State))
		})
		if h.HasMemory = s.hasMemory && !h.overflowed; !h.HasMemory {
			h.RegisteredBytes = 0
		}
		report.Users = append(report.Users, h.Usage)
	}
	return report
}

func compareIDs(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Key, b.Key), strings.Compare(a.PodUID, b.PodUID))
}
