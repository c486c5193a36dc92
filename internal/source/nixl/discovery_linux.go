package nixl

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/tenantdir"
)

const (
	// A pass costs a stat for each name, and a look inside a file several system
	// calls. These pauses keep a heap of old files to a small share of a core.
	pausePerName = 200 * time.Microsecond
	pausePerPeek = 2 * time.Millisecond
	maxPause     = 10 * time.Second

	// The sooner a pass follows, the less a closed ring loses on waking. A short
	// list of names can afford to be gone through more often than discoveryInterval.
	pausePerNameIfFew = 16 * time.Millisecond
	minPauseIfFew     = 200 * time.Millisecond

	// setupTime is how long a writer may take from sizing its file to finishing
	// the header, which need not change the file's stamp.
	setupTime = 10 * time.Second
	// retryTime is how often a refused file is tried, unless its stamp changes.
	retryTime = time.Minute
)

// discoveryInterval is the usual pause between passes.
func (c Config) discoveryInterval() time.Duration {
	return max(100*time.Millisecond, 10*min(c.PollInterval, 100*time.Millisecond))
}

// discovery lists the directories, and opens the rings that are new or have
// woken. It holds the Reader's lock only for a moment at a time.
type discovery struct {
	reader *Reader
	// files are keyed by identity, so a ring that has two paths is read once.
	files map[tenantdir.ID]*file
	// problems has one for each configured directory.
	problems []problem.Problem

	// These belong to the current pass.
	number  int
	now     time.Time
	leases  tenantdir.Leases
	waiting []*file
	// dozing is set if a ring that may have been closed on its writer was seen.
	dozing bool
}

func newDiscovery(r *Reader) *discovery {
	return &discovery{reader: r, files: map[tenantdir.ID]*file{}, problems: make([]problem.Problem, len(r.config.Directories))}
}

// pass goes through the directories once, and returns the pause until the next.
func (d *discovery) pass(ctx context.Context) time.Duration {
	r := d.reader
	d.number, d.now, d.leases, d.waiting, d.dozing = d.number+1, time.Now(), nil, nil, false
	up, names := true, 0
	for i, pattern := range r.config.Directories {
		n, err := tenantdir.Walk(pattern, func(e *tenantdir.Entry) {
			if ctx.Err() == nil {
				d.visit(ctx, e)
			}
		})
		names += n
		up = up && (err == nil || errors.Is(err, tenantdir.ErrTooMany))
		reportDirectory(&d.problems[i], r.log, pattern, err)
	}
	r.up.Store(up)
	defer r.refusals.flush(r.log)

	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return 0
	}
	r.tidy(d.number, d.now)
	maps.DeleteFunc(d.files, func(_ tenantdir.ID, f *file) bool { return f.listed != d.number && !f.open })
	if r.waiting = d.waiting; len(r.waiting) > 0 {
		r.wakeSearch()
	}
	return d.pause(names)
}

// pause is the time from a pass that listed so many names to the next.
func (d *discovery) pause(names int) time.Duration {
	config, n := &d.reader.config, time.Duration(names)
	pause := config.discoveryInterval()
	if d.dozing {
		pause = min(pause, max(minPauseIfFew, config.PollInterval, n*pausePerNameIfFew))
	}
	return max(pause, min(n*pausePerName, maxPause))
}

func reportDirectory(p *problem.Problem, log *zap.Logger, pattern string, err error) {
	field := zap.String("directory", pattern)
	switch {
	case err == nil:
		p.Clear(log, field)
	case errors.Is(err, fs.ErrNotExist):
		p.Warn(log, "A NIXL directory does not exist", "Create it, as NIXL does not, or correct nixl.directories.", field, zap.Error(err))
	case errors.Is(err, tenantdir.ErrTooMany):
		p.Warn(log, "A NIXL directory has too many entries to read them all", "Remove the files of agents that have exited.", field, zap.Error(err))
	default:
		p.Warn(log, "Cannot list a NIXL directory", "Name a directory, and let the collector's user read it.", field, zap.Error(err))
	}
}

func (d *discovery) visit(ctx context.Context, e *tenantdir.Entry) {
	f := d.files[e.ID()]
	if f != nil && f.listed == d.number {
		return
	}
	d.reader.mu.Lock()
	open := f != nil && f.open
	d.reader.mu.Unlock()
	// Once we have closed a file, its inode number can pass to another.
	if f == nil || !open && (f.dir != e.Dir || f.name != e.Name) {
		f = &file{id: e.ID(), dir: e.Dir, name: e.Name, matched: e.Matched}
		d.files[f.id] = f
	}
	f.listed = d.number
	if f.stamp != e.Stamp() {
		f.stamp, f.changed, f.due, f.leaseless = e.Stamp(), d.now, d.now, false
	}
	if open || d.now.Before(f.due) {
		return
	}

	young := d.now.Sub(f.changed) < setupTime
	switch err := d.examine(ctx, e, f); {
	case err == nil, errors.Is(err, tenantdir.ErrReplaced):
	case errors.Is(err, ring.ErrNotReady) && young:
	case errors.Is(err, errNoPlace), errors.Is(err, ring.ErrBusy), young:
		d.reader.refusals.raise(f, err)
	default:
		d.reader.refusals.raise(f, err)
		f.due = d.now.Add(retryTime)
	}
}

// examine looks inside a file that is not open, and opens it if it should be.
func (d *discovery) examine(ctx context.Context, e *tenantdir.Entry, f *file) error {
	header, err := d.peek(e, f)
	if err != nil {
		return err
	}
	wrote := f.peeked && header.Write != f.header.Write
	f.header, f.peeked, d.dozing = header, true, true

	r := d.reader
	r.mu.Lock()
	f.live = f.live || wrote
	claim := d.claim(e, f)
	_, room := r.findPlace(claim, d.now)
	wanted, urgent := claim > spare || !f.tried, f.live
	r.mu.Unlock()

	if wanted && room {
		return d.admit(ctx, e, f, claim)
	}
	if !urgent {
		f.due = d.now.Add(min(time.Duration(len(d.files))*pausePerPeek, retryTime))
	}
	if claim > spare {
		d.waiting = append(d.waiting, f)
		return errNoPlace
	}
	return nil
}

// peek reads the header with no more than read access.
func (d *discovery) peek(e *tenantdir.Entry, f *file) (ring.Header, error) {
	if !f.leaseless {
		if d.leases == nil {
			d.leases = tenantdir.ReadLeases()
		}
		if d.leases[f.id] {
			return ring.Header{}, tenantdir.ErrLeased
		}
		f.leaseless = true
	}
	file, err := e.Open(os.O_RDONLY)
	if err != nil {
		return ring.Header{}, err
	}
	defer file.Close()
	return ring.Peek(file, e.Size())
}

func (d *discovery) claim(e *tenantdir.Entry, f *file) standing {
	switch {
	case f.header.Unread() == 0:
		return spare
	case f.live:
		return live
	case d.now.Sub(e.Modified()).Abs() < quietTime:
		return recent
	}
	return stale
}

// admit opens a ring and gives it a place.
func (d *discovery) admit(ctx context.Context, e *tenantdir.Entry, f *file, claim standing) error {
	file, err := e.Open(os.O_RDWR)
	if err != nil {
		return err
	}
	r := d.reader
	// Half an interval is over by the next poll, even if this one is late.
	opened, err := ring.Open(file, r.config.PollInterval/2)
	if err != nil {
		return err
	}
	r.refusals.clear(f)

	r.mu.Lock()
	defer r.mu.Unlock()
	loser, room := r.findPlace(claim, d.now)
	if !room || ctx.Err() != nil {
		return opened.Close()
	}
	if loser != nil {
		r.evict(loser)
	}
	s := &openRing{file: f, ring: opened, joiner: joiner{minDuration: r.config.MinDuration}, last: d.now, standing: claim, provisional: true}
	r.sources = append(r.sources, s)
	f.open, f.tried, f.peeked = true, true, false
	f.searched, f.live = false, false
	if claim == live {
		r.confirm(s, d.now) // No claim is better, and the ring is filling.
	}
	return nil
}
