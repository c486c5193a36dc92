//go:build lab

package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// controls end a line or drive a terminal, for one reader of logs or another.
const controls = "\r\x1b\u0085\u009b\u2028"

// forgery is a tenant's text that tries to begin a line with FORGED and its origin.
func forgery(origin string) string { return "a" + controls + "\nFORGED-" + origin }

func quoted(t *testing.T, text string) string {
	t.Helper()
	encoded, err := json.Marshal(text)
	require.NoError(t, err)
	return string(encoded)
}

func assertNotForged(t *testing.T, output string) {
	t.Helper()
	for line := range strings.Lines(output) {
		assert.False(t, strings.HasPrefix(line, "FORGED") || strings.ContainsAny(line, controls), "%.300q", line)
	}
}

// spawnIn starts a NIXL agent that has made one slow transfer, and shows its process
// in the host's tree as a member of a cgroup.
func spawnIn(t *testing.T, host *hosttest.Host, cgroup, command, ring string) {
	t.Helper()
	writer := nixltest.Spawn(t, command, ring, 4, 64)
	dir := fmt.Sprint("/proc/", writer.PID)
	host.Set(dir[1:]+"/cgroup", "0::"+cgroup)
	for _, name := range []string{"maps", "stat", "status", "comm"} {
		require.NoError(t, os.Symlink(filepath.Join(dir, name), filepath.Join(host.Root, dir, name)))
	}
	writer.Push(nixltest.Events(nixltest.Transfer{Bytes: 1, Post: 1, Duration: 200_000})...)
}

func TestTenantsTextForgesNoLine(t *testing.T) {
	cluster := lab.StartCluster(t)
	// The API server checks a pod's name and labels, but not its annotations or its owner's name.
	pod := write(t, filepath.Join(t.TempDir(), "pod.json"), fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "tenant",
		"annotations": {"rdma.tags": %s},
		"ownerReferences": [{"apiVersion": %s, "kind": %s, "name": %s, "uid": "1", "controller": true}]},
		"spec": {"nodeName": %q, "containers": [{"name": "main", "image": "none"}]}}`,
		quoted(t, "experiment="+forgery("tag")), quoted(t, "example.com/"+forgery("version")), quoted(t, forgery("kind")), quoted(t, forgery("owner")), lab.NodeName))
	uid := cluster.Sh(`api /api/v1/namespaces/default/pods -H 'Content-Type: application/json' --data-binary @%q | jq -er .metadata.uid`, pod)

	chartConfig := render(t, "test", fmt.Sprintf("{prometheus: {auth: {enabled: false}}, probePort: %s}", port(t, harness.FreeAddress(t)))).config(t)
	for name, shipped := range map[string]struct{ config, file string }{
		"packages": {harness.Path(t, "deploy/linux/config.yaml"), ""},
		"chart":    {write(t, filepath.Join(t.TempDir(), "chart.yaml"), chartConfig), ""},
		"local":    {harness.Path(t, "examples/local.yaml"), ""},
		"slurm":    {harness.Path(t, "examples/slurm.yaml"), "events.jsonl"},
		"nixl":     {harness.Path(t, "examples/nixl.yaml"), "transfers.jsonl"},
	} {
		t.Run(name, func(t *testing.T) {
			host, rings, state, address := hosttest.New(t), t.TempDir(), t.TempDir(), harness.FreeAddress(t)
			// The receiver looks for workloads only beside a live sysfs, and in a procfs with a process 1.
			host.Remove("sys").Mkdir("proc/1")
			for _, path := range []string{"/sys", "/proc/uptime"} {
				require.NoError(t, os.Symlink(path, filepath.Join(host.Root, path)))
			}
			collector := harness.Start(t, fmt.Sprintf(`
receivers:
  rdma:
    root_path: %q
    collection_interval: 200ms
    netlink: {enabled: false}
    ethtool: {enabled: false}
    kubernetes: {enabled: true, auth_type: kubeConfig, node_name: %s, pod_tags: [experiment]}
    nixl: {directories: [%q], hold_time: 0s}
    events: {nixl.transfer: {enabled: true}}
exporters: {prometheus_lite: {endpoint: %q}}`, host.Root, lab.NodeName, rings, address),
				harness.Base(shipped.config), nodeEnv, harness.Env("KUBECONFIG="+cluster.Kubeconfig, "STATE_DIRECTORY="+state))
			harness.Eventually(t, "the pods to be known", func() bool {
				return harness.Scrape(t, address, "rdma_source_up").One(t, "rdma_source_up", "rdma_source_name=kubernetes").Int == 1
			})

			spawnIn(t, host, "/kubepods/pod"+uid+"/"+strings.Repeat("c", 64), "engine", filepath.Join(rings, forgery("agent")))
			spawnIn(t, host, "/", "\x1b\nFORGED-comm", filepath.Join(rings, "plain"))
			// The collector's own log names a file that is no ring.
			write(t, filepath.Join(rings, "a\r\x1b\nFORGED-file"), strings.Repeat("x", 4096))

			var output string
			collector.Await("the events", func() bool {
				file, _ := os.ReadFile(filepath.Join(state, shipped.file)) // The first event makes the file.
				output = collector.Log() + string(file)
				return strings.Count(output, " to write 1 bytes") >= 2
			})
			for _, origin := range []string{"tag", "agent", "comm"} {
				require.Contains(t, output, "FORGED-"+origin)
			}
			harness.Scrape(t, address, "nixl_transfer_requests_total", "experiment")
			metrics, err := harness.Get("http://" + address + "/metrics")
			require.NoError(t, err)
			assertNotForged(t, output+string(metrics))
		})
	}
}

// A gateway also takes data from senders that escape nothing.
func TestGatewayPassesOnTextAndPrintsNone(t *testing.T) {
	secrets, address, input, sink := credentials(t), harness.FreeAddress(t), harness.FreeAddress(t), harness.NewSink(t)
	// A store that refuses a series says which.
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "a\r\x1b\nFORGED-store", http.StatusBadRequest)
	}))
	t.Cleanup(store.Close)
	env := harness.Env("CREDENTIALS_DIRECTORY="+secrets, "GATEWAY_LISTEN="+address, "GATEWAY_ENDPOINT="+address, "PROMETHEUS_URL="+store.URL)
	gateway := harness.Start(t, fmt.Sprintf(`
exporters: {otlp_grpc: {endpoint: %s, tls: {insecure: true}}}
service: {pipelines: {logs: {exporters: [otlp_grpc]}}}`, sink.Socket), example(t, "gateway.yaml"), env)
	sender := harness.Start(t, fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
service: {pipelines: {metrics: {receivers: [otlp]}, logs: {receivers: [otlp]}}}`, input), example(t, "agent.yaml"), env)

	text := `{"stringValue": ` + quoted(t, forgery("sender")) + `}`
	resource := `"resource": {"attributes": [{"key": "experiment", "value": ` + text + `}]}`
	post(t, input, "logs", `{"resourceLogs": [{`+resource+`, "scopeLogs": [{"logRecords": [{"eventName": "other", "body": `+text+`}]}]}]}`)
	post(t, input, "metrics", `{"resourceMetrics": [{`+resource+`, "scopeMetrics": [{"metrics": [{"name": "other", "gauge": {"dataPoints": [{"asInt": 1}]}}]}]}]}`)

	assert.Equal(t, forgery("sender"), sink.WaitEvent("other", "experiment="+forgery("sender")).Body)
	gateway.WaitLog("FORGED-store")
	sender.WaitLog("Dropping data")
	assertNotForged(t, gateway.Log()+sender.Log())
}
