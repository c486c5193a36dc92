package health

import "time"

const (
	// parentTime is how long a virtual function's event waits for its parent to
	// show the same condition. The two are not read at the same instant.
	parentTime = 5 * time.Second
	// unreadParentTime is how long it waits for a parent that cannot be read.
	unreadParentTime = time.Minute
)

// verdict is whether a port is in one condition.
type verdict struct {
	// holds is the verdict itself, and told what the port's own events last said.
	holds, told bool
	// waitingSince is when an event began to wait for the parent.
	waitingSince time.Time
}

// tell reports whether an event is due, which it then takes as raised.
//
// A parent's events name the workloads of its virtual functions, so these raise
// none for as long as it shares the condition: one pulled cable is one event.
func (v *verdict) tell(now time.Time, parent *port, parentHolds bool) bool {
	if v.holds == v.told || v.holds && parentHolds {
		v.waitingSince = time.Time{}
		return false
	}
	if v.waitingSince.IsZero() {
		v.waitingSince = now
	}
	if v.holds && now.Sub(v.waitingSince) < waitFor(parent) {
		return false
	}
	v.told, v.waitingSince = v.holds, time.Time{}
	return true
}

func waitFor(parent *port) time.Duration {
	switch {
	case parent == nil:
		return 0
	case parent.unread:
		return unreadParentTime
	default:
		return parentTime
	}
}
