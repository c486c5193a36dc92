//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// TestWorkloadScale is a benchmark: it checks that each scrape is whole, and
// only prints what that cost.
func TestWorkloadScale(t *testing.T) {
	if os.Getenv("RDMA_LAB_SCALE") == "" {
		t.Skip("a benchmark: run `make bench-workloads`")
	}
	lab.BuildProgram(t, "hold")
	lab.Run(t, exclusiveGuest, func(t *testing.T) { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		for _, count := range []int{0, 1_000, 10_000} {
			t.Run(fmt.Sprint(count, " queue pairs"), func(t *testing.T) {
				for range min(count, 10) {
					hold(t, fmt.Sprint("rxe0 ", count/10))
				}
				measureScrapes(t, func(points harness.Points) {
					require.EqualValues(t, count, byDevice(t, points.Find(queuePairCount))["rxe0"])
				})
			})
		}

		var devices []string
		for _, count := range []int{8, 80} {
			t.Run(fmt.Sprint(count, " pods"), func(t *testing.T) {
				for len(devices) < count {
					pair := 1 + len(devices)/2
					lab.AddPair(t, pair)
					devices = append(devices, fmt.Sprint("rxe", 2*pair), fmt.Sprint("rxe", 2*pair+1))
				}
				harness.Eventually(t, "the devices to be home", func() bool { return len(lab.Statistics(t)) == 2+count })
				startSandboxes(t, devices...)
				measureScrapes(t, func(points harness.Points) {
					require.Len(t, points.Find("rdma.port.packets", "network.io.direction=transmit", "k8s.pod.uid"), count)
				})
			})
		}
	})
}

// measureScrapes reports the whole process's CPU time, the kernel's share and
// the export included, for each scrape after the first few.
func measureScrapes(t *testing.T, check func(harness.Points)) {
	t.Helper()
	const warmUp, scrapes = 4, 20
	collector, sink := harness.Run(t, "collection_interval: 2s\ntimeout: 1m")
	cpuAfter := func(scrape int) time.Duration {
		harness.Eventually(t, "the scrapes", func() bool { return sink.Count() > scrape })
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", collector.PID()))
		require.NoError(t, err)
		var user, system time.Duration // fields 14 and 15, in hundredths of a second
		_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
		require.NoError(t, err)
		return (user + system) * 10 * time.Millisecond
	}
	begin := cpuAfter(warmUp)
	cpu := (cpuAfter(warmUp+scrapes) - begin) / scrapes
	memory := lab.Sh(t, `awk '/^(VmRSS|RssAnon):/ {printf "%%s %%.1f MB, ", $1, $2 * 1024 / 1e6}' /proc/%d/status`, collector.PID())
	descriptors := len(collector.Descriptors())
	collector.Stop()
	for i := range scrapes {
		check(sink.At(warmUp + 1 + i))
	}
	t.Logf("CPU per scrape: %v, %sdescriptors: %d, series: %d", cpu, memory, descriptors, len(sink.At(warmUp+scrapes)))
}
