//go:build !linux

package nldev

import (
	"errors"
	"fmt"
)

// Dial fails: only Linux has RDMA netlink.
func Dial() (*Conn, error) {
	return nil, fmt.Errorf("open RDMA netlink: %w", errors.ErrUnsupported)
}

// RunningVersion returns no version: the system is not Linux.
func RunningVersion() Version { return Version{} }
