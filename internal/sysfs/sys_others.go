//go:build !linux

package sysfs

import (
	"errors"

	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

func open(string) (int, error)         { return 0, errors.ErrUnsupported }
func openDir(string) (int, error)      { return 0, errors.ErrUnsupported }
func openIn(int, string) (int, error)  { return 0, errors.ErrUnsupported }
func listLinks(string) ([]link, error) { return nil, errors.ErrUnsupported }
func read(int, []byte) ([]byte, error) { return nil, errors.ErrUnsupported }
func closeFD(int)                      {}
func isSysfs(string) bool              { return false }

func identify(string) (snapshot.DeviceID, error) {
	return snapshot.DeviceID{}, errors.ErrUnsupported
}

type watcher struct{}

func newWatcher() *watcher     { return &watcher{} }
func (*watcher) add(string)    {}
func (*watcher) changed() bool { return false }
func (*watcher) close()        {}
