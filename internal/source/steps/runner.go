package steps

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
)

const (
	// patience is how often a run checks that it is not waiting for a slow step.
	patience = 50 * time.Millisecond
	// MaxRunning bounds the threads that one device can hold. Once so many of its
	// reads are running, a step starts only if none of them is in its group. The
	// bound is therefore this many, plus one for each further group.
	MaxRunning = 3

	defaultMaxPause = 5 * time.Minute
)

// Runner remembers how the steps of one device have gone.
type Runner[In any] struct {
	// Finished, if set, is called like a Keep function when a run has done all its
	// steps. The run still has its turn, so this is the time to close what it opened.
	Finished func()

	budget *descriptors.Budget

	mu sync.Mutex
	// running has the reads that have not returned, those of earlier scrapes too.
	running  []attempt[In]
	failures map[string]*failure
	// worked names the optional steps that have ever succeeded.
	worked map[string]bool
}

// attempt is a step whose read is running.
type attempt[In any] struct {
	step *Step[In]
	row  *rowState[In]
	run  *Run[In]
}

// NewRunner returns a Runner whose runs take turns within a budget of descriptors.
func NewRunner[In any](budget *descriptors.Budget) *Runner[In] {
	return &Runner[In]{budget: budget, failures: map[string]*failure{}, worked: map[string]bool{}}
}

// Run is one scrape's way through a table.
type Run[In any] struct {
	// Now is the time of the scrape.
	Now time.Time

	runner *Runner[In]
	ctx    context.Context
	in     In
	done   chan struct{}

	// The runner's lock guards the rest.
	rows []rowState[In]
	// first is the first row that has work left.
	first int
	// current is the step that the table is waiting for. If it is nil, the next
	// goroutine to return from a read goes on with the table.
	current *Step[In]
	// checked is what current was when the timer last fired.
	checked *Step[In]
	timer   *time.Timer
	// finished says that all work is done, and over that no more is accepted.
	finished, over bool
	errors         int64
}

type rowState[In any] struct {
	*Row[In]
	opened  bool
	waiting []*Step[In]
	running int
	// answered says that a step succeeded, and refused that the kernel gave one
	// an error, in this scrape or before the step's pause.
	answered, refused bool
}

// Start begins to run a table on another goroutine. Call Wait before the next Start.
func (r *Runner[In]) Start(ctx context.Context, now time.Time, in In, table []Row[In]) *Run[In] {
	run := &Run[In]{Now: now, runner: r, ctx: ctx, in: in, done: make(chan struct{}), rows: make([]rowState[In], len(table))}
	for i := range table {
		run.rows[i].Row = &table[i]
	}
	r.mu.Lock()
	run.errors = int64(len(r.running)) // Each read that still hangs costs this scrape a value.
	r.mu.Unlock()
	go r.budget.Turn(ctx, func() {
		r.mu.Lock()
		if !run.over {
			run.timer = time.AfterFunc(patience, run.check)
			run.work()
		}
		r.mu.Unlock()
		run.await() // Another goroutine may have taken over the table, and needs the turn.
	})
	return run
}

// check takes over the table if one step has held it up since the last check.
func (run *Run[In]) check() {
	run.runner.mu.Lock()
	defer run.runner.mu.Unlock()
	if run.over || run.finished {
		return
	}
	run.timer.Reset(patience)
	if run.current != run.checked {
		run.checked = run.current
		return
	}
	run.current = nil
	run.work()
}

// work runs steps until none can start, or another goroutine has taken over.
// It is called with the lock held, and releases it during each read.
func (run *Run[In]) work() {
	r := run.runner
	for run.current == nil && !run.over && run.ctx.Err() == nil {
		step, row := run.next()
		if step == nil {
			run.finishIfIdle()
			return
		}
		run.current = step
		row.running++
		r.running = append(r.running, attempt[In]{step, row, run})

		r.mu.Unlock()
		err := step.read(run.in)
		r.mu.Lock()

		r.running = slices.DeleteFunc(r.running, func(a attempt[In]) bool { return a.step == step })
		row.running--
		if run.current == step {
			run.current = nil
		}
		if !run.over {
			run.record(step, row, err)
		}
	}
}

func (run *Run[In]) finishIfIdle() {
	if !run.finished && !slices.ContainsFunc(run.runner.running, func(a attempt[In]) bool { return a.run == run }) {
		run.finished = true
		run.timer.Stop()
		if run.runner.Finished != nil {
			run.runner.Finished()
		}
		close(run.done)
	}
}

// next returns the most important step that can start now, or nil.
func (run *Run[In]) next() (*Step[In], *rowState[In]) {
	for i := run.first; i < len(run.rows); i++ {
		row := &run.rows[i]
		if !row.opened {
			if run.mustWait(i) {
				continue
			}
			row.opened, row.waiting = true, row.Steps(run)
		}
		for len(row.waiting) > 0 && run.hasRoom(row) {
			step := row.waiting[0]
			row.waiting = row.waiting[1:]
			if step != nil && run.admit(step, row) {
				return step, row
			}
		}
		if i == run.first && len(row.waiting) == 0 && row.running == 0 {
			run.first++
		}
	}
	return nil, nil
}

func (run *Run[In]) mustWait(i int) bool {
	return slices.ContainsFunc(run.rows[run.first:i], func(earlier rowState[In]) bool {
		busy := !earlier.opened || earlier.running > 0
		return busy && (earlier.Barrier || slices.Contains(run.rows[i].After, earlier.Group))
	})
}

func (run *Run[In]) hasRoom(row *rowState[In]) bool {
	running := run.runner.running
	if row.Serial || len(running) >= MaxRunning {
		return !slices.ContainsFunc(running, func(a attempt[In]) bool { return a.row.Group == row.Group })
	}
	return true
}

// admit reports whether a step is to be read now. If it is not, this gives what is
// known of it instead: its failure, or its cached value.
func (run *Run[In]) admit(step *Step[In], row *rowState[In]) bool {
	if f := run.runner.failures[step.name]; f != nil {
		f.listed = run.Now
		if run.Now.Before(f.retry) || run.runner.isRunning(step.name) {
			row.refused = row.refused || !f.lacking && isRefusal(f.err)
			return false
		}
	}
	if !step.Stands(run.Now) {
		return true
	}
	if step.repeats {
		step.keep()
	}
	return false
}

func (r *Runner[In]) isRunning(name string) bool {
	return slices.ContainsFunc(r.running, func(a attempt[In]) bool { return a.step.name == name })
}

func (run *Run[In]) record(step *Step[In], row *rowState[In], err error) {
	r := run.runner
	switch {
	case err == nil:
		delete(r.failures, step.name)
		row.answered, step.succeeded = true, run.Now
		if step.lacks != nil && !step.worked {
			step.worked, r.worked[step.name] = true, true
		}
	case step.lacks != nil && isUnsupported(err) && step.lacks(r.worked[step.name]):
		run.pause(step.name, err, row.MaxPause).lacking = true
	default:
		run.fail(step.name, err, row.MaxPause)
		row.refused = row.refused || isRefusal(err)
	}
	if err == nil || step.partial {
		step.keep()
	}
}

func (run *Run[In]) fail(name string, err error, maxPause time.Duration) {
	run.pause(name, err, maxPause).lacking = false
	run.errors++
}

// pause has a step left out for half as long as it has been failing, since each
// try can write to the kernel's log. So a passing fault costs one scrape.
func (run *Run[In]) pause(name string, err error, maxPause time.Duration) *failure {
	f := run.runner.failures[name]
	if f == nil {
		f = &failure{since: run.Now}
		run.runner.failures[name] = f
	}
	f.err, f.listed = err, run.Now
	f.retry = run.Now.Add(min(run.Now.Sub(f.since)/2, cmp.Or(maxPause, defaultMaxPause)))
	return f
}

// Wait returns when the table is done or the context has ended. No Keep or
// Steps function is called after that.
func (run *Run[In]) Wait() Outcome {
	run.await()
	r := run.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	run.over = true
	if run.finished {
		// A step that the table no longer has cannot fail any more.
		maps.DeleteFunc(r.failures, func(name string, f *failure) bool { return !f.listed.Equal(run.Now) && !r.isRunning(name) })
	} else {
		run.timeOut()
	}
	return r.outcome(run.errors)
}

func (run *Run[In]) await() {
	select {
	case <-run.done:
	case <-run.ctx.Done():
	}
}

// timeOut blames the steps that are running, or else the rest of the table.
func (run *Run[In]) timeOut() {
	before := run.errors
	for _, a := range run.runner.running {
		if a.run == run {
			run.fail(a.step.name, os.ErrDeadlineExceeded, a.row.MaxPause)
		}
	}
	if run.errors == before {
		run.fail("all that remained", os.ErrDeadlineExceeded, 0)
	}
}

// Failed reports whether the last read of a step returned an error. One that
// timed out has not failed in this sense: another way to its value would be as slow.
func (run *Run[In]) Failed(step *Step[In]) bool {
	f := run.runner.failures[step.name]
	return f != nil && f.err != os.ErrDeadlineExceeded //nolint:errorlint // Only timeOut sets exactly this.
}

// Hanging reports whether a read from an earlier scrape has still not returned.
func (run *Run[In]) Hanging() bool {
	return slices.ContainsFunc(run.runner.running, func(a attempt[In]) bool { return a.run != run })
}

// Refused reports whether the kernel has refused steps of a group, and answered
// none. Unlike the other methods of a Run, it may also be called after Wait.
func (run *Run[In]) Refused(group Group) bool {
	answered, refused := false, false
	for i := range run.rows {
		if row := &run.rows[i]; row.Group == group {
			answered, refused = answered || row.answered, refused || row.refused
		}
	}
	return refused && !answered
}

// Postpone is for steps that the table still has, but leaves out of this scrape.
// Their failures stand. A step may be nil.
func (run *Run[In]) Postpone(steps ...*Step[In]) {
	for _, step := range steps {
		if step != nil && run.runner.failures[step.name] != nil {
			run.runner.failures[step.name].listed = run.Now
		}
	}
}

// Retry ends all pauses, when there is reason to think that the reads will work now.
func (run *Run[In]) Retry() {
	for _, f := range run.runner.failures {
		f.since, f.retry = run.Now, time.Time{}
	}
}

// Idle reports whether every read has returned.
func (r *Runner[In]) Idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.running) == 0
}
