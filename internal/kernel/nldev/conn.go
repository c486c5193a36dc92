// Package nldev reads RDMA devices, their counters and the objects on them
// through the kernel's RDMA netlink interface. It needs no privilege and
// changes nothing.
package nldev

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/mdlayher/netlink"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/internal/uapi"
)

// ErrBroken is wrapped by the error that ends a Conn, and by every error after
// it. After any other error the Conn can be used again.
var ErrBroken = errors.New("RDMA netlink connection is broken")

// Conn is an RDMA netlink socket, for one goroutine at a time. It shows the
// network namespace in which it was made. While it is open, that namespace
// cannot end and the module ib_core cannot be unloaded. The kernel's refusals
// wrap their syscall.Errno.
//
// The kernel calls the driver on the requesting thread, so a request that
// waits for firmware cannot be interrupted.
type Conn struct {
	conn   *netlink.Conn
	broken error
	buf    []byte // the request's attributes
}

// New returns a Conn that uses and owns conn.
func New(conn *netlink.Conn) *Conn {
	return &Conn{conn: conn}
}

// Close releases the socket. It must not be called during a request, and may
// be called more than once.
func (c *Conn) Close() error {
	if c.broken != nil {
		return nil
	}
	c.broken = fmt.Errorf("%w: %w", ErrBroken, net.ErrClosed)
	return c.conn.Close()
}

// abandon ends a Conn whose next reply might belong to an earlier request.
func (c *Conn) abandon(cause error) error {
	_ = c.Close()
	c.broken = fmt.Errorf("%w: %w", ErrBroken, cause)
	return c.broken
}

// get makes a request that has one reply.
func (c *Conn) get(cmd uapi.Command, decode func([]byte) error, args ...argument) error {
	return c.exchange(cmd, netlink.Request, decode, args)
}

// dump makes a request that has any number of replies.
func (c *Conn) dump(cmd uapi.Command, decode func([]byte) error, args ...argument) error {
	return c.exchange(cmd, netlink.Request|netlink.Dump, decode, args)
}

// exchange passes each reply to decode as it arrives. It asks for no
// acknowledgement, which would cost a system call and say nothing more.
func (c *Conn) exchange(cmd uapi.Command, flags netlink.HeaderFlags, decode func([]byte) error, args []argument) error {
	if c.broken != nil {
		return c.broken
	}
	c.buf = c.buf[:0]
	for _, arg := range args {
		c.buf = arg.appendTo(c.buf)
	}
	request, err := c.conn.Send(netlink.Message{
		Header: netlink.Header{Type: netlink.HeaderType(cmd), Flags: flags},
		Data:   c.buf,
	})
	if err != nil {
		return c.abandon(err)
	}

	// Leaving the loop drains the rest of a dump, unless the socket is closed.
	for reply, err := range c.conn.ReceiveIter() {
		if err != nil {
			if errno, ok := refusal(err, request); ok {
				return errno
			}
			return c.abandon(err)
		}
		// The type proves nothing: the kernel answers CmdPortGet as CmdGet.
		if reply.Header.Sequence != request.Header.Sequence {
			return c.abandon(errors.New("the reply is to another request"))
		}
		if err := decode(reply.Data); err != nil {
			if flags&netlink.Dump != 0 {
				// The rest may be endless: see entries.
				return c.abandon(err)
			}
			return err
		}
	}
	return nil
}

// refusal tells the kernel's answer to request, which ends the exchange
// cleanly, from a failure of the socket.
func refusal(err error, request netlink.Message) (syscall.Errno, bool) {
	op, ok := errors.AsType[*netlink.OpError](err)
	if !ok || op.Sequence != request.Header.Sequence {
		return 0, false
	}
	return errors.AsType[syscall.Errno](op.Err)
}

// wrap names what was being read.
func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read %s through RDMA netlink: %w", what, err)
}
