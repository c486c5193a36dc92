package ring

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// errShrunk is a file that lost a part that we were using.
var errShrunk = errors.New("the file was truncated")

// shared is the header as it lies in the file.
type shared struct {
	write, read    atomic.Uint64
	version, _     atomic.Uint32
	capacity, mask atomic.Uint64
}

func (s *shared) layout() layout {
	return layout{version: s.version.Load(), capacity: s.capacity.Load(), mask: s.mask.Load()}
}

// Ring is an open file. It is for one goroutine at a time.
//
// Only the header is mapped. Slots are read with pread, so that the holes of a
// sparse file are never allocated and charged to us.
type Ring struct {
	file    *os.File
	mapping []byte
	shared  *shared

	layout layout
	// read is the position that we left in the file.
	read uint64
	// cuts are the points ahead at which the ring may have been full, each as
	// a distance from read.
	cuts []uint64
	// previous is how many events the last Read with any consumed.
	previous uint64
	// undecidedSince is when Read first saw a write position of 0, which may be
	// a restart that is half done. Read waits restartWait for the other half.
	undecidedSince time.Time
	restartWait    time.Duration
}

// Open takes over a file that is open for reading and writing. It locks the
// file against other receivers, which would each get a part of the events; NIXL
// ignores the lock. A header that looks like a restart half done is believed
// only once it has lasted as long as restartWait.
func Open(file *os.File, restartWait time.Duration) (r *Ring, err error) {
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	fd := int(file.Fd())
	// Where a file system has no locks, the swap still counts no event twice.
	if errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return nil, ErrBusy
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	h, err := Peek(file, info.Size())
	if err != nil {
		return nil, err
	}
	mapping, err := unix.Mmap(fd, 0, headerSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return &Ring{file: file, mapping: mapping, shared: (*shared)(unsafe.Pointer(&mapping[0])), layout: h.layout, read: h.Read, restartWait: restartWait}, nil
}

// Close releases the file.
func (r *Ring) Close() error {
	return errors.Join(unix.Munmap(r.mapping), r.file.Close())
}

// Address returns where the file is mapped in this process.
func (r *Ring) Address() uintptr {
	return uintptr(unsafe.Pointer(r.shared))
}

// Deleted reports whether the file has lost its name.
func (r *Ring) Deleted() bool {
	var stat unix.Stat_t
	return unix.Fstat(int(r.file.Fd()), &stat) == nil && stat.Nlink == 0
}

// Undecided reports whether the last Read left slots unread because it could
// not yet tell new events from a restart.
func (r *Ring) Undecided() bool {
	return !r.undecidedSince.IsZero()
}

// Read consumes up to MaxBatch events into b. An empty ring costs no system
// call. After an error b is empty, and the Ring is only good for closing.
func (r *Ring) Read(b *Batch) (err error) {
	// Touching a mapping past the end of its file raises SIGBUS.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			if _, fault := p.(interface{ Addr() uintptr }); !fault {
				panic(p)
			}
			b.reset()
			err = errShrunk
		}
	}()
	b.reset()

	h, err := r.begin(b)
	if err != nil || h.Unread() == 0 {
		return err
	}
	if err := r.copy(b, h); err != nil {
		return err
	}
	return r.commit(b, h)
}

// begin returns a valid header, or an empty one if there is nothing to read.
func (r *Ring) begin(b *Batch) (Header, error) {
	// A restart resets the write position and then the read position. Loaded
	// in this order, an old write position never meets a new read position.
	h := Header{Read: r.shared.read.Load()}
	h.Write = r.shared.write.Load()
	h.layout = r.shared.layout()
	moved := h.Read != r.read || h.layout != r.layout
	since := r.undecidedSince
	r.undecidedSince = time.Time{}
	if !moved && h.Write == h.Read {
		return Header{}, nil
	}

	var stat unix.Stat_t
	if err := unix.Fstat(int(r.file.Fd()), &stat); err != nil {
		return Header{}, os.NewSyscallError("fstat", err)
	}
	if stat.Nlink > 1 {
		return Header{}, fmt.Errorf("the file has %d links", stat.Nlink)
	}
	if err := h.check(stat.Size); err != nil {
		return Header{}, err
	}
	if moved {
		b.Restarted = h.Read == 0 || h.layout != r.layout
		b.Contended = !b.Restarted
		b.Cuts = append(b.Cuts, 0)
		r.layout, r.read, r.cuts = h.layout, h.Read, r.cuts[:0]
	}

	// Between those two resets, the consumed slots up to the end look unread.
	if h.Write == 0 && h.Read != 0 {
		if since.IsZero() || moved {
			r.undecidedSince = time.Now()
		} else if time.Since(since) < r.restartWait {
			r.undecidedSince = since
		}
	}
	if r.Undecided() {
		return Header{}, nil
	}
	return h, nil
}

// copy reads the oldest unread slots into b.slots.
func (r *Ring) copy(b *Batch, h Header) error {
	size, n := formats[h.version].slotSize, min(h.Unread(), MaxBatch)
	b.slots = resize(b.slots, n*size)
	head := min(n, h.capacity-h.Read) * size
	if err := r.readAt(b.slots[:head], h.Read*size); err != nil {
		return err
	}
	return r.readAt(b.slots[head:], 0)
}

func (r *Ring) readAt(slots []byte, offset uint64) error {
	_, err := r.file.ReadAt(slots, int64(headerSize+offset))
	if errors.Is(err, io.EOF) {
		return errShrunk
	}
	return err
}

// commit frees the copied slots and decodes them, unless a restart or another
// reader came first. The next Read then finds out which.
func (r *Ring) commit(b *Batch, h Header) error {
	f, n := formats[h.version], min(h.Unread(), MaxBatch)
	if h.Read == 0 {
		// A restart leaves this position as it is, so the swap cannot notice
		// one. What we copied must still be there, and still be published.
		b.again = resize(b.again, uint64(len(b.slots)))
		if err := r.readAt(b.again, 0); err != nil {
			return err
		}
		if !bytes.Equal(b.slots, b.again) || r.shared.write.Load() < h.Write {
			return nil
		}
	}
	next := (h.Read + n) & h.mask
	if r.shared.layout() != h.layout || !r.shared.read.CompareAndSwap(h.Read, next) {
		return nil
	}
	r.read = next

	// The writer may have filled the ring while we copied.
	filled := n + (r.shared.write.Load()-next)&h.mask
	b.Full = filled >= h.mask
	b.CountsDrops = f.lastType >= EventsDropped
	b.More = n < h.Unread()
	b.Events = resize(b.Events, n)
	f.decode(b.Events, b.slots)
	r.markCuts(b, h, n, filled)
	return nil
}

// markCuts lists in b the cuts among the n events that were just consumed.
func (r *Ring) markCuts(b *Batch, h Header, n, filled uint64) {
	if h.Read == 0 {
		// A restart may have gone unseen.
		b.Cuts = append(b.Cuts, 0)
	}
	// The writer can see a full ring while its last stores have yet to leave
	// its processor, so nearly full counts too.
	if unseen := min(32, h.capacity/8); filled+unseen >= h.mask {
		r.cuts = append(r.cuts, h.mask)
	}
	for len(r.cuts) > 0 && r.cuts[0] <= n {
		b.Cuts = append(b.Cuts, int(r.cuts[0]))
		r.cuts = slices.Delete(r.cuts, 0, 1)
	}
	for i := range r.cuts {
		r.cuts[i] -= n
	}
	// A flush as large as the ring came from a full queue, even if we made room
	// for it. Its last post time may have lost the rest of its transfer.
	if formats[h.version].splitsTransfers && r.previous+n >= h.mask && b.Events[n-1].Type == PostTime {
		b.Cuts = append(b.Cuts, int(n))
	}
	r.previous = n
}

func resize[T any](s []T, n uint64) []T {
	return slices.Grow(s[:0], int(n))[:n]
}
