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
	readers   map[model.DeviceKey]*reader
}

// config is what all readers share.
type config struct {
	Options
	counters drivers.Selection
}

// New returns a Source for the devices of an inventory.
func New(devices *inventory.Source, options Options) *Source {
	return &Source{inventory: devices, config: config{Options: options}, readers: map[model.DeviceKey]*reader{}}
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
func (s *Source) Shutdown() {
	for _, r := range s.readers {
		r.closeFiles()
	}
}

// Collect implements source.Source. It reads all devices at the same time.
func (s *Source) Collect(ctx context.Context, snap *model.Snapshot) (report source.Report) {
	handles := s.inventory.Handles()
	started := make([]*reader, len(handles))
	for i := range handles {
		started[i] = s.readerOf(snap.Devices[i].Key, &handles[i])
		started[i].start(ctx, snap.Time, &handles[i])
	}

	var seen observations
	for i, r := range started {
		d := &snap.Devices[i]
		outcome := r.wait()
		d.Readings = r.out
		if outcome.Errors == 0 || !handles[i].Vanished() {
			d.FailedReads = outcome.Errors
			report.Problems = append(report.Problems, outcome.Problems(d.Name)...)
		}
		seen.add(r)
	}
	seen.report(&report)
	s.dropUnlisted(snap)
	return report
}

func (s *Source) readerOf(key model.DeviceKey, h *inventory.Handle) *reader {
	r := s.readers[key]
	if r != nil && r.handle.ID == h.ID {
		return r
	}
	if r != nil {
		r.closeFiles()
	}
	s.readers[key] = newReader(&s.config, s.inventory.Kernel().Budget)
	return s.readers[key]
}

// dropUnlisted closes the files of the devices that are not in the snapshot. It
// keeps their readers, which know of reads that hang, until they are removed.
func (s *Source) dropUnlisted(snap *model.Snapshot) {
	for _, r := range s.readers {
		if !r.run.Now.Equal(snap.Time) {
			r.closeFiles()
		}
	}
	for _, change := range snap.Changes {
		if r := s.readers[change.Key]; r != nil && !r.run.Now.Equal(snap.Time) {
			delete(s.readers, change.Key)
		}
	}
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
