//go:build !linux

package ethtool

import (
	"errors"
	"fmt"
)

var errNotLinux = fmt.Errorf("ethtool needs Linux: %w", errors.ErrUnsupported)

// Client makes ethtool requests, which only Linux has.
type Client struct{}

// Open fails on this system.
func Open() (*Client, error) { return nil, errNotLinux }

// Close does nothing.
func (*Client) Close() error { return nil }

func (*Client) info(string) (string, int, error)   { return "", 0, errNotLinux }
func (*Client) names(string, int) ([]byte, error)  { return nil, errNotLinux }
func (*Client) values(string, int) ([]byte, error) { return nil, errNotLinux }
