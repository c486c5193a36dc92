package activity

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const unknown = -1

func job(id string) model.Workload { return model.Workload{Kind: model.KindSlurmJob, Key: id} }

// host takes a snapshot every ten seconds.
type host struct {
	*Tracker
	now     time.Time
	devices []*model.Device
	last    *model.Snapshot
}

func newHost() *host { return &host{Tracker: NewTracker(), now: time.Unix(1e9, 0)} }

func (h *host) plug(driver string, users ...string) *model.Device {
	d := &model.Device{Key: model.DeviceKey(len(h.devices)), Driver: driver}
	d.Ports = []model.Port{{Number: 1, State: model.Some(model.PortActive), LinkLayer: model.LinkEthernet}}
	zero := model.Some(model.Total{})
	d.Ports[0].Traffic[model.PacketsReceived], d.Ports[0].Traffic[model.PacketsSent], d.Ports[0].Sums[model.Timeouts] = zero, zero, zero
	for _, id := range users {
		d.Users = append(d.Users, model.Usage{Workload: job(id)})
	}
	h.devices = append(h.devices, d)
	return d
}

func carry(d *model.Device, flow model.Flow, packets int64) {
	d.Ports[0].Traffic[flow].Value.Value += packets
}

func connect(d *model.Device, user int) *model.Connection {
	d.QueuePairsListed = true
	d.Users[user].QueuePairs = []model.QueuePairCount{{Port: 1, Count: 1}}
	d.Users[user].Connections = []model.Connection{{Number: 17, Port: 1, Sent: 1<<24 - 1}}
	return &d.Users[user].Connections[0]
}

// idle scrapes, and returns each workload's idle seconds.
func (h *host) idle() (seconds []int) {
	h.now = h.now.Add(10 * time.Second)
	h.last = &model.Snapshot{Time: h.now}
	for _, d := range h.devices {
		h.last.Devices = append(h.last.Devices, *d)
		h.last.Devices[len(h.last.Devices)-1].Users = slices.Clone(d.Users)
	}
	h.AddMotion(h.last)
	h.AddImpairedTime(h.last)
	for _, a := range h.last.Activities {
		if seconds = append(seconds, int(a.Idle.Value.Seconds())); !a.Idle.Valid {
			seconds[len(seconds)-1] = unknown
		}
	}
	return seconds
}

func TestPortTellsOnlyOfItsOnlyUser(t *testing.T) {
	h := newHost()
	d := h.plug("mlx5_core", "1")
	assert.Equal(t, []int{unknown}, h.idle(), "one look says nothing")
	assert.Equal(t, []int{10}, h.idle())
	carry(d, model.PacketsSent, 1)
	assert.Equal(t, []int{0}, h.idle())
	assert.Equal(t, []int{10}, h.idle())

	d.Users = append(d.Users, model.Usage{Workload: job("2")})
	carry(d, model.PacketsReceived, 1)
	assert.Equal(t, []int{unknown, unknown}, h.idle())
	assert.Equal(t, []int{unknown, unknown}, h.idle())
	d.Users = d.Users[:1]
	assert.Equal(t, []int{20}, h.idle(), "the shared packets may have been its own")
}

func TestPortThatIsRecoveringFromALinkErrorStillCarriesData(t *testing.T) {
	h := newHost()
	d := h.plug("mlx5_core", "1")
	h.idle()
	d.Ports[0].State.Value = model.PortActiveDefer
	carry(d, model.PacketsReceived, 1)
	assert.Equal(t, []int{0}, h.idle())
}

func TestResendsAndManagementPacketsAreNoData(t *testing.T) {
	h := newHost()
	d := h.plug("mlx5_core", "1")
	d.Ports[0].LinkLayer = model.LinkInfiniBand
	h.idle()
	carry(d, model.PacketsReceived, 20)
	assert.Equal(t, []int{10}, h.idle())
	carry(d, model.PacketsSent, 500)
	d.Ports[0].Sums[model.Timeouts].Value.Value++
	assert.Equal(t, []int{20}, h.idle())
	carry(d, model.PacketsReceived, 500)
	assert.Equal(t, []int{0}, h.idle())
}

func TestFailedReadHidesTheIdleTimeButDoesNotResetIt(t *testing.T) {
	h := newHost()
	first, second := h.plug("mlx5_core", "1"), h.plug("mlx5_core", "1")
	h.idle()
	first.Ports[0].Traffic[model.PacketsReceived].Valid, first.Ports[0].Traffic[model.PacketsSent].Valid = false, false
	assert.Equal(t, []int{unknown}, h.idle())
	first.Ports[0].Traffic[model.PacketsReceived].Valid, first.Ports[0].Traffic[model.PacketsSent].Valid = true, true
	assert.Equal(t, []int{20}, h.idle())

	users := second.Users
	second.Users, second.FailedLists = nil, 1
	assert.Equal(t, []int{unknown}, h.idle(), "it may be busy on the device whose users are not known")
	second.Users, second.FailedLists = users, 0
	h.idle()
	assert.Equal(t, []int{10}, h.idle())
}

func TestQueuePairsTellJobsOnOnePortApart(t *testing.T) {
	h := newHost()
	d := h.plug("mlx5_core", "1", "2")
	h.plug("mlx5_core", "1", "2").QueuePairsListed = true // Both have only opened this one.
	first, second := connect(d, 0), connect(d, 1)
	h.idle()
	for name, change := range map[string]func(){
		"wraps":               func() { first.Sent = (first.Sent + 5000) % (1 << 24) },
		"wraps almost whole":  func() { first.Sent = (first.Sent - 1<<13) % (1 << 24) },
		"receives":            func() { first.Received++ },
		"has a new number":    func() { first.Number++ },
		"has a reused number": func() { first.Sent, first.Received = 77, 77 },
	} {
		change()
		second.Sent = 1<<24 - 1 - first.Number // It is resending.
		carry(d, model.PacketsReceived, 1000)
		idle := h.idle()
		assert.Zero(t, idle[0], name)
		assert.Positive(t, idle[1], name)
	}
}

func TestQueuePairsThatCannotShowProgressAreNotBelieved(t *testing.T) {
	for driver, others := range map[string]int64{"irdma": 0, "mlx5_core": 1} {
		h := newHost()
		d := h.plug(driver, "1", "2")
		connect(d, 0)
		d.Users[0].QueuePairs[0].Count += others
		h.idle()
		assert.Equal(t, []int{unknown, unknown}, h.idle(), driver)
	}
}

func TestCounterSetsAndOwnDevicesTellToo(t *testing.T) {
	h := newHost()
	shared, owned := h.plug("mlx5_core", "1", "2"), h.plug("mlx5_core")
	values := []model.CounterValue{{Name: "rdma_rx_bytes"}, {Name: "rdma_tx_bytes"}}
	shared.Users[0].CounterSets, owned.Owner = []model.CounterSet{{Port: 1, Values: values}}, model.PodWorkload("p")
	h.idle()
	assert.Equal(t, []int{10, unknown, 10}, h.idle())
	values[1].Value++
	carry(owned, model.PacketsSent, 1)
	assert.Equal(t, []int{0, unknown, 0}, h.idle())
}

func (h *host) impaired(workload int) (parts []string) {
	for i, d := range h.last.Activities[workload].Impaired {
		if d > 0 {
			parts = append(parts, fmt.Sprint(model.Conditions[i], " ", d))
		}
	}
	return parts
}

func TestEachMomentCountsOnceForTheGravestCondition(t *testing.T) {
	h := newHost()
	first, second := h.plug("mlx5_core", "1"), h.plug("mlx5_core", "1")
	holding := func(conditions ...model.Condition) (verdicts []model.Verdict) {
		for _, c := range conditions {
			verdicts = append(verdicts, model.Verdict{Port: 1, Condition: c, Holds: true, Fault: &model.Fault{Since: time.Unix(0, 0)}})
		}
		return verdicts
	}
	first.Verdicts, second.Verdicts = holding(model.Failing), holding(model.Failing)
	h.idle()
	assert.Empty(t, h.impaired(0), "the fault is older than the job")
	h.idle()
	second.Verdicts = holding(model.Failing, model.Down)
	h.idle()
	assert.Equal(t, []string{"down 10s", "failing 10s"}, h.impaired(0))
	start := h.last.Activities[0].Start

	users := first.Users
	first.Users, second.Users = nil, nil
	require.Empty(t, h.idle())
	first.Users = users
	h.idle()
	h.idle()
	assert.Equal(t, []string{"down 10s", "failing 20s"}, h.impaired(0), "it goes on after the time between two steps")
	assert.Equal(t, start, h.last.Activities[0].Start)

	first.Users, h.now = nil, h.now.Add(memoryTime)
	h.idle()
	assert.Empty(t, h.workloads)
	assert.Empty(t, h.ports)
}
