package steps

import (
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// This file has the one rule for reading less often than in every scrape: a value
// stands for a period after it was read, unless it expires first. It expires when a
// cheaper reading, its sign, shows that it may have changed.

// freshness says whether a step's value still stands.
type freshness struct {
	period time.Duration
	// repeats says that a value that stands is kept again in each scrape.
	repeats bool
	// succeeded is the time of the last success. It is zero once that value has expired.
	succeeded time.Time
	sign      model.Optional[int64]
}

// Every has the step's value stand for a period after each success.
func (s *Step[In]) Every(period time.Duration) *Step[In] {
	s.period = period
	return s
}

// Cached is Every for a step whose Keep function fills in one scrape's results. While
// the value stands, that function gets it again whenever the step's turn comes.
func (s *Step[In]) Cached(period time.Duration) *Step[In] {
	s.repeats = true
	return s.Every(period)
}

// Expire makes the step due now, whatever its period. The step may be nil.
func (s *Step[In]) Expire() {
	if s != nil {
		s.succeeded = time.Time{}
	}
}

// ExpireOnChange expires the step if a sign is not known, or differs from that of the
// last call. The step may be nil.
func (s *Step[In]) ExpireOnChange(sign model.Optional[int64]) {
	if s == nil {
		return
	}
	if !sign.Valid || sign != s.sign {
		s.Expire()
	}
	s.sign = sign
}

// Stands reports whether the step has a value that need not be read again yet.
func (s *Step[In]) Stands(now time.Time) bool {
	return now.Before(s.succeeded.Add(s.period))
}
