package nixl

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// findPlace reports whether there is a place for a ring, and which openRing, if
// any, must give it up.
func (r *Reader) findPlace(claim standing, now time.Time) (loser *openRing, ok bool) {
	if len(r.sources) < maxSources {
		return nil, true
	}
	for _, s := range r.sources {
		if standing := s.standingAt(now); standing < claim && !s.unreported() {
			loser, claim = s, standing
		}
	}
	return loser, loser != nil
}

// evict takes the place of s away.
func (r *Reader) evict(s *openRing) {
	s.close()
	r.release(s)
	r.sources = slices.DeleteFunc(r.sources, func(other *openRing) bool { return other == s })
}

// release lets go of the settled account of s, if it has one.
func (r *Reader) release(s *openRing) {
	if s.account != nil {
		r.ledger.release(s.account)
		s.account = nil
	}
}

// tidy ends the given pass of discovery. It reads the rings that the pass
// opened, and closes those that are done with.
func (r *Reader) tidy(pass int, now time.Time) {
	for _, s := range r.sources {
		if s.provisional {
			r.confirm(s, now)
		}
		if s.ring != nil && r.finished(s, s.file.listed == pass, now) {
			// Discovery opens the ring again if it gets more events.
			if r.drain(s, now, batchesPerPoll); s.ring != nil && !s.ring.Doubting() {
				s.close()
			}
		}
		if s.unsettled() && now.Sub(s.account.Start) > searchPatience {
			r.settle(s, model.Host)
		}
	}
	r.expire(now)
	if now.Sub(r.overflowed) > quietTime {
		r.queueFull.Clear(r.log)
	}
}

// finished reports whether an open ring should be closed. A closed ring is
// looked into less often than it can fill, so it takes a reason.
func (r *Reader) finished(s *openRing, listed bool, now time.Time) bool {
	if s.writer == 0 {
		quiet := now.Sub(s.last)
		return !listed || quiet > r.config.IdleTimeout || s.file.matched && quiet > quietTime
	}
	// A writer goes on using a deleted file, and only we can still read it.
	_, err := os.Stat(filepath.Join(r.options.Proc, strconv.Itoa(s.writer)))
	return err != nil || !listed && !s.ring.Deleted()
}

// expire stops reporting idle agents, and frees the places that hold nothing.
func (r *Reader) expire(now time.Time) {
	// One openRing is enough to keep an account, however often its writer restarts.
	keepers := make(map[*account]*openRing, len(r.sources))
	for _, s := range r.sources {
		if k := keepers[s.account]; k == nil || !s.last.Before(k.last) {
			keepers[s.account] = s
		}
	}
	excess := len(r.sources) - maxSources
	r.sources = slices.DeleteFunc(r.sources, func(s *openRing) bool {
		closed := s.ring == nil
		needless := now.Sub(s.last) > r.config.IdleTimeout || closed && excess > 0
		if closed && keepers[s.account] != s || needless && !s.unreported() {
			r.release(s)
		}
		if closed && s.account == nil {
			excess--
			return true
		}
		return false
	})
}
