package model

import (
	"time"
)

// ObjectType is a kind of verbs object, named as `rdma resource` names it.
type ObjectType string

// ObjectCount is how many objects of one type are held.
type ObjectCount struct {
	Type  ObjectType
	Count int64
}

// Use says who uses a device.
type Use struct {
	// Objects are the device's totals, and Users each workload's part of them.
	Objects []ObjectCount
	Users   []Usage
	// UsersListed tells a device without users from one whose list is missing.
	UsersListed bool
	// FailedLists counts the lists of objects that failed or hung in this scrape.
	FailedLists int64
}

// Usage is what one workload holds on one device.
type Usage struct {
	Workload   Workload
	Objects    []ObjectCount
	QueuePairs []QueuePairCount
	// RegisteredBytes is valid if HasMemory: the list of regions was read whole.
	RegisteredBytes int64
	HasMemory       bool
	CounterSets     []CounterSet
}

// IsOn reports whether the workload uses a port. If none of its queue pairs says
// which port it uses, it is taken to use them all.
func (u *Usage) IsOn(port int) bool {
	placed := false
	for _, queuePairs := range u.QueuePairs {
		if queuePairs.Port == port {
			return true
		}
		placed = placed || queuePairs.Port != 0
	}
	return !placed
}

// QueuePairCount is how many queue pairs are in one state on one port. Port 0
// holds those that have no port yet.
type QueuePairCount struct {
	Port  int
	State string
	Count int64
}

// CounterSet is the sum of a workload's per-process counter sets on one port,
// those of processes that have exited included.
type CounterSet struct {
	Port   int
	Start  time.Time
	Values []CounterValue
}

// CounterValue is one hardware counter of a CounterSet.
type CounterValue struct {
	Name  string
	Value int64
}
