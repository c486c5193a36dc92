package nixltest

import "slices"

// Type is the number of an event in versions 2 to 4.
type Type uint32

// Some types of event. The errors are 8 to 19.
const (
	TxBytes Type = iota
	RxBytes
	TxRequests
	RxRequests
	MemoryRegistered
	MemoryDeregistered
	TransferTime
	PostTime

	ErrorNotFound Type = 11
	EventsDropped Type = 20
)

// Event is what a Writer puts in a slot.
type Event struct {
	Type  Type
	Value uint64
	// Time is microseconds since 1970. Only version 1 keeps it.
	Time uint64
}

// Transfer is a completed transfer. Times are in microseconds.
type Transfer struct {
	Read                       bool
	Bytes, Post, Duration, End uint64
}

// Events returns the four events of each transfer, in NIXL's order.
func Events(transfers ...Transfer) []Event {
	events := slices.Grow([]Event(nil), 4*len(transfers))
	for _, t := range transfers {
		bytes, requests := TxBytes, TxRequests
		if t.Read {
			bytes, requests = RxBytes, RxRequests
		}
		events = append(events, Event{PostTime, t.Post, t.End}, Event{TransferTime, t.Duration, t.End}, Event{bytes, t.Bytes, t.End}, Event{requests, 1, t.End})
	}
	return events
}

// names are those of version 1, by type.
var names = []string{
	"agent_tx_bytes", "agent_rx_bytes", "agent_tx_requests_num", "agent_rx_requests_num",
	"agent_memory_registered", "agent_memory_deregistered", "agent_xfer_time", "agent_xfer_post_time",
	"NIXL_ERR_NOT_POSTED", "NIXL_ERR_INVALID_PARAM", "NIXL_ERR_BACKEND", "NIXL_ERR_NOT_FOUND",
	"NIXL_ERR_MISMATCH", "NIXL_ERR_NOT_ALLOWED", "NIXL_ERR_REPOST_ACTIVE", "NIXL_ERR_UNKNOWN",
	"NIXL_ERR_NOT_SUPPORTED", "NIXL_ERR_REMOTE_DISCONNECT", "NIXL_ERR_CANCELED", "NIXL_ERR_NO_TELEMETRY",
}

func (t Type) name() string {
	if int(t) < len(names) {
		return names[t]
	}
	return "backend_event"
}

func (t Type) category() uint32 {
	switch {
	case t <= RxRequests:
		return 1
	case t <= MemoryDeregistered:
		return 0
	case t <= PostTime:
		return 5
	}
	return 4
}
