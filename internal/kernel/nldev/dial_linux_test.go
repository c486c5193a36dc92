package nldev

import (
	"testing"

	"github.com/mdlayher/netlink"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// NETLINK_USERSOCK stands in for NETLINK_RDMA: every kernel has it, and it lets
// anyone send to another socket.
func TestConnectedSocketHearsOnlyTheKernel(t *testing.T) {
	conn, err := netlink.Dial(unix.NETLINK_USERSOCK, nil)
	if err != nil {
		t.Skip("no netlink here:", err)
	}
	defer conn.Close()
	sender, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_USERSOCK)
	require.NoError(t, err)
	defer unix.Close(sender)
	send := func() error {
		return unix.Sendto(sender, make([]byte, unix.NLMSG_HDRLEN), 0, &unix.SockaddrNetlink{Pid: conn.PID()})
	}

	require.NoError(t, send())
	require.NoError(t, connectToKernel(conn))
	assert.ErrorIs(t, send(), unix.ECONNREFUSED)
}
