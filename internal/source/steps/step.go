// Package steps runs the reads of one device, any of which may be slow, fail
// again and again, or hang in firmware. Each such read costs only its own value.
//
// A reader describes its work as a table of rows, the most important first:
//
//	table := []steps.Row[*inventory.Handle]{
//		{Group: "state", Steps: r.stateSteps},
//		{Group: "traffic", Steps: r.trafficSteps},
//		{Group: "ethtool", Steps: r.ethtoolSteps, After: []steps.Group{"state"}},
//	}
//	outcome := runner.Start(ctx, now, handle, table).Wait()
//
// A row gives steps. A step has a function that reads a value, and one that
// keeps it. Steps normally run one after the other on one goroutine. Suppose
// that the first traffic counter hangs:
//
//	goroutine 1   state, traffic 1 . . . . . . . . . . . . . . . . . . returns
//	goroutine 2                     traffic 2, ethtool
//	next scrape                                          state, traffic 2, ethtool
//
// After a moment the rest of the table goes on without the slow step. If that
// returns within the scrape, its value is kept. A system call cannot be
// cancelled, so otherwise it stays behind on its goroutine. Later scrapes leave
// the step out until it has returned, and its late value is dropped.
//
// Only a step's read function runs without the Runner's lock. It must use
// nothing but its argument and what it captured when it was made. Keep and Steps
// functions run under the lock, and only between Start and the return of Wait,
// so they may use the reader's state freely but must not make system calls
// that can block.
package steps

import "time"

// Step is one read. In is the type of what a scrape gives to every read.
type Step[In any] struct {
	name    string
	read    func(In) error
	keep    func()
	partial bool
	// lacks is nil unless a healthy device may lack the value. It is told whether
	// the step has ever worked.
	lacks  func(worked bool) bool
	worked bool
	freshness
}

// New returns a step that runs in every scrape. Its name is unique within the
// table, and appears in the log. If read succeeds in time, keep gets its value.
func New[In, T any](name string, read func(In) (T, error), keep func(T)) *Step[In] {
	var value T // The Runner never runs two steps of one name at once.
	return &Step[In]{
		name: name,
		read: func(in In) (err error) {
			value, err = read(in)
			return err
		},
		keep: func() { keep(value) },
	}
}

// Name returns the step's name, which is its key in Outcome.Failures.
func (s *Step[In]) Name() string {
	return s.name
}

// Partial has the step's value kept even if it comes with an error.
func (s *Step[In]) Partial() *Step[In] {
	s.partial = true
	return s
}

// Optional says that some healthy devices never have the value. If the driver
// refuses the step before it has ever worked, that is no error.
func (s *Step[In]) Optional() *Step[In] {
	s.lacks = func(worked bool) bool { return !worked }
	return s
}

// Occasional says that a healthy device has the value only at times. A refusal
// by the driver is then never an error.
func (s *Step[In]) Occasional() *Step[In] {
	s.lacks = func(bool) bool { return true }
	return s
}

// Group names steps that wait for the same thing, such as one firmware command.
// When some of them hang, the others probably would too.
type Group string

// Row is one line of a table.
type Row[In any] struct {
	Group Group
	// Steps returns the row's steps, when its turn comes. A nil step is skipped.
	Steps func(*Run[In]) []*Step[In]
	// After has the row wait for the earlier rows of these groups, even if they
	// are slow. Later rows do not wait with it.
	After []Group
	// Barrier has all later rows wait for this one.
	Barrier bool
	// Serial has each of the row's steps wait for the one before it.
	Serial bool
	// MaxPause is the longest that a failing step is left out. The default is
	// five minutes.
	MaxPause time.Duration
}
