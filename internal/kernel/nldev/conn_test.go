package nldev_test

import (
	"fmt"
	"net"
	"slices"
	"syscall"
	"testing"

	"github.com/mdlayher/netlink"
	"github.com/mdlayher/netlink/nlenc"
	"github.com/mdlayher/netlink/nltest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
)

// answering gives one reply with this payload to every request.
func answering(payload []byte) *nldev.Conn {
	return nldev.New(nltest.Dial(func(requests []netlink.Message) ([]netlink.Message, error) {
		return []netlink.Message{{Header: requests[0].Header, Data: payload}}, nil
	}))
}

func dial(tb testing.TB, device nldevtest.Device) (*nldevtest.Kernel, *nldev.Conn) {
	tb.Helper()
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{device}}
	conn, err := kernel.Dial()
	require.NoError(tb, err)
	return kernel, conn
}

func attr(number uint16, parts ...[]byte) []byte {
	return nltest.MustMarshalAttributes([]netlink.Attribute{{Type: number, Data: slices.Concat(parts...)}})
}

func u32(number uint16, value uint32) []byte { return attr(number, nlenc.Uint32Bytes(value)) }

func counter(name string, value []byte) []byte {
	// Where 64-bit values must be aligned, the kernel pads with attribute 0.
	return attr(81|netlink.Nested, attr(82, nlenc.Bytes(name)), attr(0), attr(83, value))
}

// Soft-RoCE cannot bind counter sets. This reply has the layout of the kernel's
// fill_res_counter_entry, in the numbers of rdma_netlink.h.
var counterSetsReply = slices.Concat(u32(1, 0), attr(2, nlenc.Bytes("mlx5_0")), attr(77,
	attr(78, // bound by queue pair type and pid
		u32(3, 1), u32(79, 4), u32(74, 1), attr(26, []byte{2}), u32(28, 3100),
		attr(19|netlink.Nested, attr(20|netlink.Nested, u32(21, 178)), attr(20|netlink.Nested, u32(21, 179))),
		attr(80|netlink.Nested, counter("out_of_buffer", nlenc.Uint64Bytes(7)), counter("rdma_tx_bytes", nlenc.Uint64Bytes(1<<40))),
	),
	attr(78, // bound by hand
		u32(3, 2), u32(79, 5), u32(74, 2),
		attr(19|netlink.Nested, attr(20|netlink.Nested, u32(21, 200))),
		attr(80|netlink.Nested, counter("out_of_buffer", nlenc.Uint64Bytes(0))),
	),
))

func TestCounterSets(t *testing.T) {
	sets, err := answering(counterSetsReply).CounterSets(0)
	require.NoError(t, err)
	assert.Equal(t, []nldev.CounterSet{
		{ID: 4, Port: 1, PID: 3100, QueuePairs: []uint32{178, 179}, Counters: []nldev.Counter{{Name: "out_of_buffer", Value: 7}, {Name: "rdma_tx_bytes", Value: 1 << 40}}},
		{ID: 5, Port: 2, QueuePairs: []uint32{200}, Counters: []nldev.Counter{{Name: "out_of_buffer"}}},
	}, sets)
}

func TestInfiniBandPortHasALID(t *testing.T) {
	port, err := answering(slices.Concat(u32(9, 23), u32(10, 1), attr(12, []byte{2}), attr(13, []byte{5}))).Port(0, 1)
	require.NoError(t, err)
	assert.Equal(t, nldev.Port{State: 2, PhysicalState: 5, LID: 23, HasLID: true}, port)
}

func TestMalformedCountersAreNeverZero(t *testing.T) {
	for name, reply := range map[string][]byte{
		"no table":     u32(1, 0),
		"no value":     attr(80, attr(81, attr(82, nlenc.Bytes("a")))),
		"no name":      attr(80, attr(81, attr(83, nlenc.Uint64Bytes(1)))),
		"narrow value": attr(80, counter("a", nlenc.Uint32Bytes(1))),
		"cut short":    attr(80, counter("a", nlenc.Uint64Bytes(1)))[:20],
		"zero length":  make([]byte, 8),
	} {
		t.Run(name, func(t *testing.T) {
			conn := answering(reply)
			err := conn.PortCounters(0, 1, func(name []byte, value uint64) { t.Errorf("got %s = %d", name, value) })
			require.ErrorContains(t, err, "malformed reply")
			assert.NotErrorIs(t, err, nldev.ErrBroken)
		})
	}
}

func TestConnEndsWhenRepliesCannotBeTrusted(t *testing.T) {
	for name, kernel := range map[string]nltest.Func{
		"socket error": func([]netlink.Message) ([]netlink.Message, error) { return nil, syscall.ENOBUFS },
		"stale reply": func(m []netlink.Message) ([]netlink.Message, error) {
			m[0].Header.Sequence--
			return m, nil
		},
		"stale refusal": func(m []netlink.Message) ([]netlink.Message, error) {
			m[0].Header.Sequence--
			return nltest.Error(int(syscall.EINVAL), m)
		},
	} {
		t.Run(name, func(t *testing.T) {
			requests := 0
			conn := nldev.New(nltest.Dial(func(m []netlink.Message) ([]netlink.Message, error) {
				requests++
				return kernel(m)
			}))
			for range 2 {
				binds, err := conn.BindsCounterSets(0, 1)
				require.ErrorIs(t, err, nldev.ErrBroken)
				assert.False(t, binds)
			}
			assert.Equal(t, 1, requests)
			assert.NoError(t, conn.Close())
		})
	}
}

func TestClosedConnRefuses(t *testing.T) {
	_, conn := dial(t, nldevtest.Device{})
	require.NoError(t, conn.Close())
	require.NoError(t, conn.Close())
	_, err := conn.Devices()
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestUnknownObjectTypeMakesNoRequest(t *testing.T) {
	kernel, conn := dial(t, nldevtest.Device{})
	require.ErrorIs(t, conn.Objects(0, "dmah", nil), syscall.EOPNOTSUPP)
	assert.Zero(t, kernel.Requests())
}

func TestEntryThatFitsNoBatchEndsTheDump(t *testing.T) {
	kernel, conn := dial(t, nldevtest.Device{CounterSets: []nldev.CounterSet{
		{ID: 1, Port: 1},
		{ID: 2, Port: 1, QueuePairs: make([]uint32, 3000)},
	}})
	sets, err := conn.CounterSets(0)
	require.ErrorIs(t, err, syscall.EMSGSIZE)
	require.ErrorIs(t, err, nldev.ErrBroken)
	assert.Equal(t, []nldev.CounterSet{{ID: 1, Port: 1}}, sets)
	assert.Zero(t, kernel.Open())
}

func queuePairs(n int) []nldev.Object {
	states := []string{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR", "UNKNOWN"}
	objects := make([]nldev.Object, n)
	for i := range objects {
		objects[i] = nldev.Object{ID: uint32(i), PID: i % 5, PD: 1, HasPD: true, Port: i % 3, State: states[i%len(states)]}
	}
	return objects
}

func TestDumpSpansBatches(t *testing.T) {
	want := queuePairs(10_000)
	kernel, conn := dial(t, nldevtest.Device{Objects: map[nldev.ObjectType][]nldev.Object{nldev.QP: want}})
	var got []nldev.Object
	require.NoError(t, conn.Objects(0, nldev.QP, func(o nldev.Object) { got = append(got, o) }))
	assert.Equal(t, want, got)
	assert.Equal(t, 1, kernel.Requests())
}

func countersReply(n int) []byte {
	var list []byte
	for i := range n {
		list = append(list, counter(fmt.Sprint("counter_", i), nlenc.Uint64Bytes(uint64(i)))...)
	}
	return attr(80, list)
}

func queuePairsReply(n int) []byte {
	entry := attr(20, u32(3, 1), u32(21, 17), u32(60, 2), u32(28, 3100), u32(22, 0), u32(23, 0), u32(24, 0),
		attr(25, []byte{0}), attr(26, []byte{2}), attr(27, []byte{3}))
	return attr(19, slices.Repeat(entry, n))
}

func TestAllocationsDoNotGrowWithTheReply(t *testing.T) {
	allocations := func(n int) float64 {
		counters, objects := answering(countersReply(n)), answering(queuePairsReply(n))
		return testing.AllocsPerRun(10, func() {
			require.NoError(t, counters.PortCounters(0, 1, func([]byte, uint64) {}))
			require.NoError(t, objects.Objects(0, nldev.QP, func(nldev.Object) {}))
		})
	}
	assert.LessOrEqual(t, allocations(300), allocations(1))
}

func BenchmarkPortCounters(b *testing.B) {
	conn := answering(countersReply(30))
	b.ReportAllocs()
	for b.Loop() {
		if err := conn.PortCounters(0, 1, func([]byte, uint64) {}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkBatchOfQueuePairs(b *testing.B) {
	conn := answering(queuePairsReply(380))
	b.ReportAllocs()
	for b.Loop() {
		if err := conn.Objects(0, nldev.QP, func(nldev.Object) {}); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzReplies gives one payload to every decoder. None may panic, or find more
// entries than the payload has room for.
func FuzzReplies(f *testing.F) {
	f.Add(counterSetsReply)
	for _, name := range []string{"devices", "counter mode", "port", "counters", "summary", "qp", "cm_id", "cq", "mr", "pd", "ctx", "srq"} {
		f.Add(messages(f, load[exchange](f, "replies.json", name).Datagrams...)[0].Data)
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		_, _ = answering(reply).Devices()
		_, _ = answering(reply).BindsCounterSets(0, 1)
		_, _ = answering(reply).Port(0, 1)
		counts, _ := answering(reply).Summary(0)
		sets, _ := answering(reply).CounterSets(0)
		entries := len(counts) + len(sets)
		_ = answering(reply).PortCounters(0, 1, func(name []byte, _ uint64) {
			entries++
			assert.NotContains(t, name, byte(0))
		})
		for _, objectType := range []nldev.ObjectType{nldev.PD, nldev.CQ, nldev.QP, nldev.CMID, nldev.MR, nldev.Context, nldev.SRQ} {
			_ = answering(reply).Objects(0, objectType, func(nldev.Object) { entries++ })
		}
		assert.LessOrEqual(t, entries, len(reply)/4)
	})
}
