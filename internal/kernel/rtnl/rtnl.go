// Package rtnl speaks route netlink: it listens for changes to network interfaces,
// and reads their PFC settings. Unlike RDMA netlink's, its sockets pin no module.
package rtnl

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/mdlayher/netlink"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nlattr"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// These are from linux/rtnetlink.h and linux/dcbnl.h.
const (
	familyRoute = 0
	groupLink   = 1

	newLink netlink.HeaderType = 16
	getDCB  netlink.HeaderType = 78

	linkHeaderLen = 16
	linkName      = 3

	dcbHeaderLen = 4
	dcbGetIEEE   = 21
	dcbName      = 1
	dcbIEEE      = 13
	dcbIEEEPFC   = 2
)

// ErrOverrun says that changes came faster than they were read, so that any
// interface may have changed. The Listener goes on working.
var ErrOverrun = errors.New("changes to network interfaces were lost")

// Listener receives the changes to the interfaces of one network namespace.
type Listener struct{ conn *netlink.Conn }

// Listen needs no privilege.
func Listen() (*Listener, error) {
	conn, err := netlink.Dial(familyRoute, &netlink.Config{Groups: groupLink})
	if err != nil {
		return nil, err
	}
	return &Listener{conn}, nil
}

// Next waits for changes, and returns the names of the interfaces that they are about.
func (l *Listener) Next() (names []string, err error) {
	messages, err := l.conn.Receive()
	if errors.Is(err, syscall.ENOBUFS) {
		return nil, ErrOverrun
	}
	for _, m := range messages {
		if m.Header.Type == newLink && len(m.Data) > linkHeaderLen {
			name, _, _ := bytes.Cut(nlattr.Find(m.Data[linkHeaderLen:], linkName), []byte{0})
			names = append(names, string(name))
		}
	}
	return names, err
}

// Close also ends a call of Next.
func (l *Listener) Close() error {
	return l.conn.Close()
}

// PFCPriorities returns a bit for each priority that has PFC on, if the interface's
// driver knows of PFC. It asks the firmware under the lock for all network configuration.
func PFCPriorities(iface string) (model.Optional[uint8], error) {
	conn, err := netlink.Dial(familyRoute, nil)
	if err != nil {
		return model.Optional[uint8]{}, err
	}
	defer conn.Close()
	attributes := netlink.NewAttributeEncoder()
	attributes.String(dcbName, iface)
	body, err := attributes.Encode()
	if err != nil {
		return model.Optional[uint8]{}, err
	}
	replies, err := conn.Execute(netlink.Message{
		Header: netlink.Header{Type: getDCB, Flags: netlink.Request},
		Data:   slices.Concat([]byte{0, dcbGetIEEE, 0, 0}, body),
	})
	switch {
	case errors.Is(err, syscall.EOPNOTSUPP):
		return model.Optional[uint8]{}, nil
	case err != nil:
		return model.Optional[uint8]{}, fmt.Errorf("read the PFC settings of %q: %w", iface, err)
	}
	for _, reply := range replies {
		// The settings begin with the number of classes, and then have the priorities.
		if pfc := nlattr.Find(reply.Data[min(len(reply.Data), dcbHeaderLen):], dcbIEEE, dcbIEEEPFC); len(pfc) > 1 {
			return model.Some(pfc[1]), nil
		}
	}
	return model.Optional[uint8]{}, nil
}
