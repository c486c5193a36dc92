//go:build lab

package lab_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

func TestSickFirmware(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		// Only a command that hangs takes so long, and it does so in one scrape alone.
		_, sink := harness.Run(t, "collection_interval: 1s\ntimeout: 15s")
		t.Run("no ethtool", func(t *testing.T) { testNoEthtool(t, sink) })
		t.Run("slow with many sets", func(t *testing.T) { testSlowFirmware(t, sink) })
		t.Run("one command hangs", func(t *testing.T) { testOneCommandHangs(t, sink) })
	})
}

// ethtoolPoints returns the points of a device that come from ethtool. The MTU comes
// from sysfs, and the PFC settings outlast a failed read.
func ethtoolPoints(points harness.Points, adapter *lab.Adapter) harness.Points {
	return slices.DeleteFunc(points.Find("", adapter.On(), "network.interface.name"),
		func(p harness.Point) bool {
			return slices.Contains([]string{"rdma.port.info", "rdma.port.mtu", "rdma.pfc.enabled"}, p.Name)
		})
}

// An ethtool call that hangs blocks all network configuration on the host. One
// that fails returns the values of the last call, and no error.
func testNoEthtool(t *testing.T, sink *harness.Sink) {
	t.Helper()
	const metric = "rdma.phy.corrected_bits"
	failing := lab.AddAdapter(t, 1, lab.Ethernet, 0)
	hanging := lab.AddAdapter(t, 2, lab.Ethernet, 0)
	stateHanging := lab.AddAdapter(t, 3, lab.Ethernet, 0)
	adapters := map[string]*lab.Adapter{"all commands fail": failing, "all commands hang": hanging, "the state hangs": stateHanging}
	awaitValue := func(value int64) {
		for _, adapter := range adapters {
			adapter.Set("ethtool/rx_corrected_bits_phy", value)
		}
		sink.Wait("new statistics of every adapter", func(points harness.Points) bool {
			return len(slices.DeleteFunc(points.Find(metric), func(p harness.Point) bool { return p.Int != value })) == len(adapters)
		})
	}
	awaitValue(5)

	// Each fault begins while the collector waits for the port's state, and so not during an ethtool call.
	for _, adapter := range adapters {
		adapter.Hang(lab.PortState)
	}
	commands := map[string]int{}
	for fault, adapter := range adapters {
		adapter.AwaitHungCommand()
		commands[fault] = adapter.Commands(lab.AnyEthtool)
	}
	hanging.Hang(lab.AnyCommand)
	failing.Fail(lab.AnyCommand)
	failing.Set("firmware/*/hang", 0)

	first := firstScrapeAfter(sink, time.Now())
	for fault, adapter := range adapters {
		t.Run(fault, func(t *testing.T) {
			for i := range 3 {
				assert.Empty(t, ethtoolPoints(sink.At(first+i), adapter).Names(), "scrape %d of the fault", i)
			}
			assert.Equal(t, commands[fault], adapter.Commands(lab.AnyEthtool), "ethtool commands")
		})
	}
	for _, adapter := range adapters {
		adapter.Heal()
	}
	awaitValue(6)
}

// With 64 sets, one read of the port's hardware counters takes longer than the timeout.
func testSlowFirmware(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := addAdapterWithSets(t, 0)
	adapter.Set("counters/port_rcv_data", 1000)
	adapter.Hold(lab.Holder{Name: "trainer", QueuePairs: 1, Threads: 64})
	require.Len(t, adapter.Controls("sets/[0-9]*"), 64)
	sink.WaitPoint(objectCount, adapter.On(), "rdma.workload.name=trainer")
	sink.WaitValue(1, "rdma.port.up", adapter.On())

	t.Cleanup(adapter.Heal)
	adapter.Set("firmware/*/delay_us", 1200)
	adapter.Set("firmware/"+string(lab.SetCounters)+"/delay_us", 10_000)
	first, events := sink.Count(), len(sink.Events())
	errors := sink.At(first).One(t, "rdma.device.read_errors", adapter.On()).Int
	sink.Wait("a read to time out", func(points harness.Points) bool {
		return points.One(t, "rdma.device.read_errors", adapter.On()).Int > errors
	})
	adapter.Unplug()
	unplugged := firstScrapeAfter(sink, time.Now())
	for i := first; i <= unplugged+3; i++ {
		points := sink.At(i).Find("", adapter.On())
		assert.EqualValues(t, 4000, points.One(t, "rdma.port.io", received).Int)
		if up := points.One(t, "rdma.port.up"); i >= unplugged {
			assert.Zero(t, up.Int)
		}
	}
	harness.Eventually(t, "the event", func() bool { return len(sink.Events()[events:].Find("rdma.port.down", adapter.On())) > 0 })
	down := sink.Events()[events:].Find("rdma.port.down", adapter.On())
	require.Len(t, down, 1)
	assert.Contains(t, down[0].Attrs["rdma.workloads"], "process/trainer")
}

// Each adapter of one host has a different kind of command hang, all at the same time.
func testOneCommandHangs(t *testing.T, sink *harness.Sink) {
	t.Helper()
	kinds := []lab.Command{lab.PortState, lab.PortErrors, lab.PortTraffic, lab.QueueCounters, lab.SetCounters, lab.QueryQP, lab.EthtoolValues}
	adapters := map[lab.Command]*lab.Adapter{}
	for i, kind := range kinds {
		adapters[kind] = lab.AddAdapter(t, i+1, lab.Ethernet, 0)
		if kind == lab.SetCounters {
			adapters[kind].BindCounterSets()
		}
		adapters[kind].Hold(lab.Holder{Name: "trainer", QueuePairs: 1})
	}
	sink.Wait("all adapters and their user", func(points harness.Points) bool {
		return len(points.Find(queuePairCount)) == len(kinds) && len(points.Find("rdma.phy.link_downs")) == len(kinds)
	})

	first := sink.Count()
	for _, kind := range kinds {
		adapters[kind].Hang(kind)
	}
	for _, adapter := range adapters {
		adapter.AwaitHungCommand()
		adapter.Set("counters/port_rcv_data", 1000)
	}
	last := firstScrapeAfter(sink, time.Now()) + 2
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			for i := first; i <= last; i++ {
				points := sink.At(i).Find("", adapters[kind].On())
				assert.Len(t, points.Find(objectCount, "rdma.workload.name=trainer", "rdma.object.type=ctx"), 1, "the user in scrape %d", i-first)
				if kind != lab.PortState {
					assert.Len(t, points.Find("rdma.port.up"), 1, "the state in scrape %d", i-first)
				}
				if kind != lab.PortTraffic {
					assert.Len(t, points.Find("rdma.port.io"), 2, "the bytes in scrape %d", i-first)
				}
			}
			if kind != lab.PortTraffic {
				assert.EqualValues(t, 4000, sink.At(last).One(t, "rdma.port.io", adapters[kind].On(), received).Int)
			}
		})
	}
}
