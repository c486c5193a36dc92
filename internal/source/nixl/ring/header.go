package ring

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// MaxSize is the size in bytes of the largest file that is read.
const MaxSize = 64 << 20

const headerSize = 40

// maxVersion is the largest number that is taken for a version of the format.
// A file with a larger number in that place, such as a text, is no ring at all.
const maxVersion = 255

// The reasons why a file is not read.
var (
	ErrNotReady = errors.New("the header is not written yet")
	ErrForeign  = errors.New("not a NIXL ring")
	ErrVersion  = errors.New("unknown format version")
	ErrTooLarge = fmt.Errorf("larger than %d MiB", MaxSize>>20)
	ErrBusy     = errors.New("locked by another reader")
)

// Header is the start of a ring file.
type Header struct {
	// Write and Read are the next slots to fill and to consume.
	Write, Read uint64
	layout
}

// layout is the part of a header that only a restart changes.
type layout struct {
	version        uint32
	capacity, mask uint64
}

// Unread returns how many events are waiting.
func (h Header) Unread() uint64 {
	return (h.Write - h.Read) & h.mask
}

// Peek returns the header of a file of the given size, if both are valid. It
// needs only read access, and consumes nothing.
func Peek(file io.ReaderAt, size int64) (Header, error) {
	if size == 0 {
		return Header{}, ErrNotReady
	}
	var raw [headerSize]byte
	if _, err := file.ReadAt(raw[:], 0); errors.Is(err, io.EOF) {
		return Header{}, fmt.Errorf("%w: shorter than a header", ErrForeign)
	} else if err != nil {
		return Header{}, err
	}
	order := binary.NativeEndian
	h := Header{
		Write:  order.Uint64(raw[0:]),
		Read:   order.Uint64(raw[8:]),
		layout: layout{version: order.Uint32(raw[16:]), capacity: order.Uint64(raw[24:]), mask: order.Uint64(raw[32:])},
	}
	return h, h.check(size)
}

func (h Header) check(size int64) error {
	f, known := formats[h.version]
	switch {
	case h.version == 0:
		return ErrNotReady
	case h.version > maxVersion:
		return fmt.Errorf("%w: %#x in the place of the version", ErrForeign, h.version)
	case !known: // The other fields may mean something else in this version.
		return fmt.Errorf("%w %d", ErrVersion, h.version)
	case h.capacity == 0 || h.mask != h.capacity-1 || h.capacity&h.mask != 0:
		return fmt.Errorf("%w: capacity %d with mask %#x", ErrForeign, h.capacity, h.mask)
	case h.capacity > uint64(size) || uint64(size) != headerSize+h.capacity*f.slotSize:
		return fmt.Errorf("%w: %d bytes for %d slots of version %d", ErrForeign, size, h.capacity, h.version)
	case size > MaxSize:
		return fmt.Errorf("%w: %d bytes", ErrTooLarge, size)
	case h.Write > h.mask || h.Read > h.mask:
		return fmt.Errorf("%w: positions %d and %d in %d slots", ErrForeign, h.Write, h.Read, h.capacity)
	}
	return nil
}
