// Package collect reads every RDMA device of a host, in whichever network
// namespace it is, into one snapshot.
package collect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// Options says what a Collector reads.
type Options struct {
	// Root holds the host's sys and proc.
	Root    string
	Netlink bool
	Wants   device.Wants
	// Limiter bounds the number of workloads. If it is nil, devices are neither
	// followed into other namespaces nor asked who uses them.
	Limiter *workload.Limiter
	Usage   UsageWants
}

// Collector takes snapshots of one host. It is for one goroutine at a time.
type Collector struct {
	opts   Options
	budget *descriptors.Budget

	host       *host
	namespaces *namespaces
	usage      *usage
	devices    *registry

	snapshot snapshot.Snapshot
}

// New returns a Collector, or an error if opts.Root is no directory.
func New(opts Options, log *zap.Logger) (*Collector, error) {
	return newCollector(opts, log, descriptors.Process())
}

func newCollector(opts Options, log *zap.Logger, budget *descriptors.Budget) (*Collector, error) {
	root, err := filepath.Abs(opts.Root)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", root)
	}
	opts.Root = root

	c := &Collector{opts: opts, budget: budget, devices: newRegistry(bootTime(root), log)}
	c.host = newHost(&c.opts, log, budget)
	c.namespaces = newNamespaces(&c.opts, log, budget)
	c.usage = newUsage(&c.opts, log)
	return c, nil
}

// Proc returns the procfs that shows the host's processes, or nothing if the
// Collector reads a copy of another machine.
func (c *Collector) Proc() string {
	if !c.host.view.Tree.Live() {
		return ""
	}
	return filepath.Join(c.namespaces.root, "proc")
}

// Close releases all that the Collector holds. It does not wait for reads that
// hang: each of those releases its own when it returns.
func (c *Collector) Close() {
	c.devices.close()
	c.namespaces.close()
	c.host.close()
}

// Collect returns whatever has been read when all is read or ctx ends. The
// snapshot is valid until the next call.
func (c *Collector) Collect(ctx context.Context) *snapshot.Snapshot {
	r := &round{Collector: c, Scrape: device.Scrape{Now: time.Now()}}
	snap := &c.snapshot
	*snap = snapshot.Snapshot{Time: r.Now, Devices: snap.Devices[:0], Sources: snap.Sources[:0]}

	found := c.host.list(ctx)
	if found.edited {
		c.devices.close()
	}
	r.Epoch, snap.Complete = found.epoch, found.complete
	r.start(ctx, found.devices)

	searched := found.exclusive && c.opts.Limiter != nil
	var elsewhere search
	if searched {
		elsewhere = c.namespaces.search(ctx, c.host.view)
		defer elsewhere.leave()
		snap.Complete = snap.Complete && elsewhere.complete
		r.start(ctx, elsewhere.devices)
	}

	// Workloads that own a device have been admitted by now, ahead of the rest.
	users := c.usage.start(ctx, r.reading, c.devices.previous, c.budget)
	for _, d := range r.reading {
		d.wait(ctx)
	}
	users.wait(ctx)

	for _, d := range r.reading {
		snap.Devices = append(snap.Devices, d.finish(c.devices.previous))
	}
	c.devices.endScrape(r.Now, snap.Complete)
	c.host.advise(r.reading)

	report := func(name snapshot.SourceName, used, up bool) {
		if used {
			snap.Sources = append(snap.Sources, snapshot.Source{Name: name, Up: up})
		}
	}
	report(snapshot.SourceSysfs, true, found.complete)
	report(snapshot.SourceNetlink, found.netlink.Valid, found.netlink.Value && (r.Netlink.Any() || !r.Netlink.Used()))
	report(snapshot.SourceEthtool, r.Ethtool.Used(), r.Ethtool.Any())
	report(snapshot.SourceNamespaces, searched, elsewhere.up)
	report(snapshot.SourceWorkloads, users.tally.Used(), users.tally.All() && !users.blind)
	return snap
}

// round is one call of Collect.
type round struct {
	*Collector
	device.Scrape
	reading []*tracked
}

// start begins to read each device on a goroutine of its own.
func (r *round) start(ctx context.Context, devices []sighting) {
	for _, s := range devices {
		// A device that moves during the scrape can be seen in two namespaces.
		d := r.devices.claim(s.id)
		if d == nil {
			continue
		}
		if s.owner != workload.Host {
			s.owner = r.opts.Limiter.Admit(s.owner)
		}
		d.start(ctx, s, &r.Scrape, &r.opts.Wants, r.budget)
		r.reading = append(r.reading, d)
	}
}

// share returns a context for a step that comes before devices are read, so
// that one that hangs leaves them most of the time.
func share(ctx context.Context) (context.Context, context.CancelFunc) {
	const part = 3
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)/part)
	}
	return context.WithCancel(ctx)
}
