// Package device reads each RDMA device's own values: its ports' state and
// counters, its PCIe link and its description. Each value comes from the
// cheapest interface that has it: netlink, sysfs or ethtool.
//
// The table in reader.go lists the reads, the most important first. Package
// steps runs it, so no code here has a deadline, a retry or a lock.
package device

import (
	"context"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/readers"
)

// Options says what the configuration allows to be read.
type Options struct {
	Counters glob.Filter
	// Representors also reads the ports that stand for virtual functions.
	Representors bool
	Ethtool      EthtoolConfig
	// StatisticWatch, if set, is shown the names of ethtool's statistics.
	StatisticWatch *glob.Watch
}

// Source fills in the Readings of the devices that the inventory has listed.
type Source struct {
	inventory *inventory.Source
	config    config
	readers   *readers.Set[*reader]
}

// config is what all readers share.
type config struct {
	Options
	counters drivers.Selection
}

// New returns a Source for the devices of an inventory.
func New(devices *inventory.Source, options Options) *Source {
	s := &Source{inventory: devices, config: config{Options: options}}
	s.readers = readers.NewSet(func() *reader { return newReader(&s.config, devices.Kernel().Budget) })
	return s
}

// Name implements source.Source.
func (*Source) Name() string { return "device" }

// Needed implements source.Source.
func (*Source) Needed(source.Enabled) bool { return true }

// Start implements source.Source.
func (s *Source) Start(settings source.Settings) error {
	m := &settings.Metrics
	s.config.counters = drivers.Selection{
		Filter:     s.config.Counters,
		Named:      settings.NamedCounters,
		Sums:       m.RdmaDriverCounter.Enabled,
		Gauges:     m.RdmaDriverGauge.Enabled,
		Saturation: m.RdmaCounterSaturated.Enabled || settings.Events.RdmaCounterSaturated.Enabled,
	}
	return nil
}

// Shutdown implements source.Source.
func (s *Source) Shutdown() { s.readers.Close() }

// Collect implements source.Source.
func (s *Source) Collect(ctx context.Context, snap *model.Snapshot) (report source.Report) {
	var seen observations
	for _, result := range s.readers.Read(ctx, snap, s.inventory.Handles(), &report) {
		d := result.Device
		d.Readings = result.Reader.out
		d.FailedReads = result.Errors
		d.CountersFailed = d.CountersFailed && !result.Vanished
		seen.add(result.Reader)
	}
	seen.report(&report)
	return report
}

// requests says whether an interface of the kernel was asked, and whether it answered.
type requests struct{ asked, answered bool }

// observations sums up what the readers of one scrape noticed on the way.
type observations struct {
	netlink, ethtool               requests
	hiddenCounters, hiddenEthernet bool
}

func (o *observations) add(r *reader) {
	o.netlink = requests{o.netlink.asked || r.netlink.asked, o.netlink.answered || r.netlink.answered}
	o.ethtool = requests{o.ethtool.asked || r.ethtool.asked, o.ethtool.answered || r.ethtool.answered}
	if r.handle.Tree != r.handle.Host {
		return
	}
	for _, p := range r.ports {
		o.hiddenCounters = o.hiddenCounters || p.countersAreHidden()
		o.hiddenEthernet = o.hiddenEthernet || p.usesEthtool() && p.interfaceIsElsewhere() && !r.handle.Kind.Virtual()
	}
}

func (o *observations) report(report *source.Report) {
	if o.netlink.asked {
		report.SetUp(model.SourceNetlink, o.netlink.answered)
	}
	if o.ethtool.asked {
		report.SetUp(model.SourceEthtool, o.ethtool.answered)
	}
	switch {
	case o.hiddenCounters:
		report.Add(model.Problem{
			Message: "This network namespace's sysfs has no counter directories: " +
				"hardware counters need netlink, and bytes, packets and link errors of mlx4 and mlx5 are missing",
			Remedy: "run in the host's network namespace, or mount the host's /sys and set root_path", Normal: true,
		})
	case o.hiddenEthernet:
		report.Add(model.Problem{
			Message: "The ports' network interfaces are in another network namespace: ethtool statistics are missing",
			Remedy:  "run in the host's network namespace, or set ethtool.enabled to false", Normal: true,
		})
	}
}
