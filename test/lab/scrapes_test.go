//go:build lab

package lab_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// betweenScrapes pauses the collector while change runs, so that no scrape sees a
// part of the change. A collector that was paused in a scrape would also keep the
// namespaces of pods alive.
func betweenScrapes(t *testing.T, collector *harness.Collector, change func()) {
	t.Helper()
	collector.Await("a pause between two scrapes", func() bool {
		collector.Pause()
		scraping := hasRDMASocket(t, collector)
		if scraping {
			collector.Resume()
		}
		return !scraping
	})
	defer collector.Resume()
	change()
}

// hasRDMASocket reports whether the collector has RDMA netlink open, as it does during a scrape.
func hasRDMASocket(t *testing.T, collector *harness.Collector) bool {
	t.Helper()
	const netlinkRDMA = "20"
	descriptors := collector.Descriptors()
	for line := range strings.Lines(lab.ReadFile(t, "/proc/net/netlink")) {
		if fields := strings.Fields(line); fields[1] == netlinkRDMA && slices.Contains(descriptors, "socket:["+fields[len(fields)-1]+"]") {
			return true
		}
	}
	return false
}
