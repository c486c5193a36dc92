//go:build lab

package lab_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const onHost = "!rdma.workload.kind"

func TestVirtualFunctionChangesHands(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true, Setup: exclusiveGuest.Setup}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		t.Run("traffic", testEachOwnerHasItsOwnTraffic)
		t.Run("GIDs", testGIDsOfAPod)
		t.Run("out of view", testFunctionOutOfView)
	})
}

// traffic is a device whose received words and packets rise together.
type traffic struct {
	t       *testing.T
	adapter *lab.Adapter
	total   int64
}

func (tr *traffic) add(amount int64) {
	tr.total += amount
	tr.adapter.Set("counters/port_rcv_data", tr.total)
	tr.adapter.Set("counters/port_rcv_packets", tr.total)
}

// assertCredited checks what a scrape credits to the device's owner, and returns the start of that count.
func (tr *traffic) assertCredited(points harness.Points, owner string, want int64) time.Time {
	tr.t.Helper()
	points = points.Find("", tr.adapter.On())
	bytes, packets := points.One(tr.t, "rdma.port.io", received, owner), points.One(tr.t, "rdma.port.packets", received, owner)
	assert.Len(tr.t, points.Find("rdma.port.io", received), 1, "the device has one owner")
	assert.Equal(tr.t, 4*want, bytes.Int, "bytes of %s", owner)
	assert.Equal(tr.t, want, packets.Int, "packets of %s", owner)
	assert.Equal(tr.t, bytes.Start, packets.Start)
	assert.Equal(tr.t, tr.total, points.One(tr.t, "rdma.port_rcv_data").Int, "the kernel's counter stays raw")
	return bytes.Start
}

// assertNewOwner checks that the owner's count begins at 0 and after a time, and then rises with the traffic.
func (tr *traffic) assertNewOwner(sink *harness.Sink, owner string, after time.Time, amount int64) harness.Points {
	tr.t.Helper()
	sink.WaitPoint("rdma.port.io", tr.adapter.On(), owner)
	start := tr.assertCredited(sink.Next(), owner, 0)
	assert.WithinRange(tr.t, start, after, time.Now(), "the start of %s", owner)

	tr.add(amount)
	points := sink.Next()
	assert.Equal(tr.t, start, tr.assertCredited(points, owner, amount))
	return points.Find("", tr.adapter.On())
}

func testEachOwnerHasItsOwnTraffic(t *testing.T) {
	function := &traffic{t: t, adapter: lab.AddAdapter(t, 1, lab.InfiniBand, 1).Functions[0]}
	function.add(1_000_000)
	began := time.Now()
	collector, sink := harness.Run(t, unhurried)
	host := function.assertNewOwner(sink, onHost, began, 100)

	// Nobody can tell who sent what passes between the two scrapes around a move.
	var pod sandbox
	betweenScrapes(t, collector, func() {
		pod = startSandboxes(t, function.adapter.Name)[0]
		function.add(10_000)
	})
	onPod := "k8s.pod.uid=" + pod.uid
	function.assertNewOwner(sink, onPod, host[0].Time, 200)
	assertEndedOnce(t, sink, 0, host)

	collector.Stop()
	function.add(20_000)
	began = time.Now()
	collector, sink = harness.Run(t, unhurried)
	inPod := function.assertNewOwner(sink, onPod, began, 300)

	betweenScrapes(t, collector, func() {
		function.add(30_000)
		pod.Stop()
		awaitReturn(t, 2)
	})
	function.assertNewOwner(sink, onHost, inPod[0].Time, 400)
	assertEndedOnce(t, sink, 0, inPod)
	assert.Empty(t, sink.Events())
}

// NVIDIA's driver stack shows a RoCE GID only to a thread in the network namespace of its interface.
func testGIDsOfAPod(t *testing.T) {
	function := lab.AddAdapter(t, 2, lab.Ethernet, 1).Functions[0]
	function.Set("port/private_gids", 1)
	const zero = "0000:0000:0000:0000:0000:0000:0000:0000"
	require.NotEqual(t, zero, sysfsText(t, function, "ports/1/gids/0"))
	require.Equal(t, zero, lab.Sh(t, "unshare --net cat /sys/class/infiniband/%s/ports/1/gids/0", function.Name))

	pod := startSandboxes(t, function.Name)[0]
	lab.Sh(t, `ip link set %[1]s netns %[2]d
		nsenter --net --target %[2]d sh -ec 'ip link set %[1]s up; ip address add 10.7.0.1/24 dev %[1]s'`, function.Interface, pod.PID())
	_, sink := harness.Run(t, unhurried)
	gids := sink.At(1).Find("rdma.port.gid.info", function.On(), "k8s.pod.uid="+pod.uid)
	assert.Contains(t, gids.Values("rdma.port.gid"), "::ffff:10.7.0.1")
}

// Without privileges the collector cannot look into a pod. A function that is there is not removed.
func testFunctionOutOfView(t *testing.T) {
	adapter := lab.AddAdapter(t, 3, lab.InfiniBand, 1)
	function := adapter.Functions[0]
	_, sink := harness.Run(t, unhurried, asNobodyWith())
	sink.WaitPoint("rdma.port.up", function.On())

	startSandboxes(t, function.Name)
	moved := time.Now()
	sink.Wait("the end of the 30 s that a device has to come back", func(points harness.Points) bool {
		up := points.Find("rdma.port.up", adapter.On())
		return len(up) == 1 && up[0].Time.Sub(moved) > 35*time.Second
	})
	assert.Empty(t, sink.Next().Find("", function.On()))
	assert.Empty(t, sink.Events())

	lab.Sh(t, "echo 0 >/sys/bus/pci/devices/%s/sriov_numvfs", adapter.Address)
	sink.WaitEvent("rdma.device.removed", function.On())
}
