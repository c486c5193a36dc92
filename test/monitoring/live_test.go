//go:build lab && linux

package monitoring_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// coveredElsewhere matches the alerts on faults that the hosts below lack. They fire in
// TestIncidents, or in package lab. The count of congested ports needs pause statistics.
// Stalls are in TestRules and TestDashboardsOfAJobOn500Hosts, and what needs many hosts in TestFleet.
var coveredElsewhere = regexp.MustCompile(`^RDMA(SubnetManagerDown|SwitchDown|JobStalled|PortUnlikeFleet)$|` +
	`^rdma:(.*incident|job_stalled|workload_on_multiport|stalled_job|job_suspect|switch|cable|slot_usual|rail|port_rail|port_unlike)|/(Incidents.*|Suspects|Silent hosts by name)/|` +
	`^RDMAPort(Unresponsive|Failing|Mismatched|Stalled)$|^RDMAPauseShareHigh$|/(Ports congested|Stalled longest)/`)

// TestEveryQueryReturnsData feeds one Prometheus from two hosts. node1 is the
// guest, where a pod talks over a lossy Soft-RoCE link. node2 is a simulated
// mlx5 host with many faults, and a NIXL agent.
func TestEveryQueryReturnsData(t *testing.T) {
	lab.Run(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		kubeconfig := startPod(t)
		// This process has a context and no queue pair, which is how a user of UCX looks.
		lab.Background(t, "exec ibv_asyncwatch -d rxe0")
		prometheus := harness.StartPrometheus(t, fmt.Sprintf("{global: {evaluation_interval: 5s}, rule_files: [%q]}", harness.EagerRules(t)))
		collect := func(host, settings string) {
			harness.Start(t, fmt.Sprintf("receivers: {rdma: {collection_interval: 3s, resource_attributes: {host.name: {override_value: %s}}, %s}}", host, settings),
				harness.Base(harness.Path(t, "examples/prometheus-otlp.yaml")), harness.Env("PROMETHEUS_URL="+prometheus.URL, "KUBECONFIG="+kubeconfig, "STATE_DIRECTORY="+t.TempDir()))
		}
		collect("node1", "workloads: {list_objects: always}, kubernetes: {enabled: true, auth_type: kubeConfig, node_name: node1}, health: {expect: [{devices: [rxe0], speed_gbps: 400}]}")
		sick := newSickHost(t)
		collect("node2", fmt.Sprintf("root_path: %s, nixl: {directories: [%s]}, health: {expect: [{devices: ['mlx5_[0-2]'], count: 8}]}", sick.Root, sick.rings))
		// node3's sysfs cannot be listed.
		collect("node3", "root_path: "+hosttest.New(t).Set("sys/class/infiniband", "not a directory").Path)

		prometheus.WaitQuery(`rdma_device_info{rdma_device_name="mlx5_3"}`, 1)
		require.NoError(t, os.RemoveAll(filepath.Join(sick.Root, "sys/class/infiniband/mlx5_3")))

		pending := dashboardQueries(t)
		for _, r := range rules(t) {
			pending = append(pending, query{name: r.Record + r.Alert, expr: r.Expr})
		}
		total := len(pending)
		for deadline := time.Now().Add(harness.Patience); len(pending) > 0 && time.Now().Before(deadline); time.Sleep(2 * time.Second) {
			sick.worsen()
			pending = slices.DeleteFunc(pending, func(q query) bool {
				return answered(t, prometheus, q) || hardwareOnly.MatchString(q.expr) || coveredElsewhere.MatchString(q.name)
			})
		}
		assert.Empty(t, pending, "these of the %d queries returned nothing", total)

		hurt := prometheus.Query(`rdma:workload_on_unhealthy_link:info{rdma_workload_owner_name="train"}`)
		hurt.One(t, "", "rdma_workload_name=train-0", "rdma_device_name=rxe0", "rdma_port_condition=degraded")
		assert.Len(t, hurt, 1)
		prometheus.WaitQuery(`rdma:workload_on_unhealthy_link:info{rdma_workload_name="ibv_asyncwatch", rdma_device_name="rxe0", rdma_port_number="1"}`, 1)
		assert.Equal(t, []string{"mlx5_0"}, prometheus.WaitQuery(`ALERTS{alertname="RDMAPortDown"}`, 1).Values("rdma_device_name"), "its virtual function is down too")
		assert.Empty(t, prometheus.Lines("Evaluating rule failed"))
	})
}

// ahead is how far in the future to ask the alerts that wait for a host to fall silent.
var ahead = map[string]time.Duration{"RDMACollectionStalled": 4 * time.Minute}

var legendLabel = regexp.MustCompile(`\{\{(\w+)\}\}`)

// answered reports whether q gives a series that has the labels of its legend.
func answered(t *testing.T, prometheus *harness.Prometheus, q query) bool {
	t.Helper()
	at, expr := time.Now().Add(ahead[q.name]), strings.ReplaceAll(q.expr, `host_name="$host"`, `host_name=~"node1|node2"`)
	body, err := harness.Get(fmt.Sprintf("%s/api/v1/query?time=%d&query=%s", prometheus.URL, at.Unix(), url.QueryEscape(variables.Replace(expr))))
	require.NoError(t, err, q.name)
	var reply struct{ Data struct{ Result model.Vector } }
	require.NoError(t, json.Unmarshal(body, &reply))
	return slices.ContainsFunc(reply.Data.Result, func(s *model.Sample) bool {
		return !slices.ContainsFunc(legendLabel.FindAllStringSubmatch(q.legend, -1), func(label []string) bool {
			return s.Metric[model.LabelName(label[1])] == ""
		})
	})
}

// startPod runs traffic in the cgroup of the pod train-0 of the Job train, and
// returns the kubeconfig of the API server that knows them.
func startPod(t *testing.T) string {
	t.Helper()
	cluster := lab.StartCluster(t)
	pod := `{metadata: {name: train-0, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: $job, controller: true}]}, spec: $spec}`
	uid := cluster.Sh(`spec="{nodeName: $NODE, restartPolicy: Never, containers: [{name: main, image: none}]}"
		job=$(create /apis/batch/v1/namespaces/default/jobs <<<"{metadata: {name: train}, spec: {template: {spec: $spec}}}" | jq -r .metadata.uid)
		create /api/v1/namespaces/default/pods <<<"%s" | jq -r .metadata.uid`, pod)

	lab.AddPair(t, 0)
	// The delay leaves the guest some time for other things.
	lab.Sh(t, "tc qdisc add dev v0 root netem delay 50ms loss 2%")
	server, client := lab.StartPingPong(t, "rxe0", "rxe1", 100_000_000)
	lab.Sh(t, `cgroup=/sys/fs/cgroup/kubepods/pod%s/%s
		mkdir -p $cgroup; echo %d >$cgroup/cgroup.procs; echo %d >$cgroup/cgroup.procs`, uid, strings.Repeat("c", 64), server.PID(), client.PID())
	return cluster.Kubeconfig
}

type sickHost struct {
	*hosttest.Host
	lossy, noisy, flapping *hosttest.Device
	rings                  string
	agent                  *nixltest.Writer
	steps                  int
}

func newSickHost(t *testing.T) *sickHost {
	t.Helper()
	h := &sickHost{Host: hosttest.New(t), rings: t.TempDir()}
	down := h.MLX5("mlx5_0")
	down.Set("ports/1/state", "1: DOWN")
	down.VirtualFunction("mlx5_1").Set("ports/1/state", "1: DOWN")
	h.lossy = h.MLX5("mlx5_2")
	h.MLX5("mlx5_3") // It will vanish.
	h.noisy, h.flapping = h.MLX5("mlx5_4"), h.MLX5("mlx5_5")
	h.lossy.Set("ports/1/counters/port_rcv_errors", "65535").Set("ports/1/counters/VL15_dropped", "unreadable")
	h.agent = nixltest.Create(t, filepath.Join(h.rings, "prefill"), 4, 64)
	return h
}

func (h *sickHost) worsen() {
	h.steps++
	for name, step := range map[string]int{
		"counters/port_xmit_wait": 1000,
		"counters/port_xmit_data": 1e9, "counters/port_xmit_packets": 1e6, "hw_counters/packet_seq_err": 1e5,
	} {
		h.lossy.Set("ports/1/"+name, strconv.Itoa(h.steps*step))
	}
	h.noisy.Set("ports/1/counters/symbol_error", strconv.Itoa(h.steps*100))
	h.flapping.Set("ports/1/counters/link_downed", strconv.Itoa(h.steps*3))
	h.agent.Push(append(nixltest.Events(nixltest.Transfer{Bytes: 1 << 20, Post: 10, Duration: 500}),
		nixltest.Event{Type: nixltest.MemoryRegistered, Value: 1 << 20},
		nixltest.Event{Type: nixltest.ErrorNotFound, Value: 1},
		nixltest.Event{Type: nixltest.EventsDropped, Value: 5})...)
}
