package usage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// memoryTime is how long a set or a workload may be missing from the lists before
// it is forgotten. A list can skip an entry while others come and go.
const memoryTime = time.Minute

// counterTotals turns the kernel's counter sets, which end with their last queue
// pair, into totals that last as long as a workload uses the device. Each rise
// of a set is credited once, to the set's owner at that time. Where it cannot be
// told whether something was already counted, it is left out.
type counterTotals struct {
	// updated is the time of the last list of sets.
	updated   time.Time
	sets      map[setKey]*setState
	workloads map[model.Workload]*workloadTotals
}

type setKey struct {
	port int
	id   uint32
}

// setState is what has been credited of one of the kernel's sets.
type setState struct {
	seen       time.Time
	pid        int
	owner      model.Workload
	queuePairs []uint32 // sorted
	credited   map[string]uint64
}

type workloadTotals struct {
	seen  time.Time
	ports map[int]*portTotals
}

type portTotals struct {
	start  time.Time
	totals map[string]*total
}

type total struct {
	value uint64 // sticks at 2^63
	// invalid is the last time that a part of the total was not valid.
	invalid time.Time
}

// update credits the rises in a list of sets, and returns the totals of the
// workloads that use the device now.
func (c *counterTotals) update(sets []nldev.CounterSet, owners *owners, s *scrapeInput) map[model.Workload][]model.CounterSet {
	if c.sets == nil {
		c.sets, c.workloads = map[setKey]*setState{}, map[model.Workload]*workloadTotals{}
	}
	for _, set := range sets {
		c.credit(set, owners, s)
	}
	// Something is forgotten only when two lists in a row have lacked it.
	expired := func(seen time.Time) bool { return seen.Before(c.updated) && s.now.Sub(seen) > memoryTime }
	maps.DeleteFunc(c.sets, func(_ setKey, set *setState) bool { return expired(set.seen) })

	// A workload that has no set now, but still holds an object, has not left.
	for _, t := range owners.threads {
		if w := c.workloads[s.limiter.Admit(t.workload)]; w != nil {
			w.seen = s.now
		}
	}
	if !owners.failed(nldev.Context) {
		maps.DeleteFunc(c.workloads, func(_ model.Workload, w *workloadTotals) bool { return expired(w.seen) })
	}
	c.updated = s.now

	current := map[model.Workload][]model.CounterSet{}
	for workload, w := range c.workloads {
		if w.seen.Equal(s.now) {
			current[workload] = w.counterSets()
		}
	}
	return current
}

func (c *counterTotals) credit(set nldev.CounterSet, owners *owners, s *scrapeInput) {
	owner, final := setOwner(set, owners)
	slices.Sort(set.QueuePairs)
	key := setKey{set.Port, set.ID}
	state := c.sets[key]
	if state == nil || state.isReplacedBy(set, owner, state.seen.Before(c.updated)) {
		state = &setState{credited: map[string]uint64{}}
		c.sets[key] = state
	}
	state.seen, state.pid, state.queuePairs = s.now, set.PID, set.QueuePairs
	if !final {
		return // The rise waits for a scrape that can tell whose it is.
	}
	state.owner = owner

	var port *portTotals
	if owner != model.Host {
		port = c.totalsOf(s.limiter.Admit(owner), set.Port, s)
	}
	for _, counter := range set.Counters {
		rise, valid := state.advance(counter)
		if port != nil {
			port.add(counter.Name, rise, valid, s.now)
		}
	}
}

// isReplacedBy reports whether the set's id now belongs to another set. The
// kernel gives a freed id to the next set at once. Missed says that a list in
// between lacked the id.
func (s *setState) isReplacedBy(set nldev.CounterSet, owner model.Workload, missed bool) bool {
	sharesQueuePair := slices.ContainsFunc(set.QueuePairs, func(number uint32) bool {
		_, found := slices.BinarySearch(s.queuePairs, number)
		return found
	})
	// A counter of 32 bits can wrap only from the upper half of its range.
	restarted := slices.ContainsFunc(set.Counters, func(c nldev.Counter) bool {
		return c.Value < s.credited[c.Name] && s.credited[c.Name] <= math.MaxInt32
	})
	// A set loses its pid when that thread exits, but never gains or changes one.
	newThread := set.PID != 0 && set.PID != s.pid
	// Queue pair numbers are reused too, so a shared one does not outweigh this.
	newOwner := set.PID == 0 && owner != s.owner && owner != model.Host && s.owner != model.Host
	return restarted || newThread || newOwner || !sharesQueuePair && (missed || set.PID != s.pid)
}

// advance returns how much a counter has risen. One that has wrapped counts from
// zero, which does not overstate it.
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
func setOwner(set nldev.CounterSet, owners *owners) (workload model.Workload, final bool) {
	if set.PID != 0 {
		maker := owners.threads[set.PID]
		return maker.workload, maker.known()
	}
	final = true
	for _, number := range set.QueuePairs {
		queuePair, listed := owners.lists[nldev.QP].find(number)
		switch user := owners.of(queuePair); {
		case !listed || user.unlisted || user.tooNew:
			final = false
		case !user.known() || workload != model.Host && workload != user.workload:
			return model.Host, true
		default:
			workload = user.workload
		}
	}
	return workload, final && workload != model.Host
}

// totalsOf returns a workload's totals on a port. New ones count from the previous scrape.
func (c *counterTotals) totalsOf(workload model.Workload, port int, s *scrapeInput) *portTotals {
	w := c.workloads[workload]
	if w == nil {
		w = &workloadTotals{ports: map[int]*portTotals{}}
		c.workloads[workload] = w
	}
	w.seen = s.now
	if w.ports[port] == nil {
		w.ports[port] = &portTotals{start: s.previous, totals: map[string]*total{}}
	}
	return w.ports[port]
}

func (p *portTotals) add(name string, rise uint64, valid bool, now time.Time) {
	t := p.totals[name]
	if t == nil {
		t = &total{}
		p.totals[name] = t
	}
	t.value = min(t.value+rise, math.MaxInt64+1)
	if !valid {
		t.invalid = now
	}
}

func (w *workloadTotals) counterSets() []model.CounterSet {
	sets := make([]model.CounterSet, 0, len(w.ports))
	for port, p := range w.ports {
		set := model.CounterSet{Port: port, Start: p.start}
		for _, name := range slices.Sorted(maps.Keys(p.totals)) {
			if t := p.totals[name]; t.value <= math.MaxInt64 && !t.invalid.Equal(w.seen) {
				set.Values = append(set.Values, model.CounterValue{Name: name, Value: int64(t.value)})
			}
		}
		sets = append(sets, set)
	}
	slices.SortFunc(sets, func(a, b model.CounterSet) int { return cmp.Compare(a.Port, b.Port) })
	return sets
}
