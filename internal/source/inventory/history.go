package inventory

import (
	"cmp"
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

// History is the one memory of which devices exist. It reads nothing, and its
// zero value has seen no device.
type History struct {
	byID    map[model.DeviceID]*record
	lastKey model.DeviceKey
	// firstComplete and lastComplete are the times of snapshots that would have
	// shown any device.
	firstComplete, lastComplete time.Time
}

// record is one piece of hardware, under its latest registration.
type record struct {
	key model.DeviceKey
	registration
	address, parent string
	virtual         bool
	atStartUp       bool

	// listed is when the device was last listed, and missing when a complete
	// snapshot first lacked it after that.
	listed, missing time.Time
	// hidden says that it has been in a namespace that cannot be listed since then.
	hidden bool
	// announced is the registration that the changes so far say is there, if any.
	announced *registration
}

type registration struct {
	id    model.DeviceID
	name  string
	owner model.Workload
}

// Update gives each device of a snapshot its key, and adds the changes since the
// last snapshot. Searched says that any device may have gone to another namespace.
// isHidden reports whether a device that the snapshot lacks is known to exist.
func (h *History) Update(snap *model.Snapshot, searched bool, isHidden func(model.DeviceKey) bool) {
	if h.byID == nil {
		h.byID = map[model.DeviceID]*record{}
	}
	for i := range snap.Devices {
		if r := h.byID[snap.Devices[i].ID]; r != nil {
			r.listed = snap.Time
		}
	}
	var absent []*record
	for _, r := range h.byID {
		if !r.listed.Equal(snap.Time) {
			absent = append(absent, r)
		}
	}
	slices.SortFunc(absent, func(a, b *record) int { return cmp.Or(a.listed.Compare(b.listed), cmp.Compare(a.key, b.key)) })

	present := make([]*record, len(snap.Devices))
	for i := range snap.Devices {
		present[i] = h.see(snap, &snap.Devices[i], absent, searched)
	}
	absent = slices.DeleteFunc(absent, func(r *record) bool { return r.listed.Equal(snap.Time) })

	// An incomplete snapshot cannot tell a removal, so additions wait too. That
	// keeps the two changes of a reload in their true order.
	if snap.Complete {
		h.announce(snap, present, absent, searched, isHidden)
		h.firstComplete, h.lastComplete = cmp.Or(h.firstComplete, snap.Time), snap.Time
	}
	for _, r := range absent[:max(0, len(absent)-MaxAbsent)] {
		delete(h.byID, r.id)
		snap.Changes = append(snap.Changes, r.change(model.Forgotten, r.key))
		if r.announced != nil {
			h.firstComplete, h.lastComplete = time.Time{}, time.Time{} // If it shows again, it is not new.
		}
	}
}

// see returns the record of a listed device, brought up to date.
func (h *History) see(snap *model.Snapshot, d *model.Device, absent []*record, searched bool) *record {
	now := registration{d.ID, d.Name, d.Owner}
	r := h.byID[d.ID]
	if r == nil {
		if i := slices.IndexFunc(absent, func(r *record) bool { return !r.listed.Equal(snap.Time) && r.sameHardware(d) }); i >= 0 {
			r = absent[i]
			delete(h.byID, r.id)
		}
	}
	if r == nil {
		h.lastKey++
		r = &record{key: h.lastKey, registration: now, virtual: d.Kind.Virtual()}
		if r.atStartUp = h.firstComplete.IsZero() || h.lastComplete.Sub(h.firstComplete) < r.transitTime(searched); r.atStartUp {
			r.announced = &now
		}
	}
	if removed := r.announced == nil && !r.missing.IsZero(); removed || r.hidden || r.id != d.ID {
		snap.Changes = append(snap.Changes, now.change(model.Reloaded, r.key))
		r.atStartUp = false
	}
	if r.owner != d.Owner {
		snap.Changes = append(snap.Changes, now.change(model.Moved, r.key))
	}
	if r.announced != nil && r.announced.id == d.ID {
		*r.announced = now
	}
	r.registration, r.address, r.parent, r.virtual = now, d.PCIAddress, d.Parent, d.Kind.Virtual()
	r.listed, r.missing, r.hidden = snap.Time, time.Time{}, false
	h.byID[d.ID] = r
	d.Key, d.AtStartUp = r.key, r.atStartUp
	return r
}

// sameHardware reports whether d is a new registration of the record's device.
func (r *record) sameHardware(d *model.Device) bool {
	switch {
	case d.PCIAddress == "" || r.address == "":
		return d.Name == r.name
	case d.Parent != "" || r.parent != "": // Subfunctions share their parent's address.
		return d.PCIAddress == r.address && d.Name == r.name
	default:
		return d.PCIAddress == r.address
	}
}

// transitTime is how long complete snapshots may lack a device that exists.
func (r *record) transitTime(searched bool) time.Duration {
	if searched || r.virtual || r.owner != model.Host {
		return TransitTime
	}
	return 0
}

func (h *History) announce(snap *model.Snapshot, present, absent []*record, searched bool, isHidden func(model.DeviceKey) bool) {
	var removed []model.Change
	remove := func(r *record) {
		removed, r.announced = append(removed, r.announced.change(model.Removed, r.key)), nil
	}
	for _, r := range absent {
		if r.missing = cmp.Or(r.missing, snap.Time); r.announced == nil {
			continue
		}
		// Names are unique across namespaces, so a device whose name is taken is gone.
		taken := slices.ContainsFunc(present, func(other *record) bool { return other.name == r.name })
		hidden := isHidden(r.key)
		if taken || !hidden && snap.Time.Sub(r.missing) >= r.transitTime(searched) {
			remove(r)
		} else {
			r.hidden, snap.OutOfView = r.hidden || hidden, append(snap.OutOfView, r.name)
		}
	}
	for _, r := range present {
		if r.announced != nil && r.announced.id != r.id {
			remove(r)
		}
	}
	slices.SortFunc(removed, func(a, b model.Change) int { return strings.Compare(a.Name, b.Name) })
	snap.Changes = append(snap.Changes, removed...)

	for _, r := range present {
		if r.announced == nil {
			r.announced = new(r.registration)
			snap.Changes = append(snap.Changes, r.change(model.Added, r.key))
		}
	}
}

func (r registration) change(kind model.ChangeKind, key model.DeviceKey) model.Change {
	return model.Change{Kind: kind, Key: key, Name: r.name, Owner: r.owner}
}
