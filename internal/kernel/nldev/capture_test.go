package nldev_test

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"os"
	"syscall"
	"testing"

	"github.com/mdlayher/netlink"
	"github.com/mdlayher/netlink/nltest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
)

// The captures are of Soft-RoCE on Linux 6.12. testdata/capture/run makes them.

type exchange struct {
	Request   string
	Datagrams []string
}

func load[T any](tb testing.TB, file, key string) T {
	tb.Helper()
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		tb.Skip("the captures are little-endian")
	}
	text, err := os.ReadFile("testdata/" + file)
	require.NoError(tb, err)
	var all map[string]json.RawMessage
	require.NoError(tb, json.Unmarshal(text, &all))
	var value T
	require.NoError(tb, json.Unmarshal(all[key], &value))
	return value
}

func messages(tb testing.TB, datagrams ...string) []netlink.Message {
	tb.Helper()
	var all []netlink.Message
	for _, datagram := range datagrams {
		b, err := hex.DecodeString(datagram)
		require.NoError(tb, err)
		for len(b) > 0 {
			var m netlink.Message
			require.NoError(tb, m.UnmarshalBinary(b))
			all, b = append(all, m), b[m.Header.Length:]
		}
	}
	return all
}

// replay answers as the kernel did, if the request is the one that it answered.
func replay(tb testing.TB, name string) *nldev.Conn {
	tb.Helper()
	recorded := load[exchange](tb, "replies.json", name)
	want, replies := messages(tb, recorded.Request)[0], messages(tb, recorded.Datagrams...)
	return nldev.New(nltest.Dial(func(requests []netlink.Message) ([]netlink.Message, error) {
		got := requests[0]
		want.Header.Sequence, want.Header.PID = got.Header.Sequence, got.Header.PID
		assert.Equal(tb, want.Header, got.Header)
		assert.Equal(tb, hex.EncodeToString(want.Data), hex.EncodeToString(got.Data))
		for i := range replies {
			replies[i].Header.Sequence = got.Header.Sequence
		}
		return replies, nil
	}))
}

func TestCapturedDevices(t *testing.T) {
	devices, err := replay(t, "devices").Devices()
	require.NoError(t, err)
	assert.Equal(t, []nldev.Device{{Index: 0, Name: "rxe0"}, {Index: 1, Name: "rxe1"}}, devices)

	binds, err := replay(t, "counter mode").BindsCounterSets(0, 1)
	require.NoError(t, err)
	assert.False(t, binds)

	port, err := replay(t, "port").Port(0, 1)
	require.NoError(t, err)
	assert.Equal(t, nldev.Port{State: 4, PhysicalState: 5, Interface: "v0"}, port)
}

func TestCapturedCountersEqualIproute2(t *testing.T) {
	got := map[string]any{"ifname": "rxe0", "port": 1.0}
	require.NoError(t, replay(t, "counters").PortCounters(0, 1, func(name []byte, value uint64) {
		got[string(name)] = float64(value)
	}))
	assert.Equal(t, load[map[string]any](t, "iproute2.json", "counters"), got)
}

func TestCapturedSummaryEqualsIproute2(t *testing.T) {
	counts, err := replay(t, "summary").Summary(0)
	require.NoError(t, err)
	got := map[string]any{"ifname": "rxe0", "ifindex": 0.0}
	for _, count := range counts {
		got[string(count.Type)] = float64(count.Count)
	}
	assert.Equal(t, load[map[string]any](t, "iproute2.json", "summary"), got)
}

func TestCapturedObjectsEqualIproute2(t *testing.T) {
	for objectType, idKey := range map[nldev.ObjectType]string{
		nldev.PD: "pdn", nldev.CQ: "cqn", nldev.QP: "lqpn", nldev.CMID: "cm-idn",
		nldev.MR: "mrn", nldev.Context: "ctxn", nldev.SRQ: "srqn",
	} {
		t.Run(string(objectType), func(t *testing.T) {
			var want, got []nldev.Object
			for _, row := range load[[]map[string]any](t, "iproute2.json", string(objectType)) {
				take := func(key string) (uint32, bool) {
					value, ok := row[key].(float64)
					delete(row, key)
					return uint32(value), ok
				}
				o := nldev.Object{Kernel: row["comm"] == "ib_core"}
				o.ID, _ = take(idKey)
				o.PD, o.HasPD = take("pdn")
				o.Context, o.HasContext = take("ctxn")
				pid, _ := take("pid")
				port, _ := take("port")
				length, _ := take("mrlen")
				o.PID, o.Port, o.Length = int(pid), int(port), uint64(length)
				o.SendPSN, _ = take("sq-psn")
				o.ReceivePSN, o.Connected = take("rq-psn")
				if text, ok := row["dst-addr"].(string); ok && !netip.MustParseAddrPort(text).Addr().IsUnspecified() {
					o.Peer = netip.MustParseAddrPort(text).Addr()
				}
				if objectType == nldev.QP {
					o.State = row["state"].(string)
				}
				want = append(want, o)
			}
			require.NotEmpty(t, want)
			require.NoError(t, replay(t, string(objectType)).Objects(0, objectType, func(o nldev.Object) { got = append(got, o) }))
			assert.Equal(t, want, got)
		})
	}
}

func TestCapturedRefusalsLeaveTheConnUsable(t *testing.T) {
	for _, err := range []error{
		replay(t, "no such port").PortCounters(0, 9, nil),
		replay(t, "no such dump").Objects(99, nldev.QP, nil),
	} {
		require.ErrorIs(t, err, syscall.EINVAL)
		assert.NotErrorIs(t, err, nldev.ErrBroken)
	}
}

func TestCapturedDeviceHasNoCounterSets(t *testing.T) {
	sets, err := replay(t, "counter sets").CounterSets(0)
	require.NoError(t, err)
	assert.Empty(t, sets)
}
