package collect

import (
	"context"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/problem"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// UsageWants says which of the kernel's tables of objects something will use.
type UsageWants struct {
	// Totals is for each device as a whole. The rest are by workload.
	Totals                                   bool
	Objects, QueuePairs, Memory, CounterSets bool
}

func (w UsageWants) byWorkload() bool {
	return w.Objects || w.QueuePairs || w.Memory || w.CounterSets
}

// usage finds out who uses each device. It does so on goroutines and sockets
// of its own, so that a slow dump never costs a port's counters.
type usage struct {
	opts *Options
	log  *zap.Logger
	// Netlink gives process ids as our own pid namespace numbers them, so this
	// reads our own procfs, whatever root_path is.
	resolver *workload.Resolver
	hidden   problem.Problem
}

// deviceUsers is what is kept of one device's users.
type deviceUsers struct {
	guard  *guard.Guard
	pass   *guard.Pass
	ledger workload.Ledger

	objects []workload.ObjectCount
	report  workload.Report
	listed  bool
}

func newUsage(opts *Options, log *zap.Logger) *usage {
	return &usage{opts: opts, log: log, resolver: workload.NewResolver("/proc")}
}

// census is one scrape's questions about users.
type census struct {
	*usage
	options workload.ReadOptions
	asked   []*tracked
	tally   device.Tally
	// blind says that processes hold objects, and cannot be seen.
	blind bool
}

func (u *usage) start(ctx context.Context, devices []*tracked, previous time.Time, budget *descriptors.Budget) *census {
	w := u.opts.Usage
	c := &census{usage: u}
	if u.opts.Limiter != nil && w.byWorkload() {
		c.options = workload.ReadOptions{
			Lookup: u.resolver.Begin(), Limiter: u.opts.Limiter, Previous: previous,
			Objects: w.Objects, QueuePairs: w.QueuePairs, Memory: w.Memory, CounterSets: w.CounterSets,
		}
	}

	for _, d := range devices {
		users, target := &d.users, d.seen.Target
		users.objects, users.report, users.listed = nil, workload.Report{}, false
		if target.Index.Valid && (w.Totals || c.options.Lookup != nil) {
			c.asked = append(c.asked, d)
			users.pass = users.guard.Go(func(pass *guard.Pass) {
				if !budget.Turn(ctx, func() { c.read(ctx, pass, target, users) }) {
					pass.Miss()
				}
			}, nil)
		}
	}
	return c
}

func (c *census) read(ctx context.Context, pass *guard.Pass, target device.Target, users *deviceUsers) {
	ask := func(op guard.Op, request func(*nldev.Conn) error) bool {
		return c.tally.Count(func() bool { return pass.Try(op, func() error { return target.Netlink.Do(request) }) })
	}
	var totals []nldev.ObjectCount
	if !ask("object counts by netlink", func(conn *nldev.Conn) (err error) {
		totals, err = conn.Summary(target.Index.Value)
		return err
	}) {
		return
	}
	pass.Keep(func() {
		for _, t := range totals {
			users.objects = append(users.objects, workload.ObjectCount{Type: workload.ObjectType(t.Type), Count: t.Count})
		}
	})
	if c.options.Lookup == nil {
		return
	}

	const dumps guard.Op = "lists of objects by netlink"
	var report workload.Report
	ok := ask(dumps, func(conn *nldev.Conn) (err error) {
		report, err = users.ledger.Read(ctx, conn, target.Index.Value, totals, c.options)
		return err
	})
	// A pause for one list that fails would cost the others too.
	if pass.Keep(func() { users.report, users.listed = report, ok || len(report.Users) > 0 }) && len(report.Users) > 0 {
		pass.Hasten(dumps)
	}
}

func (c *census) wait(ctx context.Context) {
	unattributed := 0
	for _, d := range c.asked {
		d.users.pass.Wait(ctx)
		d.settle(d.users.pass)
		unattributed += d.users.report.Unattributed
	}
	// Objects of a process that is just exiting have no owner either.
	if c.blind = unattributed > 0 && !seesAllProcesses(); c.blind {
		c.hidden.Inform(c.log, "Processes that use RDMA are hidden from the collector, so their workloads are not reported",
			"run in the host's pid namespace (hostPID) with a /proc that hides no process, or set workloads.enabled to false")
	}
}

// seesAllProcesses reports whether we are in the host's pid namespace, which
// the kernel gives a fixed inode, and may look at other users' processes.
func seesAllProcesses() bool {
	const initial = "pid:[4026531836]"
	own, _ := os.Readlink("/proc/self/ns/pid")
	_, err := os.ReadFile("/proc/1/cgroup")
	return own == initial && err == nil
}
