package nldev

import (
	"fmt"
	"os"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// bufferSize is the most that the kernel puts in one datagram. A fixed buffer
// saves a peek before each read, and the kernel sizes the batches of a dump by
// it. That matters twice: for every batch it skips all the earlier objects.
const bufferSize = 32 << 10

// Dial opens a socket in the calling thread's network namespace. That makes the
// kernel load ib_core, so the caller must know that it is loaded already.
func Dial() (*Conn, error) {
	conn, err := netlink.Dial(unix.NETLINK_RDMA, &netlink.Config{MessageBufferSize: bufferSize})
	if err != nil {
		return nil, fmt.Errorf("open RDMA netlink: %w", err)
	}
	if err := connectToKernel(conn); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("open RDMA netlink: %w", err)
	}
	return New(conn), nil
}

// connectToKernel makes the socket refuse every other sender. A tenant with
// NET_ADMIN in its own namespace could otherwise forge replies there.
func connectToKernel(conn *netlink.Conn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var connectErr error
	if err := raw.Control(func(fd uintptr) {
		connectErr = unix.Connect(int(fd), &unix.SockaddrNetlink{Family: unix.AF_NETLINK})
	}); err != nil {
		return err
	}
	return os.NewSyscallError("connect", connectErr)
}

// RunningVersion returns the version of the running kernel.
func RunningVersion() Version {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	return Version{Release: unix.ByteSliceToString(name.Release[:]), Build: unix.ByteSliceToString(name.Version[:])}
}
