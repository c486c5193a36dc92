package ethtool

import (
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/mdlayher/netlink"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
)

func open(t *testing.T) Socket {
	t.Helper()
	c, err := Open()
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestInterfaceWithoutStatistics(t *testing.T) {
	got, err := NewReader("lo", glob.List{"*"}).Read(open(t), nil)
	require.NoError(t, err)
	assert.Empty(t, got)
}

func TestMissingInterface(t *testing.T) {
	for _, name := range []string{"rdma-test-none", "", strings.Repeat("x", 40)} {
		_, err := NewReader(name, nil).Read(open(t), nil)
		require.ErrorIs(t, err, unix.ENODEV)
	}
}

func TestACallInProgressHoldsUpNeitherReadNorClose(t *testing.T) {
	c, r := open(t), NewReader("lo", nil)
	require.NoError(t, c.(*client).conn.Control(func(fd uintptr) {
		_, err := r.Read(c, nil)
		require.NoError(t, err)
		require.NoError(t, c.Close())
		_, err = unix.FcntlInt(fd, unix.F_GETFD, 0)
		require.NoError(t, err, "the descriptor was closed under the call")
	}))
	_, err := r.Read(c, nil)
	require.Error(t, err)
}

// newVeth moves the test to a network namespace of its own, which ends with its
// thread, and makes the pair veth0 and veth1 there.
func newVeth(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Skipf("cannot make a network namespace: %v", err)
	}
	route, err := netlink.Dial(unix.NETLINK_ROUTE, nil)
	require.NoError(t, err)
	defer route.Close()

	link := netlink.NewAttributeEncoder()
	link.Nested(unix.IFLA_LINKINFO, func(info *netlink.AttributeEncoder) error {
		info.String(unix.IFLA_INFO_KIND, "veth")
		return nil
	})
	attributes, err := link.Encode()
	require.NoError(t, err)
	if _, err := route.Execute(netlink.Message{
		Header: netlink.Header{Type: unix.RTM_NEWLINK, Flags: netlink.Request | netlink.Acknowledge | netlink.Create},
		Data:   append(make([]byte, unix.SizeofIfInfomsg), attributes...),
	}); err != nil {
		t.Skipf("cannot make a veth pair: %v", err)
	}
}

func TestVeth(t *testing.T) {
	newVeth(t)
	c := open(t)
	peer, err := net.InterfaceByName("veth1")
	require.NoError(t, err)

	assert.Empty(t, mustRead(t, NewReader("veth0", nil), c), "veth has no table")
	assert.Equal(t,
		counters{extra("peer_ifindex"): int64(peer.Index), extra("rx_queue_0_drops"): 0},
		mustRead(t, NewReader("veth0", glob.List{"peer_*", "rx_queue_0_drops"}), c))

	// To the kernel, a wrong count looks like a list that changed since info.
	driver, n, err := c.Info("veth0")
	require.NoError(t, err)
	assert.Equal(t, "veth", driver)
	for _, stale := range []int{1, n - 1, n + 1} {
		_, err = c.Names("veth0", stale)
		require.ErrorIs(t, err, errChanged)
		_, err = c.Values("veth0", stale)
		require.ErrorIs(t, err, errChanged)
	}
	// Given no count, every kernel writes the whole list, and hits the guard page.
	_, err = c.Names("veth0", 0)
	require.ErrorIs(t, err, errChanged)
}
