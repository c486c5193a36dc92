package nixl

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// maxSubjects is how many files with the same fault get a problem each.
	// Tenants make the files, so they must not decide the size of our log.
	maxSubjects = 8
	// recurrenceTime is how long a fault that comes in bursts counts as a problem
	// after the last burst.
	recurrenceTime = time.Minute
)

// problemSet carries problems from the goroutines that find them to Collect.
// It is safe for concurrent use.
type problemSet struct {
	mu sync.Mutex
	// current has the problems of each finder.
	current map[string][]model.Problem
	// unlisted has, by message, the problems since the last call of list. Some
	// may be over already.
	unlisted map[string][]model.Problem
}

// set replaces the current problems of one finder, such as the search.
func (s *problemSet) set(finder string, problems ...model.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range problems {
		if same := s.unlisted[p.Message]; len(same) <= maxSubjects && !hasProblem(s.current[finder], p) && !hasProblem(same, p) {
			s.unlisted[p.Message] = append(same, p)
		}
	}
	s.current[finder] = problems
}

// list returns the current problems, and those that began since the last call.
func (s *problemSet) list() (all []model.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range slices.Concat(slices.AppendSeq(slices.Collect(maps.Values(s.current)), maps.Values(s.unlisted))...) {
		if !hasProblem(all, p) {
			all = append(all, p)
		}
	}
	clear(s.unlisted)
	return all
}

func hasProblem(problems []model.Problem, p model.Problem) bool {
	return slices.ContainsFunc(problems, func(other model.Problem) bool {
		return other.Message == p.Message && slices.Equal(other.Subject, p.Subject)
	})
}
