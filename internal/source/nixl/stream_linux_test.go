package nixl

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/ring"
)

// stream is the path from one ring to totals and records, driven by hand.
type stream struct {
	ring    *ring.Ring
	batch   ring.Batch
	joiner  joiner
	totals  model.AgentTotals
	records []model.Transfer
}

func openStream(path string) (*stream, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	r, err := ring.Open(file, 0)
	return &stream{ring: r}, err
}

func (s *stream) read() error {
	err := s.ring.Read(&s.batch)
	count(&s.totals, s.batch.Events)
	s.records = s.joiner.join(s.records, &s.batch, time.Time{})
	return err
}

func decoded(events []nixltest.Event) []ring.Event {
	out := make([]ring.Event, len(events))
	for i, e := range events {
		out[i] = ring.Event{Type: ring.Type(e.Type), Value: int64(e.Value)}
	}
	return out
}

// checkWhole checks a record of transfer n, which has n bytes, a post time of
// 2n and a duration of 3n, and is a read if n is a multiple of 3.
func checkWhole(t require.TestingT, record model.Transfer) {
	n := record.Bytes
	require.Equal(t, 3*n, record.Duration.Microseconds())
	require.Equal(t, n%3 == 0, record.Operation == model.Read)
	if record.HasPostDuration {
		require.Equal(t, 2*n, record.PostDuration.Microseconds())
	}
}

// Whenever the reads fall, and whatever a full ring, a filter or a restart
// takes away, each event that was read is counted once and no record is stitched.
func TestNoRecordIsStitched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agent")
	var records int
	rapid.Check(t, func(rt *rapid.T) {
		version := rapid.IntRange(1, 4).Draw(rt, "version")
		capacity := rapid.SampledFrom([]int{4, 8, 32}).Draw(rt, "capacity")
		filter := rapid.SliceOfN(rapid.SampledFrom([]nixltest.Type{0, 1, 2, 3, 6, 7}), 0, 2)
		w, filtered := nixltest.Create(t, path, version, capacity), filter.Draw(rt, "filtered")
		defer func() { w.Close() }()
		s, err := openStream(path)
		require.NoError(rt, err)
		defer s.ring.Close()

		var staged, published []nixltest.Event
		var n uint64
		for range 200 {
			switch step := rapid.IntRange(0, 40).Draw(rt, "step"); {
			case step == 23:
				published, staged = published[:len(published)-w.Unread()], nil
				w.Close()
				w, filtered = nixltest.Create(t, path, version, capacity), filter.Draw(rt, "filtered")
			case step%4 == 0:
				require.NoError(rt, s.read())
			default:
				for len(staged) < step {
					n++
					staged = append(staged, nixltest.Events(nixltest.Transfer{Read: n%3 == 0, Bytes: n, Post: 2 * n, Duration: 3 * n})...)
					staged = slices.DeleteFunc(staged, func(e nixltest.Event) bool { return slices.Contains(filtered, e.Type) })
				}
				published = append(published, staged[:w.Push(staged[:step]...)]...)
				staged = staged[step:]
			}
		}
		require.NoError(rt, s.read())
		require.NoError(rt, s.read())

		var want model.AgentTotals
		count(&want, decoded(published))
		require.Equal(rt, want, s.totals)
		for _, record := range s.records {
			checkWhole(rt, record)
		}
		records += len(s.records)
	})
	assert.Positive(t, records)
}

// In versions 1 to 3 a thread queues its post time, and later the rest.
func TestNoPostTimeGoesToAnotherThreadsTransfer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pending [4][]nixltest.Event
		var events []nixltest.Event
		var n uint64
		for _, thread := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 100).Draw(t, "schedule") {
			if pending[thread] != nil {
				events, pending[thread] = append(events, pending[thread]...), nil
				continue
			}
			n++
			id := 1000 + n // Every post time is shorter than every duration.
			four := nixltest.Events(nixltest.Transfer{Read: id%3 == 0, Bytes: id, Post: 2 * id, Duration: 3 * id})
			events, pending[thread] = append(events, four[0]), four[1:]
		}
		events = append(events, slices.Concat(pending[:]...)...)

		// The read may begin anywhere.
		skipped := rapid.IntRange(0, len(events)).Draw(t, "skipped")
		records := new(joiner).join(nil, &ring.Batch{Events: decoded(events[skipped:])}, time.Time{})
		for _, record := range records {
			checkWhole(t, record)
		}
		if skipped == 0 {
			require.Len(t, records, int(n))
		}
	})
}

// FuzzRing reads one file, which then changes under the reader into another.
func FuzzRing(f *testing.F) {
	var last []byte
	for version := 1; version <= 4; version++ {
		path := filepath.Join(f.TempDir(), "agent")
		nixltest.Create(f, path, version, 8).Push(append(write(1), write(1<<63)...)...)
		content, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(content, last)
		f.Add(content, content)
		last = content
	}
	path := filepath.Join(f.TempDir(), "agent")
	f.Fuzz(func(t *testing.T, first, second []byte) {
		require.NoError(t, os.WriteFile(path, first, 0o644))
		s, err := openStream(path)
		if err != nil {
			return
		}
		defer s.ring.Close()
		for _, content := range [][]byte{first, second} {
			require.NoError(t, os.WriteFile(path, content, 0o644))
			err := s.read()
			after, readErr := os.ReadFile(path)
			require.NoError(t, readErr)
			if len(s.batch.Events) > 0 {
				copy(after[8:16], content[8:16])
			}
			require.Equal(t, string(content), string(after), "only the read position may change, and only with events")
			require.LessOrEqual(t, 16*len(s.batch.Events), len(content))
			if err != nil {
				break
			}
		}
		for _, op := range s.totals.Operations {
			require.GreaterOrEqual(t, min(op.Bytes, op.Requests), int64(0))
		}
		for _, record := range s.records {
			require.GreaterOrEqual(t, record.Bytes, int64(0))
			require.GreaterOrEqual(t, record.Duration, record.PostDuration)
			require.GreaterOrEqual(t, record.PostDuration, time.Duration(0))
		}
	})
}
