// Package readers is the loop over devices that sources share. It keeps one reader
// for each registration of a device, and runs all of them at the same time.
package readers

import (
	"context"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// maxAbsence is how long a reader waits for a device that may only be out of view.
const maxAbsence = 10 * time.Minute

// Reader reads one device, and remembers what it has learned.
type Reader interface {
	// Start begins the reads of a scrape, without waiting for them. It reports false
	// if the reader has nothing to do with such a device.
	Start(ctx context.Context, now time.Time, h *inventory.Handle, d *model.Device) bool
	// Wait returns when the reads are done or the context has ended.
	Wait() steps.Outcome
	// Close releases the device's files. Start may be called again afterwards.
	Close()
}

// Result is how one device was read.
type Result[R Reader] struct {
	Reader R
	Device *model.Device
	// Outcome is empty if the device has Vanished during the scrape, since the reads
	// of one that is on its way to a pod fail through no fault.
	steps.Outcome
	Vanished bool
}

// Set has the readers of one source.
type Set[R Reader] struct {
	newReader func() R
	entries   map[model.DeviceID]*entry[R]
}

type entry[R Reader] struct {
	reader R
	// name is the device's name in the last snapshot that listed it.
	name   string
	listed time.Time
}

// NewSet returns a Set that calls newReader for each new registration.
func NewSet[R Reader](newReader func() R) *Set[R] {
	return &Set[R]{newReader: newReader, entries: map[model.DeviceID]*entry[R]{}}
}

// Read reads the snapshot's devices through their handles, which are in the same
// order. It adds every read that keeps failing to the report.
func (s *Set[R]) Read(ctx context.Context, snap *model.Snapshot, handles []inventory.Handle, report *source.Report) []Result[R] {
	var started []int
	for i := range snap.Devices {
		d := &snap.Devices[i]
		e := s.entries[d.ID]
		if e == nil {
			e = &entry[R]{reader: s.newReader()}
			s.entries[d.ID] = e
		}
		e.name, e.listed = d.Name, snap.Time
		if e.reader.Start(ctx, snap.Time, &handles[i], d) {
			started = append(started, i)
		}
	}

	results := make([]Result[R], 0, len(started))
	for _, i := range started {
		d := &snap.Devices[i]
		result := Result[R]{Reader: s.entries[d.ID].reader, Device: d}
		result.Outcome = result.Reader.Wait()
		if result.Errors > 0 && handles[i].Vanished() {
			result.Outcome, result.Vanished = steps.Outcome{}, true
		}
		report.Problems = append(report.Problems, result.Problems(d.Name)...)
		results = append(results, result)
	}
	s.dropUnlisted(snap)
	return results
}

// dropUnlisted closes the readers of the devices that the snapshot lacks. It keeps
// those whose devices may return, since they know of totals and of reads that hang.
func (s *Set[R]) dropUnlisted(snap *model.Snapshot) {
	for id, e := range s.entries {
		if e.listed.Equal(snap.Time) {
			continue
		}
		e.reader.Close()
		gone := snap.Complete && !slices.Contains(snap.OutOfView, e.name)
		if gone || snap.Time.Sub(e.listed) >= maxAbsence {
			delete(s.entries, id)
		}
	}
}

// Close closes every reader.
func (s *Set[R]) Close() {
	for _, e := range s.entries {
		e.reader.Close()
	}
}
