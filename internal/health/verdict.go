package health

// unreadScrapes is how long a virtual function waits for a parent that cannot
// be read. It outlasts two failed reads and the pause that follows them.
const unreadScrapes = 4

// verdict is whether a port is in one condition.
type verdict struct {
	// holds is the verdict itself, and told what the port's own events last said.
	holds, told bool
	// waited counts the scrapes for which an event has waited for the parent.
	waited int
}

// tell reports whether an event is due, which it then takes as raised.
//
// A parent's events name the workloads of its virtual functions, so these raise
// none for as long as it shares the condition: one pulled cable is one event.
func (v *verdict) tell(parent *port, parentHolds bool) bool {
	switch {
	case v.holds == v.told || v.holds && parentHolds:
		v.waited = 0
		return false
	case v.holds && v.waited < patience(parent):
		v.waited++
		return false
	default:
		v.told, v.waited = v.holds, 0
		return true
	}
}

// patience is how many scrapes a parent has to agree with its function.
func patience(parent *port) int {
	switch {
	case parent == nil:
		return 0
	case parent.unread:
		return unreadScrapes
	default:
		return 1 // The two are not read at the same instant.
	}
}
