package receiver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/device"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/kube"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/source/usage"
)

// sources lists every source. Each line is a stage, whose sources run at the same
// time and may use what earlier stages have put in the snapshot.
func sources(cfg *Config, m *machine, node string) [][]source.Source {
	devices := inventory.New(m.tree, cfg.deviceFilter(), m.kernel, m.processes)
	return [][]source.Source{
		{devices},
		{
			device.New(devices, device.Options{Counters: cfg.Counters, Representors: cfg.Devices.Representors, Ethtool: cfg.Ethtool}),
			usage.New(cfg.Workloads, devices, m.ownProcesses, m.boot),
			nixl.New(cfg.NIXL, m.processes),
		},
		{kube.New(cfg.Kubernetes, node)},
	}
}

// machine is what the sources read: this host, or a copy of another one's files.
type machine struct {
	tree   *sysfs.Tree
	kernel inventory.Kernel
	boot   time.Time
	// processes are the host's, and ownProcesses those of our pid namespace. They
	// are the same unless a container mounts the host's proc. Both are nil if
	// workloads are not looked for.
	processes, ownProcesses *proc.Resolver
}

func openMachine(cfg *Config) (*machine, error) {
	root, err := filepath.Abs(cmp.Or(cfg.RootPath, "/"))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", root)
	}
	budget := descriptors.Process()
	m := &machine{tree: sysfs.Open(filepath.Join(root, "sys"), budget), kernel: inventory.Kernel{Budget: budget}, boot: proc.BootTime(root)}
	if !m.tree.Live() {
		return m, nil
	}

	m.kernel.Version, m.kernel.Ethtool = nldev.RunningVersion(), ethtool.Open
	if cfg.Netlink.Enabled {
		m.kernel.Netlink = nldev.Dial
	}
	if !cfg.Workloads.Enabled {
		return m, nil
	}
	if _, err := os.Stat(filepath.Join(root, "proc/1")); err != nil {
		root = "/"
	}
	m.kernel.Namespaces = func() ([]inventory.Namespace, error) { return inventory.ListNamespaces(root) }
	m.processes = proc.NewResolver(filepath.Join(root, "proc"))
	m.ownProcesses = m.processes
	if self, _ := os.Readlink(filepath.Join(root, "proc/self")); self != strconv.Itoa(os.Getpid()) {
		m.ownProcesses = proc.NewResolver("/proc")
	}
	return m, nil
}
