package identity

import (
	"cmp"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Record describes one piece of hardware, as it was last listed.
type Record struct {
	Key                  model.DeviceKey
	Name, Address, Board string
	// GUID is set for an adapter only. That of a virtual function changes with its owner.
	GUID string
	// Adapter says that the device is hardware that the host is meant to keep.
	Adapter bool
	// GoneAt is when its removal was announced. It is zero while it has not been.
	GoneAt time.Time
}

// Absence is a device that is remembered, but not listed.
type Absence struct {
	Record
	Whereabouts Whereabouts
}

// Whereabouts says what has become of a device that is not listed.
type Whereabouts int

// The whereabouts.
const (
	// OutOfView may be in a pod, or on its way back from one.
	OutOfView Whereabouts = iota
	// Awaited is known from an earlier run, and still has time to show.
	Awaited
	Gone
	// PassedThrough has been handed to a guest's driver.
	PassedThrough
	// Replaced has another adapter in its place.
	Replaced
)

// record is a Record with what only this run knows.
type record struct {
	Record
	registration
	virtual, atStartUp bool

	// listed is when the device was last listed, and missing when a complete
	// snapshot first lacked it after that.
	listed, missing time.Time
	// hidden says that it has been in a namespace that cannot be listed since then.
	hidden bool
	// recalled says that only an earlier run has listed it. It may show until awaitedUntil,
	// and awaited says that the latest snapshot was earlier.
	recalled, awaited bool
	awaitedUntil      time.Time
	// successor is the adapter that has taken its place, or nil.
	successor *record
	// announced is the registration that the changes so far say is there, if any.
	announced *registration
}

type registration struct {
	id    model.DeviceID
	name  string
	owner model.Workload
}

func (r registration) change(kind model.ChangeKind, key model.DeviceKey) model.Change {
	return model.Change{Kind: kind, Key: key, Name: r.name, Owner: r.owner}
}

func describe(d *model.Device) Record {
	r := Record{Name: d.Name, Address: d.PCIAddress, Board: d.Board, Adapter: d.IsAdapter()}
	if r.Adapter {
		r.GUID = d.GUID
	}
	return r
}

// update keeps what could not be read this time.
func (r *Record) update(now Record, kind model.DeviceKind) {
	r.Name, r.Address, r.GoneAt = now.Name, now.Address, time.Time{}
	r.GUID, r.Board = cmp.Or(now.GUID, r.GUID), cmp.Or(now.Board, r.Board)
	r.Adapter = now.Adapter || r.Adapter && !kind.Virtual()
}
