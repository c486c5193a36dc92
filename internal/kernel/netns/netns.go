// Package netns finds the host's network namespaces and runs code inside them.
//
// A namespace gives its RDMA devices back only when nothing refers to it any
// more, so no descriptor or thread of this package outlasts a call.
package netns

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
)

var (
	// ErrGone means that a namespace can no longer be reached where it was found.
	ErrGone = errors.New("the network namespace is gone")
	// ErrNeedsPtrace means that other processes' namespaces cannot be seen. It
	// is an fs.ErrPermission.
	ErrNeedsPtrace error = permissionError("finding other network namespaces needs CAP_SYS_PTRACE")
	// ErrNeedsSysAdmin means that a namespace cannot be entered, or its sysfs
	// mounted. A seccomp, AppArmor or SELinux policy can refuse in the same way.
	// It is an fs.ErrPermission.
	ErrNeedsSysAdmin error = permissionError("reading inside another network namespace needs CAP_SYS_ADMIN")
)

type permissionError string

func (e permissionError) Error() string { return string(e) }

func (permissionError) Unwrap() error { return fs.ErrPermission }

// maxPIDs is how many of a namespace's processes are kept. It is enough that one
// of them is likely to outlive the scrape.
const maxPIDs = 8

// Namespace says where a network namespace was found. It does not keep the
// namespace alive.
type Namespace struct {
	// Inode is unique among the namespaces that exist at one time. The kernel
	// reuses it within seconds.
	Inode uint64
	// PIDs are the lowest few of its processes, in order. There are none if only
	// a bind mount holds it.
	PIDs []int

	proc      string // the procfs that PIDs are in
	bindMount string // empty if there is none
}

// Mount is a read-only sysfs that is attached nowhere, so that no other
// process sees it. It does not keep its network namespace alive.
type Mount struct {
	root *os.File
	path string
}

func newMount(fd int) *Mount {
	path := "/proc/self/fd/" + strconv.Itoa(fd)
	return &Mount{root: os.NewFile(uintptr(fd), path), path: path}
}

// Path returns the mount's root, for any thread of this process, until Close.
func (m *Mount) Path() string { return m.path }

// Close unmounts. Files that were opened through Path stay readable.
func (m *Mount) Close() error { return m.root.Close() }
