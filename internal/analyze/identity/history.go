// Package identity decides which piece of hardware each listed device is, and
// remembers those that are not listed. It reads nothing.
//
// Suppose that a card is added to a host, so that the PCI addresses and names of the
// others shift. Each of those is still known by its node GUID, and gets the key that
// it had before. Everything else that is remembered of a device goes by that key.
package identity

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// TransitTime is how long a device may be in no namespace that can be listed,
	// on its way from a deleted pod back to the host.
	TransitTime = 30 * time.Second
	// MaxAbsent is how many devices are remembered while they are not listed.
	MaxAbsent = 2048
)

// Finder says what the PCI function of a device that is not listed shows of it.
type Finder interface {
	// IsHidden reports whether the device is in a namespace that cannot be listed.
	IsHidden(model.DeviceKey) bool
	// IsPassedThrough reports whether a function has been handed to a guest's driver.
	IsPassedThrough(address string) bool
}

// History is the one memory of which devices exist. Its zero value has seen none.
type History struct {
	records map[model.DeviceKey]*record
	lastKey model.DeviceKey
	// firstComplete and lastComplete are the times of snapshots that would have
	// shown any device.
	firstComplete, lastComplete time.Time

	// renumbered says that an adapter has been found at another address. An address then
	// no longer says which slot a card is in.
	renumbered bool

	// These describe the latest snapshot.
	absent   []*record
	searched bool
	finder   Finder
}

// Update gives each device of a snapshot its key, and adds the changes since the
// last snapshot. Searched says that any device may have gone to another namespace.
func (h *History) Update(snap *model.Snapshot, searched bool, finder Finder) {
	h.searched, h.finder = searched, finder
	known := h.recognise(snap)
	var newcomers []*record
	for i := range snap.Devices {
		d := &snap.Devices[i]
		r := known[i]
		if r == nil {
			r = h.add(Record{})
			r.atStartUp = h.isStarting(d)
		}
		if r.GUID == "" && d.GUID != "" || known[i] == nil {
			newcomers = append(newcomers, r)
		}
		if r.successor != nil { // It was only late, so its successor may stand for another.
			newcomers = append(newcomers, r.successor)
		}
		h.see(snap, r, d)
	}
	h.listAbsent(snap.Time)
	h.findPredecessors(newcomers)
	h.announce(snap)
	if snap.Complete {
		h.firstComplete, h.lastComplete = cmp.Or(h.firstComplete, snap.Time), snap.Time
		for _, r := range h.absent {
			if r.announced != nil && !r.recalled {
				snap.OutOfView = append(snap.OutOfView, r.Name)
			}
		}
	}
	for _, r := range slices.Clone(h.absent[:max(0, len(h.absent)-MaxAbsent)]) {
		h.forget(snap, r)
		if r.announced != nil {
			h.firstComplete, h.lastComplete = time.Time{}, time.Time{} // If it shows again, it is not new.
		}
	}
}

// recognise returns the record of each listed device, or nil for one that is new.
func (h *History) recognise(snap *model.Snapshot) []*record {
	byID := make(map[model.DeviceID]*record, len(h.records))
	for _, r := range h.records {
		if !r.recalled {
			byID[r.id] = r
		}
	}
	known, unclaimed := make([]*record, len(snap.Devices)), maps.Clone(h.records)
	for i := range snap.Devices {
		if r := byID[snap.Devices[i].ID]; r != nil {
			known[i] = r
			delete(unclaimed, r.Key)
		}
	}
	claim(known, func(i int) Record { return describe(&snap.Devices[i]) }, sorted(unclaimed))
	return known
}

func (h *History) add(described Record) *record {
	if h.records == nil {
		h.records = map[model.DeviceKey]*record{}
	}
	h.lastKey++
	r := &record{Record: described}
	r.Key = h.lastKey
	h.records[r.Key] = r
	return r
}

// isStarting reports whether a device that shows now may have been there all along.
func (h *History) isStarting(d *model.Device) bool {
	return h.firstComplete.IsZero() || h.lastComplete.Sub(h.firstComplete) < h.transitTime(d.Kind.Virtual(), d.Owner)
}

// transitTime is how long complete snapshots may lack a device that exists.
func (h *History) transitTime(virtual bool, owner model.Workload) time.Duration {
	if h.searched || virtual || owner != model.Host {
		return TransitTime
	}
	return 0
}

// see brings the record of a listed device up to date.
func (h *History) see(snap *model.Snapshot, r *record, d *model.Device) {
	now := registration{d.ID, d.Name, d.Owner}
	isNew := r.listed.IsZero() && !r.recalled
	switch {
	case isNew:
	case r.recalled:
		r.atStartUp = r.GoneAt.IsZero() && h.isStarting(d)
		r.announced = nil
		snap.Changes = append(snap.Changes, now.change(model.Reloaded, r.Key))
	case !r.GoneAt.IsZero() || r.hidden || r.id != d.ID:
		r.atStartUp = false
		snap.Changes = append(snap.Changes, now.change(model.Reloaded, r.Key))
	}
	if r.atStartUp || r.announced != nil && r.announced.id == d.ID {
		r.announced = &now
	}
	h.noteAddress(r.Record, d.PCIAddress)
	r.update(describe(d), d.Kind)
	r.registration, r.virtual = now, d.Kind.Virtual()
	r.listed, r.missing, r.hidden, r.recalled, r.successor = snap.Time, time.Time{}, false, false, nil
	d.Key, d.AtStartUp = r.Key, r.atStartUp
}

func (h *History) noteAddress(earlier Record, address string) {
	h.renumbered = h.renumbered || earlier.GUID != "" && earlier.Address != address
}

// listAbsent puts those that have been absent for longest first.
func (h *History) listAbsent(now time.Time) {
	h.absent = h.absent[:0]
	for _, r := range h.records {
		if !r.listed.Equal(now) {
			h.absent = append(h.absent, r)
		}
	}
	slices.SortFunc(h.absent, func(a, b *record) int { return cmp.Or(a.listed.Compare(b.listed), cmp.Compare(a.Key, b.Key)) })
}

// announce adds removals and then additions. An incomplete snapshot cannot tell a
// removal, so additions wait too. That keeps the two changes of a reload in order.
func (h *History) announce(snap *model.Snapshot) {
	if !snap.Complete {
		return
	}
	var removed, added []model.Change
	for _, r := range slices.Clone(h.absent) {
		r.missing = cmp.Or(r.missing, snap.Time)
		switch {
		case r.announced == nil && !r.recalled, h.mayYetShow(snap, r):
		case r.recalled && (!r.Adapter || h.isReplaced(r)):
			h.forget(snap, r)
		case r.announced != nil:
			removed = append(removed, r.announced.change(model.Removed, r.Key))
			r.announced, r.GoneAt = nil, snap.Time
		}
	}
	for i := range snap.Devices {
		r := h.records[snap.Devices[i].Key]
		if r.announced != nil && r.announced.id != r.id {
			removed = append(removed, r.announced.change(model.Removed, r.Key))
			r.announced = nil
		}
		if r.announced == nil {
			r.announced = new(r.registration)
			added = append(added, r.change(model.Added, r.Key))
		}
	}
	slices.SortFunc(removed, func(a, b model.Change) int { return strings.Compare(a.Name, b.Name) })
	snap.Changes = slices.Concat(snap.Changes, removed, added)
}

// mayYetShow reports whether a device that a complete snapshot lacks may still exist.
func (h *History) mayYetShow(snap *model.Snapshot, r *record) bool {
	if r.recalled {
		r.awaited = snap.Time.Before(r.awaitedUntil) || snap.MayHideDevices() && !h.isReplaced(r)
		return r.awaited
	}
	// Names are unique across namespaces, so a device whose name is taken is gone.
	if slices.ContainsFunc(snap.Devices, func(d model.Device) bool { return d.Name == r.Name }) {
		return false
	}
	hidden := snap.MayHideDevices() && h.finder.IsHidden(r.Key)
	r.hidden = r.hidden || hidden
	return hidden || snap.Time.Sub(r.missing) < h.transitTime(r.virtual, r.owner)
}

func (h *History) forget(snap *model.Snapshot, r *record) {
	delete(h.records, r.Key)
	h.absent = slices.DeleteFunc(h.absent, func(other *record) bool { return other == r })
	snap.Changes = append(snap.Changes, r.change(model.Forgotten, r.Key))
}

// Recall takes the records of an earlier run, and returns the key that each has now.
// Call it after Update, with the same snapshot. A device that is not listed has until
// a time to show, since its driver may still be loading.
func (h *History) Recall(snap *model.Snapshot, earlier []Record, until time.Time) []model.DeviceKey {
	known := make([]*record, len(earlier))
	strangers := claim(known, func(i int) Record { return earlier[i] }, sorted(h.records))
	keys := make([]model.DeviceKey, len(earlier))
	for i, old := range earlier {
		r := known[i]
		switch {
		case r == nil:
			r = h.add(old)
			r.registration, r.recalled, r.awaited, r.awaitedUntil = registration{name: old.Name}, true, true, until
			if old.GoneAt.IsZero() {
				r.announced = new(r.registration)
			}
		case !old.GoneAt.IsZero() && r.atStartUp && r.listed.Equal(snap.Time): // Its return is news.
			r.announced, r.atStartUp = nil, false
		}
		keys[i] = r.Key
		h.noteAddress(old, r.Address)
	}
	h.listAbsent(snap.Time)
	h.findPredecessors(slices.DeleteFunc(strangers, func(r *record) bool { return !r.listed.Equal(snap.Time) }))
	h.announce(snap)
	return keys
}

// Records returns all that are worth remembering in a later run, in the order of their keys.
// Of an adapter and its successor that is the successor, unless the adapter may only be late.
func (h *History) Records() (all []Record) {
	leftOut := map[*record]bool{}
	for _, r := range h.absent {
		switch {
		case r.recalled && r.successor != nil:
			leftOut[r.successor] = r.awaited
		case h.isReplaced(r):
			leftOut[r] = true
		}
	}
	for _, r := range sorted(h.records) {
		if !leftOut[r] {
			all = append(all, r.Record)
		}
	}
	return all
}

// Absent returns the devices that the latest snapshot lacks.
func (h *History) Absent() []Absence {
	all := make([]Absence, len(h.absent))
	for i, r := range h.absent {
		all[i] = Absence{r.Record, h.whereaboutsOf(r)}
	}
	return all
}

func (h *History) whereaboutsOf(r *record) Whereabouts {
	switch {
	case h.isReplaced(r) && (!r.recalled || !r.GoneAt.IsZero()):
		return Replaced
	case r.Adapter && r.Address != "" && h.finder.IsPassedThrough(r.Address):
		return PassedThrough
	case !r.GoneAt.IsZero():
		return Gone
	case r.recalled:
		return Awaited
	default:
		return OutOfView
	}
}

func sorted(records map[model.DeviceKey]*record) []*record {
	return slices.SortedFunc(maps.Values(records), func(a, b *record) int { return cmp.Compare(a.Key, b.Key) })
}
