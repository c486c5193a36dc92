//go:build lab

package lab_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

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
		scraping := isScraping(t, collector)
		if scraping {
			collector.Resume()
		}
		return !scraping
	})
	defer collector.Resume()
	change()
}

// firstScrapeAfter waits for a scrape that began after a moment, and returns its index.
func firstScrapeAfter(sink *harness.Sink, moment time.Time) int {
	index := sink.Count()
	for !beganAfter(sink.At(index), moment) {
		index++
	}
	return index
}

func beganAfter(scrape harness.Points, moment time.Time) bool {
	return len(scrape) > 0 && scrape[0].Time.After(moment)
}

// isScraping reports whether the collector holds anything that only a scrape needs:
// an RDMA netlink socket, or a socket, a thread or a descriptor of another namespace.
func isScraping(t *testing.T, collector *harness.Collector) bool {
	t.Helper()
	const netlinkRDMA = "20"
	descriptors, threads := collector.Descriptors(), threadNamespaces(t, collector)
	var lasting []string // This has the inodes of our namespace's other sockets, among other words.
	for _, table := range []string{"netlink", "unix", "tcp", "tcp6", "packet"} {
		for line := range strings.Lines(lab.ReadFile(t, "/proc/net/"+table)) {
			if fields := strings.Fields(line); fields[1] != netlinkRDMA {
				lasting = append(lasting, fields...)
			}
		}
	}
	return len(slices.Compact(threads)) > 1 || slices.ContainsFunc(descriptors, func(target string) bool {
		kind, inode, _ := strings.Cut(strings.TrimSuffix(target, "]"), ":[")
		return kind == "net" || kind == "socket" && !slices.Contains(lasting, inode)
	})
}

// assertWarnedOnlyOfMoves allows for a device that moves during a scrape. It refuses
// netlink for a moment while sysfs still lists it.
func assertWarnedOnlyOfMoves(t *testing.T, collector *harness.Collector) {
	t.Helper()
	for _, warning := range collector.Warnings() {
		assert.Contains(t, warning, "Some reads fail")
	}
}
