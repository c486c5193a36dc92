package e2e_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// spiderpoolCounters are the hardware counters that spiderpool describes.
var spiderpoolCounters = strings.Fields(`duplicate_request implied_nak_seq_err local_ack_timeout_err np_cnp_sent
	np_ecn_marked_roce_packets out_of_buffer out_of_sequence packet_seq_err req_cqe_error req_cqe_flush_error
	req_remote_access_errors req_remote_invalid_request resp_cqe_error resp_cqe_flush_error resp_local_length_error
	resp_remote_access_errors rnr_nak_retry_err roce_adp_retrans roce_adp_retrans_to roce_slow_restart
	roce_slow_restart_cnps roce_slow_restart_trans rp_cnp_handled rp_cnp_ignored rx_atomic_requests rx_dct_connect
	rx_icrc_encapsulated rx_read_requests rx_write_requests`)

// startSpiderpool runs the example on a host with one adapter and one virtual
// function, sends it a pod's points, and returns the address that it serves.
func startSpiderpool(t *testing.T) (*harness.Collector, string) {
	t.Helper()
	host := hosttest.New(t)
	pf := host.MLX5("mlx5_0")
	pf.Set("node_guid", "b83f:d203:00a1:5c10").Set("sys_image_guid", "b83f:d203:00a1:5c10").
		Set("tc/1/traffic_class", "Global tclass=106").Set("ports/1/hw_counters/vendor_event", "9")
	pf.PCI.Set("net/ens1/dev_port", "0")
	for i, name := range spiderpoolCounters {
		pf.Set("ports/1/hw_counters/"+name, fmt.Sprint(100+i))
	}
	vf := pf.VirtualFunction("mlx5_2")
	vf.Set("node_guid", "0102:0304:0506:0708").Set("sys_image_guid", "b83f:d203:00a1:5c10")
	vf.PCI.Set("net/ens1v0/dev_port", "0")

	listen, otlp := harness.FreeAddress(t), harness.FreeAddress(t)
	collector := harness.Start(t, fmt.Sprintf(`
receivers:
  rdma: {initial_delay: 0s, kubernetes: {enabled: false}}
  otlp: {protocols: {http: {endpoint: %q}}}
exporters: {prometheus_lite: {metric_expiration: 1h}}
service: {pipelines: {metrics: {receivers: [rdma, otlp]}}}`, otlp),
		harness.Base(harness.Path(t, "examples/spiderpool.yaml")),
		harness.Env("RDMA_ROOT="+host.Root, "RDMA_LISTEN="+listen, "K8S_NODE_NAME=node1"))

	body, err := new(pmetric.ProtoMarshaler).MarshalMetrics(spiderpoolPod())
	require.NoError(t, err)
	response, err := http.Post("http://"+otlp+"/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
	return collector, listen
}

// spiderpoolPod returns what a copied tree cannot give: the points of a device
// in a pod, and those of ethtool. The receiver's own builder shapes them.
func spiderpoolPod() pmetric.Metrics {
	mb := metadata.NewMetricsBuilder(metadata.NewDefaultMetricsBuilderConfig(), receivertest.NewNopSettings(metadata.Type))
	now := pcommon.NewTimestampFromTime(time.Now())
	const device, iface = "mlx5_3", "net1"
	mb.RecordRdmaOutOfBufferDataPoint(now, 7, device, 1)
	mb.RecordRdmaEthtoolCounterDataPoint(now, 8, device, 1, iface, "rx_vport_unicast_bytes")
	for i, record := range []func(pcommon.Timestamp, int64, string, int64, string){
		mb.RecordRdmaRxVportRdmaUnicastBytesDataPoint, mb.RecordRdmaRxVportRdmaUnicastPacketsDataPoint,
		mb.RecordRdmaRxVportRdmaMulticastBytesDataPoint, mb.RecordRdmaRxVportRdmaMulticastPacketsDataPoint,
		mb.RecordRdmaTxVportRdmaUnicastBytesDataPoint, mb.RecordRdmaTxVportRdmaUnicastPacketsDataPoint,
		mb.RecordRdmaTxVportRdmaMulticastBytesDataPoint, mb.RecordRdmaTxVportRdmaMulticastPacketsDataPoint,
	} {
		record(now, int64(10+i), device, 1, iface)
	}
	for _, priority := range []int64{0, 3} {
		mb.RecordRdmaPfcPauseFramesDataPoint(now, 20+priority, device, 1, iface, priority, metadata.AttributeNetworkIoDirectionReceive)
		mb.RecordRdmaPfcPauseFramesDataPoint(now, 30+priority, device, 1, iface, priority, metadata.AttributeNetworkIoDirectionTransmit)
		mb.RecordRdmaPfcDiscardsDataPoint(now, 40+priority, device, 1, iface, priority, metadata.AttributeNetworkIoDirectionReceive)
		mb.RecordRdmaPfcDiscardsDataPoint(now, 50+priority, device, 1, iface, priority, metadata.AttributeNetworkIoDirectionTransmit)
	}

	rb := mb.NewResourceBuilder()
	rb.SetServiceName("rdma")
	rb.SetServiceInstanceID("node1/pod/uid")
	rb.SetHostName("node1")
	rb.SetK8sPodName("train-0")
	rb.SetK8sNamespaceName("ml")
	rb.SetRdmaWorkloadOwnerAPIVersion("kubeflow.org/v1")
	rb.SetRdmaWorkloadOwnerKind("PyTorchJob")
	rb.SetRdmaWorkloadOwnerName("train")
	metrics := mb.Emit(metadata.WithResource(rb.Emit()))

	// As devices.attributes does.
	for _, m := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		for _, point := range m.Sum().DataPoints().All() {
			point.Attributes().PutStr("rdma.device.node_guid", "1112:1314:1516:1718")
			point.Attributes().PutStr("rdma.device.sys_image_guid", "b83f:d203:00a1:5c10")
			point.Attributes().PutBool("rdma.device.virtual", true)
			point.Attributes().PutStr("rdma.device.parent_interface", "ens1")
			point.Attributes().PutStr("network.interface.name", iface)
		}
	}
	return metrics
}

// spiderpoolLabels returns those of a sample's labels that spiderpool has too.
func spiderpoolLabels(p harness.Point) harness.Attrs {
	labels := harness.Attrs{}
	for key := range strings.FieldsSeq(`node_name ifname port net_dev_name node_guid sys_image_guid is_root rdma_parent_name
		pod_name pod_namespace owner_api_version owner_kind owner_name owner_namespace`) {
		if value := p.Attrs[key]; value != "" {
			labels[key] = value
		}
	}
	return labels
}

func TestSpiderpoolExample(t *testing.T) {
	collector, address := startSpiderpool(t)
	// The exporter takes a scrape's metrics in order, and this copy is the last.
	harness.Scrape(t, address, "rdma_vport_speed_mbps_total", "ifname=mlx5_2")
	points := harness.Scrape(t, address, "rdma_vport_speed_mbps_total", "ifname=mlx5_0")

	const adapter = "10:5c:a1:00:03:d2:3f:b8"
	labels := func(more harness.Attrs) harness.Attrs {
		maps.Copy(more, harness.Attrs{"node_name": "node1", "port": "1", "sys_image_guid": adapter, "rdma_parent_name": "ens1"})
		return more
	}
	pf := labels(harness.Attrs{"ifname": "mlx5_0", "net_dev_name": "ens1", "node_guid": adapter, "is_root": "true"})
	vf := labels(harness.Attrs{"ifname": "mlx5_2", "net_dev_name": "ens1v0", "node_guid": "08:07:06:05:04:03:02:01", "is_root": "false"})
	pod := labels(harness.Attrs{
		"ifname": "mlx5_3", "net_dev_name": "net1", "node_guid": "18:17:16:15:14:13:12:11", "is_root": "false",
		"pod_name": "train-0", "pod_namespace": "ml",
		"owner_api_version": "kubeflow.org/v1", "owner_kind": "PyTorchJob", "owner_name": "train", "owner_namespace": "ml",
	})
	expect := func(name string, value int, want harness.Attrs, conditions ...string) harness.Point {
		t.Helper()
		got := points.One(t, "rdma_"+name+"_total", append(conditions, "ifname="+want["ifname"])...)
		assert.InDelta(t, value, got.Value, 0, name)
		assert.Equal(t, want, spiderpoolLabels(got), name)
		return got
	}

	for i, name := range spiderpoolCounters {
		expect(name, 100+i, pf)
		expect(name, 0, vf)
	}
	expect("device_tos", 106, pf)
	assert.Equal(t, expect("out_of_buffer", 105, pf).Attrs, expect("vport_speed_mbps", 400_000, pf).Attrs, "one can be divided by the other")
	expect("out_of_buffer", 7, pod)
	value := 10
	for _, kind := range []string{"rx_vport_rdma_unicast", "rx_vport_rdma_multicast", "tx_vport_rdma_unicast", "tx_vport_rdma_multicast"} {
		expect(kind+"_bytes", value, pod)
		expect(kind+"_packets", value+1, pod)
		value += 2
	}
	for _, priority := range []int{0, 3} {
		is := fmt.Sprint("priority=", priority)
		assert.Equal(t, expect("rx_pause", 20+priority, pod, is).Attrs, expect("tx_pause", 30+priority, pod, is).Attrs)
		assert.Equal(t, expect("rx_discards", 40+priority, pod, is).Attrs, expect("tx_discards", 50+priority, pod, is).Attrs)
	}

	// The receiver's own metrics are unharmed.
	assert.Len(t, points.Find("rdma_pfc_pause_frames_total", "network_io_direction"), 4)
	assert.InDelta(t, 50e9, points.One(t, "rdma_port_speed_bytes_per_second", "rdma_device_name=mlx5_0").Value, 0)
	points.One(t, "rdma_device_info", "rdma_device_node_guid=b83f:d203:00a1:5c10")
	assert.Empty(t, collector.Warnings())
	assert.Empty(t, collector.Lines("paths were modified"), "every path in the example names its context")
}
