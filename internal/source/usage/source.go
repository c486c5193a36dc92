// Package usage finds out who uses each device, from the kernel's lists of verbs
// objects, and sums what each workload holds.
//
// Every process that has opened a device has a context on it, so the list of
// contexts names all users. The other lists add queue pairs, registered memory
// and counter sets. They can crash a kernel that lacks two fixes, and so are
// read only where list_objects allows it.
//
// The kernel names the thread that opened a context, and nobody once that thread
// has exited. The owner of such a context is searched for in procfs.
package usage

import (
	"cmp"
	"context"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/limits"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/readers"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// Source fills in the Use of the devices that the inventory has listed. It has
// goroutines and sockets of its own, so a slow list never costs a port's counters.
type Source struct {
	config    Config
	inventory *inventory.Source
	processes *proc.Resolver
	limiter   *limits.Limiter
	wants     wants
	search    *search
	readers   *readers.Set[deviceReader]
	// input is that of the latest scrape.
	input *scrapeInput
	// previous is the time of the last scrape, or else of the host's boot.
	previous time.Time
}

// wants says which of the kernel's lists some metric or event will use.
type wants struct {
	// types are the kinds of object to list by workload.
	types       map[nldev.ObjectType]bool
	counterSets bool
}

// New returns a Source for the devices of an inventory. Netlink numbers processes
// as our own pid namespace does, so processes must read that namespace's procfs.
func New(config Config, devices *inventory.Source, processes *proc.Resolver, boot time.Time) *Source {
	s := &Source{config: config, inventory: devices, processes: processes, previous: boot}
	s.readers = readers.NewSet(func() deviceReader { return deviceReader{newReader(devices.Kernel().Budget), s} })
	return s
}

// Name implements source.Source.
func (*Source) Name() string { return "usage" }

// Needed implements source.Source.
func (s *Source) Needed(enabled source.Enabled) bool {
	return s.inventory.Kernel().Netlink != nil && (enabled.Metrics.RdmaDeviceObjectCount.Enabled || s.config.Enabled)
}

func (s *Source) wantsOf(enabled *source.Enabled) wants {
	if !s.config.Enabled {
		return wants{}
	}
	m := &enabled.Metrics
	all := m.RdmaWorkloadObjectCount.Enabled
	return wants{counterSets: true, types: map[nldev.ObjectType]bool{
		// Verdicts need the workloads on each port, their progress and their peers.
		nldev.Context: true, nldev.PD: true, nldev.QP: true, nldev.CMID: true,
		nldev.MR: all || m.RdmaWorkloadMemoryUsage.Enabled, nldev.CQ: all, nldev.SRQ: all,
	}}
}

// Start implements source.Source.
func (s *Source) Start(settings source.Settings) error {
	s.wants, s.limiter = s.wantsOf(&settings.Enabled), settings.Limiter
	s.search = newSearch(s.inventory.Kernel().Budget)
	return nil
}

// Shutdown implements source.Source.
func (*Source) Shutdown() {}

// Collect implements source.Source.
func (s *Source) Collect(ctx context.Context, snap *model.Snapshot) (report source.Report) {
	handles := s.inventory.Handles()
	s.input = &scrapeInput{wants: s.wants, limiter: s.limiter, now: snap.Time, previous: s.previous}
	s.previous = snap.Time
	if s.wants.types[nldev.Context] && len(handles) > 0 {
		s.input.lookup = s.processes.Begin()
		s.input.listObjects = s.listsObjects(&handles[0], &report)
	}
	results := s.readers.Read(ctx, snap, handles, &report)
	asked := make([]*reader, len(results))
	for i, result := range results {
		asked[i] = result.Reader.reader
	}
	report.Problems = append(report.Problems, s.search.run(ctx, s.input, asked)...)

	up, ownerless := true, 0
	for _, result := range results {
		r, d := result.Reader, result.Device
		use, withoutOwner := r.use()
		d.Use = use
		d.FailedLists = result.Errors
		ownerless += withoutOwner
		up = up && len(result.Failures) == 0
		if r.lacksContexts() {
			up = false
			report.Add(noContexts)
		}
	}
	// The objects of a process that is just exiting have no owner either.
	if ownerless > 0 && !proc.SeesAllProcesses() {
		up = false
		report.Add(hiddenProcesses)
	}
	if len(asked) > 0 {
		report.SetUp(model.SourceWorkloads, up)
	}
	return report
}

// listsObjects decides anew in each scrape, since a vendor's ib_core can replace
// the kernel's own while we run.
func (s *Source) listsObjects(h *inventory.Handle, report *source.Report) bool {
	if cmp.Or(s.config.ListObjects, Auto) != Auto {
		return s.config.ListObjects == Always
	}
	version, inTree := s.inventory.Kernel().Version, h.Host.CoreIsInTree()
	if inTree && version.ListsObjectsSafely() {
		return true
	}
	cause := "Linux " + version.Release + " is not known to have the fixes"
	if !inTree {
		cause = "ib_core is not the kernel's own"
	}
	report.Add(model.Problem{
		Message: "Listing verbs objects could crash this kernel, so workloads are found from their contexts alone, " +
			"without queue pairs, memory or counter sets",
		Remedy:  "none; if your kernel has the fixes that the manual names, set workloads.list_objects to always",
		Details: []model.Field{{Key: "cause", Value: cause}}, Normal: true,
	})
	return false
}

var (
	hiddenProcesses = model.Problem{
		Message: "Processes that use RDMA are hidden from the collector, so their workloads are not reported",
		Remedy:  "run in the host's pid namespace (hostPID) with a /proc that hides no process, or set workloads.enabled to false",
		Normal:  true,
	}
	noContexts = model.Problem{
		Message: "This kernel cannot list contexts, and no other objects are listed, so workloads are not reported",
		Remedy:  "use Linux 5.13 or later, or set workloads.enabled to false",
		Normal:  true,
	}
)

// deviceReader implements readers.Reader.
type deviceReader struct {
	*reader
	source *Source
}

// Start leaves out a device that netlink does not show.
func (r deviceReader) Start(ctx context.Context, _ time.Time, h *handle, _ *model.Device) bool {
	if h.Index.Valid {
		r.start(ctx, r.source.input, h)
	}
	return h.Index.Valid
}

// Wait implements readers.Reader.
func (r deviceReader) Wait() steps.Outcome {
	r.wait()
	return r.outcome
}

// Close implements readers.Reader. No socket outlasts its scrape.
func (deviceReader) Close() {}
