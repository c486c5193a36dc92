// Package guard runs reads that may fail again and again, or hang in firmware,
// so that each costs little more than its own value.
//
// A system call cannot be cancelled. A read that outlasts its scrape is left
// behind on its goroutine, and later scrapes go around it until it returns.
package guard

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"

	"go.uber.org/zap"
)

const (
	// MaxBlocked is the most goroutines that one Guard leaves behind. One lets
	// the next scrape go around a bad file. A second shows that more of the
	// device hangs, and leaves the last for what matters most: see Crowded.
	MaxBlocked = 3
	// MaxPause is the most scrapes in a row that leave out a failing read.
	MaxPause = 32
)

// Op names a read for the log, and for remembering that it failed.
type Op string

// remainder stands for the reads that a Pass had no time to begin.
const remainder Op = "all that remained"

// Guard remembers how the reads of one subject, such as a device, have gone.
type Guard struct {
	log *zap.Logger

	mu       sync.Mutex
	troubles map[Op]*trouble
	blocked  int
	errors   int64
	// late has the reads that the log has blamed for a timeout.
	late []Op
}

// trouble is the state of an Op whose last try failed.
type trouble struct {
	// cause is the last error that was logged. Timeouts are logged apart.
	cause             string
	timedOut, blocked bool
	// pause is how many tries the next failure will skip, and skip how many
	// remain of the last one's.
	pause, skip int
}

// New returns a Guard that logs each failure when it begins and when it clears.
func New(log *zap.Logger) *Guard {
	return &Guard{log: log, troubles: map[Op]*trouble{}}
}

// Errors returns how many reads have failed or timed out. A read that hangs
// counts in every scrape that it costs a value.
func (g *Guard) Errors() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.errors
}

// Pass is one scrape's work under a Guard.
type Pass struct {
	guard *Guard
	done  chan struct{}

	// The guard's mutex protects the rest.
	current   Op
	finished  bool
	abandoned bool
	missed    bool
	// spared says that a read was left out because it has timed out before.
	spared bool
	errors int64
	failed []Op
	news   news
}

// Go runs work on a goroutine of its own, unless MaxBlocked are left behind
// already. The caller must call Wait. If that gives up, whatever work was using
// stays with its goroutine, which calls release, unless nil, when it ends.
func (g *Guard) Go(work func(*Pass), release func()) *Pass {
	p := &Pass{guard: g, done: make(chan struct{})}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.blocked >= MaxBlocked {
		p.errors++
		p.finished = true
		close(p.done)
		return p
	}
	go func() {
		work(p)
		if !p.finish() && release != nil {
			release()
		}
		close(p.done)
	}()
	return p
}

func (p *Pass) finish() (inTime bool) {
	g := p.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	p.finished = true
	if p.abandoned {
		g.blocked--
	}
	return !p.abandoned
}

// Wait returns true when the work has ended, or gives up on it when ctx does.
// After Wait, nothing that the work passes to Keep is run.
func (p *Pass) Wait(ctx context.Context) (finished bool) {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	g := p.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if !p.finished {
		p.abandoned = true
		g.blocked++
	}
	switch {
	case p.abandoned || p.missed:
		if ctx.Err() != context.Canceled { // A shutdown is no fault of the device.
			p.timeOut()
		}
	case g.blocked == 0 && !p.spared:
		p.news.cleared, g.late = append(p.news.cleared, g.late...), nil
	}
	return p.finished
}

// timeOut blames the read in hand. On a subject that is merely slow, that is
// another each time, so only one that adds to those that hang is news.
func (p *Pass) timeOut() {
	g, op := p.guard, cmp.Or(p.current, remainder)
	t := p.fail(op)
	t.timedOut, t.blocked = true, p.current != ""
	if g.late == nil || g.blocked > 1 && !slices.Contains(g.late, op) {
		g.late = append(g.late, op)
		p.news.add(op, os.ErrDeadlineExceeded)
	}
}

// Settle counts and logs what went wrong in a Pass that has been waited for.
// If anything did, it first asks whether the subject has vanished: reads of a
// device that is on its way to a pod fail through no fault, and are forgotten.
func (p *Pass) Settle(subject zap.Field, vanished func() bool) {
	excused := len(p.failed) > 0 && vanished()
	g := p.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if excused && !p.abandoned {
		for _, op := range p.failed {
			delete(g.troubles, op)
		}
		g.late = nil
		return
	}
	g.errors += p.errors
	p.news.log(g.log, subject)
}

// Try runs a read and reports whether it succeeded in time. It skips a read
// that still hangs from an earlier scrape. It skips one that keeps failing for
// ever longer, since each try can write a line to the kernel's log.
func (p *Pass) Try(op Op, read func() error) bool {
	if !p.begin(op) {
		return false
	}
	return p.end(op, read())
}

func (p *Pass) begin(op Op) bool {
	g := p.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	switch t := g.troubles[op]; {
	case p.abandoned:
		return false
	case t != nil && t.blocked:
		p.errors++
		return false
	case t != nil && t.skip > 0:
		t.skip--
		p.spared = p.spared || t.timedOut
		return false
	}
	p.current = op
	return true
}

func (p *Pass) end(op Op, err error) bool {
	g := p.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	p.current = ""
	switch t := g.troubles[op]; {
	case p.abandoned:
		if t != nil {
			t.blocked = false
		}
		return false
	case err != nil:
		t = p.fail(op)
		t.timedOut = false
		if cause := rootCause(err); cause.Error() != t.cause {
			t.cause = cause.Error()
			p.news.add(op, cause)
		}
		return false
	case t != nil:
		delete(g.troubles, op)
		if t.cause != "" {
			p.news.cleared = append(p.news.cleared, op)
		}
	}
	return true
}

// fail lengthens the pause of an Op. The first failure brings no pause, so
// that a passing fault costs one scrape.
func (p *Pass) fail(op Op) *trouble {
	t := p.guard.troubles[op]
	if t == nil {
		t = &trouble{}
		p.guard.troubles[op] = t
	}
	p.errors++
	p.failed = append(p.failed, op)
	t.skip, t.pause = t.pause, min(max(1, 2*t.pause), MaxPause)
	return t
}

// Miss says that time ran out before the work could begin.
func (p *Pass) Miss() {
	p.Keep(func() { p.missed = true })
}

// Keep runs store, unless Wait has given up. It is the only way for the work
// to touch its results, which belong to the caller of Wait from then on.
func (p *Pass) Keep(store func()) bool {
	p.guard.mu.Lock()
	defer p.guard.mu.Unlock()
	if !p.abandoned {
		store()
	}
	return !p.abandoned
}

// Blocked reports whether one of the reads still hangs from an earlier scrape.
// Another way to the same value would hang too. It counts an error for the
// value that the caller then does without.
func (p *Pass) Blocked(ops ...Op) bool {
	p.guard.mu.Lock()
	defer p.guard.mu.Unlock()
	for _, op := range ops {
		if t := p.guard.troubles[op]; t != nil && t.blocked {
			p.errors++
			return true
		}
	}
	return false
}

// Crowded reports whether one more read that hangs would stop all work under
// the Guard. It counts an error for what the caller then leaves unread.
func (p *Pass) Crowded() bool {
	p.guard.mu.Lock()
	defer p.guard.mu.Unlock()
	if p.guard.blocked < MaxBlocked-1 {
		return false
	}
	p.errors++
	return true
}

// Hasten ends the pause of a read, when there is reason to think that it will
// succeed now.
func (p *Pass) Hasten(op Op) {
	p.guard.mu.Lock()
	defer p.guard.mu.Unlock()
	if t := p.guard.troubles[op]; t != nil {
		t.skip, t.pause = 0, 0
	}
}
