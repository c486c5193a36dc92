package status

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

var boot = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func job(id string) model.Workload { return model.Workload{Kind: model.KindSlurmJob, Key: id} }

func total(value int64) model.Optional[model.Total] {
	return model.Some(model.Total{Value: value, Start: boot})
}

func rate(value float64) Rate { return Rate{Value: value, Valid: true} }

// adapter returns a device with one active port that has sent some bytes, and received twice as many.
func adapter(key int, sent int64, users ...model.Workload) model.Device {
	d := model.Device{Key: model.DeviceKey(key), Name: fmt.Sprint("mlx5_", key)}
	d.Ports = []model.Port{{Number: 1, State: model.Some(model.PortActive), BitsPerSecond: model.Some[int64](400e9)}}
	d.Ports[0].Traffic[model.BytesSent], d.Ports[0].Traffic[model.BytesReceived] = total(sent), total(2*sent)
	for _, user := range users {
		d.Users = append(d.Users, model.Usage{Workload: user})
	}
	return d
}

func follower(kind model.DeviceKind, d model.Device, leader int) model.Device {
	d.Kind, d.Ports[0].Leader = kind, model.Some(model.PortRef{Device: model.DeviceKey(leader), Port: 1})
	return d
}

func at(second int, devices ...model.Device) *model.Snapshot {
	return &model.Snapshot{Time: boot.Add(time.Duration(second) * time.Second), Devices: devices}
}

func TestRatesAreThoseSinceTheLastScrape(t *testing.T) {
	tracker := NewTracker("gpu7", FromCollector)
	withErrors := func(d model.Device, n int64) model.Device {
		sums := &d.Ports[0].Sums
		sums[model.SymbolErrors], sums[model.CRCErrors], sums[model.Retransmits] = total(n), total(n), total(3*n)
		return d
	}
	first := tracker.Observe(at(0, withErrors(adapter(0, 1000), 0))).Links[0]
	assert.Zero(t, first.Rates, "one reading gives no rate")
	assert.Empty(t, first.History)

	second := tracker.Observe(at(10, withErrors(adapter(0, 2000), 5))).Links[0]
	assert.Equal(t, Rates{SentBits: rate(800), ReceivedBits: rate(1600), Errors: rate(1), Retransmits: rate(1.5)}, second.Rates)

	reloaded := adapter(0, 9000)
	reloaded.Ports[0].Traffic[model.BytesSent].Value.Start = boot.Add(time.Second)
	reloaded.Ports[0].Traffic[model.BytesReceived] = model.Optional[model.Total]{}
	assert.Zero(t, tracker.Observe(at(20, reloaded)).Links[0].Rates, "neither a new total nor a failed read gives a rate")
	assert.Equal(t, []int64{1600, NotRead, NotRead}, tracker.Observe(at(30, adapter(0, 9000))).Links[0].History)
	assert.Equal(t, []int64{1600}, second.History, "an earlier status stays as it was")
}

func TestHistoryAndEventsAreBounded(t *testing.T) {
	tracker := NewTracker("gpu7", FromCollector)
	var s *Status
	for i := range 500 {
		snap := at(i, adapter(0, int64(i*i)))
		snap.Events = []model.Event{{Detail: fmt.Sprint(i)}}
		s = tracker.Observe(snap)
	}
	require.Len(t, s.Links[0].History, MaxHistory)
	assert.EqualValues(t, 16*(499*499-498*498), s.Links[0].History[MaxHistory-1])
	require.Len(t, s.Events, maxEvents)
	assert.Equal(t, "499", s.Events[maxEvents-1].Text)

	tracker.Observe(at(500))
	assert.Empty(t, tracker.ports, "a device that is gone is forgotten")
}

func TestFunctionsFoldIntoTheirLink(t *testing.T) {
	tracker := NewTracker("gpu7", FromCollector)
	host := func(second int) *model.Snapshot {
		n := int64(second)
		inPod := follower(model.VirtualFunction, adapter(11, 10*n), 2)
		inPod.Owner = model.PodWorkload("uid")
		representor := follower(model.PhysicalFunction, adapter(12, 10*n), 2)
		representor.Ports[0].Role = model.Representor
		snap := at(second, adapter(10, 0), inPod, adapter(2, n, job("7")), representor, follower(model.SubDevice, adapter(13, n), 2))
		snap.Pods = model.Pods{"uid": {Namespace: "ml", Name: "llama-0"}}
		return snap
	}
	tracker.Observe(host(0))
	s := tracker.Observe(host(1))

	require.Len(t, s.Links, 2)
	assert.Equal(t, "mlx5_10", s.Links[1].Device, "numbers sort as numbers")
	link := s.Links[0]
	assert.Equal(t, rate(88), link.Rates.SentBits, "a representor and a sub-device only repeat bytes")
	assert.Equal(t, []string{"pod/ml/llama-0", "slurm_job/7"}, link.Workloads)
	require.Len(t, link.Functions, 1)
	assert.Equal(t, []Workload{
		{Name: "pod/ml/llama-0", Devices: []string{"mlx5_11"}, SentBits: rate(80), ReceivedBits: rate(160)},
		{Name: "slurm_job/7", Devices: []string{"mlx5_2"}, SentBits: rate(8), ReceivedBits: rate(16)},
	}, s.Workloads)
}

func TestWorkloadOnASharedPortHasItsOwnTrafficOnlyFromCounterSets(t *testing.T) {
	tracker := NewTracker("gpu7", FromCollector)
	host := func(second int) *model.Snapshot {
		d := adapter(0, int64(100*second), job("1"), job("2"), job("3"))
		d.Users[0].CounterSets = []model.CounterSet{{Port: 1, Start: boot, Values: []model.CounterValue{{Name: "rdma_tx_bytes", Value: int64(second)}}}}
		d.Users[2].QueuePairs = []model.QueuePairCount{{Port: 2}}
		return at(second, d)
	}
	tracker.Observe(host(0))
	assert.Equal(t, []Workload{
		{Name: "slurm_job/1", Devices: []string{"mlx5_0"}, SentBits: rate(8)},
		{Name: "slurm_job/2", Devices: []string{"mlx5_0"}, SentBits: rate(800), ReceivedBits: rate(1600), Shared: true},
	}, tracker.Observe(host(1)).Workloads)
}

func TestAgentHasTheRatesAndLatencyOfTheLastInterval(t *testing.T) {
	tracker, agent := NewTracker("gpu7", FromCollector), model.Agent{Name: "decode", Start: boot, Time: boot}
	transfer := func(count int, microseconds int64) {
		for range count {
			agent.Operations[model.Write].Bytes += 1000
			agent.Operations[model.Write].Requests++
			agent.Duration.Observe(microseconds)
		}
	}
	observe := func() Agent {
		agent.Time = agent.Time.Add(10 * time.Second)
		s := tracker.Observe(&model.Snapshot{Time: agent.Time, Agents: []model.Agent{agent}})
		assert.Equal(t, "host", s.Workloads[0].Name)
		return s.Workloads[0].Agents[0]
	}
	transfer(50, 9e6)
	assert.Equal(t, Agent{Name: "decode"}, observe())

	transfer(98, 100)
	transfer(2, 2100)
	agent.Errors[2] = 5
	got := observe()
	assert.InDelta(t, 140e-6, got.MeanLatency, 1e-9)
	got.MeanLatency = 0
	assert.Equal(t, Agent{Name: "decode", ReadBytes: rate(0), WrittenBytes: rate(1e4), Transfers: rate(10), Errors: rate(0.5), P99Latency: 2.5e-3}, got)
	assert.Zero(t, observe().P99Latency)
}

func subjects(faults []Fault) (names []string) {
	for i := range faults {
		names = append(names, faults[i].Subject()+" "+string(faults[i].Condition))
	}
	return names
}

func TestEachFaultIsListedOnceWithTheGravestFirst(t *testing.T) {
	fault := &model.Fault{Reason: model.ReasonNoLink}
	judged := func(d model.Device, v model.Verdict) model.Device {
		v.Port = 1
		d.Verdicts = append(d.Verdicts, v)
		return d
	}
	snap := at(0,
		judged(adapter(0, 0), model.Verdict{Condition: model.Failing, Holds: true, Fault: fault}),
		judged(adapter(1, 0), model.Verdict{Condition: model.Down, Holds: true, Fault: fault}),
		judged(follower(model.VirtualFunction, adapter(2, 0), 1), model.Verdict{Condition: model.Down, Holds: true}),
		judged(follower(model.VirtualFunction, adapter(3, 0), 0), model.Verdict{Condition: model.Down, Suspicion: fault}),
		judged(adapter(4, 0), model.Verdict{Condition: model.Unresponsive, Suspicion: fault}),
	)
	snap.Missing, snap.Lacks = model.Some(3), []model.Lack{{Name: "mlx5_9"}, {Name: "mlx5_8", Suspected: true}, {}}
	tracker := NewTracker("gpu7", FromCollector)
	s := tracker.Observe(snap)
	assert.Equal(t, []string{"an expected device missing", "mlx5_9 missing", "mlx5_1 port 1 down", "mlx5_0 port 1 failing"}, subjects(s.Faults))
	assert.Equal(t, []string{"mlx5_8 missing", "mlx5_4 port 1 unresponsive"}, subjects(s.Suspicions))
	assert.Equal(t, model.Advice[model.ReasonNoLink], s.Faults[2].Advice)
	assert.Equal(t, []model.Condition{model.Down}, s.Links[1].Functions[0].Conditions)

	snap.Missing.Valid = false
	assert.Len(t, tracker.Observe(snap).Faults, 2, "a device that may be out of view is only suspected to be missing")
}

func TestDeviceWhosePortsCannotBeListedIsALinkOfUnknownState(t *testing.T) {
	d := model.Device{Name: "mlx5_0", Verdicts: []model.Verdict{{Port: 1, Condition: model.Unresponsive, Holds: true}}}
	assert.Equal(t, []Link{{Port: Port{Device: "mlx5_0", State: StateUnknown, Conditions: []model.Condition{model.Unresponsive}}}},
		NewTracker("gpu7", FromCollector).Observe(at(0, d)).Links)
}

func TestProblemsAreJoinedByMessage(t *testing.T) {
	snap := at(0)
	snap.Problems = []model.Problem{{Message: "healthy", Remedy: model.NoRemedy, Normal: true}}
	for i := range 100 {
		snap.Problems = append(snap.Problems, model.Problem{Message: "unreadable", Remedy: "fix", Subject: []model.Field{{Value: fmt.Sprint(i / 2)}}})
	}
	assert.Equal(t, []Problem{{Message: "unreadable", Remedy: "fix", Subjects: []string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}}},
		NewTracker("gpu7", FromCollector).Observe(snap).Problems)
}

func TestEmptyHostHasListsAndNoNulls(t *testing.T) {
	data, err := json.Marshal(NewTracker("gpu7", FromHost).Observe(at(0)))
	require.NoError(t, err)
	assert.JSONEq(t, `{"version": 1, "host": "gpu7", "origin": "direct", "time": "2026-03-01T12:00:00Z",
		"links": [], "faults": [], "suspicions": [], "workloads": [], "events": [], "problems": []}`, string(data))
}
