package scrape

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/device"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/usage"
)

// setup describes the machine of a test, and what is read of it. Its sysfs and
// procfs are the host's files, and its other interfaces are fakes.
type setup struct {
	kernel      inventory.Kernel
	enabled     source.Enabled
	devices     glob.Filter
	options     device.Options
	listObjects usage.ListObjects
}

// withNetlink returns the default setup, on a kernel that may be nil.
func withNetlink(kernel *nldevtest.Kernel) setup {
	s := setup{
		kernel:  inventory.Kernel{Budget: descriptors.New(1 << 14)},
		enabled: source.Enabled{Metrics: metadata.DefaultMetricsConfig(), Events: metadata.DefaultEventsConfig()},
		options: device.Options{Ethtool: device.DefaultEthtoolConfig()},
	}
	for i := range s.enabled.NamedCounters {
		s.enabled.NamedCounters[i] = true
	}
	if kernel != nil {
		s.kernel.Netlink = kernel.Dial
	}
	return s
}

type rig struct {
	*Scraper
	logs *observer.ObservedLogs
}

func newRig(t *testing.T, host *hosttest.Host, s setup) rig {
	t.Helper()
	processes := proc.NewResolver(host.Mkdir("proc").Path)
	monitor := health.NewMonitor(health.DefaultConfig(), health.Host{})
	devices := inventory.New(sysfs.Open(host.Root+"/sys", s.kernel.Budget), s.devices, s.kernel, processes, monitor.History())
	workloads := usage.Config{Enabled: true, ListObjects: cmp.Or(s.listObjects, usage.Always)}
	core, logs := observer.New(zap.InfoLevel)
	scraper, err := Start(Options{
		Stages:  [][]source.Source{{devices}, {device.New(devices, s.options), usage.New(workloads, devices, processes, time.Unix(1, 0))}},
		Enabled: s.enabled, Events: NewQueue(), Health: monitor, WorkloadLimit: 256, Boot: time.Unix(1, 0), Log: zap.New(core),
	})
	require.NoError(t, err)
	t.Cleanup(scraper.Shutdown)
	return rig{scraper, logs}
}

// collect is one scrape with the default timeout. In a synctest bubble, time
// passes only while reads hang, so it first lets an interval pass.
func (r rig) collect() *model.Snapshot {
	if time.Now().Year() < 2020 {
		return r.collectAfter(interval)
	}
	return r.collectWithin(time.Minute)
}

// collectAfter is for a synctest bubble.
func (r rig) collectAfter(pause time.Duration) *model.Snapshot {
	time.Sleep(pause)
	return r.collectWithin(5 * time.Second)
}

func (r rig) collectWithin(timeout time.Duration) *model.Snapshot {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	snap, _ := r.Scrape(ctx)
	return snap
}

// takeEvents returns the events since the last call, each as its name, its
// device and its workloads.
func (r rig) takeEvents() (events []string) {
	list, batch, _ := r.events.peek()
	r.events.finish(list, len(batch), nil)
	for _, e := range batch {
		text := string(e.Name) + " " + e.Device
		for _, w := range e.Workloads {
			text += " " + w
		}
		events = append(events, text)
	}
	return events
}

var outOfBuffer = nldev.Counter{Name: "out_of_buffer", Value: 11}

// kernelDevice has one active port with the given counters.
func kernelDevice(index int, name string, counters ...nldev.Counter) nldevtest.Device {
	port := nldevtest.Port{Port: nldev.Port{State: 4, PhysicalState: 5, LID: 77, HasLID: true}, Counters: counters}
	return nldevtest.Device{Index: nldev.Index(index), Name: name, Ports: map[int]nldevtest.Port{1: port}}
}

// changePort changes the first port of the kernel's first device.
func changePort(kernel *nldevtest.Kernel, change func(*nldevtest.Port)) {
	kernel.Update(func() {
		port := kernel.Devices[0].Ports[1]
		change(&port)
		kernel.Devices[0].Ports[1] = port
	})
}

// jobNumber is the number of the job of [usedByJob].
const jobNumber = 7

// usedByJob returns the objects of a Slurm job with one queue pair. Its process
// has the job's number too.
func usedByJob(host *hosttest.Host) map[nldev.ObjectType][]nldev.Object {
	host.Process(jobNumber, hosttest.JobCgroup(jobNumber))
	return map[nldev.ObjectType][]nldev.Object{
		nldev.Context: {{ID: 1, PID: jobNumber}},
		nldev.QP:      {{ID: 9, PID: jobNumber, Port: 1, State: "RTS"}},
	}
}

func job(number int) model.Workload {
	return model.Workload{Kind: model.KindSlurmJob, Key: strconv.Itoa(number)}
}

func values(d model.Device) map[string]int64 {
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
