package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// dueMargin allows for the work that follows a scrape's reads on a busy host.
const dueMargin = 2 * time.Second

// Publisher keeps a status file up to date. It writes on a goroutine of its own,
// so that a file system that hangs delays no scrape.
type Publisher struct {
	path    string
	period  time.Duration
	tracker *Tracker

	// unwritten holds the latest status until the writer takes it.
	unwritten chan *Status
	last      *Status
	done      chan struct{}
	failure   atomic.Pointer[error]
}

// NewPublisher returns a Publisher for a collector that takes at most period from
// one snapshot to the next. Call Close when it stops.
func NewPublisher(path, host string, period time.Duration) *Publisher {
	p := &Publisher{
		path: path, period: period, tracker: NewTracker(host, FromCollector),
		unwritten: make(chan *Status, 1), done: make(chan struct{}),
	}
	go func() {
		defer close(p.done)
		for s := range p.unwritten {
			err := s.Write(path)
			p.failure.Store(&err)
		}
	}()
	return p
}

// Publish has the file replaced with a snapshot's status. It never waits.
func (p *Publisher) Publish(snap *model.Snapshot) {
	p.last = p.tracker.Observe(snap)
	p.send(time.Now().Add(p.period + dueMargin))
}

func (p *Publisher) send(due time.Time) {
	s := *p.last
	s.NextDue = due
	select {
	case <-p.unwritten: // The writer has not taken the last status yet.
	default:
	}
	p.unwritten <- &s
}

// Close makes the file stale at once, and waits for that until ctx ends.
func (p *Publisher) Close(ctx context.Context) {
	if p.last != nil {
		p.send(time.Now())
	}
	close(p.unwritten)
	select {
	case <-p.done:
	case <-ctx.Done():
	}
}

// Problems reports the failure of the latest write, if it failed.
func (p *Publisher) Problems() []model.Problem {
	err := p.failure.Load()
	if err == nil || *err == nil {
		return nil
	}
	return []model.Problem{{
		Message: "The status file cannot be written, so rdmactl check answers that the state is unknown",
		Remedy:  "set status_file to a file in a directory that the collector's user may write to",
		Subject: []model.Field{{Key: "path", Value: p.path}}, Details: model.ErrorDetails(*err),
	}}
}

// Write replaces the file at path in one step, with a file that every user can
// read. It does not wait for the disk, since a status is of no use after a reboot.
func (s *Status) Write(path string) error {
	// A rename would also replace a device, such as /dev/null.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if err := makeDirectory(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(file).Encode(s), file.Chmod(0o644), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // The first error is the one to report.
	}
	return err
}

// makeDirectory leaves the permissions of a directory that exists as they are.
func makeDirectory(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755) // The umask may have closed it.
}
