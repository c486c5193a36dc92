//go:build lab

package deploy

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	queueIsFull = "queue is full"
	refusing    = "Refusing data"
)

// startChart runs the chart's configuration on host, without a token and with the
// memory and the Go settings that its container has. It returns the address of the
// metrics too.
func startChart(t *testing.T, host *hosttest.Host, interval time.Duration, values string) (*harness.Collector, string) {
	t.Helper()
	container, metrics := containerOf(t, values), harness.FreeAddress(t)
	mebibytes := container.Resources.Limits.Memory().Value() >> 20
	m := render(t, "test", values+fmt.Sprintf(`
pods: {enabled: false}
receiver: {root_path: %q, collection_interval: %v, timeout: 1m, initial_delay: 0s}
prometheus: {port: %s, auth: {enabled: false}}
probePort: %s
extraConfig: {processors: {memory_limiter: {check_interval: 1s, limit_mib: %d, spike_limit_mib: %d}}}`,
		host.Root, interval, port(t, metrics), port(t, harness.FreeAddress(t)), mebibytes*80/100, mebibytes*20/100))
	return harness.Start(t, m.config(t), nodeEnv, harness.Env(variablesOf(container)...)), metrics
}

// hungBackend returns an address that accepts connections and never answers.
func hungBackend(t *testing.T) string {
	t.Helper()
	// The kernel completes the handshakes.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// pullCables takes the adapters down one after another, and checks that each
// event arrives once. arrivals counts the events of a device.
func pullCables(t *testing.T, adapters []*hosttest.Device, arrivals func(device string) int) {
	t.Helper()
	for i, adapter := range adapters {
		adapter.Replace("ports/1/state", "1: DOWN")
		harness.Eventually(t, "the event", func() bool { return arrivals(fmt.Sprint("mlx5_", i)) > 0 })
	}
	for i := range adapters {
		assert.Equal(t, 1, arrivals(fmt.Sprint("mlx5_", i)), "events of mlx5_%d", i)
	}
}

func addAdapters(host *hosttest.Host, count int) []*hosttest.Device {
	adapters := make([]*hosttest.Device, count)
	for i := range adapters {
		adapters[i] = host.MLX5(fmt.Sprint("mlx5_", i))
	}
	return adapters
}

// loggedEvents counts a device's events in the debug exporter's output.
func loggedEvents(collector *harness.Collector) func(string) int {
	return func(device string) int { return len(collector.Lines("rdma.device.name=" + device + " ")) }
}

func TestChartLosesNoOtherOutputToADeadBackend(t *testing.T) {
	dead := harness.FreeAddress(t)
	for name, values := range map[string]string{
		"OTLP":         "{otlp_grpc: {endpoint: %q, tls: {insecure: true}}}\neventExporters: [debug, otlp_grpc]",
		"remote write": "{prometheus_remote_write: {http: {endpoint: 'http://%s'}}}",
	} {
		t.Run(name, func(t *testing.T) {
			host := hosttest.New(t)
			adapters := addAdapters(host, 72)
			collector, metrics := startChart(t, host, 100*time.Millisecond, "exporters: "+fmt.Sprintf(values, dead))
			collector.Await("the backlog", func() bool { return len(collector.Lines(queueIsFull))+len(collector.Lines(refusing)) > 0 })
			require.Empty(t, collector.Lines(refusing))

			pullCables(t, adapters[:20], loggedEvents(collector))
			harness.Eventually(t, "current metrics", func() bool {
				return harness.Scrape(t, metrics, "rdma_port_up").One(t, "rdma_port_up", "rdma_device_name=mlx5_19").Int == 0
			})
			assert.Empty(t, collector.Lines("Memory usage is above"))
			t.Log(peakMiB(t, collector), "MiB at the peak")
		})
	}
}

func TestChartRetriesForAnHourWhereThereIsAQueue(t *testing.T) {
	for exporter, want := range map[string]int{
		"otlp_grpc: {endpoint: 'a:1'}":                                                                  1,
		"otlp_grpc: {endpoint: 'a:1', sending_queue: {enabled: false}}":                                 0,
		"prometheus_remote_write: {http: {endpoint: 'http://a'}}":                                       1,
		"prometheus_remote_write: {http: {endpoint: 'http://a'}, remote_write_queue: {enabled: false}}": 0,
	} {
		config := render(t, "test", "exporters: {"+exporter+"}").config(t)
		assert.Equal(t, want, strings.Count(config, `"max_elapsed_time": "1h"`), exporter)
	}
}

// The receiver sends refused events again, so the refusal must not reach it.
func TestOneBackendsFullQueueRepeatsNoEventElsewhere(t *testing.T) {
	const tinyQueue = "sending_queue: {sizer: requests, queue_size: 1}"
	const refusedEvents = `"otelcol.signal": "logs", "error": "sending queue is full"`

	t.Run("chart", func(t *testing.T) {
		host := hosttest.New(t)
		adapters := addAdapters(host, 5)
		collector, metrics := startChart(t, host, 100*time.Millisecond, fmt.Sprintf(
			"exporters: {otlp_grpc: {endpoint: %q, %s}}\neventExporters: [debug, otlp_grpc]", harness.FreeAddress(t), tinyQueue))
		harness.Scrape(t, metrics, "rdma_port_up")
		pullCables(t, adapters, loggedEvents(collector))
		collector.WaitLog(refusedEvents)
	})

	t.Run("fan-out.yaml", func(t *testing.T) {
		host, secrets := hosttest.New(t), credentials(t)
		adapters := addAdapters(host, 5)
		healthy := newBackend(t, secrets, "http", "basicauth")
		healthy.up()
		collector := harness.Start(t, quickly(host)+"exporters: {otlp_grpc/primary: {"+tinyQueue+"}}", example(t, "fan-out.yaml"),
			harness.Env("CREDENTIALS_DIRECTORY="+secrets, "STATE_DIRECTORY="+t.TempDir(),
				"PRIMARY_ENDPOINT="+harness.FreeAddress(t), "SECONDARY_ENDPOINT=https://"+healthy.address))
		healthy.At(0)
		pullCables(t, adapters, func(device string) int {
			return len(healthy.Events().Find("rdma.port.down", "rdma.device.name="+device))
		})
		collector.WaitLog(refusedEvents)
	})
}

func TestGatewayLeavesAnOutageToItsAgents(t *testing.T) {
	host, secrets := hosttest.New(t), credentials(t)
	adapters := addAdapters(host, 1)
	address, store, logs := harness.FreeAddress(t), harness.FreeAddress(t), harness.FreeAddress(t)
	prometheus := harness.StartPrometheus(t, "")
	gatewayEnv := func(store string) harness.Option {
		return harness.Env("CREDENTIALS_DIRECTORY="+secrets, "GATEWAY_LISTEN="+address, "PROMETHEUS_URL="+store, "EVENTS_ENDPOINT=http://"+logs)
	}
	gateway := harness.Start(t, "{}", example(t, "gateway.yaml"), gatewayEnv(prometheus.URL))
	agent := harness.Start(t, quickly(host)+"exporters: {otlp_grpc: {retry_on_failure: {initial_interval: 100ms, max_interval: 200ms}}}",
		example(t, "agent.yaml"), harness.Env("CREDENTIALS_DIRECTORY="+secrets, "GATEWAY_ENDPOINT="+address))

	t.Log("metrics arrive while the events' backend is down")
	prometheus.WaitQuery("rdma_port_up == 1", 1)
	adapters[0].Replace("ports/1/state", "1: DOWN")
	agent.WaitLog(`"otelcol.signal": "logs", "error"`)
	prometheus.WaitQuery("rdma_port_up == 0", 1)

	t.Log("the event outlives the gateway, and arrives while the store is down")
	gateway.Stop()
	sink := harness.NewSink(t)
	harness.Start(t, fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {otlp_grpc: {endpoint: %q, tls: {insecure: true}}}
service: {pipelines: {logs: {receivers: [otlp], exporters: [otlp_grpc]}}}`, logs, sink.Socket))
	harness.Start(t, "{}", example(t, "gateway.yaml"), gatewayEnv("http://"+store))
	sink.WaitEvent("rdma.port.down")
}

func TestStopAndReloadEndBehindABackendThatHangs(t *testing.T) {
	host, secrets, hung, gateway := hosttest.New(t), credentials(t), hungBackend(t), harness.FreeAddress(t)
	adapter := host.MLX5("mlx5_0")
	// A long tag on every point fills a queue with few scrapes.
	deviceTags := fmt.Sprintf("[{devices: [mlx5_0], tags: {ballast: %s}}]", strings.Repeat("x", 10_000))
	receiver := fmt.Sprintf("receivers: {rdma: {root_path: %q, collection_interval: 100ms, device_tags: %s}}\n", host.Root, deviceTags)
	env := harness.Env("CREDENTIALS_DIRECTORY="+secrets, "STATE_DIRECTORY="+t.TempDir(), "PROMETHEUS_URL=http://"+hung, "GATEWAY_ENDPOINT="+hung,
		"PRIMARY_ENDPOINT="+hung, "SECONDARY_ENDPOINT=https://"+hung, "EVENTS_ENDPOINT=http://"+hung, "GATEWAY_LISTEN="+gateway)

	// They all run at once, because each stop takes 15 s.
	collectors := map[string]*harness.Collector{}
	for name, config := range map[string]string{
		"agent.yaml":                   receiver,
		"prometheus-otlp.yaml":         receiver,
		"prometheus-remote-write.yaml": receiver,
		"fan-out.yaml":                 receiver + "exporters: {otlp_grpc/primary: &small {sending_queue: {queue_size: 16777216}}, otlp_http/secondary: *small}",
		"gateway.yaml":                 "{}",
	} {
		collectors[name] = harness.Start(t, config, example(t, name), env)
	}
	collectors["chart"], _ = startChart(t, host, 100*time.Millisecond, fmt.Sprintf(`
deviceTags: %s
exporters:
  otlp_grpc: {endpoint: %[2]q}
  otlp_http: {endpoint: "http://%[2]s"}
  prometheus_remote_write: {http: {endpoint: "http://%[2]s"}}
eventExporters: [debug, otlp_grpc, otlp_http]`, deviceTags, hung))
	// The gateway has no queue. What holds it up is a sender that would wait for long.
	sender := harness.Start(t, quickly(host)+"exporters: {otlp_grpc: {timeout: 10m, retry_on_failure: {initial_interval: 100ms, max_interval: 200ms}}}\n"+
		"extensions: {stop_deadline: {timeout: 1ms}}", example(t, "agent.yaml"), env, harness.Env("GATEWAY_ENDPOINT="+gateway))
	defer sender.Stop()

	for _, step := range []struct {
		signal syscall.Signal
		done   func(*harness.Collector) bool
	}{
		{syscall.SIGHUP, func(c *harness.Collector) bool { return len(c.Lines("Everything is ready")) == 2 }},
		{syscall.SIGTERM, (*harness.Collector).Exited},
	} {
		for name, c := range collectors {
			c.Await(name+" to fill its queue", func() bool {
				log := c.Log()
				return name == "gateway.yaml" || strings.Contains(log[strings.LastIndex(log, "Everything is ready"):], queueIsFull)
			})
		}
		// The queues of events get a request too.
		before := loggedEvents(collectors["chart"])("mlx5_0")
		adapter.Replace("ports/1/state", "1: DOWN")
		harness.Eventually(t, "the event", func() bool { return loggedEvents(collectors["chart"])("mlx5_0") > before })

		began := time.Now()
		for _, c := range collectors {
			c.Signal(step.signal)
		}
		adapter.Replace("ports/1/state", "4: ACTIVE")
		for name, c := range collectors {
			c.Await(fmt.Sprint(name, " after ", step.signal), func() bool { return step.done(c) || time.Since(began) > 30*time.Second })
			require.True(t, step.done(c), "%s took more than 30 s after %s", name, step.signal)
		}
		t.Logf("%s: all done after %v", step.signal, time.Since(began).Round(100*time.Millisecond))
	}
}
