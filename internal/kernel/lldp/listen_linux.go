package lldp

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/mdlayher/socket"
	"golang.org/x/sys/unix"
)

// nearestBridge is where switches send their frames. No bridge forwards it.
var nearestBridge = [8]byte{0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e}

// Listener receives the frames that arrive on one interface. The kernel hands it
// LLDP frames alone, so other traffic costs it nothing.
type Listener struct {
	conn   *socket.Conn
	buffer [1500]byte
}

// Listen needs CAP_NET_RAW. It takes the lock for all network configuration, and
// so does Close.
func Listen(iface string) (*Listener, error) {
	conn, err := socket.Socket(unix.AF_PACKET, unix.SOCK_DGRAM, 0, "lldp", nil)
	if err != nil {
		return nil, err
	}
	l := &Listener{conn: conn}
	if err := l.bind(iface); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return l, nil
}

func (l *Listener) bind(iface string) error {
	index, err := l.index(iface)
	if err != nil {
		return err
	}
	// The smallest buffer holds a frame or two, so the kernel drops the rest of a flood.
	if err := l.conn.SetsockoptInt(unix.SOL_SOCKET, unix.SO_RCVBUF, 0); err != nil {
		return err
	}
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_LLDP))
	if err := l.conn.Bind(&unix.SockaddrLinklayer{Protocol: protocol, Ifindex: index}); err != nil {
		return err
	}
	return l.conn.SetsockoptPacketMreq(unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP,
		&unix.PacketMreq{Ifindex: int32(index), Type: unix.PACKET_MR_MULTICAST, Alen: 6, Address: nearestBridge})
}

// index finds an interface without the lock that listing them all would take.
func (l *Listener) index(iface string) (int, error) {
	request, err := unix.NewIfreq(iface)
	if err != nil {
		return 0, err
	}
	raw, err := l.conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { err = unix.IoctlIfreq(int(fd), unix.SIOCGIFINDEX, request) })
	return int(request.Uint32()), errors.Join(controlErr, err)
}

// Next waits for a frame, which is valid until the next call. It goes on waiting while
// the interface is set down, and fails within a minute of the interface's removal.
func (l *Listener) Next(ctx context.Context) ([]byte, error) {
	for {
		waiting, cancel := context.WithTimeout(ctx, time.Minute)
		n, _, err := l.conn.Recvfrom(waiting, l.buffer[:], 0)
		quiet := waiting.Err() != nil || errors.Is(err, unix.ENETDOWN)
		cancel()
		switch {
		case err == nil:
			return l.buffer[:n], nil
		case ctx.Err() != nil || !quiet:
			return nil, err
		}
		address, _ := l.conn.Getsockname() // A socket that has no name is bound to nothing.
		if bound, ok := address.(*unix.SockaddrLinklayer); !ok || bound.Ifindex <= 0 {
			return nil, unix.ENODEV
		}
	}
}

// Close releases the socket.
func (l *Listener) Close() error {
	return l.conn.Close()
}
