//go:build !linux

package lldp

import (
	"context"
	"errors"
)

// Listener exists only on Linux.
type Listener struct{}

// Listen always fails.
func Listen(string) (*Listener, error) { return nil, errors.ErrUnsupported }

// Next always fails.
func (*Listener) Next(context.Context) ([]byte, error) { return nil, errors.ErrUnsupported }

// Close does nothing.
func (*Listener) Close() error { return nil }
