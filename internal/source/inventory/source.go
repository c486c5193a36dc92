// Package inventory finds the host's RDMA devices, in whichever network namespace
// they are. It puts them in the snapshot, says which were added, moved, reloaded
// or removed, and gives the other sources a Handle to read each one by.
package inventory

import (
	"context"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// placementPeriod is how often devices are located while their list stays the same.
const placementPeriod = 10 * time.Minute

// Source lists the devices. It must run before the sources that use Handles.
type Source struct {
	tree      *sysfs.Tree
	filter    glob.Filter
	kernel    Kernel
	processes *proc.Resolver
	limiter   *limits.Limiter
	runner    *steps.Runner[struct{}]
	history   *identity.History
	// bases has the Location.Base of each device that the history remembers.
	bases map[model.DeviceKey]string

	// entries are the host's devices, and indices netlink's numbers for them. The
	// indices are nil until netlink has answered.
	entries []sysfs.Entry
	indices map[string]nldev.Index
	// tenants has the other namespaces that hold devices, by inode.
	tenants map[uint64]tenant

	placements   map[model.DeviceID]Placement
	placementDue time.Time
	// bare has the PCI functions that lacked a device when the others were last located.
	bare model.Optional[[]bareFunction]

	devices []model.Device
	handles []Handle
}

// New returns a Source for the devices in a tree that pass a filter. It follows
// devices into other namespaces only if it has processes to name their owners by. The
// history says which piece of hardware each device is.
func New(tree *sysfs.Tree, filter glob.Filter, kernel Kernel, processes *proc.Resolver, history *identity.History) *Source {
	return &Source{
		tree: tree, filter: filter, kernel: kernel, processes: processes, history: history,
		runner: steps.NewRunner[struct{}](kernel.Budget), bases: map[model.DeviceKey]string{},
	}
}

// Name implements source.Source.
func (*Source) Name() string { return "inventory" }

// Needed implements source.Source. Even rdma.source.up needs the list.
func (*Source) Needed(source.Enabled) bool { return true }

// Start implements source.Source.
func (s *Source) Start(settings source.Settings) error {
	s.limiter = settings.Limiter
	return nil
}

// Shutdown implements source.Source.
func (s *Source) Shutdown() {
	s.replaceTenants(nil)
}

// Handles returns the way to each device of the latest snapshot, in the same
// order. Their sockets work until the context of that scrape ends.
func (s *Source) Handles() []Handle { return s.handles }

// Kernel returns the kernel that the devices are on.
func (s *Source) Kernel() Kernel { return s.kernel }

// Collect implements source.Source.
func (s *Source) Collect(ctx context.Context, snap *model.Snapshot) (report source.Report) {
	s.tree.Refresh()
	entries, err := s.tree.Devices(s.filter.Allows)
	if !slices.Equal(entries, s.entries) {
		s.entries, s.indices, s.placements = entries, nil, nil
	}
	hasNetlink := s.kernel.Netlink != nil && err == nil && s.tree.CoreInUse()
	snap.Exclusive = s.tree.Exclusive()
	searched := snap.Exclusive && hasNetlink && s.processes != nil

	snap.Complete = s.checkListing(&report, err, searched)
	report.SetUp(model.SourceSysfs, snap.Complete)

	host, search := s.newView(ctx, nil), search{Source: s, sockets: ctx}
	var table []steps.Row[struct{}]
	if hasNetlink {
		table = append(table, steps.Row[struct{}]{Group: "netlink", Steps: s.indexSteps(host), MaxPause: maxPause})
	}
	if searched {
		table = append(table, search.rows()...)
	}
	outcome := s.run(ctx, snap.Time, table)

	if hasNetlink {
		s.checkNetlink(&report, outcome.Failures[listIndices], snap.Exclusive)
	}
	if searched {
		snap.Complete = search.finish(&report, outcome) && snap.Complete
		snap.Searched = snap.Complete && search.denied == nil
	} else {
		s.replaceTenants(nil)
	}
	s.list(snap, append(host.handles(entries, s.indices, model.Host), search.handles...))
	s.updateHistory(snap, searched)
	s.listBareFunctions(snap)
	return report
}

func (s *Source) updateHistory(snap *model.Snapshot, searched bool) {
	s.history.Update(snap, searched, finder{s.tree, s.bases})
	for i := range snap.Devices {
		s.bases[snap.Devices[i].Key] = s.handles[i].Base
	}
	for _, c := range snap.Changes {
		if c.Kind == model.Forgotten {
			delete(s.bases, c.Key)
		}
	}
}

// run gives a table a third of the scrape's time, so that a listing that hangs
// leaves most of it for the devices.
func (s *Source) run(ctx context.Context, now time.Time, table []steps.Row[struct{}]) steps.Outcome {
	if table == nil {
		return steps.Outcome{}
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/3)
		defer cancel()
	}
	return s.runner.Start(ctx, now, struct{}{}, table).Wait()
}

const (
	listIndices = "the list of devices by netlink"
	// maxPause is the longest wait before a listing that fails is tried again.
	maxPause = 30 * time.Second
)

// indexSteps asks netlink for its list, unless every device's index is known.
func (s *Source) indexSteps(host *View) func(*steps.Run[struct{}]) []*steps.Step[struct{}] {
	return func(*steps.Run[struct{}]) []*steps.Step[struct{}] {
		if s.indices != nil && !slices.ContainsFunc(s.entries, s.lacksIndex) {
			return nil
		}
		return []*steps.Step[struct{}]{steps.New(listIndices,
			func(struct{}) (map[string]nldev.Index, error) { return host.listIndices() },
			func(indices map[string]nldev.Index) { s.indices = indices })}
	}
}

func (s *Source) lacksIndex(e sysfs.Entry) bool {
	_, known := s.indices[e.Name]
	return !known
}

// list puts the devices in the snapshot.
func (s *Source) list(snap *model.Snapshot, handles []Handle) {
	known := s.placements
	if !snap.Time.Before(s.placementDue) {
		known, s.placementDue = nil, snap.Time.Add(placementPeriod)
	}
	s.bare.Valid = s.bare.Valid && known != nil
	if s.placements == nil {
		s.placementDue = snap.Time // A new device may not have all of its links yet.
	}
	s.placements, s.devices = make(map[model.DeviceID]Placement, len(handles)), s.devices[:0]
	s.handles = handles[:0]
	for _, h := range handles {
		if _, twice := s.placements[h.ID]; twice {
			continue // It moved during the scrape, and was listed in both namespaces.
		}
		placement, located := known[h.ID]
		if !located {
			placement = s.locate(&h)
		}
		h.Placement, s.placements[h.ID] = placement, placement
		s.handles = append(s.handles, h)
		s.devices = append(s.devices, model.Device{
			ID: h.ID, Name: sysfs.Printable(h.Name), Owner: s.limiter.Admit(h.owner),
			Driver: h.Driver, PCIAddress: h.PCIAddress(), GUID: h.GUID, Board: h.Board, Kind: h.Kind, Parent: h.Parent,
		})
	}
	snap.Devices = s.devices
}

func (s *Source) locate(h *Handle) Placement {
	p := Placement{Location: h.Tree.Locate(h.Name)}
	p.GUID, p.Board = h.Tree.Label(h.Name)
	if p.Physical != "" {
		p.Parent = s.tree.Parent(p.Physical)
		p.ParentIsRead = p.Parent != "" && s.filter.Allows(p.Parent)
	}
	return p
}
