package evidence

import (
	"maps"
	"slices"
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
	// stayed says that it was there in the snapshot before its latest, too.
	stayed bool
}

// update notes who has come and gone, and forgets those who left before a time.
func (u *users) update(read *model.Device, snap *model.Snapshot, moved bool, forget time.Time) {
	now := snap.Time
	// While the users cannot be listed, the last list stands.
	u.leave(now, func(who user) bool { return who.owner || read.UsersListed || moved })
	maps.DeleteFunc(*u, func(_ user, p presence) bool { return !p.left.IsZero() && p.left.Before(forget) })

	add := func(who user) {
		if *u == nil {
			*u = users{}
		}
		last, known := (*u)[who]
		(*u)[who] = presence{label: who.workload.Label(snap.Pods), account: snap.Accounts[who.workload], stayed: known && last.left.Equal(now)}
	}
	if read.Owner != model.Host {
		add(user{workload: read.Owner, owner: true})
	}
	for i := range read.Users {
		usage, placed := &read.Users[i], false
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

// hasStayedOn reports whether one workload has had the port open since the last snapshot.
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

// Workloads returns the labels of those that have been on some ports, or on the ports
// that follow them, since a time. A job often dies with its link, so one that was first
// missed at that time counts too.
func (h *Host) Workloads(since time.Time, ports ...model.PortRef) []string {
	var labels []string
	for _, d := range h.devices {
		for _, p := range d.Ports {
			if slices.Contains(ports, p.Ref()) || p.leader != nil && slices.Contains(ports, p.leader.Ref()) {
				labels = d.users.appendLabels(labels, p.Number, since)
			}
		}
	}
	return distinct(labels)
}

// Workloads is [Host.Workloads] for all of a device.
func (d *Device) Workloads(since time.Time) []string {
	var ports []model.PortRef
	for _, p := range d.Ports {
		ports = append(ports, p.Ref())
	}
	return distinct(d.users.appendLabels(d.host.Workloads(since, ports...), model.AnyPort, since))
}

// AccountsOf returns the known accounts of some workloads that are, or lately were, on a device.
func (h *Host) AccountsOf(labels []string) (accounts model.Accounts) {
	for _, d := range h.devices {
		for who, p := range d.users {
			if slices.Contains(labels, p.label) {
				accounts = accounts.With(p.label, who.workload, p.account)
			}
		}
	}
	return accounts
}

func distinct(labels []string) []string {
	slices.Sort(labels)
	return slices.Compact(labels)
}
