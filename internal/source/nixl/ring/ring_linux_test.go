package ring

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

func open(t *testing.T, path string) *Ring {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	r, err := Open(file, 0)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

func create(t *testing.T, version, capacity int) (string, *nixltest.Writer, *Ring) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent")
	w := nixltest.Create(t, path, version, capacity)
	return path, w, open(t, path)
}

// numbered returns n events whose values count up from first.
func numbered(first, n int) []nixltest.Event {
	events := make([]nixltest.Event, n)
	for i := range events {
		events[i] = nixltest.Event{Type: nixltest.TxBytes, Value: uint64(first + i)}
	}
	return events
}

func read(t *testing.T, r *Ring) *Batch {
	t.Helper()
	var b Batch
	require.NoError(t, r.Read(&b))
	return &b
}

func values(b *Batch) []int64 {
	var values []int64
	for _, e := range b.Events {
		values = append(values, e.Value)
	}
	return values
}

// interrupted is a Read with something happening between the copy and the swap.
func interrupted(t *testing.T, r *Ring, meanwhile func()) *Batch {
	t.Helper()
	var b Batch
	h, err := r.begin(&b)
	require.NoError(t, err)
	require.NoError(t, r.copy(&b, h))
	meanwhile()
	require.NoError(t, r.commit(&b, h))
	return &b
}

func TestEveryTypeInEveryVersion(t *testing.T) {
	for version := 1; version <= 4; version++ {
		_, w, r := create(t, version, 32)
		var want []Event
		for kind := range nixltest.Type(24) {
			w.Push(nixltest.Event{Type: kind, Value: math.MaxInt64, Time: 7})
			e := Event{Type: Type(kind), Value: math.MaxInt64}
			if kind > 20 || kind == 20 && version < 4 {
				e.Type = Unknown
			}
			if version == 1 {
				e.Time = 7
			}
			want = append(want, e)
		}
		assert.Equal(t, want, read(t, r).Events, "version %d", version)

		w.Push(nixltest.Event{Type: nixltest.TxBytes, Value: 1 << 63}, nixltest.Event{Type: 256})
		b := read(t, r)
		assert.Equal(t, []Type{Unknown, Unknown}, []Type{b.Events[0].Type, b.Events[1].Type}, "version %d", version)
	}
}

func TestNames(t *testing.T) {
	assert.Equal(t, "unknown", model.AgentErrorTypes[typeNamed([]byte("BAD_STATUS\x00"))-FirstError])
	assert.Equal(t, Unknown, typeNamed(bytes.Repeat([]byte("a"), 32)), "no terminator")
	assert.Equal(t, Unknown, typeNamed([]byte("agent_tx_bytes2\x00")))
}

func TestPeek(t *testing.T) {
	const size = headerSize + 8*16
	for name, c := range map[string]struct {
		words [5]uint64 // write, read, version, capacity, mask
		size  int64
		want  error
	}{
		"valid":                      {[5]uint64{7, 3, 4, 8, 7}, size, nil},
		"empty":                      {[5]uint64{}, 0, ErrNotReady},
		"short":                      {[5]uint64{0, 0, 4, 8, 7}, 39, ErrForeign},
		"no version yet":             {[5]uint64{0, 0, 0, 8, 7}, size, ErrNotReady},
		"version 5":                  {[5]uint64{0, 0, 5, 8, 7}, headerSize + 8*24, ErrVersion},
		"version 5, another header":  {[5]uint64{9, 9, 5, 6, 0}, size, ErrVersion},
		"text as the version":        {[5]uint64{0, 0, 0x74786574, 8, 7}, size, ErrForeign},
		"version 2 with 48 bytes":    {[5]uint64{0, 0, 2, 8, 7}, headerSize + 8*48, ErrForeign},
		"a byte too long":            {[5]uint64{0, 0, 4, 8, 7}, size + 1, ErrForeign},
		"no slots":                   {[5]uint64{0, 0, 4, 0, math.MaxUint64}, headerSize, ErrForeign},
		"not a power of two":         {[5]uint64{0, 0, 4, 6, 5}, headerSize + 6*16, ErrForeign},
		"wrong mask":                 {[5]uint64{0, 0, 4, 8, 3}, size, ErrForeign},
		"size that overflows":        {[5]uint64{0, 0, 4, 1 << 60, 1<<60 - 1}, headerSize, ErrForeign},
		"write position out of ring": {[5]uint64{8, 0, 4, 8, 7}, size, ErrForeign},
		"read position out of ring":  {[5]uint64{0, 8, 4, 8, 7}, size, ErrForeign},
		"largest":                    {[5]uint64{0, 0, 4, 1 << 21, 1<<21 - 1}, headerSize + 16<<21, nil},
		"too large":                  {[5]uint64{0, 0, 4, 1 << 22, 1<<22 - 1}, headerSize + 16<<22, ErrTooLarge},
	} {
		raw, err := binary.Append(nil, binary.NativeEndian, c.words)
		require.NoError(t, err)
		_, err = Peek(bytes.NewReader(raw[:min(c.size, headerSize)]), c.size)
		assert.ErrorIs(t, err, c.want, name)
	}
}

func TestFullRingIsCutAtItsEnd(t *testing.T) {
	_, w, r := create(t, 4, 64)
	w.Push(numbered(0, 5)...)
	read(t, r)

	w.Push(numbered(0, 40)...)
	b := read(t, r)
	assert.False(t, b.Full)
	assert.Empty(t, b.Cuts)

	require.Equal(t, 63, w.Push(numbered(0, 70)...))
	b = read(t, r)
	assert.True(t, b.Full)
	assert.Equal(t, []int{63}, b.Cuts)
}

func TestRingThatFillsDuringAReadIsCutInTheNext(t *testing.T) {
	_, w, r := create(t, 4, 64)
	w.Push(numbered(0, 5)...)
	read(t, r)

	w.Push(numbered(0, 10)...)
	b := interrupted(t, r, func() { w.Push(numbered(10, 90)...) })
	assert.Len(t, b.Events, 10)
	assert.True(t, b.Full)

	w.Push(numbered(100, 2)...)
	b = read(t, r)
	require.NotEmpty(t, b.Cuts)
	assert.Equal(t, []int64{62, 100}, values(b)[b.Cuts[0]-1:][:2])
}

func TestPostTimeFromAFullQueueIsCutOff(t *testing.T) {
	for version, want := range map[int][]int{3: {32}, 4: nil} {
		_, w, r := create(t, version, 64)
		w.Push(numbered(0, 33)...)
		read(t, r)
		w.Push(append(numbered(0, 31), nixltest.Event{Type: nixltest.PostTime})...)
		assert.Equal(t, want, read(t, r).Cuts, "version %d", version)
	}
}

func TestLargeRingIsReadInBatches(t *testing.T) {
	_, w, r := create(t, 4, 2*MaxBatch)
	w.Push(numbered(0, 2*MaxBatch)...)
	b := read(t, r)
	assert.Len(t, b.Events, MaxBatch)
	assert.True(t, b.More)
	assert.True(t, b.Full)

	b = read(t, r)
	assert.EqualValues(t, MaxBatch, b.Events[0].Value)
	assert.False(t, b.More)
	assert.False(t, b.Full)
	assert.Equal(t, []int{MaxBatch - 1}, b.Cuts)
}

func TestRestartReplaysNothing(t *testing.T) {
	for _, next := range []struct{ version, capacity int }{{4, 1024}, {4, 8}, {4, 4096}, {2, 1024}, {1, 16}} {
		path, w, r := create(t, 4, 1024)
		w.Push(numbered(0, 900)...)
		read(t, r)
		w.Push(numbered(900, 10)...)

		nixltest.Create(t, path, next.version, next.capacity).Push(numbered(5000, 2)...)
		b := read(t, r)
		assert.True(t, b.Restarted, next)
		assert.Contains(t, b.Cuts, 0, next)
		assert.Equal(t, []int64{5000, 5001}, values(b), next)
		assert.Empty(t, read(t, r).Events, next)
	}
}

func TestRestartDuringAReadReplaysNothing(t *testing.T) {
	for _, c := range []struct{ consumed, written int }{{5, 2}, {0, 0}, {0, 2}, {0, 20}} {
		path, w, r := create(t, 4, 64)
		w.Push(numbered(0, c.consumed)...)
		read(t, r)
		w.Push(numbered(100, 10)...)

		b := interrupted(t, r, func() { nixltest.Create(t, path, 4, 64).Push(numbered(5000, c.written)...) })
		assert.Empty(t, b.Events, c)
		b = read(t, r)
		require.Len(t, b.Events, c.written, c)
		for i, value := range values(b) {
			assert.EqualValues(t, 5000+i, value, c)
		}
	}
}

func TestHalfResetHeaderReplaysNothing(t *testing.T) {
	path, w, r := create(t, 4, 8)
	w.Push(numbered(0, 5)...)
	read(t, r)

	r.shared.write.Store(0)
	assert.Empty(t, read(t, r).Events)
	w = nixltest.Create(t, path, 4, 8)
	assert.Empty(t, read(t, r).Events)

	// A write position that really is 0 costs only a delay.
	w.Push(numbered(0, 5)...)
	read(t, r)
	w.Push(numbered(5, 3)...)
	assert.Empty(t, read(t, r).Events)
	assert.Equal(t, []int64{5, 6, 7}, values(read(t, r)))
}

func TestAnotherReaderWinsTheSwap(t *testing.T) {
	_, w, r := create(t, 4, 64)
	w.Push(numbered(0, 4)...)
	assert.Empty(t, interrupted(t, r, func() { w.Steal(3) }).Events)

	b := read(t, r)
	assert.True(t, b.Contended)
	assert.Equal(t, []int{0}, b.Cuts)
	assert.Equal(t, []int64{3}, values(b))
}

func TestSecondReaderIsRefused(t *testing.T) {
	path, _, _ := create(t, 4, 8)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	_, err = Open(file, 0)
	require.ErrorIs(t, err, ErrBusy)
	assert.ErrorIs(t, file.Close(), os.ErrClosed)
}

func TestReadersWithoutLocksShareTheEvents(t *testing.T) {
	// The ring does not wrap, so the writer need not wait for room.
	const total = 1<<17 - 1
	path, w, first := create(t, 4, total+1)
	require.NoError(t, unix.Flock(int(first.file.Fd()), unix.LOCK_UN))

	var running sync.WaitGroup
	var got [2][]int64
	for i, r := range []*Ring{first, open(t, path)} {
		running.Go(func() {
			var b Batch
			for r.shared.read.Load() < total && assert.NoError(t, r.Read(&b)) {
				got[i] = append(got[i], values(&b)...)
			}
		})
	}
	w.Push(numbered(0, total)...)
	running.Wait()

	distinct := map[int64]bool{}
	for _, value := range append(got[0], got[1]...) {
		distinct[value] = true
	}
	assert.Equal(t, [2]int{total, total}, [2]int{len(distinct), len(got[0]) + len(got[1])})
}

func TestShrunkenFile(t *testing.T) {
	// At size 0 the header's page is gone, and touching it raises SIGBUS.
	for size, want := range map[int64]error{0: errShrunk, 10: ErrNotReady, 100: ErrForeign} {
		path, w, r := create(t, 4, 1024)
		w.Push(numbered(0, 900)...)
		require.NoError(t, os.Truncate(path, size))
		var b Batch
		require.ErrorIs(t, r.Read(&b), want, size)
		assert.Empty(t, b.Events)
	}
}

func TestFileThatGainsALinkIsNotWritten(t *testing.T) {
	path, w, r := create(t, 4, 8)
	w.Push(numbered(0, 3)...)
	require.NoError(t, os.Link(path, path+"2"))
	require.ErrorContains(t, r.Read(new(Batch)), "2 links")
	assert.Equal(t, 3, w.Unread())
}
