//go:build lab && linux

package bench

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// collector is otelcol-rdma with a sink that, unlike harness.Sink, hands each
// scrape over as it arrives instead of keeping it. The scrapes come in order, and
// none is dropped while fewer than 100 wait.
type collector struct {
	pmetricotlp.UnimplementedGRPCServer
	*harness.Collector
	tb       testing.TB
	interval time.Duration
	arrivals chan pmetric.Metrics
}

// startCollector takes the receiver's settings as the inside of a YAML flow mapping.
func startCollector(tb testing.TB, interval time.Duration, receiver string, options ...harness.Option) *collector {
	tb.Helper()
	c := &collector{tb: tb, interval: interval, arrivals: make(chan pmetric.Metrics, 100)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	server := grpc.NewServer(grpc.MaxRecvMsgSize(1 << 30))
	pmetricotlp.RegisterGRPCServer(server, c)
	go func() { _ = server.Serve(listener) }() // Stop ends it.
	tb.Cleanup(server.Stop)
	c.Collector = harness.Start(tb, fmt.Sprintf(`
receivers: {rdma: {collection_interval: %s, %s}}
exporters: {otlp_grpc: {endpoint: "%s", tls: {insecure: true}, compression: none, timeout: 1m, sending_queue: {num_consumers: 1}}}
service: {pipelines: {metrics: {receivers: [rdma], exporters: [otlp_grpc]}}}
`, interval, receiver, listener.Addr()), append(options, harness.AsService(tb))...)
	return c
}

func (c *collector) Export(_ context.Context, request pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	select {
	case c.arrivals <- request.Metrics():
	default: // Nobody is measuring any more.
	}
	return pmetricotlp.NewExportResponse(), nil
}

// await waits for a number of scrapes and returns the last.
func (c *collector) await(scrapes int) pmetric.Metrics {
	c.tb.Helper()
	var last pmetric.Metrics
	for range scrapes {
		select {
		case last = <-c.arrivals:
		case <-time.After(c.interval + harness.Patience):
			c.tb.Fatal("no scrape arrived")
		}
	}
	return last
}

// measureCollector runs one round, and also returns its last scrape.
func measureCollector(tb testing.TB, p pace, receiver string, options ...harness.Option) (cost, harness.Points) {
	tb.Helper()
	c := startCollector(tb, p.interval, receiver, options...)
	defer c.Stop()
	last := c.await(p.warmUp)
	series, before := last.DataPointCount(), processCPU(tb, c.PID())
	for range p.scrapes {
		last = c.await(1)
		require.Equal(tb, series, last.DataPointCount(), "a scrape was incomplete")
	}
	cpu := processCPU(tb, c.PID()) - before
	return costOf(tb, c.PID(), series, cpu/time.Duration(p.scrapes)), harness.Flatten(last)
}

// memoryDir returns a directory that is in memory, as /run is.
func memoryDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "rdma") //nolint:usetesting // See above.
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// startNodeExporter runs node_exporter with only its InfiniBand collector.
func startNodeExporter(tb testing.TB, root string) (process *harness.Process, address string) {
	tb.Helper()
	address = harness.FreeAddress(tb)
	process = harness.StartProcess(tb, exec.Command(harness.Tool(tb, "node_exporter"),
		"--collector.disable-defaults", "--collector.infiniband", "--web.disable-exporter-metrics",
		"--path.sysfs", filepath.Join(root, "sys"), "--web.listen-address", address))
	process.WaitLog("Listening on")
	return process, address
}

// measureFloor runs one round of one pread for each counter and nothing else.
func measureFloor(tb testing.TB, p pace, root string) cost {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "sys/class/infiniband/*/ports/*/*counters/*"))
	require.NoError(tb, err)
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/lifespan") })
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var cpu time.Duration
	for batch := range slices.Chunk(paths, descriptorLimit(tb)/2) {
		cpu += preadAll(tb, batch, p.scrapes)
	}
	return cost{series: len(paths), cpu: cpu / time.Duration(p.scrapes)}
}

func preadAll(tb testing.TB, paths []string, passes int) time.Duration {
	tb.Helper()
	var descriptors []int
	for _, path := range paths {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		require.NoError(tb, err)
		defer unix.Close(fd)
		descriptors = append(descriptors, fd)
	}
	var buffer [32]byte
	before := clock(tb, unix.CLOCK_THREAD_CPUTIME_ID)
	for range passes {
		for _, fd := range descriptors {
			if _, err := unix.Pread(fd, buffer[:], 0); err != nil {
				tb.Fatal(err)
			}
		}
	}
	return clock(tb, unix.CLOCK_THREAD_CPUTIME_ID) - before
}

func descriptorLimit(tb testing.TB) int {
	tb.Helper()
	var limit unix.Rlimit
	require.NoError(tb, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	return int(limit.Max)
}

// raiseDescriptorLimit gives both programs room to keep every file open, as a
// service manager can. Without the privilege for that, the limit stays.
func raiseDescriptorLimit(tb testing.TB) {
	tb.Helper()
	const ample = 1 << 18
	if descriptorLimit(tb) < ample {
		_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: ample, Max: ample})
	}
}
