package usage

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

type (
	perWorkload = map[model.Workload]int
	contexts    = map[model.Workload]int64
)

// searchRig reads devices whose objects are not listed, and searches a fake procfs.
type searchRig struct {
	*search
	devices  []*rig
	open     perWorkload
	partial  bool
	scans    atomic.Int32
	now      time.Time
	problems []model.Problem
}

// newSearchRig makes one device for each list of the threads that opened its contexts.
func newSearchRig(t *testing.T, openers ...[]int) *searchRig {
	t.Helper()
	s := &searchRig{search: newSearch(descriptors.New(1024)), now: time.Unix(0, 0)}
	s.seesAll = func() bool { return true }
	s.verbsFile = func(*handle) string { return "uverbs0" }
	s.holders = func(*proc.Lookup) (proc.Holders, error) {
		s.scans.Add(1)
		return proc.Holders{Open: map[string]perWorkload{"uverbs0": s.open}, Partial: s.partial}, nil
	}
	for _, pids := range openers {
		r := newRig(testResolver(t))
		r.next.listObjects = false
		for id, pid := range pids {
			r.open(uint32(id), pid)
		}
		s.devices = append(s.devices, r)
	}
	return s
}

// read is one scrape, 15 seconds after the last. It returns the first device's contexts.
func (s *searchRig) read(t *testing.T) contexts {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s.now = s.now.Add(15 * time.Second)
	var readers []*reader
	for _, r := range s.devices {
		r.next.now = s.now.Add(-interval)
		r.read(t)
		readers = append(readers, r.reader)
	}
	s.problems = s.run(ctx, readers[0].scrapeInput, readers)
	use, _ := readers[0].use()
	return result{Users: use.Users}.counts(nldev.Context)
}

func TestOwnersOfOrphans(t *testing.T) {
	one, two := job(1), job(2)
	for name, c := range map[string]struct {
		openers []int
		open    perWorkload
		partial bool
		want    contexts
	}{
		"one has it open":                  {openers: []int{0, 0}, open: perWorkload{one: 2}, want: contexts{one: 2}},
		"the other's is explained":         {openers: []int{10, 0, 0}, open: perWorkload{one: 1, two: 2}, want: contexts{one: 1, two: 2}},
		"two have it open":                 {openers: []int{0, 0, 0}, open: perWorkload{one: 1, two: 2}, want: contexts{one: 1, two: 1}},
		"the other has forked":             {openers: []int{10, 0}, open: perWorkload{one: 5, two: 1}, want: contexts{one: 1, two: 1}},
		"too few have it open":             {openers: []int{0, 0}, open: perWorkload{one: 1}, want: contexts{one: 1}},
		"its owner is exiting":             {openers: []int{0}, want: contexts{}},
		"an unknown process":               {openers: []int{0}, open: perWorkload{model.Host: 1}, want: contexts{unknownUser: 1}},
		"nobody is in sight":               {openers: []int{0, 0}, partial: true, want: contexts{unknownUser: 2}},
		"one of two is in sight":           {openers: []int{0, 0}, open: perWorkload{one: 1}, partial: true, want: contexts{one: 1, unknownUser: 1}},
		"the one in sight may have forked": {openers: []int{10, 0}, open: perWorkload{one: 2}, partial: true, want: contexts{one: 1, unknownUser: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSearchRig(t, c.openers)
			s.open, s.partial = c.open, c.partial
			for range 2 {
				assert.Equal(t, c.want, s.read(t))
			}
			assert.EqualValues(t, 1, s.scans.Load())
		})
	}
}

func TestSearchesAreSharedAndRare(t *testing.T) {
	s := newSearchRig(t, []int{10}, []int{10})
	s.read(t)
	assert.Zero(t, s.scans.Load(), "every context has an owner")

	for _, r := range s.devices {
		r.open(7, 0)
	}
	for _, problems := range []int{0, 0, 2, 2} {
		s.read(t)
		require.Len(t, s.problems, problems)
		assert.EqualValues(t, 1, s.scans.Load())
	}
	assert.True(t, s.problems[0].Normal)
	assert.Contains(t, s.problems[0].Remedy, "CAP_SYS_PTRACE")

	s.open = perWorkload{job(2): 1}
	for range 6 {
		assert.Equal(t, contexts{job(1): 1, job(2): 1}, s.read(t))
		assert.Empty(t, s.problems)
	}
	assert.EqualValues(t, 2, s.scans.Load())
}

func TestUserOfAnOrphanEndsWithIt(t *testing.T) {
	s := newSearchRig(t, []int{0, 0})
	s.open = perWorkload{job(1): 1, job(2): 1}
	assert.Len(t, s.read(t), 2)
	s.devices[0].Objects[nldev.Context] = s.devices[0].Objects[nldev.Context][:1]
	s.open = perWorkload{job(2): 1}
	assert.Equal(t, contexts{job(2): 1}, s.read(t))
}

func TestNoSearchAmongHiddenProcesses(t *testing.T) {
	s := newSearchRig(t, []int{0})
	s.open, s.seesAll = perWorkload{job(1): 1}, func() bool { return false }
	assert.Empty(t, s.read(t))
}

func TestHungSearchIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, release := newSearchRig(t, []int{10, 0}), make(chan struct{})
		defer close(release)
		s.holders = func(*proc.Lookup) (proc.Holders, error) {
			s.scans.Add(1)
			<-release
			return proc.Holders{}, nil
		}
		for range 10 {
			assert.Equal(t, contexts{job(1): 1}, s.read(t))
		}
		assert.EqualValues(t, 1, s.scans.Load())
		require.Len(t, s.problems, 1)
		assert.NotEmpty(t, s.problems[0].Details)
	})
}
