package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func TestFanOutLosesNothingToOutagesAndRestarts(t *testing.T) {
	binary, secrets := harness.Binary(t), credentials(t)
	primary := newBackend(t, secrets, "grpc", "bearertokenauth")
	secondary := newBackend(t, secrets, "http", "basicauth")
	host := hosttest.New(t)
	adapter := host.MLX5("mlx5_0")

	// The witness is always up, and so knows what the backends are owed.
	witness := harness.NewSink(t)
	overlay := write(t, filepath.Join(t.TempDir(), "overlay.yaml"), quickly(host)+fmt.Sprintf(`
exporters:
  otlp_grpc/primary: {retry_on_failure: &soon {initial_interval: 100ms, max_interval: 200ms}}
  otlp_http/secondary: {retry_on_failure: *soon}
  otlp_grpc/witness: {endpoint: %s, tls: {insecure: true}, timeout: 1m, sending_queue: {enabled: false}}
service:
  pipelines:
    metrics: &all {exporters: [otlp_grpc/primary, otlp_http/secondary, otlp_grpc/witness]}
    logs: *all
  telemetry: {metrics: {level: none}}`, witness.Socket))
	env := append(os.Environ(), "CREDENTIALS_DIRECTORY="+secrets, "RUNTIME_DIRECTORY="+t.TempDir(), "STATE_DIRECTORY="+filepath.Join(t.TempDir(), "absent"),
		"PRIMARY_ENDPOINT="+primary.address, "SECONDARY_ENDPOINT=https://"+secondary.address)
	start := func() *harness.Process {
		cmd := exec.Command(binary, "--config", harness.Path(t, "examples/fan-out.yaml"), "--config", overlay)
		cmd.Env = env
		agent := harness.StartProcess(t, cmd)
		agent.WaitLog("Everything is ready")
		return agent
	}
	var owed []harness.Points
	// Each scrape is in every queue before the next begins.
	scrapeAWhile := func() {
		first := witness.Count()
		witness.At(first + 5)
		for i := first; i < first+5; i++ {
			owed = append(owed, witness.At(i))
		}
	}

	primary.up()
	secondary.up()
	agent := start()
	primary.At(0)
	secondary.At(0)

	t.Log("an outage of one backend does not hold up the other")
	primary.down()
	scrapeAWhile()
	secondary.awaitAll(owed)

	t.Log("both are down while a port fails, and the collector is stopped, then killed")
	secondary.down()
	adapter.Set("ports/1/state", "1: DOWN")
	event := witness.WaitEvent("rdma.port.down")
	scrapeAWhile()
	require.Zero(t, agent.Stop())
	agent = start()
	scrapeAWhile()
	agent.Signal(syscall.SIGKILL)
	agent.Wait()

	primary.up()
	secondary.up()
	start()
	for _, b := range []*backend{primary, secondary} {
		b.awaitAll(owed)
		assert.Equal(t, event, b.WaitEvent("rdma.port.down"))
	}
}

// backend is a collector that demands TLS and credentials, in front of a sink.
type backend struct {
	*harness.Sink
	t               *testing.T
	address, config string
	collector       *harness.Collector
}

func newBackend(t *testing.T, secrets, protocol, authenticator string) *backend {
	t.Helper()
	b := &backend{Sink: harness.NewSink(t), t: t, address: harness.FreeAddress(t)}
	b.config = fmt.Sprintf(`
receivers:
  otlp:
    protocols:
      %[1]s: {endpoint: %[2]s, auth: {authenticator: %[3]s}, tls: {cert_file: %[4]s/cert.pem, key_file: %[4]s/key.pem}}
extensions:
  bearertokenauth: {token: %[5]s}
  basicauth: {htpasswd: {inline: "rdma:%[6]s"}}
exporters:
  otlp_grpc: {endpoint: %[7]s, tls: {insecure: true}, timeout: 1m, sending_queue: {enabled: false}}
service:
  extensions: [%[3]s]
  pipelines:
    metrics: &through {receivers: [otlp], exporters: [otlp_grpc]}
    logs: *through`, protocol, b.address, authenticator, secrets, token, password, b.Socket)
	return b
}

func (b *backend) up()   { b.collector = harness.Start(b.t, b.config) }
func (b *backend) down() { b.collector.Stop() }

// awaitAll waits until each of the scrapes has arrived, whole and unchanged.
func (b *backend) awaitAll(scrapes []harness.Points) {
	b.t.Helper()
	arrived, next := map[int64]harness.Points{}, 0
	for i, want := range scrapes {
		id := want[0].Time.UnixNano()
		harness.Eventually(b.t, fmt.Sprintf("scrape %d of %d", i+1, len(scrapes)), func() bool {
			for ; next < b.Count(); next++ {
				points := b.At(next)
				arrived[points[0].Time.UnixNano()] = points
			}
			return arrived[id] != nil
		})
		require.Equal(b.t, want, arrived[id])
	}
}
