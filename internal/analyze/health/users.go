package health

import (
	"maps"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// users has the workloads that use a device, or did a short while ago.
type users map[user]presence

// user is a workload on one port. It is on model.AnyPort if none of its queue pairs says which.
type user struct {
	workload model.Workload
	port     int
	// owner marks the workload whose namespace has the device, whether it uses it or not.
	owner bool
}

type presence struct {
	// label is kept because a pod's name is lost soon after the pod.
	label   string
	account model.Account
	// left is when the user was first missed. It is zero while it is there.
	left time.Time
	// stayed says that it was there at the look before its latest, too.
	stayed bool
}

// update notes who has come and gone, and forgets those who left before a time.
func (u *users) update(seen *model.Device, snap *model.Snapshot, moved bool, now, forget time.Time) {
	// While the users cannot be listed, the last list stands.
	u.leave(now, func(who user) bool { return who.owner || seen.UsersListed || moved })
	maps.DeleteFunc(*u, func(_ user, p presence) bool { return !p.left.IsZero() && p.left.Before(forget) })

	add := func(who user) {
		if *u == nil {
			*u = users{}
		}
		last, known := (*u)[who]
		(*u)[who] = presence{label: who.workload.Label(snap.Pods), account: snap.Accounts[who.workload], stayed: known && last.left.Equal(now)}
	}
	if seen.Owner != model.Host {
		add(user{workload: seen.Owner, owner: true})
	}
	for i := range seen.Users {
		usage, placed := &seen.Users[i], false
		for _, queuePairs := range usage.QueuePairs {
			if queuePairs.Port != model.AnyPort {
				add(user{workload: usage.Workload, port: queuePairs.Port})
				placed = true
			}
		}
		if !placed {
			add(user{workload: usage.Workload})
		}
	}
}

// addNewcomers notes the workloads that a look has found.
func (u *users) addNewcomers(seen *model.Device, snap *model.Snapshot) {
	for i := range seen.Users {
		if w := seen.Users[i].Workload; !u.has(w, model.AnyPort) {
			if *u == nil {
				*u = users{}
			}
			(*u)[user{workload: w}] = presence{label: w.Label(snap.Pods), account: snap.Accounts[w]}
		}
	}
}

func (u users) leave(now time.Time, leaves func(user) bool) {
	for who, p := range u {
		if p.left.IsZero() && leaves(who) {
			u[who] = presence{label: p.label, account: p.account, left: now}
		}
	}
}

func (who user) isOn(port int) bool {
	return port == model.AnyPort || who.port == model.AnyPort || who.port == port
}

// hasProcessOn reports whether a process has the port open now.
func (u users) hasProcessOn(port int) bool {
	for who, p := range u {
		if !who.owner && p.left.IsZero() && who.isOn(port) {
			return true
		}
	}
	return false
}

// hasStayedOn reports whether one workload has had the port open since the last look.
func (u users) hasStayedOn(port int) bool {
	for who, p := range u {
		if !who.owner && p.stayed && who.isOn(port) {
			return true
		}
	}
	return false
}

// hasLeft reports whether a workload on the port was first missed at a time.
func (u users) hasLeft(port int, at time.Time) bool {
	for who, p := range u {
		if !who.owner && p.left.Equal(at) && who.isOn(port) && !u.has(who.workload, port) {
			return true
		}
	}
	return false
}

func (u users) has(workload model.Workload, port int) bool {
	for who, p := range u {
		if who.workload == workload && !who.owner && p.left.IsZero() && who.isOn(port) {
			return true
		}
	}
	return false
}

func (u users) appendLabels(labels []string, port int, since time.Time) []string {
	for who, p := range u {
		if who.isOn(port) && (p.left.IsZero() || !p.left.Before(since)) {
			labels = append(labels, p.label)
		}
	}
	return labels
}
