package collect

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// rig is a Collector of a test host, whose netlink is a fake kernel's.
type rig struct {
	*Collector
	logs *observer.ObservedLogs
}

func everything(host *hosttest.Host) Options {
	counters := counter.Selection{Sums: true, Gauges: true, Bytes: true, Packets: true}
	for i := range counters.Named {
		counters.Named[i] = true
	}
	return Options{
		Root:    host.Root,
		Wants:   device.Wants{Counters: counters, DeviceInfo: true, PortInfo: true, State: true, PhysicalState: true, Speed: true},
		Limiter: workload.NewLimiter(256),
		Usage:   UsageWants{Totals: true, Objects: true, QueuePairs: true, Memory: true, CounterSets: true},
	}
}

func newRig(t *testing.T, opts Options, kernel *nldevtest.Kernel, limit int) rig {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	c, err := newCollector(opts, zap.New(core), descriptors.New(limit))
	require.NoError(t, err)
	t.Cleanup(c.Close)
	if kernel != nil {
		c.host.view.Netlink = device.NewPool(kernel.Dial)
	}
	return rig{c, logs}
}

const ample = 1 << 14

func (r rig) collect() *snapshot.Snapshot {
	return r.collectWithin(time.Minute)
}

func (r rig) collectWithin(timeout time.Duration) *snapshot.Snapshot {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	defer r.opts.Limiter.Sweep()
	return r.Collect(ctx)
}

// kernelDevice has one active port with the given counters.
func kernelDevice(index int, name string, counters ...nldev.Counter) nldevtest.Device {
	port := nldevtest.Port{Port: nldev.Port{State: 4, PhysicalState: 5, LID: 77, HasLID: true}, Counters: counters}
	return nldevtest.Device{Index: nldev.Index(index), Name: name, Ports: map[int]nldevtest.Port{1: port}}
}

// usedBy returns the objects of a process with one queue pair.
func usedBy(pid int) map[nldev.ObjectType][]nldev.Object {
	return map[nldev.ObjectType][]nldev.Object{
		nldev.Context: {{ID: 1, PID: pid}},
		nldev.QP:      {{ID: 9, PID: pid, Port: 1, State: "RTS"}},
	}
}

func values(d snapshot.Device) map[string]int64 {
	m := map[string]int64{}
	for _, p := range d.Ports {
		for _, c := range p.Counters {
			m[c.Name] = c.Value
		}
	}
	return m
}

func openFiles(t *testing.T) int {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(entries)
}
