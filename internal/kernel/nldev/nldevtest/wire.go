package nldevtest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"syscall"

	"github.com/mdlayher/netlink"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/internal/uapi"
)

// batchSize is how many bytes of entries the kernel fits in a datagram.
const batchSize = 32_000

type call struct {
	command uapi.Command
	dump    bool
}

var methods = map[call]Method{
	{uapi.CmdGet, true}:      Devices,
	{uapi.CmdPortGet, false}: PortState,
	{uapi.CmdStatGet, false}: PortCounters,
	{uapi.CmdResGet, false}:  Summary,
	{uapi.CmdStatGet, true}:  CounterSets,
}

var summaryOrder = []nldev.ObjectType{nldev.PD, nldev.CQ, nldev.QP, nldev.CMID, nldev.MR, nldev.Context, nldev.SRQ}

func isDump(m netlink.Message) bool { return m.Header.Flags&netlink.Dump != 0 }

func parse(m netlink.Message) (Request, error) {
	c := call{uapi.Command(m.Header.Type), isDump(m)}
	r := Request{Method: methods[c]}
	for name, table := range uapi.Objects {
		if c == (call{table.Command, true}) {
			r.Method, r.Type = Objects, nldev.ObjectType(name)
		}
	}
	if r.Method == "" {
		return r, fmt.Errorf("nldevtest: unknown request %+v", m.Header)
	}
	d, err := netlink.NewAttributeDecoder(m.Data)
	if err != nil {
		return r, err
	}
	for d.Next() {
		switch uapi.Attr(d.Type()) {
		case uapi.DevIndex:
			r.Device = nldev.Index(d.Uint32())
		case uapi.PortIndex:
			r.Port = int(d.Uint32())
		case uapi.StatMode:
			r.Method = CounterMode
		case uapi.DriverDetails:
			r.DriverDetails = d.Uint8() != 0
		default:
		}
	}
	return r, d.Err()
}

// frame turns an answer into messages. A dump ends with one that has the errno.
func frame(request netlink.Message, payloads [][]byte, errno syscall.Errno) []netlink.Message {
	header := netlink.Header{Type: request.Header.Type, Sequence: request.Header.Sequence, PID: request.Header.PID}
	if isDump(request) {
		header.Flags = netlink.Multi
	}
	var replies []netlink.Message
	for _, payload := range payloads {
		replies = append(replies, netlink.Message{Header: header, Data: payload})
	}
	switch {
	case isDump(request):
		header.Type = netlink.Done
	case errno != 0:
		header.Type = netlink.Error
	default:
		return replies
	}
	return append(replies, netlink.Message{Header: header, Data: binary.NativeEndian.AppendUint32(nil, -uint32(errno))})
}

func (k *Kernel) answer(r Request) ([][]byte, syscall.Errno) {
	switch r.Method {
	case Devices:
		var payloads [][]byte
		for _, dev := range k.Devices {
			payloads = append(payloads, dev.handle())
		}
		return payloads, 0
	default:
		for _, dev := range k.Devices {
			if dev.Index == r.Device {
				return dev.answer(r)
			}
		}
		return nil, syscall.EINVAL
	}
}

func (dev Device) answer(r Request) ([][]byte, syscall.Errno) {
	port, hasPort := dev.Ports[r.Port]
	if r.DriverDetails && dev.DriverQueuePairs != nil {
		dev.Objects = maps.Clone(dev.Objects)
		dev.Objects[nldev.QP] = slices.Concat(dev.Objects[nldev.QP], dev.DriverQueuePairs)
	}
	var body []byte
	switch {
	case r.Method == Objects:
		table := uapi.Objects[string(r.Type)]
		return dump(dev, table, dev.Objects[r.Type], func(o nldev.Object) []byte { return object(o, table.ID) }), 0
	case r.Method == CounterSets:
		return dump(dev, uapi.CounterSets, dev.CounterSets, counterSet), 0
	case r.Method == Summary:
		body = dev.summary()
	case r.Method == PortState && hasPort:
		body = slices.Concat(
			when(port.HasLID, u32(uapi.LID, uint32(port.LID))),
			attr(uapi.PortState, []byte{byte(port.State)}),
			attr(uapi.PortPhysState, []byte{byte(port.PhysicalState)}),
			when(port.Interface != "", str(uapi.NetdevName, port.Interface)),
		)
	case r.Method == CounterMode && port.BindsCounterSets:
		body = u32(uapi.StatMode, 1)
	case r.Method == CounterMode && hasPort:
		body = u32(uapi.StatMode, 0)
	case r.Method == PortCounters && len(port.Counters) > 0:
		body = counters(port.Counters)
	default:
		return nil, syscall.EINVAL
	}
	return [][]byte{slices.Concat(dev.handle(), body)}, 0
}

func (dev Device) handle() []byte {
	return slices.Concat(u32(uapi.DevIndex, uint32(dev.Index)), str(uapi.DevName, dev.Name))
}

func (dev Device) summary() []byte {
	var list []byte
	for _, t := range summaryOrder {
		list = append(list, attr(uapi.SummaryEntry,
			str(uapi.SummaryEntryName, string(t)), u64(uapi.SummaryEntryCurr, uint64(len(dev.Objects[t]))))...)
	}
	return attr(uapi.Summary, list)
}

// dump splits a table into batches. At an entry that fits in none the kernel
// sends empty batches for ever; here a hundred stand for that.
func dump[T any](dev Device, table uapi.Table, items []T, encode func(T) []byte) [][]byte {
	var payloads [][]byte
	var batch []byte
	flush := func() {
		payloads = append(payloads, slices.Concat(dev.handle(), attr(table.List, batch)))
		batch = batch[:0]
	}
	for _, item := range items {
		entry := attr(table.Entry, encode(item))
		if len(entry) > batchSize {
			for range 100 {
				flush()
			}
			return payloads
		}
		if len(batch)+len(entry) > batchSize {
			flush()
		}
		batch = append(batch, entry...)
	}
	if len(batch) > 0 {
		flush()
	}
	return payloads
}

func object(o nldev.Object, id uapi.Attr) []byte {
	return slices.Concat(
		when(o.Port != 0, u32(uapi.PortIndex, uint32(o.Port))),
		when(id == uapi.MRN, u64(uapi.MRLen, o.Length)),
		u32(id, o.ID),
		when(o.HasPD && id != uapi.PDN, u32(uapi.PDN, o.PD)),
		when(o.HasContext && id != uapi.CtxN, u32(uapi.CtxN, o.Context)),
		when(o.Kernel, str(uapi.KernName, "ib_core")),
		when(o.PID != 0, u32(uapi.PID, uint32(o.PID))),
		when(o.State != "", attr(uapi.State, []byte{byte(slices.Index(uapi.QPStates, o.State))})),
		when(id == uapi.LQPN, u32(uapi.SQPSN, o.SendPSN)),
		when(o.Connected, u32(uapi.RQPSN, o.ReceivePSN)),
		when(id == uapi.CMIDN, attr(uapi.DstAddr, socketAddress(o.Peer))),
	)
}

func socketAddress(address netip.Addr) []byte {
	b := make([]byte, 128)
	switch {
	case address.Is4():
		binary.NativeEndian.PutUint16(b, uapi.FamilyIPv4)
		copy(b[4:], address.AsSlice())
	case address.Is6():
		binary.NativeEndian.PutUint16(b, uapi.FamilyIPv6)
		copy(b[8:], address.AsSlice())
	}
	return b
}

func counterSet(set nldev.CounterSet) []byte {
	var queuePairs []byte
	for _, number := range set.QueuePairs {
		queuePairs = append(queuePairs, attr(uapi.QPEntry, u32(uapi.LQPN, number))...)
	}
	return slices.Concat(
		u32(uapi.PortIndex, uint32(set.Port)),
		u32(uapi.StatCounterID, set.ID),
		when(set.PID != 0, u32(uapi.PID, uint32(set.PID))),
		attr(uapi.QP, queuePairs),
		counters(set.Counters),
	)
}

func counters(values []nldev.Counter) []byte {
	var list []byte
	for _, c := range values {
		list = append(list, attr(uapi.HWCounterEntry,
			str(uapi.HWCounterEntryName, c.Name), u64(uapi.HWCounterEntryVal, c.Value))...)
	}
	return attr(uapi.HWCounters, list)
}

func attr(t uapi.Attr, parts ...[]byte) []byte {
	payload := slices.Concat(parts...)
	b := binary.NativeEndian.AppendUint16(nil, uint16(4+len(payload)))
	b = binary.NativeEndian.AppendUint16(b, uint16(t))
	return slices.Concat(b, payload, make([]byte, -len(payload)&3))
}

func u32(t uapi.Attr, v uint32) []byte { return attr(t, binary.NativeEndian.AppendUint32(nil, v)) }
func u64(t uapi.Attr, v uint64) []byte { return attr(t, binary.NativeEndian.AppendUint64(nil, v)) }
func str(t uapi.Attr, s string) []byte { return attr(t, []byte(s), []byte{0}) }

func when(present bool, b []byte) []byte {
	if !present {
		return nil
	}
	return b
}
