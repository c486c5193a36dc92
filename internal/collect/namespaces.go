package collect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/netns"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

var errHiddenProcesses = fmt.Errorf("the host's processes are not visible: %w", fs.ErrPermission)

// namespaces finds the devices that have moved to other network namespaces.
type namespaces struct {
	opts   *Options
	log    *zap.Logger
	budget *descriptors.Budget
	// root holds the procfs in which namespaces are found.
	root     string
	resolver *workload.Resolver
	guard    *guard.Guard
	// tenants is indexed by the namespace's inode.
	tenants map[uint64]tenant
	problem problem.Problem
}

// tenant is what is kept of a namespace with devices. None of it pins the
// namespace. The mount is kept because unmounting interrupts every core.
type tenant struct {
	mount *netns.Mount
	tree  *sysfs.Tree
	owner workload.ID
}

func newNamespaces(opts *Options, log *zap.Logger, budget *descriptors.Budget) *namespaces {
	root := opts.Root
	if _, err := os.Stat(filepath.Join(root, "proc/1")); err != nil {
		root = "/"
	}
	return &namespaces{
		opts: opts, log: log, budget: budget, root: root,
		resolver: workload.NewResolver(filepath.Join(root, "proc")), guard: guard.New(log),
	}
}

func (n *namespaces) close() {
	n.replace(nil)
}

func (n *namespaces) replace(tenants map[uint64]tenant) {
	for inode, old := range n.tenants {
		if tenants[inode].mount != old.mount {
			_ = old.mount.Close()
		}
	}
	n.tenants = tenants
}

// search is the other namespaces' devices in one scrape.
type search struct {
	devices []sighting
	views   []*device.View
	// up says that every namespace was searched. Without the privilege for it,
	// the host's list is all there will ever be, and so counts as complete.
	up, complete bool
}

// leave closes the sockets, each of which would keep a deleted pod's namespace
// alive, and its devices from returning to the host.
func (s *search) leave() {
	for _, view := range s.views {
		closeSockets(view)
	}
}

func closeSockets(view *device.View) {
	view.Netlink.Close()
	view.Ethtool.Close()
}

func (n *namespaces) search(ctx context.Context, host *device.View) search {
	ctx, cancel := share(ctx)
	defer cancel()
	var result search
	failure := context.DeadlineExceeded
	known, found := n.tenants, map[uint64]tenant{}

	n.guard.Go(func(pass *guard.Pass) {
		lookup := n.resolver.Begin()
		list, first := netns.List(n.root)
		if first == nil && n.root == "/" && !seesAllProcesses() {
			first = errHiddenProcesses
		}
		for _, ns := range list {
			v := visit{namespaces: n, ns: ns, tenant: known[ns.Inode]}
			devices, err := v.list(host.Tree, lookup)
			if first == nil && !errors.Is(err, netns.ErrGone) {
				first = err
			}
			kept := devices != nil && pass.Keep(func() {
				found[ns.Inode] = v.tenant
				result.devices, result.views = append(result.devices, devices...), append(result.views, v.view)
			})
			if !kept {
				v.discard(known[ns.Inode])
			}
		}
		pass.Keep(func() { failure = first })
	}, nil).Wait(ctx)

	result.up, result.complete = failure == nil, failure == nil || errors.Is(failure, fs.ErrPermission)
	if !result.complete {
		for inode, t := range known {
			if _, ok := found[inode]; !ok {
				found[inode] = t
			}
		}
	}
	n.replace(found)
	n.report(failure)
	return result
}

func (n *namespaces) report(err error) {
	switch {
	case err == nil:
		n.problem.Clear(n.log)
	case errors.Is(err, fs.ErrPermission):
		n.problem.Inform(n.log, "RDMA is in exclusive mode, and devices in other network namespaces cannot be read",
			"give the collector CAP_SYS_ADMIN, CAP_SYS_PTRACE and the host's pid namespace, or set workloads.enabled to false", zap.Error(err))
	case !errors.Is(err, context.Canceled):
		n.problem.Warn(n.log, "Some network namespaces could not be searched for RDMA devices",
			"raise timeout if it ran out; mounting a namespace's sysfs needs Linux 5.2", zap.Error(err))
	}
}

// visit is one look into one namespace.
type visit struct {
	*namespaces
	ns     netns.Namespace
	tenant tenant
	view   *device.View
}

// inside makes dial open its socket in the namespace of a visit.
func inside[S any](v *visit, dial func() (S, error)) func() (S, error) {
	return func() (socket S, err error) {
		err = v.ns.Do(func() (err error) {
			socket, err = dial()
			return err
		})
		if errors.Is(err, netns.ErrGone) {
			v.view.Gone.Store(true)
		}
		return socket, err
	}
}

// list returns the namespace's devices, or nil if it has none.
func (v *visit) list(host *sysfs.Tree, lookup *workload.Lookup) ([]sighting, error) {
	v.view = &device.View{
		Host:    host,
		Netlink: device.NewPool(inside(v, nldev.Dial)),
		Ethtool: device.NewPool(inside(v, ethtool.Open)),
	}
	var indices map[string]nldev.Index
	err := v.view.Netlink.Do(func(conn *nldev.Conn) (err error) {
		indices, err = listIndices(conn)
		return err
	})
	maps.DeleteFunc(indices, func(name string, _ nldev.Index) bool { return !v.opts.Wants.Devices.Allows(name) })
	if err != nil || len(indices) == 0 {
		return nil, err
	}

	var entries []sysfs.Entry
	if v.tenant.tree != nil {
		entries, _ = v.tenant.tree.Devices(v.opts.Wants.Devices.Allows)
	}
	// Inodes are reused, and the mount of a namespace that has died shows nothing.
	if !slices.ContainsFunc(entries, func(e sysfs.Entry) bool { _, ok := indices[e.Name]; return ok }) {
		mount, err := inside(v, netns.MountSysfs)()
		if err != nil {
			return nil, err
		}
		v.tenant = tenant{mount: mount, tree: sysfs.Open(mount.Path(), v.budget)}
		if entries, err = v.tenant.tree.Devices(v.opts.Wants.Devices.Allows); err != nil {
			return nil, err
		}
	}
	v.view.Tree = v.tenant.tree
	v.tenant.owner = ownerOf(v.ns.PIDs, v.tenant.owner, lookup)
	return sightings(v.view, entries, indices, v.tenant.owner), nil
}

// ownerOf returns the pod, job or container that a namespace with these processes
// belongs to. Others may be just visiting, as a network plugin or `ip netns exec`
// does. So the known owner stays while it has a process there, and a pod whose
// processes have all ended stays the owner until another's come.
func ownerOf(pids []int, known workload.ID, lookup *workload.Lookup) workload.ID {
	owners := []workload.Kind{workload.KindPod, workload.KindSlurmJob, workload.KindContainer}
	var found []workload.ID
	for _, pid := range pids {
		if id, err := lookup.Of(pid); err == nil && slices.Contains(owners, id.Kind) {
			found = append(found, id)
		}
	}
	if len(found) == 0 || slices.Contains(found, known) {
		return known
	}
	return found[0]
}

// discard releases all that the visit has added to what was known before it.
func (v *visit) discard(known tenant) {
	closeSockets(v.view)
	if v.tenant.mount != known.mount {
		_ = v.tenant.mount.Close()
	}
}
