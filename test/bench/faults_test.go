//go:build lab && linux

package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// TestFaultToEvent only prints times, so it runs only when it is asked for.
func TestFaultToEvent(t *testing.T) {
	faults := setting(t, "RDMA_BENCH_FAULTS", 0)[0]
	if faults == 0 {
		t.Skip("run `make bench-faults`")
	}
	reportFromGuest(t, lab.Guest{SimNIC: true}, func(t *testing.T) string { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		var adapters []*lab.Adapter
		for slot := 1; slot <= faults; slot++ {
			adapters = append(adapters, lab.AddAdapter(t, slot, lab.Ethernet, 0))
		}
		// After the first scrape, every event comes from a listener, or from a scrape that one has brought forward.
		const receiver = "collection_interval: 1h\ntimeout: 2m\nhealth: {flap_count: 20}"
		listening, sink := harness.Run(t, receiver)
		sink.At(0)
		delays := measureDelays(t, sink, adapters)

		deaf, deafSink := harness.Run(t, receiver+"\nkernel_log: {enabled: false}\nlldp: {enabled: false}")
		deafSink.At(0)
		time.Sleep(2 * time.Second) // The export is still ending.
		costs := newTable("Host", "Listeners", "Share of a core", "Wake-ups a second")
		collectors := []namedProcess{{"all", listening.PID()}, {"links only", deaf.PID()}}
		measureListening(t, costs, "idle", collectors)
		server, client := lab.StartPingPong(t, "rxe0", "rxe1", 1e9)
		measureListening(t, costs, "RDMA traffic at full speed", collectors)
		require.False(t, server.Exited() || client.Exited(), "the traffic has ended early")
		return fmt.Sprintf("%d simulated adapters and 2 Soft-RoCE devices on Linux %s, emulated.\n\n%s\n%s", faults, lab.Linux612, delays, costs)
	})
}

// measureDelays gives each adapter every fault once, since a driver's repeats are only counted.
func measureDelays(t *testing.T, sink *harness.Sink, adapters []*lab.Adapter) *table {
	t.Helper()
	const rxe0 = "rdma.device.name=rxe0"
	setPeer := func(flags string) func(*lab.Adapter) {
		return func(*lab.Adapter) { require.NoError(t, os.WriteFile("/sys/class/net/v1/flags", []byte(flags), 0)) }
	}
	faults := []struct {
		name, event, device string
		cause               func(*lab.Adapter)
		delays              []time.Duration
	}{
		{name: "a veth loses its carrier", event: "rdma.port.down", device: rxe0, cause: setPeer("0")},
		{name: "it returns", event: "rdma.port.up", device: rxe0, cause: setPeer("1")},
		{name: "an adapter loses its link", event: "rdma.port.down", cause: (*lab.Adapter).Unplug},
		{name: "it returns", event: "rdma.port.up", cause: (*lab.Adapter).Plug},
		{name: "the driver logs a fault", event: "rdma.device.fault", cause: func(a *lab.Adapter) { a.Log("Port module event: module 0, Cable unplugged") }},
		{name: "the driver logs a fatal one", event: "rdma.port.unresponsive", cause: func(a *lab.Adapter) { a.Log("Fatal error 1 detected") }},
	}
	for _, adapter := range adapters {
		for i := range faults {
			f := &faults[i]
			count := func() int { return len(sink.Events().Find(f.event, cmp.Or(f.device, adapter.On()))) }
			time.Sleep(1100 * time.Millisecond) // The kernel holds back a change that follows another within a second.
			before, began := count(), time.Now()
			f.cause(adapter)
			// This polls more often than the harness does.
			for count() == before {
				require.Less(t, time.Since(began), harness.Patience, f.name)
				time.Sleep(5 * time.Millisecond)
			}
			f.delays = append(f.delays, time.Since(began))
		}
	}
	out := newTable("Fault", "Event", "Median, until the backend has it", "Longest (target: 2s)")
	for _, f := range faults {
		out.row("%s | %s | %v | %v", f.name, f.event, median(f.delays).Round(time.Millisecond), slices.Max(f.delays).Round(time.Millisecond))
	}
	return out
}

type namedProcess struct {
	name string
	pid  int
}

// measureListening adds the cost of whole collectors that wait for their next scrape.
// Emulation inflates their CPU time, but not their wake-ups.
func measureListening(t *testing.T, out *table, host string, collectors []namedProcess) {
	t.Helper()
	const window = 30 * time.Second
	var cpu []time.Duration
	var woken []int
	for _, c := range collectors {
		cpu, woken = append(cpu, processCPU(t, c.pid)), append(woken, wakeUps(t, c.pid))
	}
	time.Sleep(window)
	for i, c := range collectors {
		out.row("%s | %s | %.3f%% | %.1f", host, c.name,
			100*(processCPU(t, c.pid)-cpu[i]).Seconds()/window.Seconds(), float64(wakeUps(t, c.pid)-woken[i])/window.Seconds())
	}
}

func wakeUps(t *testing.T, pid int) (total int) {
	t.Helper()
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	require.NoError(t, err)
	for _, status := range threads {
		count, err := strconv.Atoi(procField(t, status, "voluntary_ctxt_switches"))
		require.NoError(t, err)
		total += count
	}
	return total
}
