// Package machine opens what the sources read: this host, or a copy of another
// host's files. The receiver and rdmactl both begin here.
package machine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/source/cable"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/kernellog"
	"github.com/otel-rdma/rdmareceiver/internal/source/linkwatch"
	"github.com/otel-rdma/rdmareceiver/internal/source/neighbors"
	"github.com/otel-rdma/rdmareceiver/internal/source/optics"
)

// Options says which machine to open, and what may be read of it.
type Options struct {
	// Root is the directory that holds the host's sys and proc. It is "/" if empty.
	Root                        string
	Netlink, Ethtool, Workloads bool
}

// Machine has the ways into one host. A copy has only its Tree.
type Machine struct {
	// Root is the absolute path of the host's root directory.
	Root   string
	Tree   *sysfs.Tree
	Kernel inventory.Kernel
	Boot   time.Time
	// BootID is empty for a copy that lacks it.
	BootID string
	// Processes are the host's, and OwnProcesses those of our pid namespace. They
	// are the same unless a container mounts the host's proc. Both are nil if
	// workloads are not searched for.
	Processes, OwnProcesses *proc.Resolver

	// Each of these is nil if it is not to be used.
	Cables      *cable.Kernel
	ReadModule  optics.ReadModule
	ListenLLDP  func(iface string) (neighbors.Listener, error)
	ListenLinks func() (linkwatch.Listener, error)
	OpenLog     func() (kernellog.Log, error)
}

// Open fails only if the root is not a directory. It holds nothing that needs closing.
func Open(options Options) (*Machine, error) {
	root, err := filepath.Abs(cmp.Or(options.Root, "/"))
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", root)
	}
	budget, now := descriptors.Process(), time.Now()
	boot := now.Add(proc.BootTime(root).Sub(now)) // With a monotonic reading, it stays right when the clock is set.
	m := &Machine{Root: root, Tree: sysfs.Open(filepath.Join(root, "sys"), budget), Kernel: inventory.Kernel{Budget: budget}, Boot: boot, BootID: proc.BootID(root)}
	if !m.Tree.Live() {
		return m, nil
	}

	m.Kernel.Version, m.Kernel.Ethtool = nldev.RunningVersion(), ethtool.Open
	m.ListenLLDP, m.OpenLog = neighbors.Listen, kernellog.Open
	if options.Netlink {
		m.Kernel.Netlink, m.ListenLinks = nldev.Dial, linkwatch.Listen
	}
	if options.Ethtool {
		m.Cables, m.ReadModule = cable.Running, ethtool.ReadModule
	}
	if !options.Workloads {
		return m, nil
	}
	if _, err := os.Stat(filepath.Join(root, "proc/1")); err != nil {
		root = "/"
	}
	m.Kernel.Namespaces = func() ([]inventory.Namespace, error) { return inventory.ListNamespaces(root) }
	m.Processes = proc.NewResolver(filepath.Join(root, "proc"))
	m.OwnProcesses = m.Processes
	if self, _ := os.Readlink(filepath.Join(root, "proc/self")); self != strconv.Itoa(os.Getpid()) {
		m.OwnProcesses = proc.NewResolver("/proc")
	}
	return m, nil
}

// Hostname returns the name of the host under root.
func Hostname(root string) string {
	// A live procfs gives the reader's own name, which in a container is not the
	// host's. A copied one says which host it came from.
	name, _ := os.Hostname()
	if root := filepath.Clean(cmp.Or(root, "/")); root != "/" {
		name = cmp.Or(firstLine(root+"/etc/hostname"), firstLine(root+"/proc/sys/kernel/hostname"), name)
	}
	return strings.ToValidUTF8(cmp.Or(name, "localhost"), "\uFFFD")
}

func firstLine(path string) string {
	data, _ := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}
