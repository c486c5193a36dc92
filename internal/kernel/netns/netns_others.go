//go:build !linux

package netns

import "errors"

// List fails: only Linux has network namespaces.
func List(string) ([]Namespace, error) { return nil, errors.ErrUnsupported }

// Do fails: only Linux has network namespaces.
func (Namespace) Do(func() error) error { return errors.ErrUnsupported }

// MountSysfs fails: only Linux has sysfs.
func MountSysfs() (*Mount, error) { return nil, errors.ErrUnsupported }
