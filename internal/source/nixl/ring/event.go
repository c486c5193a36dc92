// Package ring consumes NIXL's telemetry files, in format versions 1 to 4.
//
// A file is a header and a ring of slots, shared through memory with a writer
// that is not trusted and may restart, resize or delete it at any moment.
package ring

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Type is the meaning of an event. Its values are those in the file.
type Type uint8

// The types of event. Those from FirstError up to EventsDropped are errors, in
// the order of model.AgentErrorTypes.
const (
	TxBytes Type = iota
	RxBytes
	TxRequests
	RxRequests
	MemoryRegistered
	MemoryDeregistered
	TransferTime
	PostTime
	FirstError

	EventsDropped Type = 20
	// Unknown stands for any other type, and for a value of 2^63 or more.
	Unknown Type = 21
)

// Event is one slot of a ring.
type Event struct {
	Type Type
	// Value is bytes, microseconds or a count. It is not negative.
	Value int64
	// Time is microseconds since 1970 in version 1, and otherwise 0.
	Time uint64
}

// format is how one version lays out a slot. The value is always last.
type format struct {
	slotSize uint64
	// named is set if a slot has a time and a name instead of a type.
	named      bool
	typeOffset int
	lastType   Type
	// splitsTransfers is set if the writer's queue, when it is nearly full,
	// takes a part of a transfer.
	splitsTransfers bool
}

var formats = map[uint32]format{
	1: {slotSize: 56, named: true},
	2: {slotSize: 16, typeOffset: 4, lastType: EventsDropped - 1, splitsTransfers: true},
	3: {slotSize: 16, lastType: EventsDropped - 1, splitsTransfers: true},
	4: {slotSize: 16, lastType: EventsDropped},
}

// decode fills events from as many slots.
func (f format) decode(events []Event, slots []byte) {
	for i := range events {
		slot := slots[:f.slotSize]
		slots = slots[f.slotSize:]
		event := Event{Type: Unknown}
		if f.named {
			event.Time = binary.NativeEndian.Uint64(slot)
			event.Type = typeNamed(slot[12:44])
		} else if t := binary.NativeEndian.Uint32(slot[f.typeOffset:]); t <= uint32(f.lastType) {
			event.Type = Type(t)
		}
		if value := binary.NativeEndian.Uint64(slot[len(slot)-8:]); value <= math.MaxInt64 {
			event.Value = int64(value)
		} else {
			event.Type = Unknown
		}
		events[i] = event
	}
}

type namedType struct {
	name string
	kind Type
}

// namesByLength holds the names of version 1. Few share a length, so this is
// quicker than hashing.
var namesByLength = func() (table [32][]namedType) {
	names := []namedType{
		{"agent_tx_bytes", TxBytes},
		{"agent_rx_bytes", RxBytes},
		{"agent_tx_requests_num", TxRequests},
		{"agent_rx_requests_num", RxRequests},
		{"agent_memory_registered", MemoryRegistered},
		{"agent_memory_deregistered", MemoryDeregistered},
		{"agent_xfer_time", TransferTime},
		{"agent_xfer_post_time", PostTime},
	}
	for i, name := range model.AgentErrorTypes {
		names = append(names, namedType{"NIXL_ERR_" + strings.ToUpper(name), FirstError + Type(i)})
		if name == "unknown" {
			// NIXL's word for a status that has no name.
			names = append(names, namedType{"BAD_STATUS", FirstError + Type(i)})
		}
	}
	for _, n := range names {
		table[len(n.name)] = append(table[len(n.name)], n)
	}
	return table
}()

func typeNamed(field []byte) Type {
	if length := bytes.IndexByte(field, 0); length >= 0 {
		for _, n := range namesByLength[length] {
			if string(field[:length]) == n.name {
				return n.kind
			}
		}
	}
	return Unknown
}
