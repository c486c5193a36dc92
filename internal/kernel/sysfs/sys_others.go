//go:build !linux

package sysfs

import (
	"errors"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func open(string) (int, error)         { return 0, errors.ErrUnsupported }
func openDir(string) (int, error)      { return 0, errors.ErrUnsupported }
func openIn(int, string) (int, error)  { return 0, errors.ErrUnsupported }
func listLinks(string) ([]link, error) { return nil, errors.ErrUnsupported }
func read(int, []byte) ([]byte, error) { return nil, errors.ErrUnsupported }
func closeFD(int)                      {}
func isSysfs(string) bool              { return false }

func identify(string) (model.DeviceID, error) {
	return model.DeviceID{}, errors.ErrUnsupported
}

func versionOf(int) (dirVersion, error) { return dirVersion{}, errors.ErrUnsupported }
