package nixl

import (
	"math"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

const (
	// orphanAge is how long a post time waits for the rest of its transfer.
	// NIXL queues both in one call, so only a stalled thread parts them.
	orphanAge = time.Second
	// maxMicroseconds is the most that a time.Duration or an OTLP time holds.
	maxMicroseconds = math.MaxInt64 / 1000
)

// joiner rebuilds the transfers of one ring. A transfer is a post time, a
// transfer time, bytes and a request count, of which a filter may remove any.
//
// Every version queues the transfer time and the bytes together, so these two
// make a record if they are neighbours with no cut between them. Versions 1 to
// 3 queue the post time apart, and other threads' events can follow it. It is
// used only if it is the neighbour and no other post time is waiting.
type joiner struct {
	minDuration time.Duration

	// post and duration are the last one or two events, if they begin a transfer.
	post, duration       ring.Event
	hasPost, hasDuration bool
	// waiting counts the post times whose transfer time has not come, and
	// waitingSince is when it was last zero.
	waiting      int
	waitingSince time.Time
}

// join appends the transfers that end in the batch.
func (j *joiner) join(out []model.Transfer, b *ring.Batch, now time.Time) []model.Transfer {
	if j.waiting > 0 && now.Sub(j.waitingSince) > orphanAge {
		j.waiting = 0
	}
	from := 0
	for _, cut := range b.Cuts {
		out = j.joinRun(out, b.Events[from:cut], now)
		j.hasPost, j.hasDuration, j.waiting = false, false, 0
		from = cut
	}
	return j.joinRun(out, b.Events[from:], now)
}

// joinRun joins events among which the ring lost none.
func (j *joiner) joinRun(out []model.Transfer, events []ring.Event, now time.Time) []model.Transfer {
	trusted := len(out)
	for _, e := range events {
		switch e.Type {
		case ring.PostTime:
			if j.waiting == 0 {
				j.waitingSince = now
			}
			j.waiting++
			j.post, j.hasPost, j.hasDuration = e, true, false
		case ring.TransferTime:
			if j.waiting == 0 {
				// This transfer's post time came before a cut or was refused.
				// Until now, then, more were waiting than we knew.
				for ; trusted < len(out); trusted++ {
					out[trusted].PostDuration, out[trusted].HasPostDuration = 0, false
				}
			}
			j.hasPost = j.hasPost && !j.hasDuration && j.waiting == 1 && j.post.Value <= e.Value
			j.duration, j.hasDuration = e, true
			j.waiting = max(j.waiting-1, 0)
		case ring.TxBytes, ring.RxBytes:
			out = j.appendTransfer(out, e, now)
			fallthrough
		default:
			j.hasPost, j.hasDuration = false, false
		}
	}
	return out
}

// appendTransfer appends the record that the given bytes complete, if there is one.
func (j *joiner) appendTransfer(out []model.Transfer, bytes ring.Event, now time.Time) []model.Transfer {
	duration := time.Duration(j.duration.Value) * time.Microsecond
	if !j.hasDuration || j.duration.Time != bytes.Time || j.duration.Value > maxMicroseconds || duration < j.minDuration {
		return out
	}
	out = append(out, model.Transfer{})
	t := &out[len(out)-1]
	t.Operation, t.Bytes, t.Duration, t.Observed = model.Operation(bytes.Type-ring.TxBytes), bytes.Value, duration, now
	if j.hasPost {
		t.PostDuration, t.HasPostDuration = time.Duration(j.post.Value)*time.Microsecond, true
	}
	if end := bytes.Time; end > uint64(j.duration.Value) && end <= maxMicroseconds {
		t.Start = time.UnixMicro(int64(end) - j.duration.Value)
	}
	return out
}
