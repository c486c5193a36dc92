//go:build lab && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// TestSoftRoCE gives CPU only as ratios, since emulation distorts every time.
func TestSoftRoCE(t *testing.T) {
	reportFromGuest(t, lab.Guest{}, compareSources)
}

// reportFromGuest prints on the host what measure returns in a guest.
func reportFromGuest(t *testing.T, guest lab.Guest, measure func(*testing.T) string) {
	t.Helper()
	guest.Share = t.TempDir()
	lab.Run(t, guest, func(t *testing.T) { //nolint:thelper // This is the test itself.
		require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("SHARE"), "report"), []byte(measure(t)), 0o644))
	})
	if !lab.InGuest() {
		report, err := os.ReadFile(filepath.Join(guest.Share, "report"))
		require.NoError(t, err)
		fmt.Println(string(report))
	}
}

func compareSources(t *testing.T) string {
	t.Helper()
	devices, count := setting(t, "RDMA_BENCH_RXE", 4)[0], setting(t, "RDMA_BENCH_ROUNDS", 1)[0]
	lab.Sh(t, `seq %d | sed 's/.*/link add d& up type dummy/' | ip -batch -
		seq %[1]d | sed 's/.*/link add rxe& type rxe netdev d&/' | rdma -b -`, devices)
	p := newPace(t, 500*time.Millisecond+time.Duration(devices)*5*time.Millisecond)

	sources := []struct {
		name, receiver string
		requests       int
		rounds
	}{
		{name: "sysfs: netlink and workloads off", receiver: "netlink: {enabled: false}, workloads: {enabled: false}"},
		{name: "netlink: workloads off", receiver: "workloads: {enabled: false}", requests: 1},
		{name: "netlink: the defaults", requests: 1},
	}
	for range count {
		for i, source := range sources {
			result, points := measureCollector(t, p, "timeout: 2m, "+source.receiver)
			require.Len(t, points.Find("rdma.driver.counter", "rdma.counter.name=rdma_sends"), devices)
			sources[i].rounds = append(sources[i].rounds, result)
		}
	}

	out := newTable("Source", "Series", "CPU per scrape, relative", "Descriptors", "System calls per port",
		"Netlink requests per port", "Of those, for hardware counters (target: 1)")
	for _, source := range sources {
		m, calls := source.median(), traceCollector(t, p.interval, source.receiver)
		out.row("%s | %d | %.2f | %d | %.1f | %.2f | %.2f", source.name, m.series, float64(m.cpu)/float64(sources[0].median().cpu),
			m.descriptors, per(calls.total, devices), per(calls.netlinkRequests, devices), per(calls.counterRequests, devices))
		assert.Equal(t, source.requests*devices, calls.counterRequests, source.name)
	}
	return fmt.Sprintf("%d Soft-RoCE devices on Linux %s, emulated. Medians of %d rounds of %d scrapes.\n\n%s",
		devices, lab.Linux612, count, p.scrapes, out)
}
