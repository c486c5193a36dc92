package nixltest

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const headerSize = 40

// Writer fills a ring as NIXL does, but with no queue and no timer.
type Writer struct {
	memory      []byte
	write, read *atomic.Uint64
	version     int
	slotSize    uint64
	mask        uint64
}

// Create starts a writer, which is closed at the end of the test. Like NIXL it
// reuses an existing file, so a second Create is a restart.
func Create(tb testing.TB, path string, version, capacity int) *Writer {
	tb.Helper()
	w, err := create(path, version, capacity)
	require.NoError(tb, err)
	tb.Cleanup(w.Close)
	return w
}

func create(path string, version, capacity int) (*Writer, error) {
	w := &Writer{version: version, slotSize: 16, mask: uint64(capacity - 1)}
	if version == 1 {
		w.slotSize = 56
	}
	size := headerSize + capacity*int(w.slotSize)

	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	w.memory, err = unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	words := (*[headerSize / 8]atomic.Uint64)(unsafe.Pointer(&w.memory[0]))
	for i, value := range [...]uint64{0, 0, 0, uint64(capacity), w.mask} {
		words[i].Store(value)
	}
	versions := (*[2]atomic.Uint32)(unsafe.Pointer(&words[2]))
	versions[0].Store(uint32(version))
	versions[1].Store(uint32(version))
	w.write, w.read = &words[0], &words[1]
	return w, nil
}

// Close is the writer's exit, which leaves the file behind.
func (w *Writer) Close() {
	if w.memory != nil {
		_ = unix.Munmap(w.memory) // It fails only for memory that is not mapped.
		w.memory = nil
	}
}

// Push publishes events one by one, discards those that find the ring full,
// and returns how many it published.
func (w *Writer) Push(events ...Event) (published int) {
	for _, e := range events {
		position := w.write.Load()
		next := (position + 1) & w.mask
		if next == w.read.Load() {
			continue
		}
		w.encode(w.memory[headerSize+position*w.slotSize:][:w.slotSize], e)
		w.write.Store(next)
		published++
	}
	return published
}

func (w *Writer) encode(slot []byte, e Event) {
	// NIXL does not clear padding.
	for i := range slot {
		slot[i] = 0xa5
	}
	order := binary.NativeEndian
	switch w.version {
	case 1:
		order.PutUint64(slot, e.Time)
		order.PutUint32(slot[8:], e.Type.category())
		copy(slot[12:44], e.Type.name()+"\x00")
	case 2:
		order.PutUint32(slot, e.Type.category())
		order.PutUint32(slot[4:], uint32(e.Type))
	default:
		order.PutUint32(slot, uint32(e.Type))
	}
	order.PutUint64(slot[len(slot)-8:], e.Value)
}

// Unread returns how many events wait in the ring.
func (w *Writer) Unread() int {
	return int((w.write.Load() - w.read.Load()) & w.mask)
}

// Replay publishes the next n slots again as they are, at no cost.
func (w *Writer) Replay(n int) {
	w.write.Store((w.write.Load() + uint64(n)) & w.mask)
}

// BeginRestart makes the first store of a restart, as a writer that then stalls.
func (w *Writer) BeginRestart() {
	w.write.Store(0)
}

// Steal consumes n events, as another reader would.
func (w *Writer) Steal(n int) {
	w.read.Store((w.read.Load() + uint64(n)) & w.mask)
}
