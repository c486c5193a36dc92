//go:build !linux

package ethtool

import (
	"errors"
	"fmt"
)

// Open fails: only Linux has ethtool.
func Open() (Socket, error) {
	return nil, fmt.Errorf("ethtool needs Linux: %w", errors.ErrUnsupported)
}
