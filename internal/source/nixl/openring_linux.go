package nixl

import (
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

const (
	// maxSources bounds both the open rings and the agents that are reported.
	maxSources = 512

	// batchesPerPoll keeps one huge ring from delaying the others.
	batchesPerPoll = 8
	// batchesPerRing empties the largest ring, as no slot is under 16 bytes.
	batchesPerRing = ring.MaxSize / 16 / ring.MaxBatch

	// quietTime is how long a ring that may be on a pod's volume stays open with
	// no known writer and no event. An open ring keeps it from being unmounted.
	quietTime = time.Minute
)

// standing is a ring's claim to a place. When all are taken, a ring takes the
// place of one with a lower standing.
type standing int

const (
	spare  standing = iota // It has had no events for quietTime, or none at all.
	stale                  // It had events waiting, in an old file.
	recent                 // It had events waiting, in a file changed within quietTime.
	live                   // Its writer was found, or was seen to write.
)

// openRing is a ring that has a place. It keeps the place while the ring is open
// or its agent is reported.
type openRing struct {
	file *file
	// ring is nil once it is closed.
	ring   *ring.Ring
	joiner joiner
	// last is the time of the latest event, or else of the opening.
	last     time.Time
	standing standing
	// provisional is set until the pass that opened the ring is over. Its events
	// stay in it meanwhile, as a ring with a better claim may yet turn up.
	provisional bool
	// writer is a process that maps the ring, or 0, and workload is that process's.
	writer   int
	workload model.Workload

	// account is nil until the first event, and after the idle timeout.
	account *account
	// restarted is set from a restart until the next event.
	restarted bool
	// previous is the account from before a restart, until the new one is settled.
	previous *account
}

func (s *openRing) close() {
	if s.ring != nil {
		s.ring.Close()
		s.ring, s.file.open, s.writer = nil, false, 0
	}
}

func (s *openRing) unsettled() bool {
	return s.account != nil && !s.account.settled
}

func (s *openRing) unreported() bool {
	return s.account != nil && s.account.unreported.Load()
}

func (s *openRing) standingAt(now time.Time) standing {
	switch {
	case s.provisional:
		return s.standing
	case s.account == nil:
		return spare
	case s.writer != 0:
		return live
	case now.Sub(s.last) > quietTime:
		return spare
	case s.ring == nil:
		return min(s.standing, recent)
	}
	return s.standing
}

// drain counts the unread events of s, in at most so many batches.
func (r *Reader) drain(s *openRing, now time.Time, batches int) {
	b := &r.batch
	for more := true; more && batches > 0 && s.ring != nil; more, batches = b.More, batches-1 {
		if err := s.ring.Read(b); err != nil {
			// This may be a restart half done. Discovery tells, and logs if not.
			s.close()
			s.file.tried = false
			return
		}
		if b.Restarted {
			s.restarted, s.writer = true, 0
		}
		if b.Contended {
			r.refusals.raise(s.file, errContended)
		}
		if r.transfers = r.transfers[:0]; r.options.Transfers {
			r.transfers = s.joiner.join(r.transfers, b, now)
		}
		if len(b.Events) > 0 {
			r.openAccount(s, now)
			if !r.ledger.post(s.account, b, r.transfers) {
				r.overflowed = now
				r.queueFull.Warn(r.log, "Dropping nixl.transfer records that do not fit in the queue",
					"Raise nixl.min_duration, or speed up the logs pipeline. Metrics still count every transfer.")
			}
			s.last, s.standing = now, live
		}
	}
}

// confirm makes a provisional openRing's place its own, and counts the events
// that wait in it.
func (r *Reader) confirm(s *openRing, now time.Time) {
	claim := s.standing
	r.drain(s, now, batchesPerRing)
	s.provisional, s.standing = false, claim
}

// openAccount gives s a private account if its writer is new to us.
func (r *Reader) openAccount(s *openRing, now time.Time) {
	fresh := s.account == nil || s.restarted && s.account.settled
	s.restarted = false
	if !fresh {
		return
	}
	s.previous, s.account = s.account, newAccount(strings.ToValidUTF8(s.file.name, "\uFFFD"), now)
	switch {
	case r.options.Proc == "":
		r.settle(s, model.Host)
	case s.writer != 0:
		r.settle(s, s.workload)
	default:
		r.wakeSearch()
	}
}

// settle puts the private account of s, if it has one, on a workload.
func (r *Reader) settle(s *openRing, id model.Workload) {
	if !s.unsettled() {
		return
	}
	s.account, s.workload = r.ledger.settle(s.account, id), id
	switch {
	case s.previous == nil:
	case s.previous != s.account && len(r.sources) < 2*maxSources:
		// The name has passed to another workload. The old totals stay where
		// they were earned: past maxSources, only until they have been reported.
		r.sources = append(r.sources, &openRing{file: s.file, account: s.previous, last: s.last, standing: recent})
	default:
		r.ledger.release(s.previous)
	}
	s.previous = nil
}
