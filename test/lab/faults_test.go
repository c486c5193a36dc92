//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const (
	// hourly leaves the first scrape as the only timed one, so any later one was brought forward.
	hourly = "collection_interval: 1h\ntimeout: 1m"

	deviceFault   = "rdma.device.fault"
	unpluggedLine = "Port module event: module 0, Cable unplugged"
	hotLine       = "temp_warn:175:(pid 0): High temperature on sensors with bit set 0 8000000000000000"
	powerLine     = "mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (27W)."
	fatalLine     = "poll_health:819:(pid 0): device's health compromised - reached miss count"
)

// runWithStore starts a collector that keeps its verdicts in a directory, and waits for its first scrape.
func runWithStore(t *testing.T, dir, receiver string) (*harness.Collector, *harness.Sink) {
	t.Helper()
	sink := harness.NewSink(t)
	collector := harness.Start(t, sink.Config(receiver+"\nstorage: file_storage")+
		"  extensions: [file_storage]\nextensions: {file_storage: {directory: "+dir+"}}")
	sink.At(0)
	return collector, sink
}

// eventNames returns the names of the events that meet some conditions, in order.
func eventNames(sink *harness.Sink, conditions ...string) (names []string) {
	for _, event := range sink.Events().Find("", conditions...) {
		names = append(names, event.Name)
	}
	return names
}

func awaitEvents(t *testing.T, sink *harness.Sink, count int, name string, conditions ...string) harness.Event {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " of ", name, conditions), func() bool {
		return len(sink.Events().Find(name, conditions...)) >= count
	})
	return sink.Events().Find(name, conditions...)[count-1]
}

// awaitLatest waits until a point has a value in the latest scrape, which may have arrived already.
func awaitLatest(t *testing.T, sink *harness.Sink, value int64, name string, conditions ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(name, conditions, " = ", value), func() bool {
		return sink.At(sink.Count()-1).One(t, name, conditions...).Int == value
	})
}

func TestFaultsNeedNoScrape(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		const rxe0 = "rdma.device.name=rxe0"
		lab.AddPair(t, 0)
		stormy, steady, sick := lab.AddAdapter(t, 1, lab.Ethernet, 0), lab.AddAdapter(t, 2, lab.Ethernet, 0), lab.AddAdapter(t, 3, lab.InfiniBand, 1)
		bystander := lab.AddAdapter(t, 4, lab.Ethernet, 0)
		sick.Functions[0].Hold(lab.Holder{Name: "trainer", QueuePairs: 1})
		store := t.TempDir()
		// Three falls make a port flap, so a second that is counted twice would show.
		const health = "\nhealth: {flap_count: 3, flap_window: 1h}"
		collector, sink := runWithStore(t, store, hourly+health)

		t.Run("a link falls and returns under a job that no scrape has seen", func(t *testing.T) {
			job := lab.Background(t, "exec ibv_rc_pingpong -e -g 1 -d rxe0")
			job.Await("the job to listen", func() bool { return lab.Sh(t, "ss -Hltn sport 18515") != "" })
			lab.Sh(t, "ip link set v1 down")
			down := sink.WaitEvent("rdma.port.down", rxe0)
			t.Log(down.Body)
			assert.Contains(t, down.Attrs["rdma.workloads"], "process/ibv_rc_pingpong")
			awaitLatest(t, sink, 0, "rdma.port.up", rxe0)
			lab.Sh(t, "ip link set v1 up")
			sink.WaitEvent("rdma.port.up", rxe0)
			steady.Unplug()
			sink.WaitEvent("rdma.port.down", steady.On())
			steady.Plug()
			sink.WaitEvent("rdma.port.up", steady.On())
		})
		t.Run("a storm", func(t *testing.T) { testStorm(t, sink, stormy, bystander) })
		t.Run("a driver's line, but not a forged one", func(t *testing.T) {
			forged := fmt.Sprintf("mlx5_core %s: %s\n SUBSYSTEM=pci\n DEVICE=+pci:%[1]s\n", sick.Address, fatalLine)
			for _, priority := range []string{"", "<0>", "<3>"} {
				require.NoError(t, os.WriteFile("/dev/kmsg", []byte(priority+forged), 0))
			}
			sick.Log("mlx5_cmd_out_err:808:(pid 7): ACCESS_REG(0x805) op_mod(0x1) failed, status bad parameter(0x3)")
			sick.Log(unpluggedLine + " \x1b[2J\n" + strings.Repeat("x", 900))
			fault := sink.WaitEvent(deviceFault, sick.On(), "rdma.fault.reason=no_cable")
			t.Log(fault.Body)
			assert.Contains(t, fault.Body, unpluggedLine)
			assert.NotContains(t, fault.Body, "\x1b")
			assert.Less(t, len(fault.Body), 600)
			assert.Contains(t, fault.Attrs["rdma.workloads"], "process/trainer")
			assert.Equal(t, []string{deviceFault}, eventNames(sink, sick.On()))
		})
		assert.Empty(t, collector.Warnings())
		require.Zero(t, collector.Stop())

		collector, sink = runWithStore(t, store, "collection_interval: 3s\ntimeout: 1m"+health)
		const flood = 300
		for range flood {
			steady.Log(hotLine)
		}
		t.Run("a restart repeats nothing", func(t *testing.T) {
			sink.WaitEvent(deviceFault, steady.On())
			sink.Next()
			assert.Len(t, sink.Events(), 1)
		})
		t.Run("no fall is counted twice", func(t *testing.T) {
			ports := []string{rxe0, steady.On()}
			lab.Sh(t, "ip link set v1 down")
			steady.Unplug()
			for _, port := range ports {
				sink.WaitEvent("rdma.port.down", port)
			}
			lab.Sh(t, "ip link set v1 up")
			steady.Plug()
			for _, port := range ports {
				sink.WaitEvent("rdma.port.up", port)
			}
			sink.Next()
			for _, port := range ports {
				assert.Equal(t, []string{"rdma.port.down", "rdma.port.up"}, eventNames(sink, port, "rdma.port.number"), port)
			}
			lab.Sh(t, "ip link set v1 down")
			steady.Unplug()
			for _, port := range ports {
				assert.Contains(t, sink.WaitEvent("rdma.port.flapping", port).Body, " 3 or more times")
			}
		})
		t.Run("a fatal fault lasts until the device answers", func(t *testing.T) {
			const unresponsive = "rdma.port.condition=unresponsive"
			sick.Fail(lab.AnyCommand)
			sick.Log(fatalLine)
			sink.WaitEvent(deviceFault, sick.On(), "rdma.fault.reason=firmware_fault")
			event := sink.WaitEvent("rdma.port.unresponsive", sick.On(), "rdma.fault.reason=firmware_fault")
			t.Log(event.Body)
			assert.Contains(t, event.Attrs["rdma.workloads"], "process/trainer")
			sink.Next()
			assert.EqualValues(t, 1, sink.Next().One(t, "rdma.port.status", sick.On(), unresponsive).Int)
			assert.Empty(t, sink.Events().Find("rdma.port.recovered", sick.On()))
			sick.Heal()
			sink.WaitEvent("rdma.port.recovered", sick.On(), unresponsive)
			assert.Equal(t, []string{deviceFault, "rdma.port.unresponsive", "rdma.port.recovered"}, eventNames(sink, sick.On()))
		})
		t.Run("a flood is summarised", func(t *testing.T) {
			summary := awaitEvents(t, sink, 2, deviceFault, steady.On())
			t.Log(summary.Body)
			assert.Contains(t, summary.Body, fmt.Sprintf("repeated that %d times", flood-1))
		})
		t.Run("lines that the kernel has overwritten end nothing", func(t *testing.T) {
			collector.Pause()
			for range 1000 { // The kernel keeps 128 KiB.
				stormy.Log(strings.Repeat("x", 800))
			}
			stormy.Log(powerLine)
			collector.Resume()
			assert.Contains(t, sink.WaitEvent(deviceFault, stormy.On(), "rdma.fault.reason=power").Body, powerLine)
		})
	})
}

func testStorm(t *testing.T, sink *harness.Sink, stormy, bystander *lab.Adapter) {
	t.Helper()
	const credit, quietTime = 16, 10 * time.Second
	before, began := sink.Count(), time.Now()
	// The kernel announces a carrier at most once a second, but every change of an alias.
	storm := lab.Background(t, `exec ip -batch <(n=0; while sleep 0.1; do echo "link set %s alias $((++n))"; done)`, stormy.Interface)
	sink.At(before + credit - 1)

	bystander.Unplug()
	sink.WaitEvent("rdma.port.down", bystander.On())
	alias := func() int {
		n, _ := strconv.Atoi(lab.ReadFile(t, "/sys/class/net/"+stormy.Interface+"/ifalias"))
		return n
	}
	enough := alias() + 100
	storm.Await("a hundred more changes", func() bool { return alias() >= enough })
	// The kernel may announce this fall twice, and an earlier change of another port late.
	const ofOtherPorts = 4
	scrapes, lasted := sink.Count()-before, time.Since(began)
	t.Logf("%d changes in %v have caused %d scrapes", alias(), lasted, scrapes)
	assert.LessOrEqual(t, scrapes, credit+ofOtherPorts+int(lasted/quietTime))

	stormy.Unplug()
	storm.Stop()
	sink.WaitEvent("rdma.port.down", stormy.On())
	// So many at once can overrun the collector's socket.
	lab.Sh(t, `seq 3000 | sed 's/^/link set %s alias /' | ip -batch -`, stormy.Interface)
	for _, adapter := range []*lab.Adapter{stormy, bystander} {
		adapter.Plug()
		sink.WaitEvent("rdma.port.up", adapter.On())
	}
}
