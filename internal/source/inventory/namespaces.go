package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/netns"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// tenant is what is kept of a namespace with devices. None of it keeps the
// namespace alive. The mount is kept because unmounting interrupts every core.
type tenant struct {
	mount Mount
	tree  *sysfs.Tree
	owner model.Workload
}

func (s *Source) replaceTenants(tenants map[uint64]tenant) {
	for inode, old := range s.tenants {
		if tenants[inode].mount != old.mount {
			_ = old.mount.Close()
		}
	}
	s.tenants = tenants
}

// search is one scrape's look into the other network namespaces.
type search struct {
	*Source
	// sockets is the context of the whole scrape, which the devices' sockets last for.
	sockets context.Context

	listing
	// visited has each namespace that could be looked into, even if it was empty.
	visited map[uint64]bool
	found   map[uint64]tenant
	handles []Handle
}

func (s *search) rows() []steps.Row[struct{}] {
	s.visited, s.found = map[uint64]bool{}, map[uint64]tenant{}
	lookup := s.processes.Begin()
	list := func(*steps.Run[struct{}]) []*steps.Step[struct{}] {
		return []*steps.Step[struct{}]{steps.New("the list of namespaces",
			func(struct{}) (listing, error) {
				namespaces, err := s.kernel.Namespaces()
				if errors.Is(err, fs.ErrPermission) {
					return listing{namespaces, err}, nil // A pause would lose the others too.
				}
				return listing{namespaces: namespaces}, err
			},
			func(l listing) { s.listing = l })}
	}
	visit := func(*steps.Run[struct{}]) (visits []*steps.Step[struct{}]) {
		for _, ns := range s.namespaces {
			visits = append(visits, s.visitStep(ns, lookup))
		}
		return visits
	}
	return []steps.Row[struct{}]{
		{Group: "namespaces", Steps: list, Barrier: true, MaxPause: maxPause},
		{Group: "namespaces", Steps: visit, MaxPause: maxPause},
	}
}

// listing is the namespaces that we may see, and why there may be others.
type listing struct {
	namespaces []Namespace
	denied     error
}

// visit is what one namespace holds.
type visit struct {
	tenant  tenant
	handles []Handle
}

func (s *search) visitStep(ns Namespace, lookup *proc.Lookup) *steps.Step[struct{}] {
	known := s.tenants[ns.Inode]
	return steps.New(fmt.Sprint("namespace ", ns.Inode),
		func(struct{}) (visit, error) {
			v, err := s.visit(ns, known, lookup)
			if errors.Is(err, netns.ErrGone) {
				return visit{}, nil
			}
			return v, err
		},
		func(v visit) {
			s.visited[ns.Inode] = true
			if v.tenant.mount != nil {
				s.found[ns.Inode], s.handles = v.tenant, append(s.handles, v.handles...)
			}
		})
}

// visit lists the devices in a namespace. If it returns too late to be kept, the
// garbage collector closes the mount that it made.
func (s *search) visit(ns Namespace, t tenant, lookup *proc.Lookup) (visit, error) {
	view := s.newView(s.sockets, ns.Enter)
	indices, err := view.listIndices()
	maps.DeleteFunc(indices, func(name string, _ nldev.Index) bool { return !s.filter.Allows(name) })
	if len(indices) == 0 {
		view.Netlink.Close()
		return visit{}, err
	}

	var entries []sysfs.Entry
	if t.tree != nil {
		t.tree.Refresh()
		entries, _ = t.tree.Devices(s.filter.Allows)
	}
	// Inodes are reused, and the mount of a namespace that has ended shows nothing.
	if !slices.ContainsFunc(entries, func(e sysfs.Entry) bool { _, ok := indices[e.Name]; return ok }) {
		mount, err := Inside(view, ns.MountSysfs)
		if err != nil {
			return visit{}, err
		}
		t = tenant{mount: mount, tree: sysfs.Open(mount.Path(), s.kernel.Budget)}
		entries, err = t.tree.Devices(s.filter.Allows)
		if err != nil {
			return visit{}, errors.Join(err, mount.Close())
		}
	}
	view.Tree, t.owner = t.tree, ownerOf(ns.PIDs, t.owner, lookup)
	return visit{t, view.handles(entries, indices, t.owner)}, nil
}

// ownerOf returns the pod, job or container that a namespace with these processes
// belongs to. Others may be just visiting, as a network plugin or `ip netns exec`
// does. So the known owner stays while it has a process there, and a pod whose
// processes have all ended stays the owner until another's come.
func ownerOf(pids []int, known model.Workload, lookup *proc.Lookup) model.Workload {
	owners := []model.WorkloadKind{model.KindPod, model.KindSlurmJob, model.KindContainer}
	var found []model.Workload
	for _, pid := range pids {
		if w, err := lookup.Of(pid); err == nil && slices.Contains(owners, w.Kind) {
			found = append(found, w)
		}
	}
	if len(found) == 0 || slices.Contains(found, known) {
		return known
	}
	return found[0]
}

// finish reports how the search went, and whether it was complete. A namespace
// that we may never enter does not make it incomplete, or it would always be.
func (s *search) finish(report *source.Report, outcome steps.Outcome) (complete bool) {
	var failed error
	for name, err := range outcome.Failures {
		switch {
		case name == listIndices:
		case errors.Is(err, fs.ErrPermission):
			s.denied = err
		default:
			failed = err
		}
	}
	complete = failed == nil
	for inode, t := range s.tenants {
		exists := slices.ContainsFunc(s.namespaces, func(ns Namespace) bool { return ns.Inode == inode })
		if !s.visited[inode] && (exists || failed != nil) {
			s.found[inode], complete = t, false // Its devices are out of view, not gone.
		}
	}
	s.replaceTenants(s.found)

	report.SetUp(model.SourceNamespaces, failed == nil && s.denied == nil)
	if s.denied != nil {
		report.Add(model.Problem{
			Message: "RDMA is in exclusive mode, and devices in other network namespaces cannot be read",
			Remedy:  "give the collector CAP_SYS_ADMIN, CAP_SYS_PTRACE and the host's pid namespace, or set workloads.enabled to false",
			Details: model.ErrorDetails(s.denied), Normal: true,
		})
	}
	if failed != nil {
		report.Add(model.Problem{
			Message: "Some network namespaces could not be searched for RDMA devices",
			Remedy:  "raise timeout if it ran out; mounting a namespace's sysfs needs Linux 5.2",
			Details: model.ErrorDetails(failed),
		})
	}
	return complete
}
