// Package cable reads what any process may know of a physical port beside its
// counters: why its link is down, its uncorrectable FEC blocks, its MTU and PFC
// settings, and its temperatures.
//
// It runs after the counters have been read, so it can cost none of them, and it asks
// only an adapter that has just answered.
package cable

import (
	"context"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/rtnl"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/readers"
)

// slowPeriod is how often the values are read that cost many commands and change slowly.
const slowPeriod = time.Minute

// Kernel asks about a network interface. Each call holds RTNL, the lock for all
// network configuration, while the firmware answers.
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
	readers   *readers.Set[*reader]
}

// New returns a Source. If kernel is nil, it reads sysfs alone.
func New(devices *inventory.Source, kernel *Kernel) *Source {
	return &Source{inventory: devices, readers: readers.NewSet(func() *reader { return newReader(kernel, devices.Kernel().Budget) })}
}

// Name implements source.Source.
func (*Source) Name() string { return "cable" }

// Needed implements source.Source.
func (*Source) Needed(source.Enabled) bool { return true }

// Start implements source.Source.
func (*Source) Start(source.Settings) error { return nil }

// Shutdown implements source.Source.
func (*Source) Shutdown() {}

// Collect implements source.Source.
func (s *Source) Collect(ctx context.Context, snap *model.Snapshot) (report source.Report) {
	for _, result := range s.readers.Read(ctx, snap, s.inventory.Handles(), &report) {
		result.Device.FailedReads += result.Errors
	}
	return report
}
