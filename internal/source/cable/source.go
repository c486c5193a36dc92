// Package cable reads what any process may know of a physical port beside its
// counters: why its link is down, its uncorrectable FEC blocks, its MTU and PFC
// settings, and its temperatures.
//
// It runs after the counters have been read, so it can cost none of them, and it asks
// only an adapter that has just answered.
package cable

import (
	"context"
	"maps"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/rtnl"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
)

// slowPeriod is how often the values are read that cost many commands and change slowly.
const slowPeriod = time.Minute

// Kernel asks about a network interface. Each call holds the lock for all network
// configuration while the firmware answers.
type Kernel struct {
	Trouble             func(iface string) (model.Reason, error)
	UncorrectableBlocks func(iface string) (model.Optional[int64], error)
	PFCPriorities       func(iface string) (model.Optional[uint8], error)
}

// Running is the running kernel.
var Running = &Kernel{ethtool.Trouble, ethtool.UncorrectableBlocks, rtnl.PFCPriorities}

// Source adds to the links of the devices that the device source has read.
type Source struct {
	inventory *inventory.Source
	kernel    *Kernel
	readers   map[model.DeviceID]*reader
}

// New returns a Source. If kernel is nil, it reads sysfs alone.
func New(devices *inventory.Source, kernel *Kernel) *Source {
	return &Source{inventory: devices, kernel: kernel, readers: map[model.DeviceID]*reader{}}
}

// Name implements source.Source.
func (*Source) Name() string { return "cable" }

// Needed implements source.Source.
func (*Source) Needed(source.Enabled) bool { return true }

// Start implements source.Source.
func (*Source) Start(source.Settings) error { return nil }

// Shutdown implements source.Source.
func (*Source) Shutdown() {}

// Collect implements source.Source. It reads all devices at the same time.
func (s *Source) Collect(ctx context.Context, snap *model.Snapshot) (report source.Report) {
	handles := s.inventory.Handles()
	var started []*reader
	for i := range snap.Devices {
		d := &snap.Devices[i]
		if d.Kind != model.PhysicalFunction {
			continue
		}
		if s.readers[d.ID] == nil {
			s.readers[d.ID] = newReader(s)
		}
		r := s.readers[d.ID]
		r.start(ctx, snap.Time, &handles[i], d)
		started = append(started, r)
	}
	for _, r := range started {
		// The interface of a device that is on its way to a pod fails through no fault.
		if outcome := r.wait(); outcome.Errors > 0 && !r.handle.Vanished() {
			r.device.FailedReads += outcome.Errors
			report.Problems = append(report.Problems, outcome.Problems(r.device.Name)...)
		}
	}
	maps.DeleteFunc(s.readers, func(_ model.DeviceID, r *reader) bool { return !r.now.Equal(snap.Time) })
	return report
}
