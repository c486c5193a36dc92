//go:build lab

package lab_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// A false alarm would hit a whole fleet, so this does what administrators and
// network plugins do to a host whose links are all good.
func TestHealthyHostRaisesNothing(t *testing.T) {
	t.Parallel()
	lab.Run(t, lab.Guest{SimNIC: true, Setup: exclusiveGuest.Setup}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		infiniBand, ethernet := lab.AddAdapter(t, 1, lab.InfiniBand, 2), lab.AddAdapter(t, 2, lab.Ethernet, 2)
		retired := lab.AddAdapter(t, 3, lab.Ethernet, 0)
		lab.AddAdapter(t, 4, lab.InfiniBand, 0).Unplug() // This spare port has never carried traffic.
		for _, used := range []*lab.Adapter{infiniBand, infiniBand.Functions[0], ethernet, ethernet.Functions[0], ethernet.Functions[1], retired} {
			used.Set("counters/port_rcv_packets", 1000)
		}
		lab.Sh(t, "ip link add on-rxe type dummy; ip link set on-rxe up; rdma link add rxe0 type rxe netdev on-rxe")
		collector, sink := harness.Run(t, unhurried)
		sink.At(1)

		// Each function goes to a pod and comes back.
		lent := ethernet.Functions[0]
		pods := startSandboxes(t, lent.Name, infiniBand.Functions[0].Name)
		lab.Sh(t, "ip link set %[1]s netns %[2]d; nsenter --net --target %[2]d ip link set %[1]s up", lent.Interface, pods[0].PID())
		sink.WaitValue(1, "rdma.port.up", lent.On(), "k8s.pod.uid="+pods[0].uid)
		for _, pod := range pods {
			pod.Stop()
		}
		sink.WaitPoint("rdma.port.up", lent.On(), "!k8s.pod.uid")

		// Interfaces go down and up, often enough to pass for flapping, and then stay down.
		for _, state := range []string{"down", "up", "down", "up", "down", "up", "down"} {
			lab.Sh(t, "for name in %s %s on-rxe; do echo link set $name %s; done | ip -batch -", ethernet.Functions[1].Interface, retired.Interface, state)
			sink.Next()
		}
		lab.Sh(t, "echo 0 >/sys/bus/pci/devices/%s/sriov_numvfs", infiniBand.Address)
		afterChanges := sink.Next()

		// A port gets a minute to come up, and only then could it be judged wrongly.
		settled := time.Now().Add(70 * time.Second)
		last := sink.Wait("every wait to be over", func(points harness.Points) bool { return len(points) > 0 && points[0].Time.After(settled) })
		require.Len(t, last.Find("rdma.port.status", "rdma.port.condition=down"), 7, "every port is judged")
		alarms := map[string]bool{}
		for i := range sink.Count() {
			for _, p := range append(sink.At(i).Find("rdma.port.status"), sink.At(i).Find("rdma.device.missing")...) {
				if p.Int != 0 {
					alarms[p.String()] = true
				}
			}
		}
		assert.Empty(t, alarms)
		for _, event := range sink.Events() {
			assert.False(t, strings.HasPrefix(event.Name, "rdma.port."), event.Body)
		}
		assertWarnedOnlyOfMoves(t, collector)
		const readErrors = "rdma.device.read_errors"
		assert.Equal(t, byDevice(t, afterChanges.Find(readErrors)), byDevice(t, last.Find(readErrors)), "no read goes on failing")

		ethernet.Unplug()
		sink.WaitEvent("rdma.port.down", ethernet.On(), "rdma.fault.reason=no_link")
	})
}
