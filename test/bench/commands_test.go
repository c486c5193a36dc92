//go:build lab && linux

package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// TestStartAndCommands times what a person waits for.
func TestStartAndCommands(t *testing.T) {
	runs := setting(t, "RDMA_BENCH_ROUNDS", 1)[0]
	out := newTable("Devices", "What", "Median, ms", "Slowest, ms")
	for _, devices := range setting(t, "RDMA_BENCH_DEVICES", 8) {
		host, runtime := newBusyHost(t, devices), memoryDir(t)
		file := filepath.Join(runtime, "status.json")
		report := func(what string, run func() time.Duration) {
			var times []time.Duration
			for range runs {
				times = append(times, run())
			}
			out.row("%d | %s | %d | %d", devices, what, median(times).Milliseconds(), slices.Max(times).Milliseconds())
		}

		var collector program
		report("The collector, until it serves every port", func() (took time.Duration) {
			if collector.Process != nil {
				collector.Stop()
			}
			began := time.Now()
			collector = packaged(t, host, time.Hour, harness.Env("RUNTIME_DIRECTORY="+runtime))
			harness.Eventually(t, "every port", func() bool {
				parse := collector.collect()
				took = time.Since(began)
				return len(parse().Find("rdma_port_up")) == devices
			})
			return took
		})
		harness.Eventually(t, "the status file", func() bool {
			_, exitCode := harness.Rdmactl(t, "check", "--status-file", file)
			return exitCode == 0
		})
		for _, command := range []string{"check", "status"} {
			report("`rdmactl "+command+"`", func() time.Duration { return timeCommand(t, devices, command, "--status-file", file) })
			report("`rdmactl "+command+" --root`", func() time.Duration { return timeCommand(t, devices, command, "--root", host.root) })
		}
		collector.Stop()
		report("`rdmactl audit --root`", func() time.Duration { return timeAny(t, "audit", "--root", host.root) })
		report("`rdmactl capture --root`", func() time.Duration {
			return timeAny(t, "capture", filepath.Join(t.TempDir(), "host.tar.gz"), "--root", host.root)
		})
	}
	fmt.Printf("%d runs of each.\n\n%s\n", runs, out)
}

// timeCommand runs rdmactl on a healthy host, from its start to its exit.
func timeCommand(tb testing.TB, devices int, args ...string) time.Duration {
	tb.Helper()
	began := time.Now()
	output, _ := harness.Rdmactl(tb, args...)
	took := time.Since(began)
	require.Regexp(tb, fmt.Sprintf(`^OK:? +%d of %[1]d links are up`, devices), output)
	return took
}

// timeAny takes any answer but "unknown", since a synthetic host need not pass an audit.
func timeAny(tb testing.TB, args ...string) time.Duration {
	tb.Helper()
	began := time.Now()
	output, exitCode := harness.Rdmactl(tb, args...)
	took := time.Since(began)
	require.Contains(tb, []int{0, 1}, exitCode, output)
	return took
}
