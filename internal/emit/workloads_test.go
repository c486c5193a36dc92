package emit

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

func defaultOptions() *Options {
	return &Options{
		Host: Host{Name: "n1"}, Metrics: metadata.DefaultMetricsConfig(), Events: metadata.DefaultEventsConfig(),
		ResourceAttributes: metadata.DefaultResourceAttributesConfig(),
	}
}

func settings() receiver.Settings {
	return receivertest.NewNopSettings(metadata.Type)
}

func written(t *testing.T, options *Options, devices ...model.Device) emittest.Points {
	t.Helper()
	return emittest.Flatten(t, NewMetricsWriter(options, settings()).Write(&model.Snapshot{Time: time.Now(), Devices: devices}))
}

func TestWorkloadHasOnlyWhatIsItsOwn(t *testing.T) {
	job := model.Workload{Kind: model.KindSlurmJob, Key: "42"}
	container := model.Workload{Kind: model.KindContainer, Key: strings.Repeat("ab", 32)}
	up := []model.Port{{Number: 1, State: model.Some(model.PortActive)}}
	options := defaultOptions()
	options.Tags, options.Counters.Exclude, options.DeviceAttributes = tags.Set{"cluster": "east"}, glob.List{"hidden"}, []string{"rdma.device.driver"}
	got := written(t, options,
		model.Device{Name: "owned", Owner: model.PodWorkload("uid"), Readings: model.Readings{Ports: up}},
		model.Device{Name: "shared", Driver: "efa", Readings: model.Readings{Identity: model.Some(model.Identity{}), Ports: up}, Use: model.Use{Objects: []model.ObjectCount{{Type: "qp", Count: 9}}, Users: []model.Usage{
			{Workload: container, RegisteredBytes: 4096, HasMemory: true},
			{
				Workload:   job,
				Objects:    []model.ObjectCount{{Type: "qp", Count: 8}},
				QueuePairs: []model.QueuePairCount{{Port: 1, State: "RTS", Count: 8}},
				CounterSets: []model.CounterSet{{Port: 1, Values: []model.CounterValue{
					{Name: "rdma_tx_bytes", Value: 700}, {Name: "out_of_buffer", Value: 3}, {Name: "hidden", Value: 1},
				}}},
			},
		}}})

	resource := func(id string, more map[string]string) map[string]string {
		more["service.instance.id"], more["service.name"], more["host.name"], more["cluster"] = id, "rdma", "n1", "east"
		return more
	}
	assert.Equal(t, resource("n1", map[string]string{}), got.One(t, "rdma.port.up", "shared").Resource)
	assert.EqualValues(t, 9, got.One(t, "rdma.device.object.count", "shared", "qp").Value)
	assert.Equal(t, resource("n1/pod/uid", map[string]string{"rdma.workload.kind": "pod", "rdma.workload.name": "uid", "k8s.pod.uid": "uid"}),
		got.One(t, "rdma.port.up", "owned").Resource)
	assert.Equal(t, resource("n1/slurm_job/42", map[string]string{"rdma.workload.kind": "slurm_job", "rdma.workload.name": "42", "slurm.job.id": "42"}),
		got.One(t, "rdma.workload.queue_pair.count", "RTS").Resource)
	assert.Subset(t, got.One(t, "rdma.workload.memory.usage").Resource, map[string]string{"rdma.workload.name": "abababababab", "container.id": container.Key})
	assert.EqualValues(t, 8, got.One(t, "rdma.workload.object.count", "rdma.device.driver=efa").Value)
	assert.EqualValues(t, 700, got.One(t, "rdma.workload.io", "transmit").Value)
	assert.EqualValues(t, 3, got.One(t, "rdma.workload.counter", "out_of_buffer").Value)
	assert.Empty(t, got.Of("", "hidden"))
}

func TestOwnerAttributes(t *testing.T) {
	for owner, want := range map[model.PodOwner]string{
		{APIVersion: "apps/v1", Kind: "Deployment"}:            "k8s.deployment.name",
		{APIVersion: "apps/v1", Kind: "StatefulSet"}:           "k8s.statefulset.name",
		{APIVersion: "apps/v1", Kind: "DaemonSet"}:             "k8s.daemonset.name",
		{APIVersion: "batch/v1", Kind: "Job"}:                  "k8s.job.name",
		{APIVersion: "batch/v1", Kind: "CronJob"}:              "k8s.cronjob.name",
		{APIVersion: "batch.volcano.sh/v1alpha1", Kind: "Job"}: "",
	} {
		rb := metadata.NewResourceBuilder(metadata.DefaultResourceAttributesConfig())
		owner.Name = "top"
		setPod(rb, model.Pod{Name: "p", Namespace: "ns", Owner: owner})
		attributes := map[string]string{
			"k8s.pod.name": "p", "k8s.namespace.name": "ns", "rdma.workload.owner.name": "top",
			"rdma.workload.owner.kind": owner.Kind, "rdma.workload.owner.api_version": owner.APIVersion,
		}
		if want != "" {
			attributes[want] = "top"
		}
		assert.Equal(t, attributes, emittest.Text(rb.Emit().Attributes()))
	}
}

func TestEthernetKindsReachTheirMetrics(t *testing.T) {
	metrics := map[model.EthernetKey][]string{
		{Kind: model.PauseFrames, Priority: 3, Direction: model.Transmit}: {"rdma.pfc.pause.frames", "rdma.priority=3", "transmit"},
		{Kind: model.PriorityDiscards, Priority: 5}:                       {"rdma.pfc.discards", "rdma.priority=5", "receive"},
		{Kind: model.CorrectedBits}:                                       {"rdma.phy.corrected_bits"},
		{Kind: model.PHYErrors, Name: "crc"}:                              {"rdma.phy.errors", "error.type=crc"},
		{Kind: model.LinkDowns}:                                           {"rdma.phy.link_downs"},
		{Kind: model.Extra, Name: "x"}:                                    {"rdma.ethtool.counter", "rdma.counter.name=x"},
	}
	for kind, name := range map[model.EthernetKind]string{
		model.VportUnicastBytes: "unicast_bytes", model.VportUnicastPackets: "unicast_packets",
		model.VportMulticastBytes: "multicast_bytes", model.VportMulticastPackets: "multicast_packets",
	} {
		metrics[model.EthernetKey{Kind: kind, Direction: model.Receive}] = []string{"rdma.rx_vport_rdma_" + name}
		metrics[model.EthernetKey{Kind: kind, Direction: model.Transmit}] = []string{"rdma.tx_vport_rdma_" + name}
	}
	for key, want := range metrics {
		key.Interface = "eth0"
		port := model.Port{Number: 1, Ethernet: []model.EthernetCounter{{EthernetKey: key, Total: model.Total{Value: 7}}}}
		got := written(t, defaultOptions(), model.Device{Name: "mlx5_0", Readings: model.Readings{Ports: []model.Port{port}}})
		assert.EqualValues(t, 7, got.Of("", "network.interface.name=eth0").One(t, want[0], want[1:]...).Value)
	}
}

func TestPauseTimeIsInSeconds(t *testing.T) {
	w := NewMetricsWriter(defaultOptions(), settings())
	w.ethernet("mlx5_0", 1, model.EthernetCounter{EthernetKey: model.EthernetKey{Kind: model.PauseMicroseconds}, Total: model.Total{Value: 2_500_000}})
	m := w.mb.Emit().ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0)
	assert.Equal(t, "rdma.pfc.pause.time", m.Name())
	assert.InDelta(t, 2.5, m.Sum().DataPoints().At(0).DoubleValue(), 0)
}
