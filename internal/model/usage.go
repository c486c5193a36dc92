package model

import (
	"net/netip"
	"slices"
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
	// QueuePairsListed does the same for a user without queue pairs.
	QueuePairsListed bool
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
	// Connections are the queue pairs that have one peer, and so have sequence numbers.
	Connections []Connection
	// Peers are the addresses that its rdma_cm connections lead to.
	Peers []Peer
	// Motions is derived from Connections.
	Motions []Motion
}

// AnyPort stands for all the ports of a device.
const AnyPort = 0

// Connection is a connected queue pair.
type Connection struct {
	Number uint32
	Port   int
	// Sent and Received are packet sequence numbers. They are no counts.
	Sent, Received uint32
}

// Peer is the far end of a connection through a port.
type Peer struct {
	Port    int
	Address netip.Addr
}

// UsageOf returns what a workload holds on the device, or nil.
func (u *Use) UsageOf(workload Workload) *Usage {
	for i := range u.Users {
		if u.Users[i].Workload == workload {
			return &u.Users[i]
		}
	}
	return nil
}

// ConnectionsOn returns the workload's connections on a port. It returns none if the
// workload also has other queue pairs there, whose progress cannot be seen.
func (u *Usage) ConnectionsOn(port int) (connections []Connection) {
	for _, c := range u.Connections {
		if c.Port == port {
			connections = append(connections, c)
		}
	}
	var all int64
	for _, queuePairs := range u.QueuePairs {
		if queuePairs.Port == port {
			all += queuePairs.Count
		}
	}
	if all > int64(len(connections)) {
		return nil
	}
	return connections
}

// MotionOn returns what the workload's queue pairs on a port show. u may be nil.
func (u *Usage) MotionOn(port int) Optional[Motion] {
	if u != nil {
		if i := slices.IndexFunc(u.Motions, func(m Motion) bool { return m.Port == port }); i >= 0 {
			return Some(u.Motions[i])
		}
	}
	return Optional[Motion]{}
}

// HasFailedQueuePair reports whether a queue pair on a port is in state ERR. u may be nil.
func (u *Usage) HasFailedQueuePair(port int) bool {
	return u != nil && slices.ContainsFunc(u.QueuePairs, func(n QueuePairCount) bool { return n.Port == port && n.State == "ERR" })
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
	return !placed || port == AnyPort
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
