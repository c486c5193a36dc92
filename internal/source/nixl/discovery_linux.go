package nixl

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/tenantdir"
)

const (
	// A pass costs a stat for each name, and a peek at a header several system
	// calls. These pauses keep a heap of old files to a small share of a core.
	pausePerName, maxPause     = 200 * time.Microsecond, 10 * time.Second
	pausePerPeek, maxPeekPause = 2 * time.Millisecond, 20 * time.Second

	// A closed ring can overflow before a pass sees that it has events again. So
	// while there is a closed ring, a short list of names gets more passes.
	pausePerNameIfFew, minPauseIfFew = 16 * time.Millisecond, 200 * time.Millisecond

	// setupTime is how long a writer may take from sizing its file to finishing
	// the header, which need not change the file's stamp.
	setupTime = 10 * time.Second
	// retryTime is how often a refused file is tried, unless its stamp changes.
	retryTime = time.Minute
	// volumeTimeout is how long a ring that may be on a pod's volume stays open
	// with no known writer and no event. An open ring keeps the volume mounted.
	volumeTimeout = time.Minute
)

// discoveryInterval is the usual pause between passes.
func (c Config) discoveryInterval() time.Duration {
	return max(100*time.Millisecond, 10*min(c.PollInterval, 100*time.Millisecond))
}

// file is what discovery knows of a directory entry. Other goroutines use only
// the fields that never change.
type file struct {
	id        tenantdir.ID
	dir, name string
	// matched is set if a pattern led to dir, which may then be a pod's volume.
	matched bool
	// number counts the files in the order in which they were found.
	number int

	// lastPass is the last pass that listed the file.
	lastPass int
	// stampTime is when the stamp was first seen.
	stamp     tenantdir.Stamp
	stampTime time.Time
	// leaseChecked is set if the file had no lease when it got its stamp.
	leaseChecked bool
	// header is from the last peek. It is empty once the ring has been opened.
	header   ring.Header
	nextPeek time.Time
	// written is the latest sign of a writer. It decides which ring is opened first.
	written time.Time
	// wanted is set from a peek that finds a reason to open the ring until the attempt.
	wanted bool
	// After wasOpened is set, only unread events are such a reason.
	open, wasOpened  bool
	peekErr, openErr error
}

// path returns the file's path for a log, in which a tenant's bytes stay text.
func (f *file) path() string {
	quoted := strconv.Quote(f.dir + "/" + f.name)
	return quoted[1 : len(quoted)-1]
}

// discovery lists the directories, opens the rings that are new or have events
// again, and closes those that are done with.
type discovery struct {
	*reader
	// files are keyed by identity, so a ring that has two paths is read once.
	files              map[tenantdir.ID]*file
	passes, filesFound int

	// These belong to the current pass.
	now    time.Time
	leases tenantdir.Leases
	// sawClosed is set if the pass has peeked at a valid ring that is not open.
	sawClosed bool
}

// pass goes through the directories once, and returns the pause until the next.
func (d *discovery) pass(ctx context.Context) time.Duration {
	d.passes, d.now, d.leases, d.sawClosed = d.passes+1, time.Now(), nil, false
	d.closeRings(func(o *openRing) bool { return o.failed })

	var problems []model.Problem
	up, names := true, time.Duration(0)
	for _, pattern := range d.config.Directories {
		n, err := tenantdir.Walk(pattern, func(e *tenantdir.Entry) {
			if ctx.Err() == nil {
				d.visit(e)
			}
		})
		names += time.Duration(n)
		if err != nil {
			up = up && errors.Is(err, tenantdir.ErrTooMany)
			problems = append(problems, problemOf(directoryFaults, err, model.Field{Key: "directory", Value: pattern}))
		}
	}
	if ctx.Err() != nil {
		return 0
	}
	d.up.Store(up)

	d.closeRings(func(o *openRing) bool {
		if !d.finished(o) {
			return false
		}
		d.drain(ctx, o, d.now, batchesPerRing) // The file may be gone, and these its last events.
		return !o.ring.Undecided()
	})
	maps.DeleteFunc(d.files, func(_ tenantdir.ID, f *file) bool { return f.lastPass != d.passes && !f.open })
	chosen, waiting := d.choose()
	d.openAll(ctx, chosen)
	d.problems.set("discovery", append(problems, fileProblems(d.fileErrors(waiting))...)...)

	pause := d.config.discoveryInterval()
	if d.sawClosed {
		pause = min(pause, max(minPauseIfFew, d.config.PollInterval, names*pausePerNameIfFew))
	}
	return max(pause, min(names*pausePerName, maxPause))
}

// visit notes that a file exists, and peeks at its header if that is due.
func (d *discovery) visit(e *tenantdir.Entry) {
	f := d.files[e.ID()]
	if f != nil && f.lastPass == d.passes {
		return
	}
	// Once we have closed a file, its inode number can pass to another.
	if f == nil || !f.open && (f.dir != e.Dir || f.name != e.Name) {
		d.filesFound++
		f = &file{id: e.ID(), dir: e.Dir, name: e.Name, matched: e.Matched, number: d.filesFound}
		d.files[f.id] = f
	}
	f.lastPass = d.passes
	if f.stamp != e.Stamp() {
		f.stamp, f.stampTime, f.nextPeek, f.leaseChecked = e.Stamp(), d.now, d.now, false
	}
	if f.open || d.now.Before(f.nextPeek) {
		return
	}

	header, err := d.peek(e, f)
	f.peekErr = d.errorToReport(f, err)
	if err != nil {
		f.wanted = false
		return
	}
	switch {
	case f.written.IsZero():
		f.written = slices.MinFunc([]time.Time{e.Modified(), d.now}, time.Time.Compare)
	case header.Unread() > 0 && header != f.header && f.openErr == nil:
		f.written = d.now
	}
	f.header, f.wanted, d.sawClosed = header, header.Unread() > 0 || !f.wasOpened, true
	f.nextPeek = d.now.Add(min(time.Duration(len(d.files))*pausePerPeek, maxPeekPause))
}

// peek reads the header with no more than read access.
func (d *discovery) peek(e *tenantdir.Entry, f *file) (ring.Header, error) {
	if !f.leaseChecked {
		if d.leases == nil {
			d.leases = tenantdir.ReadLeases()
		}
		if d.leases[f.id] {
			return ring.Header{}, tenantdir.ErrLeased
		}
		f.leaseChecked = true
	}
	file, err := e.Open(os.O_RDONLY)
	if err != nil {
		return ring.Header{}, err
	}
	defer file.Close()
	return ring.Peek(file, e.Size())
}

// errorToReport returns the error of a peek or an open, if it is worth reporting.
// It also puts off the next peek at a file whose fault is likely to stay.
func (d *discovery) errorToReport(f *file, err error) error {
	young := d.now.Sub(f.stampTime) < setupTime
	// A writer that restarts may resize its file before it replaces the old header.
	settingUp := errors.Is(err, ring.ErrNotReady) || f.wasOpened && errors.Is(err, ring.ErrForeign)
	if err == nil || errors.Is(err, tenantdir.ErrReplaced) || young && settingUp {
		return nil
	}
	if !young && !errors.Is(err, ring.ErrBusy) {
		f.nextPeek = d.now.Add(retryTime)
	}
	return err
}

// finished reports whether an open ring should be closed. A closed ring is
// looked into less often than it can fill, so closing it takes a reason.
func (d *discovery) finished(o *openRing) bool {
	listed := o.file.lastPass == d.passes
	pid, _ := d.recorder.identity(o.writer)
	if pid == 0 {
		quiet := min(d.now.Sub(o.opened), d.now.Sub(o.lastEvent))
		return !listed || quiet > d.config.IdleTimeout || o.file.matched && quiet > volumeTimeout
	}
	// A writer goes on using a deleted file, and only we can still read it.
	_, err := os.Stat(filepath.Join(d.processes.Dir(), strconv.Itoa(pid)))
	return err != nil || !listed && !o.ring.Deleted()
}

// choose returns the wanted files that there is room for, and those that have
// unread events but must wait.
func (d *discovery) choose() (chosen map[tenantdir.ID]*file, waiting []*file) {
	wanted := slices.DeleteFunc(slices.Collect(maps.Values(d.files)), func(f *file) bool { return !f.wanted })
	slices.SortFunc(wanted, func(a, b *file) int { return cmp.Or(b.written.Compare(a.written), a.number-b.number) })
	all, free := d.room(d.now)
	chosen = map[tenantdir.ID]*file{}
	for _, f := range wanted {
		if unread := f.header.Unread() > 0; unread && len(chosen) < all {
			chosen[f.id] = f
		} else if unread {
			waiting = append(waiting, f)
		}
	}
	// An empty ring replaces none. It is opened so that its first burst is not lost.
	for _, f := range wanted {
		if len(chosen) < free {
			chosen[f.id] = f
		}
	}
	return chosen, waiting
}

// openAll walks the directories again, as only a walk can open a file safely.
func (d *discovery) openAll(ctx context.Context, chosen map[tenantdir.ID]*file) {
	for i := 0; i < len(d.config.Directories) && len(chosen) > 0; i++ {
		_, _ = tenantdir.Walk(d.config.Directories[i], func(e *tenantdir.Entry) { // The first walk has reported any error.
			if f := chosen[e.ID()]; f != nil && f.name == e.Name && ctx.Err() == nil {
				delete(chosen, f.id)
				f.wanted = false
				f.openErr = d.errorToReport(f, d.open(ctx, e, f))
				if f.openErr != nil {
					f.written = time.Unix(0, 0) // It must not keep other files waiting.
				}
			}
		})
	}
}

func (d *discovery) open(ctx context.Context, e *tenantdir.Entry, f *file) error {
	file, err := e.Open(os.O_RDWR)
	if err != nil {
		return err
	}
	// Half an interval is over by the next poll, even if this one is late.
	opened, err := ring.Open(file, d.config.PollInterval/2)
	if err != nil {
		return err
	}
	o := &openRing{file: f, ring: opened, joiner: joiner{minDuration: d.config.MinDuration}, opened: time.Now()}
	f.header, f.nextPeek = ring.Header{}, d.now
	d.addRing(ctx, o)
	return nil
}

// fileErrors returns what is wrong with each file that has a fault.
func (d *discovery) fileErrors(waiting []*file) map[*file]error {
	errs := map[*file]error{}
	for _, f := range waiting {
		errs[f] = errNoRoom
	}
	for _, f := range d.files {
		if err := cmp.Or(f.peekErr, f.openErr); err != nil {
			errs[f] = err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, o := range d.rings {
		if d.now.Sub(o.contended) < recurrenceTime {
			errs[o.file] = errContended
		}
	}
	return errs
}
