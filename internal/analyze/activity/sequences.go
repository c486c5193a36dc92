package activity

import "github.com/otel-rdma/rdmareceiver/internal/model"

const (
	// sequenceMask keeps the 24 bits of a packet sequence number. They wrap within
	// seconds on a fast link, so they say only whether a queue pair has moved.
	sequenceMask = 1<<24 - 1
	// maxRewind is how far a send sequence number may be behind its highest value
	// because unacknowledged packets are being sent again.
	maxRewind = 1 << 12
)

// sequences has each queue pair's receive sequence number and its highest send
// sequence number, by the queue pair's number. It is nil before the first found.
type sequences map[uint32]model.Connection

// follow compares the queue pairs with the last found. A new one counts as motion,
// and so does one that has reused a number, since its sequence begins elsewhere.
func (s *sequences) follow(connections []model.Connection) evidence {
	before, now, found := *s, make(sequences, len(connections)), still
	for _, c := range connections {
		last, known := before[c.Number]
		if known && c.Received == last.Received && (last.Sent-c.Sent)&sequenceMask <= maxRewind {
			c.Sent = last.Sent
		} else {
			found = moved
		}
		now[c.Number] = c
	}
	*s = now
	if before == nil {
		return ambiguous
	}
	return found
}
