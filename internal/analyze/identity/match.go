package identity

import (
	"path"
	"slices"
)

// likeness reports whether two records agree in some way.
type likeness func(a, b *Record) bool

// sameHardware lists the ways in which a device is recognised, the surest first. The
// functions of some adapters share a GUID, so the address tells those apart.
var sameHardware = []likeness{
	func(a, b *Record) bool { return sameGUID(a, b) && a.Address == b.Address },
	sameGUID,
	func(a, b *Record) bool { return (a.GUID == "" || b.GUID == "") && samePlace(a, b) },
}

// sameRole lists the ways in which a new adapter stands in for one that is gone.
var sameRole = []likeness{
	sameGUID,
	func(a, b *Record) bool { return sameModel(a, b) && samePlace(a, b) },
	sameModel,
	samePlace,
}

func sameGUID(a, b *Record) bool {
	return a.GUID != "" && a.GUID == b.GUID
}

func samePlace(a, b *Record) bool {
	switch {
	case a.Address == "" || b.Address == "":
		return a.Name == b.Name
	case a.Adapter && b.Adapter:
		return a.Address == b.Address
	default: // Subfunctions and sub-devices have their parent's address.
		return a.Address == b.Address && a.Name == b.Name
	}
}

// sameModel goes by the name where a driver gives no board id.
func sameModel(a, b *Record) bool {
	if a.Board == "" || b.Board == "" {
		return a.Name == b.Name
	}
	return a.Board == b.Board && path.Ext(a.Address) == path.Ext(b.Address)
}

// claim fills each empty place of found with the candidate that is the same hardware as
// the record for that place, and returns the candidates that are left.
func claim(found []*record, recordAt func(int) Record, candidates []*record) []*record {
	return pair(sameHardware, found, recordAt, candidates)
}

// pair tries each likeness on all records before the next. Otherwise a device could
// claim by its address the record that belongs to another by its GUID.
func pair(likenesses []likeness, found []*record, recordAt func(int) Record, candidates []*record) []*record {
	for _, alike := range likenesses {
		for i := range found {
			if found[i] != nil {
				continue
			}
			wanted := recordAt(i)
			j := slices.IndexFunc(candidates, func(r *record) bool { return alike(&r.Record, &wanted) })
			if j >= 0 {
				found[i] = candidates[j]
				candidates = slices.Delete(candidates, j, j+1)
			}
		}
	}
	return candidates
}

// isReplaced reports whether another adapter has taken the place of one that is absent. A
// card of another model has done so only if its address shows that it is in the same slot.
func (h *History) isReplaced(r *record) bool {
	if r.successor == nil {
		return false
	}
	return !h.renumbered || sameGUID(&r.Record, &r.successor.Record) || sameModel(&r.Record, &r.successor.Record)
}

// findPredecessors lets each new adapter stand in for one that is absent. The new one
// inherits nothing, and the old one keeps its history in case it is only late.
func (h *History) findPredecessors(newcomers []*record) {
	newcomers = slices.DeleteFunc(newcomers, func(r *record) bool {
		return !r.Adapter || slices.ContainsFunc(h.absent, func(old *record) bool { return old == r || old.successor == r })
	})
	if len(newcomers) == 0 {
		return
	}
	vacant := slices.DeleteFunc(slices.Clone(h.absent), func(r *record) bool { return !r.Adapter || r.successor != nil })
	slices.Reverse(vacant) // The one that went last is the likeliest.
	predecessors := make([]*record, len(newcomers))
	pair(sameRole, predecessors, func(i int) Record { return newcomers[i].Record }, vacant)
	for i, old := range predecessors {
		if old != nil {
			old.successor = newcomers[i]
		}
	}
}
