//go:build lab

package lab_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const (
	received    = "network.io.direction=receive"
	transmitted = "network.io.direction=transmit"
	objectCount = "rdma.workload.object.count"
	setCounter  = "rdma.workload.counter"
)

func TestSimulatedAdapters(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		collector, sink := harness.Run(t, unhurried+"ethtool: {extra_statistics: ['rx_err_lane_*']}", asNobodyWith())
		t.Run("counters", func(t *testing.T) { testAdaptersEqualTheKernel(t, sink) })
		t.Run("ethtool", func(t *testing.T) { testStatisticsEqualEthtool(t, sink) })
		t.Run("speed", func(t *testing.T) { testSpeedAfterTraining(t, collector, sink) })
		t.Run("speed of RoCE", func(t *testing.T) { testInterfaceSpeedAfterTraining(t, collector, sink) })
		t.Run("PCIe", func(t *testing.T) { testPCIe(t, sink) })
		t.Run("ended series", func(t *testing.T) { testSeriesEnd(t, sink) })
		t.Run("driver-type queue pairs", func(t *testing.T) { testDriverTypeQueuePairs(t, sink) })
		t.Run("counter sets", func(t *testing.T) { testSetsEqualTheKernel(t, sink) })
		t.Run("set ends during a read", func(t *testing.T) { testSetEndsDuringARead(t, sink) })
		t.Run("set fails", func(t *testing.T) { testSetFails(t, sink) })
		t.Run("set id is reused", func(t *testing.T) { testSetIDIsReused(t, collector, sink) })
	})
}

// fillControls gives each control that matches a value of its own, from first upwards.
func fillControls(t *testing.T, adapter *lab.Adapter, pattern string, first int64) {
	t.Helper()
	for i, path := range adapter.Controls(pattern) {
		require.NoError(t, os.WriteFile(path, fmt.Append(nil, first+int64(i)), 0))
	}
}

func sysfsText(t *testing.T, adapter *lab.Adapter, name string) string {
	t.Helper()
	return lab.ReadFile(t, filepath.Join("/sys/class/infiniband", adapter.Name, name))
}

// sysfsCounters returns the values in the port's counters/ directory.
func sysfsCounters(t *testing.T, adapter *lab.Adapter) map[string]int64 {
	t.Helper()
	paths, err := filepath.Glob("/sys/class/infiniband/" + adapter.Name + "/ports/1/counters/*")
	require.NoError(t, err)
	require.Len(t, paths, 21)
	values := map[string]int64{}
	for _, path := range paths {
		values[filepath.Base(path)], err = strconv.ParseInt(lab.ReadFile(t, path), 10, 64)
		require.NoError(t, err)
	}
	return values
}

// kernelCounter returns the points that report one of the kernel's counters, in either form.
func kernelCounter(points harness.Points, name string) harness.Points {
	return append(points.Find("rdma."+strings.ToLower(name)), points.Find("rdma.driver.counter", "rdma.counter.name="+name)...)
}

// The rate is not read in every scrape. A link that trains again between two scrapes
// must still show its new speed without waiting a minute, on its virtual function too.
func testSpeedAfterTraining(t *testing.T, collector *harness.Collector, sink *harness.Sink) {
	t.Helper()
	adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 1)
	sink.WaitValue(400e9/8, "rdma.port.speed", adapter.Functions[0].On())
	for _, training := range []struct {
		counter      string
		value, speed int64
		gbps         float64
	}{
		{"link_downed", 1, 64, 200},
		{"link_error_recovery", 1, 32, 100},
		{"link_downed", 255, 64, 200},
		{"link_downed", 256, 128, 400}, // The counter is stuck, and shows nothing.
	} {
		betweenScrapes(t, collector, func() {
			adapter.Set("counters/"+training.counter, training.value)
			adapter.Set("port/speed", training.speed)
		})
		points := sink.Next()
		for _, device := range []*lab.Adapter{adapter, adapter.Functions[0]} {
			assert.InDelta(t, training.gbps*1e9/8, points.One(t, "rdma.port.speed", device.On()).Value, 1, "%v on %s", training, device.Name)
		}
	}
}

// Nor is an interface's speed read in every scrape. The fall of its carrier is the only
// sign of a link that has trained again between two scrapes.
func testInterfaceSpeedAfterTraining(t *testing.T, collector *harness.Collector, sink *harness.Sink) {
	t.Helper()
	adapter := lab.AddAdapter(t, 1, lab.Ethernet, 0)
	sink.WaitValue(400e9/8, "rdma.port.speed", adapter.On())
	for _, training := range []struct{ speed, gbps int64 }{{64, 200}, {32, 100}, {128, 400}} {
		collector.Await("a scrape that does not ask for the speed", func() bool {
			before := adapter.Commands(lab.EthtoolSpeed)
			sink.Next()
			return adapter.Commands(lab.EthtoolSpeed) == before
		})
		betweenScrapes(t, collector, func() { retrain(adapter, training.speed) })
		assert.Equal(t, training.gbps*1e9/8, sink.Next().One(t, "rdma.port.speed", adapter.On()).Int)
	}
}

// retrain has a link fall, and come back at another speed.
func retrain(adapter *lab.Adapter, speed int64) {
	adapter.Unplug()
	adapter.Set("port/speed", speed)
	adapter.Plug()
}

func testAdaptersEqualTheKernel(t *testing.T, sink *harness.Sink) {
	t.Helper()
	infiniBand, roce := lab.AddAdapter(t, 1, lab.InfiniBand, 1), lab.AddAdapter(t, 2, lab.Ethernet, 1)
	lab.Sh(t, "rdma statistic set link %s/1 optional-counters cc_rx_ce_pkts", roce.Name)
	retrain(roce, 64)
	adapters := []*lab.Adapter{infiniBand, infiniBand.Functions[0], roce, roce.Functions[0]}
	for i, adapter := range adapters {
		// The error counters stay below the smallest maximum, and the traffic counters need 64 bits.
		fillControls(t, adapter, "counters/*", 1)
		fillControls(t, adapter, "counters/*_packets", int64(i+1)<<36)
		fillControls(t, adapter, "counters/*_data", int64(i+1)<<40)
		fillControls(t, adapter, "hw_counters/*", int64(i+1)*1000)
	}
	statistics := lab.Statistics(t)
	require.Contains(t, statistics[roce.Name], "cc_rx_ce_pkts")

	_, withoutNetlink := harness.Run(t, unhurried+"netlink: {enabled: false}")
	byNetlink := sink.Next()
	for _, source := range []string{"netlink", "sysfs"} {
		t.Run(source, func(t *testing.T) {
			points := byNetlink
			if source == "sysfs" {
				points = withoutNetlink.At(0)
				delete(statistics[roce.Name], "cc_rx_ce_pkts") // Sysfs has no optional counters.
			}
			for _, parent := range []*lab.Adapter{infiniBand, roce} {
				function := parent.Functions[0]
				assertEqualsKernel(t, points.Find("", parent.On()), parent, statistics[parent.Name], true)
				assertEqualsKernel(t, points.Find("", function.On()), function, statistics[function.Name], false)
				points.One(t, "rdma.device.info", parent.On(), "rdma.device.virtual=false", "!rdma.device.parent")
				points.One(t, "rdma.device.info", function.On(), "rdma.device.virtual=true", "rdma.device.parent="+parent.Name)
			}
			lid, err := strconv.ParseInt(sysfsText(t, infiniBand, "ports/1/lid"), 0, 32)
			require.NoError(t, err)
			points.One(t, "rdma.port.info", infiniBand.On(), fmt.Sprint("rdma.port.lid=", lid))
			points.One(t, "rdma.port.info", roce.On(), "network.interface.name="+roce.Interface)
		})
	}
}

func assertEqualsKernel(t *testing.T, points harness.Points, adapter *lab.Adapter, hardware map[string]int64, physical bool) {
	t.Helper()
	require.GreaterOrEqual(t, len(hardware), 31)
	for name, want := range hardware {
		assert.Equal(t, want, kernelCounter(points, name).One(t, "").Int, "%s of %s", name, adapter.Name)
	}
	files := sysfsCounters(t, adapter)
	for name, want := range files {
		if physical || strings.HasSuffix(name, "_data") || strings.HasSuffix(name, "_packets") {
			assert.Equal(t, want, kernelCounter(points, name).One(t, "").Int, "%s of %s", name, adapter.Name)
		} else {
			assert.Empty(t, kernelCounter(points, name), "the physical port's errors are reported on the parent alone")
		}
	}
	assert.Equal(t, map[string]int64{"receive": 4 * files["port_rcv_data"], "transmit": 4 * files["port_xmit_data"]},
		valuesBy(t, points.Find("rdma.port.io"), "network.io.direction"))
	assert.Equal(t, map[string]int64{"receive": files["port_rcv_packets"], "transmit": files["port_xmit_packets"]},
		valuesBy(t, points.Find("rdma.port.packets"), "network.io.direction"))

	for metric, file := range map[string]string{"rdma.port.state": "state", "rdma.port.physical_state": "phys_state"} {
		assert.Regexp(t, fmt.Sprintf("^%d:", points.One(t, metric).Int), sysfsText(t, adapter, "ports/1/"+file))
	}
	assert.Regexp(t, fmt.Sprintf("^%d Gb/sec", points.One(t, "rdma.port.speed").Int*8/1e9), sysfsText(t, adapter, "ports/1/rate"))
	assert.Subset(t, points.One(t, "rdma.device.info").Attrs, harness.Attrs{
		"rdma.device.driver":           "mlx5_core",
		"rdma.device.pci_address":      adapter.Address,
		"rdma.device.firmware_version": sysfsText(t, adapter, "fw_ver"),
		"rdma.device.board_id":         sysfsText(t, adapter, "board_id"),
		"rdma.device.node_guid":        sysfsText(t, adapter, "node_guid"),
	})
}

func testStatisticsEqualEthtool(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := lab.AddAdapter(t, 1, lab.Ethernet, 1)
	fillControls(t, adapter, "ethtool/*", 1000)
	want := map[string]float64{}
	for line := range strings.Lines(lab.Sh(t, "ethtool -S %s", adapter.Interface)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		want[name], _ = strconv.ParseFloat(text, 64) // The heading has no value.
	}

	points := sink.Next().Find("", adapter.On(), "network.interface.name="+adapter.Interface)
	for statistic, query := range map[string][]string{
		"rx_vport_rdma_unicast_bytes":     {"rdma.rx_vport_rdma_unicast_bytes"},
		"tx_vport_rdma_multicast_packets": {"rdma.tx_vport_rdma_multicast_packets"},
		"rx_prio3_pause":                  {"rdma.pfc.pause.frames", received},
		"tx_prio3_pause":                  {"rdma.pfc.pause.frames", transmitted},
		"rx_prio5_discards":               {"rdma.pfc.discards", received, "rdma.priority=5"},
		"rx_corrected_bits_phy":           {"rdma.phy.corrected_bits"},
		"rx_crc_errors_phy":               {"rdma.phy.errors", "error.type=crc"},
		"rx_symbol_err_phy":               {"rdma.phy.errors", "error.type=symbol"},
		"link_down_events_phy":            {"rdma.phy.link_downs"},
		"rx_err_lane_2_phy":               {"rdma.ethtool.counter", "rdma.counter.name=rx_err_lane_2_phy"},
	} {
		assert.InEpsilon(t, want[statistic], points.One(t, query[0], query[1:]...).Value, 1e-9, statistic)
	}
	assert.InEpsilon(t, want["rx_prio3_pause_duration"]/1e6, points.One(t, "rdma.pfc.pause.time", received).Value, 1e-9)
	assert.Zero(t, adapter.Functions[0].Commands(lab.AnyEthtool), "virtual functions are not asked by default")

	// Turning PFC on for another priority moves every later statistic in the list.
	adapter.Set("pfc", 1<<1|1<<3)
	pauses := sink.Next().Find("rdma.pfc.pause.frames", adapter.On(), received)
	assert.Equal(t, []string{"1", "3"}, pauses.Values("rdma.priority"))
	assert.InEpsilon(t, want["rx_prio3_pause"], pauses.One(t, "", "rdma.priority=3").Value, 1e-9)
}

func testPCIe(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := lab.AddAdapter(t, lab.AERSlot, lab.InfiniBand, 0)
	adapter.Set("pcie/lanes", 8)
	adapter.Set("pcie/generation", 3)
	// This is the kernel's struct aer_error_inj, for one corrected error of the receiver.
	injection := make([]byte, 32)
	injection[0] = lab.AERSlot
	binary.LittleEndian.PutUint32(injection[8:], 1)
	lab.Sh(t, "modprobe aer_inject")
	require.NoError(t, os.WriteFile("/dev/aer_inject", injection, 0))
	harness.Eventually(t, "the kernel to count the error", func() bool {
		return strings.HasSuffix(sysfsText(t, adapter, "device/aer_dev_correctable"), "TOTAL_ERR_COR 1")
	})

	points := sink.Next().Find("", adapter.On())
	for metric, file := range map[string]string{"rdma.pcie.lanes": "current_link_width", "rdma.pcie.lanes.limit": "max_link_width"} {
		assert.Equal(t, sysfsText(t, adapter, "device/"+file), strconv.FormatInt(points.One(t, metric).Int, 10))
	}
	for metric, file := range map[string]string{"rdma.pcie.speed": "current_link_speed", "rdma.pcie.speed.limit": "max_link_speed"} {
		assert.Equal(t, sysfsText(t, adapter, "device/"+file), fmt.Sprintf("%.1f GT/s PCIe", points.One(t, metric).Value/1e9))
	}
	assert.Equal(t, map[string]int64{"correctable": 1, "nonfatal": 0, "fatal": 0}, valuesBy(t, points.Find("rdma.pcie.errors"), "error.type"))
	assert.Zero(t, points.One(t, "rdma.port.status", "rdma.port.condition=degraded").Int, "the limits of an emulated root port prove nothing")
}

// assertEndedOnce checks that each of the series got one point that ends it, in the scrapes from first on.
func assertEndedOnce(t *testing.T, sink *harness.Sink, first int, series harness.Points) {
	t.Helper()
	require.NotEmpty(t, series)
	ends := map[string]int{}
	for i := first; i < sink.Count(); i++ {
		for _, name := range seriesOf(sink.EndedAt(i)) {
			ends[name]++
		}
	}
	wrong := slices.DeleteFunc(seriesOf(series), func(name string) bool { return ends[name] == 1 })
	if len(wrong) > 0 {
		t.Errorf("%d of %d series did not end exactly once; %s ended %d times", len(wrong), len(series), wrong[0], ends[wrong[0]])
	}
}

func testSeriesEnd(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 0)
	holder := adapter.Hold(lab.Holder{Name: "ending", QueuePairs: 1})
	connected := sink.Next().Find(queuePairCount, "rdma.queue_pair.state=RTS")
	first := sink.Count()

	holder.Signal(syscall.SIGUSR1)
	workload := sink.WaitValue(1, queuePairCount, "rdma.queue_pair.state=ERR").Find("", "rdma.workload.name=ending")
	assertEndedOnce(t, sink, first, connected) // The queue pair is never in two states at once.

	holder.Stop()
	awaitNone(sink, "rdma.workload.name=ending")
	sink.Next()
	assertEndedOnce(t, sink, first, append(connected, workload...))
	for i := first; i < sink.Count(); i++ {
		assert.Empty(t, sink.EndedAt(i).Find("", adapter.On(), "!rdma.workload.kind"), "the device's own series go on")
	}
}

// From Linux 6.10 the kernel lists such queue pairs only if it is asked for the driver's details.
func testDriverTypeQueuePairs(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 0)
	adapter.Hold(lab.Holder{Name: "efa", QueuePairs: 3, DriverType: true})
	require.Empty(t, lab.Sh(t, "rdma resource show qp"))

	points := sink.Next().Find("", adapter.On())
	assert.EqualValues(t, 3, points.One(t, "rdma.device.object.count", "rdma.object.type=qp").Int)
	assert.EqualValues(t, 3, points.One(t, queuePairCount, "rdma.workload.name=efa", "rdma.queue_pair.state=RTS").Int)
}

// addAdapterWithSets returns an adapter whose counter sets begin with a value in every counter.
func addAdapterWithSets(t *testing.T, start int64) *lab.Adapter {
	t.Helper()
	adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 0)
	adapter.BindCounterSets()
	adapter.Set("sets/start", start)
	return adapter
}

func testSetsEqualTheKernel(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := addAdapterWithSets(t, 0)
	adapter.Hold(lab.Holder{Name: "single", QueuePairs: 2})
	adapter.Hold(lab.Holder{Name: "threaded", QueuePairs: 1, Threads: 2})
	for id := range int64(3) {
		fillControls(t, adapter, fmt.Sprintf("sets/%d/*_*", id+1), (id+1)*1000)
	}
	var sets []map[string]any
	require.NoError(t, json.Unmarshal([]byte(lab.Sh(t, "rdma -j statistic qp show")), &sets))
	require.Len(t, sets, 3)
	port := lab.Statistics(t)[adapter.Name]

	points := sink.Next().Find("", adapter.On())
	for workload, own := range map[string][]map[string]any{"single": sets[:1], "threaded": sets[1:]} {
		want := map[string]int64{}
		for _, set := range own {
			for name := range port {
				value, listed := set[name].(float64)
				require.True(t, listed, name)
				want[name] += int64(value)
			}
		}
		assert.Equal(t, want, valuesBy(t, points.Find(setCounter, "rdma.workload.name="+workload), "rdma.counter.name"), workload)
	}
	for name, want := range port {
		assert.Equal(t, want, kernelCounter(points, name).One(t, "").Int, "the port's %s includes the sets'", name)
	}
}

// assertNoReset checks that no cumulative series of a device falls or starts anew, in the scrapes from first on.
func assertNoReset(t *testing.T, sink *harness.Sink, first int, adapter *lab.Adapter) {
	t.Helper()
	names := lab.Statistics(t)[adapter.Name]
	require.NotEmpty(t, names)
	last := map[string]harness.Point{}
	for i := first; i < sink.Count(); i++ {
		points := sink.At(i).Find("", adapter.On())
		for name := range names {
			for _, point := range kernelCounter(points, name) {
				if before, seen := last[name]; seen {
					require.GreaterOrEqual(t, point.Int, before.Int, "%s fell", name)
					require.Equal(t, before.Start, point.Start, "%s started anew", name)
				}
				last[name] = point
			}
		}
	}
	require.Len(t, last, len(names))
}

// The kernel adds up a port's live sets, and then those that have ended. A set
// that ends in between is counted twice, so the next read is lower.
func testSetEndsDuringARead(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := addAdapterWithSets(t, 100)
	leaving := adapter.Hold(lab.Holder{Name: "leaving", QueuePairs: 1})
	adapter.Hold(lab.Holder{Name: "staying", QueuePairs: 1})
	sink.WaitValue(200, "rdma.out_of_buffer", adapter.On())
	first := sink.Count() - 1

	t.Cleanup(func() { adapter.Set("sets/2/hang", 0) })
	adapter.Set("sets/2/hang", 1)
	adapter.AwaitHungCommand()
	leaving.Stop()
	adapter.Set("sets/2/hang", 0)
	sink.Next()
	adapter.Set("sets/2/*_*", 1000)
	sink.Wait("the counters to rise again", func(points harness.Points) bool {
		return slices.ContainsFunc(points.Find("rdma.rx_write_requests", adapter.On()), func(p harness.Point) bool { return p.Int >= 1100 })
	})
	assertNoReset(t, sink, first, adapter)
}

// The kernel leaves a set that it cannot query out of the port's total, and reports no error.
func testSetFails(t *testing.T, sink *harness.Sink) {
	t.Helper()
	adapter := addAdapterWithSets(t, 100)
	adapter.Set("hw_counters/out_of_buffer", 7)
	adapter.Hold(lab.Holder{Name: "job", QueuePairs: 1})
	sink.WaitValue(107, "rdma.out_of_buffer", adapter.On())
	first := sink.Count() - 1

	adapter.Fail(lab.SetCounters)
	require.EqualValues(t, 7, lab.Statistics(t)[adapter.Name]["out_of_buffer"])
	sink.Next()
	adapter.Heal()
	adapter.Set("sets/1/out_of_buffer", 105)
	sink.WaitValue(105, setCounter, "rdma.counter.name=out_of_buffer")
	assert.EqualValues(t, 112, sink.Next().One(t, "rdma.out_of_buffer", adapter.On()).Int, "the set is not counted again")
	assertNoReset(t, sink, first, adapter)
}

// Each job's set has the id of the one before and higher values, so it looks like the same set.
func testSetIDIsReused(t *testing.T, collector *harness.Collector, sink *harness.Sink) {
	t.Helper()
	const counter = "rdma.counter.name=out_of_buffer"
	adapter := addAdapterWithSets(t, 100)
	holder := adapter.Hold(lab.Holder{Name: "first", QueuePairs: 1})
	sink.WaitValue(100, setCounter, counter, "rdma.workload.name=first")

	// The kernel gives no pid for a set whose thread has exited.
	for i, next := range []lab.Holder{
		{Name: "second", QueuePairs: 1},
		{Name: "third", QueuePairs: 1, Threads: 1},
		{Name: "fourth", QueuePairs: 1, Threads: 1},
	} {
		want := int64(i+2) * 100
		betweenScrapes(t, collector, func() {
			holder.Stop()
			adapter.Set("sets/start", want)
			holder = adapter.Hold(next)
		})
		require.Equal(t, adapter.Controls("sets/1"), adapter.Controls("sets/[0-9]*"))
		assert.Equal(t, want, sink.Next().One(t, setCounter, counter, "rdma.workload.name="+next.Name).Int, next.Name)
	}
}
