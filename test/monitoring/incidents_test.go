//go:build lab || linux

package monitoring_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	halfSpeed = "200 Gb/sec (2X NDR)"
	fullSpeed = "400 Gb/sec (4X NDR)"
	// unknownSpeed is what mlx5 shows on Ethernet when it does not know the speed.
	unknownSpeed = "40 Gb/sec (4X QDR)"

	isSlow = "is slower than it should be"
	isOdd  = "differs from the host's other ports of its kind"
)

// TestIncidents follows each incident from a host's files, through the built
// collector and Prometheus, to the text of its alert. Each has a host of its own.
// The incidents that need a kernel are in package lab.
func TestIncidents(t *testing.T) {
	harness.Binary(t)
	target := harness.FreeAddress(t)
	prometheus := harness.StartAlerting(t, interval,
		fmt.Sprintf("scrape_configs: [{job_name: rdma, honor_labels: true, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", target))

	// The incidents mostly wait, so all run at once. t.Parallel would run one for each core.
	var running sync.WaitGroup
	for name, incident := range map[string]func(*node){
		"restart-pushed":       faultsOutlastTheCollector,
		"restart-scraped":      func(n *node) { n.listen = target; faultsOutlastTheCollector(n) },
		"reboot":               worseAfterReboot,
		"first-boot-slow":      oneOfEightIsSlow,
		"first-boot-down":      oneOfEightIsDown,
		"receive-errors":       receiveErrors,
		"short-outages":        shortOutages,
		"bond":                 bondLosesAndRegainsMember,
		"pcie-uplink":          uplinkTrainsLow,
		"hgx-b200":             healthyB200,
		"qemu-guest":           healthyGuest,
		"given-back":           functionGivenBack,
		"connectx8-roce":       planeIsPulled,
		"connectx8-infiniband": xdrCableIsPulled,
		"socket-direct":        socketDirectCableIsPulled,
		"subnet-manager":       subnetManagerRestarts,
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) { incident(newNode(t, prometheus, name)) })
		})
	}
	running.Wait()
}

func faultsOutlastTheCollector(n *node) {
	adapters := n.adapters(3)
	n.start()
	adapters[0].Down(1)
	adapters[1].Set("ports/1/rate", halfSpeed)
	adapters[2].Set("ports/1/counters/link_downed", "3")
	standing := func() []harness.Alert {
		return []harness.Alert{
			n.alerts("RDMAPortDown", "mlx5_0 port 1", "is down", "no_link", "check the cable and the switch port"),
			n.alerts("RDMAPortDegraded", "mlx5_1 port 1", isSlow, "speed", "check the cable and the switch port's settings"),
			n.alerts("RDMAPortFlapping", "mlx5_2 port 1", "is flapping", "falls", "reseat or replace the cable"),
		}
	}
	before := standing()

	n.collector.Reload(n.config())
	n.collector.Stop()
	if n.listen != "" {
		n.WaitQuery("absent("+n.Series("rdma_port_fault")+" offset 1s) and absent("+n.Series("rdma_port_fault")+")", 1)
	}
	n.start()
	assert.Equal(n.t, before, standing(), "the alerts have neither ended nor changed")

	adapters[0].Port(1)
	adapters[1].Set("ports/1/rate", fullSpeed)
	n.Await("the repairs to end their alerts", func() bool { return len(n.Active()) == 1 })
	assert.Equal(n.t, []string{"RDMAPortDegraded mlx5_1", "RDMAPortDown mlx5_0", "RDMAPortFlapping mlx5_2"}, n.History())
}

// neverUsed takes a port down, and leaves no sign that it has been up since the boot.
func neverUsed(d *hosttest.Device) {
	port := d.Down(1)
	for counter := range strings.FieldsSeq(`port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets
		unicast_rcv_packets unicast_xmit_packets multicast_rcv_packets multicast_xmit_packets`) {
		port.Set("counters/"+counter, "0")
	}
}

func worseAfterReboot(n *node) {
	adapters := n.adapters(8)
	n.start()
	n.collector.Stop()
	n.bootedAgo(10 * time.Minute)
	adapters[3].Set("ports/1/rate", halfSpeed)
	neverUsed(adapters[5])
	n.start()
	n.alerts("RDMAPortDegraded", "mlx5_3 port 1", isSlow, "speed", "check the cable")
	n.alerts("RDMAPortDown", "mlx5_5 port 1", "is down", "no_link", "check the cable")
	n.onlyFired("RDMAPortDegraded mlx5_3", "RDMAPortDown mlx5_5")
}

// With nothing remembered, the other adapters are the only evidence.
func oneOfEightIsSlow(n *node) {
	n.adapters(8)[3].Set("ports/1/rate", halfSpeed)
	n.start()
	n.alerts("RDMAPortMismatched", "mlx5_3 port 1", isOdd, "speed", "check the cable")
	n.onlyFired("RDMAPortMismatched mlx5_3")
}

func oneOfEightIsDown(n *node) {
	neverUsed(n.adapters(8)[5])
	n.start()
	n.alerts("RDMAPortMismatched", "mlx5_5 port 1", isOdd, "no_link", "check the cable")
	n.onlyFired("RDMAPortMismatched mlx5_5")
}

func receiveErrors(n *node) {
	adapter := n.MLX5("mlx5_0")
	n.health = "flap_window: 2m" // Errors that are two seconds apart are then separate bursts.
	n.start()
	count := 0
	n.Await("errors that keep coming to be a fault", func() bool {
		count += 10
		adapter.Set("ports/1/counters/port_rcv_errors", strconv.Itoa(count))
		return n.total("rdma_port_fault") == 1
	})
	assert.Positive(n.t, n.total("rdma_port_errors_total"))
	n.alerts("RDMASymbolErrors", "mlx5_0 port 1", "keeps receiving damaged data", "receive_errors", "clean or replace the cable")
	n.onlyFired("RDMASymbolErrors mlx5_0")
}

// An outage of 8 s every 5.5 minutes is over between two scrapes, and no window of
// 10 minutes has three of them. Here a window is 8 s.
func shortOutages(n *node) {
	const window = 8 * time.Second
	n.health = fmt.Sprint("flap_window: ", window)
	adapter := n.MLX5("mlx5_0")
	n.start()
	for falls := 1; falls <= 3; falls++ {
		if falls > 1 {
			n.Outlast(window * 55 / 100)
			assert.Empty(n.t, n.Active(), "before fall %d", falls)
		}
		adapter.Set("ports/1/counters/link_downed", strconv.Itoa(falls))
	}
	n.alerts("RDMAPortFailing", "mlx5_0 port 1", "works, but is going bad", "falls", "reseat or replace the cable")
	assert.Equal(n.t, []string{"RDMAPortFailing mlx5_0"}, n.History())
}

// The bond shows a made-up rate while its first member is down, and that is above its real one.
func bondLosesAndRegainsMember(n *node) {
	const rate = "25 Gb/sec (1X EDR)"
	bond, members := n.Bond("mlx5_bond_0")
	bond.Set("ports/1/rate", rate)
	members[0].Set("speed", "25000")
	members[1].Set("speed", "25000")
	n.start()

	members[0].Set("carrier", "0").Set("carrier_down_count", "1").Set("speed", "-1").Set("bonding_slave/mii_status", "down")
	bond.Set("ports/1/rate", unknownSpeed)
	alert := n.alerts("RDMAPortDegraded", "mlx5_bond_0 port 1", isSlow, "bond_member", "check that member's cable")
	assert.Contains(n.t, alert.Annotations.Description, "Seen: the bond's member eth0 is down.")

	bond.Set("ports/1/rate", rate)
	members[0].Set("speed", "25000").Set("carrier", "1").Set("bonding_slave/mii_status", "up")
	n.Resolved()
	n.onlyFired("RDMAPortDegraded mlx5_bond_0")
	assert.Empty(n.t, n.Active())
	assert.Empty(n.t, n.Query(n.Series("rdma_port_fault")))
}

func uplinkTrainsLow(n *node) {
	_, uplink := n.BehindSwitch("mlx5_0")
	uplink.Set("current_link_speed", "16.0 GT/s PCIe")
	n.start()
	n.alerts("RDMAPortDegraded", "mlx5_0 port 1", isSlow, "pcie", "reseat the adapter")
	n.onlyFired("RDMAPortDegraded mlx5_0")
}

// The four functions that manage the NVSwitches are slower than the eight adapters,
// and refuse to give their error counters.
func healthyB200(n *node) {
	// The loopback interface has no speed, and refuses in the same way.
	const refusing = "/sys/class/net/lo/speed"
	if _, err := os.ReadFile(refusing); !errors.Is(err, syscall.EINVAL) {
		n.t.Skipf("reading %s gives %v, and not EINVAL", refusing, err)
	}
	adapters := n.adapters(12)
	for _, manager := range adapters[8:] {
		manager.Set("board_id", "MT_0000001121").Set("ports/1/rate", "100 Gb/sec (2X HDR)")
		for counter := range strings.FieldsSeq(`VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery
			local_link_integrity_errors port_rcv_constraint_errors port_rcv_errors port_rcv_remote_physical_errors
			port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_discards port_xmit_wait symbol_error`) {
			file := filepath.Join("ports/1/counters", counter)
			require.NoError(n.t, os.Symlink(refusing, filepath.Join(manager.Remove(file).Path, file)))
		}
	}
	n.start()
	n.staysHealthy()
	assert.Len(n.t, n.Query(n.Series("rdma_symbol_error_total")), 8)
}

func healthyGuest(n *node) {
	adapter := n.PassedThrough("mlx5_0")
	n.start()
	n.staysHealthy()

	// The same figures are a fault in a real slot.
	n.collector.Stop()
	adapter.Slot().Set("vendor", "0x8086")
	n.start()
	n.alerts("RDMAPortDegraded", "mlx5_0 port 1", isSlow, "pcie", "reseat the adapter")
}

// The host-device plugin leaves the interface set down when its pod ends.
func functionGivenBack(n *node) {
	adapter, iface := n.RoCE("mlx5_0", "eth0")
	n.start()
	iface.Set("flags", "0x1002").Set("carrier_down_count", "1")
	adapter.Down(1).Set("phys_state", "3: Disabled")
	n.WaitQuery(n.Series("rdma_port_up")+" == 0", 1)
	n.staysHealthy()
}

// receives gives the ports the same count of received words, and returns it in bytes.
func receives(d *hosttest.Device, words int, ports ...int) float64 {
	for _, port := range ports {
		d.Set(fmt.Sprintf("ports/%d/counters/port_rcv_data", port), strconv.Itoa(words))
	}
	return float64(4 * words)
}

func (n *node) received() float64 {
	return n.total("rdma_port_io_bytes_total", "network_io_direction=receive")
}

func planeIsPulled(n *node) {
	adapter, planes := n.MultiPlane("mlx5_0")
	bytes := receives(adapter, 1000, hosttest.Planes[:]...)
	n.start()
	assert.InDelta(n.t, bytes, n.received(), 0)

	adapter.Down(hosttest.Planes[0])
	planes[0].Set("carrier", "0").Set("carrier_down_count", "1").Set("speed", "-1")
	for _, port := range hosttest.Planes {
		adapter.Set(fmt.Sprintf("ports/%d/rate", port), unknownSpeed)
	}
	n.alerts("RDMAPortDown", "mlx5_0 port 3", "is down", "no_link", "check the cable")
	n.onlyFired("RDMAPortDown mlx5_0")
}

func xdrCableIsPulled(n *node) {
	adapter := n.MLX5("mlx5_0")
	planes := adapter.SubDevice("smi0")
	bytes := receives(adapter, 4000, 1)
	receives(planes, 1000, 1, 2, 3, 4)
	n.start()
	assert.InDelta(n.t, bytes, n.received(), 0)

	for port := 1; port <= 4; port++ {
		planes.Down(port)
	}
	adapter.Down(1)
	n.alerts("RDMAPortDown", "mlx5_0 port 1", "is down", "no_link", "check the cable")
	n.onlyFired("RDMAPortDown mlx5_0")
}

func socketDirectCableIsPulled(n *node) {
	both := n.SocketDirect("mlx5_0", "mlx5_1")
	n.start()
	both[1].Down(1)
	both[0].Down(1)
	n.alerts("RDMAPortDown", "mlx5_0 port 1", "is down", "no_link", "check the cable")
	n.onlyFired("RDMAPortDown mlx5_0")
}

// The port keeps its physical link. It leaves the active state often enough to be
// flapping, if those were falls.
func subnetManagerRestarts(n *node) {
	adapter := n.MLX5("mlx5_0")
	n.start()
	for range 3 {
		adapter.Set("ports/1/state", "2: INIT")
		alert := n.alerts("RDMAPortDown", "mlx5_0 port 1", "is down", "no_subnet_manager", "check that the subnet manager is running")
		assert.NotContains(n.t, alert.Annotations.Description, "cable")
		adapter.Set("ports/1/state", "4: ACTIVE")
		n.Resolved()
	}
	assert.Equal(n.t, []string{"RDMAPortDown mlx5_0"}, n.History())
}
