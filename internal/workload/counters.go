package workload

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/nldev"
)

// counterBook turns the kernel's counter sets, which end with their last queue
// pair, into totals that last as long as a workload uses the device. Each rise
// of a set is credited once, to the set's owner at that time. Where it cannot be
// told whether something was already counted, it is left out.
type counterBook struct {
	reads    int
	sets     map[setKey]*setState
	accounts map[ID]*account
}

type setKey struct {
	port int
	id   uint32
}

// setState is what has been credited of one of the kernel's sets.
type setState struct {
	seen       int
	pid        int
	queuePairs []uint32 // sorted
	credited   map[string]uint64
}

type account struct {
	seen  int
	ports map[int]*portAccount
}

type portAccount struct {
	start  time.Time
	totals map[string]*total
}

type total struct {
	value uint64 // sticks at 2^63
	// spoiled is the last read in which a part of the total was not valid.
	spoiled int
}

// read returns the totals of the workloads that use the device now. If the sets
// cannot be listed it returns none, and keeps all for the next time.
func (b *counterBook) read(c *census) map[ID][]CounterSet {
	var sets []nldev.CounterSet
	if c.total(nldev.QP) > 0 && !c.dump(func() (err error) {
		sets, err = c.conn.CounterSets(c.dev)
		return err
	}) {
		return nil
	}
	if b.sets == nil {
		b.sets, b.accounts = map[setKey]*setState{}, map[ID]*account{}
	}
	b.reads++
	for _, set := range sets {
		b.enter(c, set)
	}
	maps.DeleteFunc(b.sets, func(_ setKey, s *setState) bool { return b.reads-s.seen > grace })
	if len(b.accounts) == 0 {
		return nil
	}
	b.closeAccounts(c)
	current := map[ID][]CounterSet{}
	for id, a := range b.accounts {
		if a.seen == b.reads {
			current[id] = a.counterSets()
		}
	}
	return current
}

func (b *counterBook) enter(c *census, set nldev.CounterSet) {
	state := b.follow(set)
	id, final := setOwner(c, set)
	if !final {
		return // The rise waits for a scrape that can tell.
	}
	var port *portAccount
	if id != Host {
		port = b.account(id, set.Port, c.opts.Previous)
	}
	for _, counter := range set.Counters {
		rise, valid := state.advance(counter)
		if port != nil {
			port.credit(counter.Name, rise, valid, b.reads)
		}
	}
}

// follow returns the state of a set, which is fresh if its id has been reused.
func (b *counterBook) follow(set nldev.CounterSet) *setState {
	key := setKey{set.Port, set.ID}
	slices.Sort(set.QueuePairs)
	state := b.sets[key]
	if state == nil || state.replacedBy(set, b.reads) {
		state = &setState{credited: map[string]uint64{}}
		b.sets[key] = state
	}
	state.seen, state.pid, state.queuePairs = b.reads, set.PID, set.QueuePairs
	return state
}

func (s *setState) replacedBy(set nldev.CounterSet, read int) bool {
	// A set loses its pid when that thread exits, but never gains or changes one.
	if set.PID != 0 && set.PID != s.pid {
		return true
	}
	// One that was missing is back only if a dump skipped it.
	return read-s.seen > 1 && !slices.ContainsFunc(set.QueuePairs, func(qp uint32) bool {
		_, shared := slices.BinarySearch(s.queuePairs, qp)
		return shared
	})
}

// advance returns how much a counter has risen. One that fell has wrapped or is
// in a new set. These look alike, and counting from zero overstates neither.
func (s *setState) advance(counter nldev.Counter) (rise uint64, valid bool) {
	if counter.Value > math.MaxInt64 {
		return 0, false
	}
	rise = counter.Value
	if last := s.credited[counter.Name]; last <= counter.Value {
		rise -= last
	}
	s.credited[counter.Name] = counter.Value
	return rise, true
}

// setOwner returns the workload that a set counts for, or Host if it is shared.
// The answer is not final if a later scrape may know better.
func setOwner(c *census, set nldev.CounterSet) (id ID, final bool) {
	if set.PID != 0 {
		maker := c.process(set.PID)
		return maker.id, maker.known()
	}
	final = true
	for _, number := range set.QueuePairs {
		qp, listed := c.table(nldev.QP).find(number)
		user := unread
		if listed {
			user = c.owner(qp)
		}
		switch {
		case user.unread || user.tooNew:
			final = false
		case !user.known() || id != Host && id != user.id:
			return Host, true
		default:
			id = user.id
		}
	}
	return id, final && id != Host
}

func (b *counterBook) account(id ID, port int, start time.Time) *portAccount {
	a := b.accounts[id]
	if a == nil {
		a = &account{ports: map[int]*portAccount{}}
		b.accounts[id] = a
	}
	a.seen = b.reads
	if a.ports[port] == nil {
		a.ports[port] = &portAccount{start: start, totals: map[string]*total{}}
	}
	return a.ports[port]
}

func (p *portAccount) credit(name string, rise uint64, valid bool, read int) {
	t := p.totals[name]
	if t == nil {
		t = &total{}
		p.totals[name] = t
	}
	t.value = min(t.value+rise, math.MaxInt64+1)
	if !valid {
		t.spoiled = read
	}
}

// closeAccounts frees the accounts of workloads that have left the device. One
// that has no set now but still holds an object has not.
func (b *counterBook) closeAccounts(c *census) {
	for _, context := range c.table(nldev.Context).objects {
		c.owner(context)
	}
	for _, user := range c.byPID {
		if a := b.accounts[user.id]; a != nil {
			a.seen = b.reads
		}
	}
	// After a failed dump a workload may only seem to have left. Some dumps
	// always fail on old kernels, so that can only put off the end.
	patience := grace
	if len(c.errs) > 0 {
		patience *= 100
	}
	maps.DeleteFunc(b.accounts, func(_ ID, a *account) bool { return b.reads-a.seen > patience })
}

func (a *account) counterSets() []CounterSet {
	sets := make([]CounterSet, 0, len(a.ports))
	for port, p := range a.ports {
		set := CounterSet{Port: port, Start: p.start}
		for _, name := range slices.Sorted(maps.Keys(p.totals)) {
			if t := p.totals[name]; t.value <= math.MaxInt64 && t.spoiled != a.seen {
				set.Values = append(set.Values, CounterValue{Name: name, Value: int64(t.value)})
			}
		}
		sets = append(sets, set)
	}
	slices.SortFunc(sets, func(a, b CounterSet) int { return cmp.Compare(a.Port, b.Port) })
	return sets
}
