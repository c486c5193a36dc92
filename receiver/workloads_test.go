//go:build linux

package receiver

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/health"
	"github.com/otel-rdma/rdmareceiver/internal/kube"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/nixl"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

// written returns the metrics for devices that no tree can describe.
func written(t *testing.T, yaml string, devices ...snapshot.Device) points {
	t.Helper()
	set, _ := observedSettings()
	cfg := configFor(t, "/", yaml)
	w := newMetricsWriter(cfg, set, newResources(cfg, hostNames{host: "n1"}, nil, zap.NewNop()))
	return flatten(t, w.write(&snapshot.Snapshot{Time: time.Now(), Devices: devices}, &health.Report{}, nil))
}

func TestWorkloadHasOnlyWhatIsItsOwn(t *testing.T) {
	job := workload.ID{Kind: workload.KindSlurmJob, Key: "42"}
	container := workload.ID{Kind: workload.KindContainer, Key: strings.Repeat("ab", 32)}
	up := []snapshot.Port{{Number: 1, State: snapshot.Some(snapshot.PortActive)}}
	got := written(t, "{tags: {cluster: east}, counters: {exclude: [hidden]}, devices: {attributes: [rdma.device.driver]}}",
		snapshot.Device{Name: "owned", Owner: workload.Pod("uid"), Ports: up},
		snapshot.Device{Name: "shared", Identity: snapshot.Some(snapshot.Identity{Driver: "efa"}), Ports: up, Objects: []workload.ObjectCount{{Type: "qp", Count: 9}}, Users: []workload.Usage{
			{Workload: container, RegisteredBytes: 4096, HasMemory: true},
			{
				Workload:   job,
				Objects:    []workload.ObjectCount{{Type: "qp", Count: 8}},
				QueuePairs: []workload.QueuePairCount{{Port: 1, State: "RTS", Count: 8}},
				CounterSets: []workload.CounterSet{{Port: 1, Values: []workload.CounterValue{
					{Name: "rdma_tx_bytes", Value: 700}, {Name: "out_of_buffer", Value: 3}, {Name: "hidden", Value: 1},
				}}},
			},
		}})

	resource := func(id string, more map[string]string) map[string]string {
		more["service.instance.id"], more["service.name"], more["host.name"], more["cluster"] = id, "rdma", "n1", "east"
		return more
	}
	assert.Equal(t, resource("n1", map[string]string{}), got.one(t, "rdma.port.up", "shared").resource)
	assert.EqualValues(t, 9, got.one(t, "rdma.device.object.count", "shared", "qp").value)
	assert.Equal(t, resource("n1/pod/uid", map[string]string{"rdma.workload.kind": "pod", "rdma.workload.name": "uid", "k8s.pod.uid": "uid"}),
		got.one(t, "rdma.port.up", "owned").resource)
	assert.Equal(t, resource("n1/slurm_job/42", map[string]string{"rdma.workload.kind": "slurm_job", "rdma.workload.name": "42", "slurm.job.id": "42"}),
		got.one(t, "rdma.workload.queue_pair.count", "RTS").resource)
	assert.Subset(t, got.one(t, "rdma.workload.memory.usage").resource, map[string]string{"rdma.workload.name": "abababababab", "container.id": container.Key})
	assert.EqualValues(t, 8, got.one(t, "rdma.workload.object.count", "rdma.device.driver=efa").value)
	assert.EqualValues(t, 700, got.one(t, "rdma.workload.io", "transmit").value)
	assert.EqualValues(t, 3, got.one(t, "rdma.workload.counter", "out_of_buffer").value)
	assert.Empty(t, got.of("", "hidden"))
}

func TestOwnerAttributes(t *testing.T) {
	for owner, want := range map[kube.Owner]string{
		{APIVersion: "apps/v1", Kind: "Deployment"}:            "k8s.deployment.name",
		{APIVersion: "apps/v1", Kind: "StatefulSet"}:           "k8s.statefulset.name",
		{APIVersion: "apps/v1", Kind: "DaemonSet"}:             "k8s.daemonset.name",
		{APIVersion: "batch/v1", Kind: "Job"}:                  "k8s.job.name",
		{APIVersion: "batch/v1", Kind: "CronJob"}:              "k8s.cronjob.name",
		{APIVersion: "batch.volcano.sh/v1alpha1", Kind: "Job"}: "",
	} {
		rb := metadata.NewResourceBuilder(metadata.DefaultResourceAttributesConfig())
		owner.Name = "top"
		setPod(rb, kube.Pod{Name: "p", Namespace: "ns", Owner: owner})
		attributes := map[string]string{
			"k8s.pod.name": "p", "k8s.namespace.name": "ns", "rdma.workload.owner.name": "top",
			"rdma.workload.owner.kind": owner.Kind, "rdma.workload.owner.api_version": owner.APIVersion,
		}
		if want != "" {
			attributes[want] = "top"
		}
		assert.Equal(t, attributes, text(rb.Emit().Attributes()))
	}
}

func TestEthernetKindsReachTheirMetrics(t *testing.T) {
	metrics := map[snapshot.EthernetKey][]string{
		{Kind: snapshot.PauseFrames, Priority: 3, Direction: snapshot.Transmit}: {"rdma.pfc.pause.frames", "rdma.priority=3", "transmit"},
		{Kind: snapshot.PriorityDiscards, Priority: 5}:                          {"rdma.pfc.discards", "rdma.priority=5", "receive"},
		{Kind: snapshot.CorrectedBits}:                                          {"rdma.phy.corrected_bits"},
		{Kind: snapshot.PHYErrors, Name: "crc"}:                                 {"rdma.phy.errors", "error.type=crc"},
		{Kind: snapshot.LinkDowns}:                                              {"rdma.phy.link_downs"},
		{Kind: snapshot.Extra, Name: "x"}:                                       {"rdma.ethtool.counter", "rdma.counter.name=x"},
	}
	for kind, name := range map[snapshot.EthernetKind]string{
		snapshot.VportUnicastBytes: "unicast_bytes", snapshot.VportUnicastPackets: "unicast_packets",
		snapshot.VportMulticastBytes: "multicast_bytes", snapshot.VportMulticastPackets: "multicast_packets",
	} {
		metrics[snapshot.EthernetKey{Kind: kind, Direction: snapshot.Receive}] = []string{"rdma.rx_vport_rdma_" + name}
		metrics[snapshot.EthernetKey{Kind: kind, Direction: snapshot.Transmit}] = []string{"rdma.tx_vport_rdma_" + name}
	}
	for key, want := range metrics {
		key.Interface = "eth0"
		port := snapshot.Port{Number: 1, Ethernet: []snapshot.EthernetCounter{{EthernetKey: key, Total: snapshot.Total{Value: 7}}}}
		got := written(t, "", snapshot.Device{Name: "mlx5_0", Ports: []snapshot.Port{port}})
		assert.EqualValues(t, 7, got.of("", "network.interface.name=eth0").one(t, want[0], want[1:]...).value)
	}
}

func TestPauseTimeIsInSeconds(t *testing.T) {
	set, _ := observedSettings()
	w := newMetricsWriter(configFor(t, "/", ""), set, nil)
	w.ethernet("mlx5_0", 1, snapshot.EthernetCounter{EthernetKey: snapshot.EthernetKey{Kind: snapshot.PauseMicroseconds}, Total: snapshot.Total{Value: 2_500_000}})
	m := w.mb.Emit().ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0)
	assert.Equal(t, "rdma.pfc.pause.time", m.Name())
	assert.InDelta(t, 2.5, m.Sum().DataPoints().At(0).DoubleValue(), 0)
}

func TestAgentsPastTheLimitAreAddedUp(t *testing.T) {
	var agents []nixl.Agent
	for _, uid := range []string{"a", "b", "c"} {
		agents = append(agents, nixl.Agent{Name: "rank0", Workload: workload.Pod(uid), Totals: nixl.Totals{Registered: 10}})
	}
	got := limitAgents(agents, workload.NewLimiter(1))
	require.Len(t, got, 2)
	assert.Equal(t, workload.Pod("a"), got[0].Workload)
	assert.Equal(t, workload.Other, got[1].Workload)
	assert.EqualValues(t, 20, got[1].Registered)
}
