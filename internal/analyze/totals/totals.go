// Package totals makes the kernel's counters into sums that a backend can take
// rates of. It derives each port's bytes, packets, retransmits and errors, and
// gives every sum the time from which it counts.
package totals

import (
	"cmp"
	"math"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Tracker remembers the last value of each sum. It is for one goroutine at a time.
type Tracker struct {
	devices map[model.DeviceKey]*device
	// previous is the time of the last snapshot, and complete that of the last one
	// that would have shown any device. Both begin as the time of boot.
	previous, complete time.Time
	created            time.Time
}

// NewTracker returns a Tracker for a host that booted at one time, and a
// receiver that started at another.
func NewTracker(boot, started time.Time) *Tracker {
	return &Tracker{devices: map[model.DeviceKey]*device{}, previous: boot, complete: boot, created: started}
}

// device is the history of one registration of a device.
type device struct {
	id model.DeviceID
	// start is when its counters began, and seen when a snapshot last had it.
	start, seen time.Time
	owner       model.Workload
	readErrors  model.Total
	// perOwner says that the device has been seen in exclusive mode.
	perOwner bool
	ports    map[int]*port
	pcie     history[string]
}

// port is the history of one port, or of the device as a whole.
type port struct {
	counters history[counterKey]
	traffic  history[model.Flow]
	ethernet history[model.EthernetKey]
	// These begin anew with each owner.
	owned [model.Flows]ownedTraffic
	terms Terms
	sums  [model.Sums]model.Total
}

type counterKey struct {
	dir  model.CounterDir
	name string
}

// Apply completes the sums of a snapshot.
func (t *Tracker) Apply(snap *model.Snapshot) {
	for _, change := range snap.Changes {
		switch d := t.devices[change.Key]; {
		case change.Kind == model.Forgotten:
			delete(t.devices, change.Key)
		case change.Kind == model.Removed && d != nil:
			d.ports, d.pcie = nil, nil // Should it return, only its start is worth the memory.
		}
	}
	for i := range snap.Devices {
		read := &snap.Devices[i]
		d := t.deviceOf(read)
		d.perOwner = d.perOwner || snap.Exclusive
		d.readErrors.Value += read.FailedReads + read.FailedLists
		read.ReadErrors = d.readErrors
		d.apply(read, snap.Time, t.previous)
	}
	t.previous = snap.Time
	if snap.Complete {
		t.complete = snap.Time
	}
}

func (t *Tracker) deviceOf(read *model.Device) *device {
	d := t.devices[read.Key]
	if d == nil || d.id != read.ID {
		d = &device{id: read.ID, start: t.complete, readErrors: model.Total{Start: t.created}}
		if t.complete.After(t.created) {
			d.readErrors.Start = t.complete
		}
		t.devices[read.Key] = d
	}
	return d
}

func (d *device) port(number int) *port {
	if d.ports == nil {
		d.ports = map[int]*port{}
	}
	if d.ports[number] == nil {
		d.ports[number] = &port{}
	}
	return d.ports[number]
}

func (d *device) apply(read *model.Device, now, previous time.Time) {
	// A device that was missing from the host may have been in a pod that we cannot see.
	if read.Owner != d.owner || read.Owner == model.Host && !d.seen.Equal(previous) {
		for _, p := range d.ports {
			clear(p.owned[:])
			clear(p.sums[:])
			p.terms = nil
		}
	}
	d.owner, d.seen = read.Owner, now

	times := starts{first: d.start, afterFall: previous}
	d.port(0).applyCounters(read.Counters, false, times)
	for i := range read.PCIe.Errors {
		e := &read.PCIe.Errors[i]
		d.pcie.of(e.Severity, times).follow(&e.Total, times)
	}
	ofDevice := read.Counters
	for i := range read.Ports {
		values := &read.Ports[i]
		p := d.port(values.Number)
		p.applyCounters(values.Counters, values.HasCounterSets, times)
		for j := range values.Ethernet {
			e := &values.Ethernet[j]
			p.ethernet.of(e.EthernetKey, times).follow(&e.Total, times)
		}

		// What is counted for the device as a whole goes to its first port to the wire.
		if values.Role <= model.FirstUplink {
			p.addUp(values, ofDevice, now)
			ofDevice = nil
		} else {
			p.addUp(values, nil, now)
		}

		var traffic drivers.Traffic
		for _, c := range values.Counters {
			traffic.Add(c.CounterSpec, c.Value)
		}
		for flow := range model.Flows {
			value, ok := traffic.Total(flow)
			values.HasCarried = values.HasCarried || ok && value > 0
			switch {
			case ok && d.perOwner:
				values.Traffic[flow] = model.Some(p.owned[flow].add(value, now))
			case ok:
				values.Traffic[flow] = model.Some(model.Total{Value: value})
				p.traffic.of(flow, times).follow(&values.Traffic[flow].Value, times)
			}
		}
	}
}

// addUp derives the sums that begin at 0.
func (p *port) addUp(values *model.Port, ofDevice []model.Counter, now time.Time) {
	for sum, rise := range p.terms.Rises(0, values, ofDevice) {
		if total := &p.sums[sum]; rise.Valid {
			model.AddUp(&total.Value, rise.Value)
			total.Start = cmp.Or(total.Start, now)
			values.Sums[sum] = model.Some(*total)
		}
	}
}

func (p *port) applyCounters(counters []model.Counter, hasCounterSets bool, times starts) {
	for i := range counters {
		c := &counters[i]
		last := p.counters.of(counterKey{c.Dir, c.Name}, times)
		if hasCounterSets && c.Dir == model.PortHardware && c.Form != model.GenericGauge {
			c.Value = last.confirm(c.Value, times.afterFall)
		}
		last.follow(&c.Total, times)
	}
}

// holdTime is how long a counter with counter sets may stay below its last value
// before that is taken for a reset.
const holdTime = 10 * time.Minute

// confirm returns the value to report for a hardware counter to which the kernel
// adds counter sets. A set that ends during the read is added twice, so a rise
// counts only as far as the next reading bears it out. A set whose query fails
// is left out, so a fall waits to be made up, unless it is a wrap.
func (last *lastTotal) confirm(reading int64, now time.Time) int64 {
	value := reading
	if last.reading.Valid {
		value = min(reading, last.reading.Value)
	}
	last.reading = model.Some(reading)
	if reading >= last.Value {
		last.below = time.Time{}
		return max(value, last.Value)
	}
	last.below = cmp.Or(last.below, now)
	if isWrap(last.Value-reading) || now.Sub(last.below) >= holdTime {
		return reading
	}
	return last.Value
}

// isWrap reports whether a fall is as large as that of a 32-bit counter that wraps.
func isWrap(fall int64) bool {
	return fall > math.MaxInt32 && fall <= math.MaxUint32
}

// starts has the time from which a sum counts at first, and after it falls
// because it was cleared or has wrapped.
type starts struct {
	first, afterFall time.Time
}

// history has the last value and start of each sum.
type history[K comparable] map[K]*lastTotal

type lastTotal struct {
	model.Total
	// With counter sets, reading is what the kernel last said, and below is since
	// when that has been less than the value.
	reading model.Optional[int64]
	below   time.Time
}

func (h *history[K]) of(key K, times starts) *lastTotal {
	last := (*h)[key]
	if last == nil {
		if *h == nil {
			*h = history[K]{}
		}
		last = &lastTotal{Total: model.Total{Start: times.first}}
		(*h)[key] = last
	}
	return last
}

// follow sets the start of a sum's new value.
func (last *lastTotal) follow(total *model.Total, times starts) {
	if total.Value < last.Value {
		last.Start = times.afterFall
	}
	last.Value, total.Start = total.Value, last.Start
}

// ownedTraffic counts what has passed while a device had its present owner. The
// kernel's counter also has what earlier owners sent, even before the receiver
// started. So this begins at 0, and adds the rises between two readings.
type ownedTraffic struct {
	total model.Total
	last  int64
}

func (o *ownedTraffic) add(value int64, now time.Time) model.Total {
	switch {
	case o.total.Start.IsZero():
		o.total.Start = now
	case value >= o.last:
		model.AddUp(&o.total.Value, value-o.last)
	default: // The counter was cleared.
		model.AddUp(&o.total.Value, value)
	}
	o.last = value
	return o.total
}
