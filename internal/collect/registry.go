package collect

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
)

// maxAbsent is how many devices are remembered after they vanish. One that was
// only away in a namespace that we cannot see then returns with its start time.
const maxAbsent = 256

// registry remembers devices from one scrape to the next.
type registry struct {
	log     *zap.Logger
	devices map[snapshot.DeviceID]*tracked
	// absent has the devices that the last scrape did not list, oldest first.
	absent []snapshot.DeviceID
	// previous is the time of the last scrape, and listed that of the last one
	// that would have seen any device. Both begin as the time of boot.
	previous, listed time.Time
	created          time.Time
}

func newRegistry(boot time.Time, log *zap.Logger) *registry {
	return &registry{log: log, devices: map[snapshot.DeviceID]*tracked{}, previous: boot, listed: boot, created: time.Now()}
}

// claim returns the device with an ID, or nil if this scrape has it already.
func (r *registry) claim(id snapshot.DeviceID) *tracked {
	d := r.devices[id]
	switch {
	case d == nil:
		d = &tracked{guard: guard.New(r.log), totals: newTotals(r.listed), errorsStart: r.created}
		if r.listed.After(r.created) {
			d.errorsStart = r.listed
		}
		d.users.guard = guard.New(r.log)
		r.devices[id] = d
	case d.claimed:
		return nil
	case d.absent:
		r.absent = slices.DeleteFunc(r.absent, func(other snapshot.DeviceID) bool { return other == id })
	}
	d.claimed, d.absent = true, false
	return d
}

func (r *registry) endScrape(now time.Time, complete bool) {
	for id, d := range r.devices {
		if !d.claimed && !d.absent {
			d.closeReader()
			d.absent, d.seen, d.result = true, sighting{}, device.Result{}
			r.absent = append(r.absent, id)
		}
		d.claimed = false
	}
	if extra := len(r.absent) - maxAbsent; extra > 0 {
		for _, id := range r.absent[:extra] {
			delete(r.devices, id)
		}
		r.absent = slices.Delete(r.absent, 0, extra)
	}
	r.previous = now
	if complete {
		r.listed = now
	}
}

// close closes every device's files. The next scrape would open them again.
func (r *registry) close() {
	for _, d := range r.devices {
		d.closeReader()
	}
}

// tracked is one registration of a device, under whatever name and owner.
type tracked struct {
	claimed, absent bool
	seen            sighting

	guard  *guard.Guard
	pass   *guard.Pass
	reader *device.Reader
	result device.Result
	totals *totals
	users  deviceUsers
	// errorsStart is never before the collector's start, unlike that of the kernel's totals.
	errorsStart time.Time
}

func (d *tracked) closeReader() {
	if d.reader != nil {
		d.reader.Close()
		d.reader = nil
	}
}

func (d *tracked) start(ctx context.Context, s sighting, scrape *device.Scrape, wants *device.Wants, budget *descriptors.Budget) {
	if d.reader == nil || !d.reader.Reads(s.Tree, s.name) {
		d.closeReader()
		d.reader = device.NewReader(s.Tree, s.name, wants)
	}
	d.seen = s
	d.result.Reset()
	reader := d.reader
	d.pass = d.guard.Go(func(pass *guard.Pass) {
		if !budget.Turn(ctx, func() { reader.Read(pass, scrape, s.Target, &d.result) }) {
			pass.Miss()
		}
	}, reader.Close)
}

func (d *tracked) wait(ctx context.Context) {
	if !d.pass.Wait(ctx) {
		d.reader = nil // It stays with the read that hangs.
	}
}

func (d *tracked) settle(pass *guard.Pass) {
	pass.Settle(zap.String("device", d.seen.name), func() bool {
		return d.seen.Gone.Load() || !d.seen.Tree.Has(d.seen.name, d.seen.id)
	})
}

// finish returns the device with all that was read, and what follows from it.
func (d *tracked) finish(previous time.Time) snapshot.Device {
	d.settle(d.pass)
	out := d.result.Device
	out.ID, out.Name, out.Owner = d.seen.id, sysfs.Printable(d.seen.name), d.seen.owner
	out.ReadErrors = snapshot.Total{Value: d.guard.Errors() + d.users.guard.Errors(), Start: d.errorsStart}
	out.Objects, out.Users, out.UsersListed = d.users.objects, d.users.report.Users, d.users.listed
	d.totals.complete(&out, previous)
	return out
}
