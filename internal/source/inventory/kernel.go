package inventory

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/netns"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
)

// Kernel is the running kernel's interfaces beside sysfs. Those that are nil are
// not used, as when a copy of another machine is read.
type Kernel struct {
	Version nldev.Version
	// Budget bounds the open files.
	Budget *descriptors.Budget
	// Netlink and Ethtool open a socket in the calling thread's network namespace.
	Netlink func() (*nldev.Conn, error)
	Ethtool func() (ethtool.Socket, error)
	// Namespaces lists the network namespaces other than ours. With an error it
	// also returns those that it found.
	Namespaces func() ([]Namespace, error)
}

// Namespace is a network namespace. It holds nothing that keeps the namespace alive.
type Namespace struct {
	Inode uint64
	// PIDs are a few of the namespace's processes.
	PIDs []int
	// Enter calls a function on a thread inside the namespace.
	Enter func(func() error) error
	// MountSysfs mounts the namespace's sysfs. It must be called inside Enter.
	MountSysfs func() (Mount, error)
}

// Mount is a mounted sysfs.
type Mount interface {
	Path() string
	Close() error
}

var errHiddenProcesses = fmt.Errorf("the host's processes are not visible: %w", fs.ErrPermission)

// ListNamespaces is Kernel.Namespaces for the host whose proc and run are under root.
func ListNamespaces(root string) ([]Namespace, error) {
	found, err := netns.List(root)
	if err == nil && root == "/" && !proc.SeesAllProcesses() {
		err = errHiddenProcesses
	}
	namespaces := make([]Namespace, len(found))
	for i, ns := range found {
		namespaces[i] = Namespace{Inode: ns.Inode, PIDs: ns.PIDs, Enter: ns.Do, MountSysfs: func() (Mount, error) { return netns.MountSysfs() }}
	}
	return namespaces, err
}

// errCoreUnused is the answer to a request that comes while RDMA is being unloaded.
var errCoreUnused = errors.New("no RDMA driver is loaded")
