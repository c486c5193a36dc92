package nldev

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/mdlayher/netlink"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/internal/uapi"
)

const (
	headerSize = 4
	// The kernel marks some of its nested attributes as such, and not others.
	typeMask = ^(netlink.Nested | netlink.NetByteOrder)
)

var errMalformed = errors.New("malformed reply")

// argument is an attribute of a request, with a value of at most 32 bits.
type argument struct {
	attr  uapi.Attr
	size  uint16
	value [4]byte // with its padding
}

func uint32Argument(attr uapi.Attr, value uint32) argument {
	arg := argument{attr: attr, size: 4}
	binary.NativeEndian.PutUint32(arg.value[:], value)
	return arg
}

func (a argument) appendTo(b []byte) []byte {
	b = binary.NativeEndian.AppendUint16(b, headerSize+a.size)
	b = binary.NativeEndian.AppendUint16(b, uint16(a.attr))
	return append(b, a.value[:]...)
}

// decoder reads attributes in place, where netlink.AttributeDecoder would
// allocate for each. It keeps its first error and yields nothing after that.
type decoder struct {
	err error
}

func (d *decoder) fail(reason string) {
	if d.err == nil {
		d.err = fmt.Errorf("%w: %s", errMalformed, reason)
	}
}

// require fails unless ok, and reports whether all is well so far.
func (d *decoder) require(ok bool, reason string) bool {
	if !ok {
		d.fail(reason)
	}
	return d.err == nil
}

// attributes yields the type and payload of each attribute in b.
func (d *decoder) attributes(b []byte) iter.Seq2[uapi.Attr, []byte] {
	return func(yield func(uapi.Attr, []byte) bool) {
		for len(b) > 0 && d.require(len(b) >= headerSize, "an attribute is cut short") {
			size := int(binary.NativeEndian.Uint16(b))
			if !d.require(headerSize <= size && size <= len(b), "an attribute has a wrong length") {
				return
			}
			if !yield(uapi.Attr(binary.NativeEndian.Uint16(b[2:])&typeMask), b[headerSize:size]) {
				return
			}
			b = b[min((size+3)&^3, len(b)):]
		}
	}
}

// find returns the payload of an attribute that must be in b.
func (d *decoder) find(b []byte, want uapi.Attr) []byte {
	for attr, payload := range d.attributes(b) {
		if attr == want {
			return payload
		}
	}
	d.fail(fmt.Sprintf("attribute %d is missing", want))
	return nil
}

func (d *decoder) uint8(b []byte) uint8 {
	if !d.require(len(b) == 1, "a number is not 8 bits wide") {
		return 0
	}
	return b[0]
}

func (d *decoder) uint32(b []byte) uint32 {
	if !d.require(len(b) == 4, "a number is not 32 bits wide") {
		return 0
	}
	return binary.NativeEndian.Uint32(b)
}

func (d *decoder) uint64(b []byte) uint64 {
	if !d.require(len(b) == 8, "a number is not 64 bits wide") {
		return 0
	}
	return binary.NativeEndian.Uint64(b)
}

// text returns a C string without its terminator.
func text(b []byte) []byte {
	b, _, _ = bytes.Cut(b, []byte{0})
	return b
}

// namedValues is the layout of a list whose entries are a name and a number.
type namedValues struct {
	entry, name, value uapi.Attr
}

var (
	hardwareCounters = namedValues{uapi.HWCounterEntry, uapi.HWCounterEntryName, uapi.HWCounterEntryVal}
	objectCounts     = namedValues{uapi.SummaryEntry, uapi.SummaryEntryName, uapi.SummaryEntryCurr}
)

func (d *decoder) namedValues(list []byte, layout namedValues, visit func(name []byte, value uint64)) {
	for attr, entry := range d.attributes(list) {
		if attr != layout.entry {
			continue
		}
		name, value := text(d.find(entry, layout.name)), d.uint64(d.find(entry, layout.value))
		if d.err == nil {
			visit(name, value)
		}
	}
}
