package nldev

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/internal/uapi"
)

// ObjectType is a kind of verbs object, named as the kernel names it.
type ObjectType string

// The types that Objects can list.
const (
	PD      ObjectType = "pd"    // protection domain
	CQ      ObjectType = "cq"    // completion queue
	QP      ObjectType = "qp"    // queue pair
	CMID    ObjectType = "cm_id" // connection manager identifier
	MR      ObjectType = "mr"    // memory region
	Context ObjectType = "ctx"   // a process's handle on the device
	SRQ     ObjectType = "srq"   // shared receive queue
)

// ObjectCount is how many objects of one type a device has.
type ObjectCount struct {
	Type  ObjectType
	Count int64
}

// Object is one verbs object.
type Object struct {
	// ID is unique among the device's objects of this type, except that the
	// kernel's queue pairs 0 and 1 exist on every port.
	ID uint32
	// Kernel is set if the kernel owns the object, rather than a process.
	Kernel bool
	// PID is the thread that made the object. It is 0 if that thread has
	// exited, or is outside our pid namespace.
	PID int
	// A process's QP, MR or SRQ is in a PD, and its PD or CQ is in a Context.
	PD, Context       uint32
	HasPD, HasContext bool
	// Port is that of a QP or CMID, or 0 until it has one.
	Port int
	// State is that of a QP: RESET, INIT, RTR, RTS, SQD, SQE, ERR or UNKNOWN.
	State string
	// Length is the size of an MR in bytes.
	Length uint64
	// Connected says that a QP has one peer, and with that a packet sequence number
	// in each direction.
	Connected           bool
	SendPSN, ReceivePSN uint32
	// Peer is the address that a CMID is connected to, if it is.
	Peer netip.Addr
}

// withDriverObjects asks for queue pairs of a driver's own type too, such as all
// of EFA's. Linux leaves them out from 6.10 on, and ignores this before.
var withDriverObjects = argument{attr: uapi.DriverDetails, size: 1, value: [4]byte{1}}

// Summary counts a device's objects by type, without calling the driver. A
// newer kernel may count types that Objects cannot list.
func (c *Conn) Summary(dev Index) ([]ObjectCount, error) {
	counts := make([]ObjectCount, 0, len(uapi.Objects))
	err := c.get(uapi.CmdResGet, func(reply []byte) error {
		var d decoder
		d.namedValues(d.find(reply, uapi.Summary), objectCounts, func(name []byte, value uint64) {
			counts = append(counts, ObjectCount{ObjectType(name), int64(value)})
		})
		return d.err
	}, onDevice(dev), withDriverObjects)
	if err != nil {
		return nil, wrap("object counts", err)
	}
	return counts, nil
}

// Objects calls visit, which must not use c, for each object of a type. It
// holds one batch in memory at a time. Each QP costs a query of the driver.
// Listing any type but Context can crash a kernel: see ListsObjectsSafely.
//
// The list is no snapshot. The kernel resumes each batch by position, so an
// object may be missed or repeated while others come and go.
func (c *Conn) Objects(dev Index, t ObjectType, visit func(Object)) error {
	table, ok := uapi.Objects[string(t)]
	if !ok {
		return wrap("objects", fmt.Errorf("unknown type %q: %w", t, syscall.EOPNOTSUPP))
	}
	args := []argument{onDevice(dev)}
	if t == QP {
		args = append(args, withDriverObjects)
	}
	return wrap(string(t)+" objects", c.entries(table, func(d *decoder, entry []byte) {
		if object := d.object(entry, table.ID); d.err == nil {
			visit(object)
		}
	}, args...))
}

func (d *decoder) object(entry []byte, id uapi.Attr) Object {
	var o Object
	for attr, payload := range d.attributes(entry) {
		switch attr {
		case id:
			o.ID = d.uint32(payload)
		case uapi.KernName:
			o.Kernel = true
		case uapi.PID:
			o.PID = int(d.uint32(payload))
		case uapi.PDN:
			o.PD, o.HasPD = d.uint32(payload), true
		case uapi.CtxN:
			o.Context, o.HasContext = d.uint32(payload), true
		case uapi.PortIndex:
			o.Port = int(d.uint32(payload))
		case uapi.MRLen:
			o.Length = d.uint64(payload)
		case uapi.SQPSN:
			o.SendPSN = d.uint32(payload)
		case uapi.RQPSN:
			o.ReceivePSN, o.Connected = d.uint32(payload), true
		case uapi.DstAddr:
			o.Peer = d.address(payload)
		case uapi.State:
			// A CMID has this attribute too, with other meanings.
			if id == uapi.LQPN {
				o.State = queuePairState(d.uint8(payload))
			}
		default:
		}
	}
	return o
}

// address reads a sockaddr_storage. A listener's is empty, and gives no address.
func (d *decoder) address(b []byte) (address netip.Addr) {
	const longest = 24
	if !d.require(len(b) >= longest, "a socket address is too short") {
		return netip.Addr{}
	}
	switch binary.NativeEndian.Uint16(b) {
	case uapi.FamilyIPv4:
		address = netip.AddrFrom4([4]byte(b[4:]))
	case uapi.FamilyIPv6, uapi.FamilyInfiniBand: // A GID is at the same place, and is written alike.
		address = netip.AddrFrom16([16]byte(b[8:])).Unmap()
	}
	if address.IsUnspecified() {
		return netip.Addr{}
	}
	return address
}

func queuePairState(state uint8) string {
	if int(state) < len(uapi.QPStates) {
		return uapi.QPStates[state]
	}
	return "UNKNOWN"
}

// maxEmptyBatches allows for the small batches that the kernel sends on a new
// socket and when memory is short.
const maxEmptyBatches = 4

// entries dumps a table. When an entry is larger than a batch, the kernel sends
// empty batches for ever; a few of those in a row end the Conn with EMSGSIZE.
func (c *Conn) entries(table uapi.Table, decode func(d *decoder, entry []byte), args ...argument) error {
	var d decoder
	empty := 0
	return c.dump(table.Command, func(reply []byte) error {
		empty++
		for attr, entry := range d.attributes(d.find(reply, table.List)) {
			if attr == table.Entry {
				empty = 0
				decode(&d, entry)
			}
		}
		if empty >= maxEmptyBatches {
			return fmt.Errorf("an entry is larger than the kernel can send: %w", syscall.EMSGSIZE)
		}
		return d.err
	}, args...)
}
