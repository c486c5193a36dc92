// Package activity follows each workload from one snapshot to the next: when it
// last moved data, and how long it has been on bad ports.
//
// Whether a workload has moved data on a port is taken from the first of these
// that exists:
//
//  1. the sequence numbers of its connected queue pairs;
//  2. the bytes in its counter sets;
//  3. the port's packets, if the workload owns the device or is its only user.
package activity

import (
	"maps"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// memoryTime is how long a workload that has closed its devices is remembered. A
// job does that between its steps.
const memoryTime = 10 * time.Minute

// Tracker remembers what it needs of earlier snapshots. It is for one goroutine at a time.
type Tracker struct {
	ports     map[model.PortRef]*port
	uses      map[useKey]*use
	workloads map[model.Workload]*workload
	// previous is the time of the last snapshot.
	previous time.Time
}

type workload struct {
	model.Activity
	seen time.Time
	// arrived is since when it has been in every snapshot, and previous is the
	// time of the snapshot before the latest one.
	arrived, previous time.Time
	// stillSince is the last time at which it may have moved data.
	stillSince time.Time
	// counted is the time up to which Impaired is complete.
	counted time.Time
}

// NewTracker returns a Tracker that has seen nothing.
func NewTracker() *Tracker {
	return &Tracker{ports: map[model.PortRef]*port{}, uses: map[useKey]*use{}, workloads: map[model.Workload]*workload{}}
}

// AddMotion gives a snapshot its Activities, with their idle times, and gives each
// Usage its Motions. Call it after the totals are complete.
func (t *Tracker) AddMotion(snap *model.Snapshot) {
	found := survey{Tracker: t, now: snap.Time, byWorkload: map[model.Workload]evidence{}, connected: map[model.Workload]bool{}}
	for i := range snap.Devices {
		found.blind = found.blind || snap.Devices[i].FailedLists > 0
		for j := range snap.Devices[i].Users {
			usage := &snap.Devices[i].Users[j]
			found.connected[usage.Workload] = found.connected[usage.Workload] || len(usage.Connections) > 0
		}
	}
	for i := range snap.Devices {
		found.atDevice(&snap.Devices[i])
	}
	for _, id := range found.order {
		snap.Activities = append(snap.Activities, t.update(id, found.byWorkload[id], snap.Time))
	}

	expired := snap.Time.Add(-memoryTime)
	maps.DeleteFunc(t.ports, func(_ model.PortRef, p *port) bool { return p.readAt.Before(expired) })
	maps.DeleteFunc(t.uses, func(_ useKey, u *use) bool { return u.seen.Before(expired) })
	maps.DeleteFunc(t.workloads, func(_ model.Workload, w *workload) bool { return w.seen.Before(expired) })
	t.previous = snap.Time
}

func (t *Tracker) update(id model.Workload, found evidence, now time.Time) model.Activity {
	w := t.workloads[id]
	if w == nil {
		w = &workload{Activity: model.Activity{Workload: id, Start: now}}
		t.workloads[id] = w
	}
	if w.seen.IsZero() || !w.seen.Equal(t.previous) { // Nothing is known of the time before.
		w.arrived, found = now, ambiguous
	}
	w.seen, w.previous = now, t.previous
	if found >= ambiguous {
		w.stillSince = now
	}
	w.Idle = model.Optional[time.Duration]{}
	if id != model.Other && (found == still || found == moved) {
		w.Idle = model.Some(now.Sub(w.stillSince))
	}
	return w.Activity
}
