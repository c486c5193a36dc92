package nixl

import (
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

// count adds single events, which are right even where their neighbours are lost.
// It reports whether it skipped any of an unknown type.
func count(t *model.AgentTotals, events []ring.Event) (skipped bool) {
	for i := range events {
		switch kind, value := events[i].Type, events[i].Value; kind {
		case ring.TxBytes, ring.RxBytes:
			op := &t.Operations[kind-ring.TxBytes]
			model.AddUp(&op.Bytes, value)
			op.Size.Observe(value)
		case ring.TxRequests, ring.RxRequests:
			model.AddUp(&t.Operations[kind-ring.TxRequests].Requests, value)
		case ring.TransferTime:
			t.Duration.Observe(value)
		case ring.PostTime:
			t.PostDuration.Observe(value)
		case ring.MemoryRegistered:
			model.AddUp(&t.Registered, value)
		case ring.MemoryDeregistered:
			model.AddUp(&t.Deregistered, value)
		case ring.EventsDropped:
			model.AddUp(&t.Dropped, value)
		case ring.Unknown:
			skipped = true
		default:
			model.AddUp(&t.Errors[kind-ring.FirstError], value)
		}
	}
	return skipped
}
