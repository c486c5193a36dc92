//go:build lab && linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// busyHost is a synthetic host whose adapters all carry traffic.
type busyHost struct {
	root    string
	devices []*hosttest.Device
	// packets is the value of every counter of packets.
	packets int64
}

func newBusyHost(tb testing.TB, devices int) *busyHost {
	tb.Helper()
	raiseDescriptorLimit(tb)
	host := hosttest.New(tb)
	h := &busyHost{root: host.Root, packets: 1e12}
	for i := range devices {
		h.devices = append(h.devices, host.MLX5(fmt.Sprint("mlx5_", i)))
	}
	h.move()
	return h
}

// move adds traffic. The digits differ between counters, as real ones do, since
// equal values would compress better.
func (h *busyHost) move() {
	h.packets += 123_456_789
	for i, device := range h.devices {
		for j, file := range []string{
			"counters/port_xmit_packets", "counters/port_rcv_packets", "counters/unicast_xmit_packets", "counters/unicast_rcv_packets",
			"counters/port_xmit_data", "counters/port_rcv_data", "counters/port_xmit_wait",
			"hw_counters/rx_write_requests", "hw_counters/rx_read_requests",
		} {
			device.Port(1).Set(file, strconv.FormatInt(h.packets+int64(i*9+j)*(h.packets/977), 10))
		}
	}
}

// program is a running program that reports a busyHost.
type program struct {
	*harness.Process
	// collect takes the latest scrape, as the program's backend would, and returns
	// a function that parses it. That is kept apart because it takes CPU.
	collect func() (parse func() harness.Points)
	// sent names the series that has the first device's port_xmit_packets.
	sent []string
}

// starter starts a program that reads a host once in each interval.
type starter func(tb testing.TB, h *busyHost, interval time.Duration, options ...harness.Option) program

// packaged is deploy/linux/config.yaml with the unit's Go settings.
func packaged(tb testing.TB, h *busyHost, interval time.Duration, options ...harness.Option) program {
	tb.Helper()
	address := harness.FreeAddress(tb)
	options = append([]harness.Option{
		harness.Base(harness.Path(tb, "deploy/linux/config.yaml")), harness.AsService(tb),
		harness.Env("RDMA_LISTEN="+address, "RUNTIME_DIRECTORY="+memoryDir(tb)),
	}, options...)
	c := harness.Start(tb, fmt.Sprintf("receivers: {rdma: {collection_interval: %s, initial_delay: 0s, timeout: 1m, root_path: %s}}", interval, h.root), options...)
	return program{c.Process, scraper(tb, address), []string{"rdma_port_xmit_packets_total", "rdma_device_name=mlx5_0"}}
}

func nodeExporter(tb testing.TB, h *busyHost, _ time.Duration, _ ...harness.Option) program {
	tb.Helper()
	process, address := startNodeExporter(tb, h.root)
	return program{process, scraper(tb, address), []string{"node_infiniband_port_packets_transmitted_total", "device=mlx5_0"}}
}

// pushing is the receiver's default settings, with OTLP to a sink.
func pushing(tb testing.TB, h *busyHost, interval time.Duration, options ...harness.Option) program {
	tb.Helper()
	c := startCollector(tb, interval, "initial_delay: 0s, timeout: 1m, root_path: "+h.root, options...)
	last := pmetric.NewMetrics()
	collect := func() func() harness.Points {
		for len(c.arrivals) > 0 {
			last = <-c.arrivals
		}
		return func() harness.Points { return harness.Flatten(last) }
	}
	return program{c.Process, collect, []string{"rdma.port_xmit_packets", "rdma.device.name=mlx5_0"}}
}

// scraper asks as Prometheus does: with gzip, on a connection that it keeps.
func scraper(tb testing.TB, address string) func() func() harness.Points {
	tb.Helper()
	client := http.Client{Transport: &http.Transport{}}
	tb.Cleanup(client.CloseIdleConnections)
	return func() func() harness.Points {
		response, err := client.Get("http://" + address + "/metrics")
		require.NoError(tb, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(tb, err)
		require.True(tb, response.Uncompressed, "the answer was not compressed")
		return func() harness.Points { return harness.ParseText(tb, text) }
	}
}

// entrant is one process of a measurement.
type entrant struct {
	start   starter
	host    *busyHost
	options []harness.Option

	program
	// cpuBefore is what the warm-up took.
	cpuBefore time.Duration
	cost      cost
}

// measureTogether runs all entrants over the same minutes, so that a change in the
// machine's speed affects them alike. Each has its own part of every interval, so
// that they seldom compete. All the CPU between two scrapes is counted.
func measureTogether(tb testing.TB, p pace, entrants []*entrant) {
	tb.Helper()
	slot, next := p.interval/time.Duration(len(entrants)), time.Now()
	inTurn := func(do func(*entrant)) {
		for _, e := range entrants {
			time.Sleep(time.Until(next))
			do(e)
			next = next.Add(slot)
		}
	}
	hosts := map[*busyHost]bool{}
	inTurn(func(e *entrant) {
		e.program = e.start(tb, e.host, p.interval, e.options...)
		hosts[e.host] = true
	})
	// A request comes long after the collector has read, when the CPU's caches are cold.
	next = time.Now().Add(slot / 2)
	for scrape := 1 - p.warmUp; scrape <= p.scrapes; scrape++ {
		for host := range hosts {
			host.move()
		}
		inTurn(func(e *entrant) {
			e.collect()
			e.sample(tb, scrape)
		})
	}
	for _, e := range entrants {
		e.finish(tb)
	}
}

// sample takes the figures after a scrape. The last one of the warm-up has the number 0.
func (e *entrant) sample(tb testing.TB, scrape int) {
	tb.Helper()
	cpu := processCPU(tb, e.PID())
	if scrape <= 0 {
		e.cpuBefore = cpu
		return
	}
	now := costOf(tb, e.PID(), 0, (cpu-e.cpuBefore)/time.Duration(scrape))
	now.rss, now.anon = max(now.rss, e.cost.rss), max(now.anon, e.cost.anon)
	e.cost = now
}

// finish checks that the program has followed the counters, and counts its series.
func (e *entrant) finish(tb testing.TB) {
	tb.Helper()
	harness.Eventually(tb, fmt.Sprint("the last value of ", e.sent), func() bool {
		points := e.collect()()
		e.cost.series = len(points)
		sent := points.Find(e.sent[0], e.sent[1:]...)
		return len(sent) == 1 && sent[0].Value == float64(e.host.packets)
	})
	e.Stop()
}
