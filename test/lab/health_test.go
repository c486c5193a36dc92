//go:build lab

package lab_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

func TestLinkHealth(t *testing.T) {
	lab.OnEachKernel(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		t.Run("ethtool", testEthtool)
		t.Run("reload", testReloadedDevice)
		t.Run("flap", testFlapUnderAJob)
	})
}

func testFlapUnderAJob(t *testing.T) {
	const rxe0 = "rdma.device.name=rxe0"
	slurm := lab.Sh(t, `start_slurm >/dev/null 2>&1; echo "$SLURM_CONF"`)
	// The pair that talks dies with the link. The third program keeps the job on the port.
	srun := lab.Background(t, `SLURM_CONF=%s exec srun sh -c 'echo "job=$SLURM_JOB_ID"
		ping="ibv_rc_pingpong -e -g 1 -n 100000000"
		$ping -d rxe0 -p 19000 & $ping -d rxe0 -p 19001 &
		until ss -Hltn sport 19001 | grep -q .; do sleep 0.2; done
		$ping -d rxe1 -p 19001 127.0.0.1; wait'`, slurm)
	job := "slurm_job/" + strings.TrimPrefix(srun.WaitLog("job="), "job=")

	collector, sink := harness.Run(t, "collection_interval: 1s\nhealth: {flap_window: 20s, flap_count: 2}")
	sink.WaitPoint("rdma.workload.queue_pair.count", rxe0, "rdma.workload.kind=slurm_job", "rdma.queue_pair.state=RTS")
	require.Empty(t, sink.Events())
	status := func(value float64, condition string) {
		sink.WaitValue(value, "rdma.port.status", rxe0, "rdma.port.condition="+condition)
	}

	lab.Sh(t, "ip link set v1 down") // rxe0 loses its carrier,
	down := sink.WaitEvent("rdma.port.down", rxe0)
	assert.Equal(t, plog.SeverityNumberError, down.Severity)
	status(1, "down")
	lab.Sh(t, "ip link set v0 down") // and link_downed rises again in the same outage.
	sink.Next()
	lab.Sh(t, "ip link set v1 up; ip link set v0 up")
	up := sink.WaitEvent("rdma.port.up", rxe0)
	status(0, "down")
	require.GreaterOrEqual(t, lab.Statistics(t)["rxe0"]["link_downed"], int64(2))
	assert.Len(t, sink.Events().Find("", rxe0), 2, "one outage is one down and one up")

	// These falls are too short for the state to show, and a burst of them counts once.
	collector.Await("the link to be flapping", func() bool {
		lab.Sh(t, "for _ in 1 2 3 4 5; do echo link set v1 down; echo link set v1 up; done | ip -batch -")
		sink.Next()
		return len(sink.Events().Find("rdma.port.flapping", rxe0)) > 0
	})
	flapping := sink.WaitEvent("rdma.port.flapping", rxe0)
	status(1, "flapping")
	for _, event := range []harness.Event{down, up, flapping} {
		t.Log(event.Body)
		assert.Contains(t, event.Attrs["rdma.workloads"], strconv.Quote(job), event.Name)
		assert.Contains(t, event.Body, job)
	}

	sink.WaitEvent("rdma.port.recovered", rxe0, "rdma.port.condition=flapping")
	statuses := sink.Next().Find("rdma.port.status", rxe0)
	require.Subset(t, statuses.Values("rdma.port.condition"), []string{"down", "flapping", "unresponsive"})
	for _, point := range statuses {
		assert.Zero(t, point.Int, point)
	}
	assert.Len(t, sink.Events().Find("rdma.port.flapping", rxe0), 1)
	assert.Empty(t, collector.Warnings())
}

func testReloadedDevice(t *testing.T) {
	lab.AddPair(t, 1)
	_, sink := harness.Run(t, "")
	sink.Next()
	lab.Sh(t, "rdma dev set rxe2 name renamed")
	sink.WaitPoint("rdma.port.up", "rdma.device.name=renamed")
	lab.Sh(t, "rdma link delete rxe3; rdma link add rxe3 type rxe netdev v3")
	sink.WaitEvent("rdma.device.added")
	sink.Next()

	var got []string
	for _, event := range sink.Events() {
		got = append(got, event.Name+" "+event.Attrs["rdma.device.name"])
	}
	assert.Equal(t, []string{"rdma.device.removed rxe3", "rdma.device.added rxe3"}, got)
}

// A veth's statistic peer_ifindex is different on each, so it shows which was read.
func testEthtool(t *testing.T) {
	lab.Sh(t, `ip -batch - <<-END
			link add team type bond mode active-backup
			link add m0 type veth peer name p0
			link add m1 type veth peer name p1
			link set m0 master team
			link set m1 master team
			link set p0 up
			link set p1 up
			link set team up
			link add plain type dummy
			link set plain up
		END
		rdma link add bonded type rxe netdev team
		rdma link add plain type rxe netdev plain`)
	collector, sink := harness.Run(t, "ethtool: {extra_statistics: [peer_ifindex, 'rx_queue_*_drops']}",
		harness.Under("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"))

	points := sink.Next()
	for iface, device := range map[string]string{"v0": "rxe0", "m0": "bonded", "m1": "bonded"} {
		got := points.One(t, "rdma.ethtool.counter", "rdma.device.name="+device, "network.interface.name="+iface, "rdma.counter.name=peer_ifindex")
		assert.Equal(t, lab.Sh(t, "ethtool -S %s | sed -n 's/.*peer_ifindex: //p'", iface), strconv.FormatInt(got.Int, 10))
	}
	assert.Empty(t, points.Find("rdma.ethtool.counter", "rdma.device.name=plain"))
	assert.EqualValues(t, 1, points.One(t, "rdma.port.up", "rdma.device.name=plain").Int)
	assert.EqualValues(t, 1, points.One(t, "rdma.source.up", "rdma.source.name=ethtool").Int)

	// More queues lengthen the list of statistics.
	assert.Empty(t, points.Find("rdma.ethtool.counter", "rdma.counter.name=rx_queue_1_drops"))
	lab.Sh(t, "ethtool -L m0 rx 2")
	sink.WaitPoint("rdma.ethtool.counter", "network.interface.name=m0", "rdma.counter.name=rx_queue_1_drops")
	assert.Empty(t, collector.Warnings())
}
