//go:build lab && linux

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func TestStatusFile(t *testing.T) {
	const devices = 8
	root, p := newBusyHost(t, devices).root, newPace(t, quickInterval(devices))
	count := setting(t, "RDMA_BENCH_ROUNDS", 1)[0]
	file := filepath.Join(memoryDir(t), "status.json")
	plain := "root_path: " + root
	publishing := plain + ", status_file: " + file

	// The file is at its largest once the history of traffic is full.
	if count > 1 {
		p.warmUp = status.MaxHistory
	}
	var without, with rounds
	for range count {
		cost, _ := measureCollector(t, p, plain)
		without = append(without, cost)
		cost, _ = measureCollector(t, p, publishing)
		with = append(with, cost)
	}
	costs := newTable("Devices", "Status file", "CPU per scrape, ms (range)", "Added, % (target: under 10)")
	for i, r := range []rounds{without, with} {
		lowest, highest := r.cpuRange()
		costs.row("%d | %s | %.2f (%.2f–%.2f) | %.1f", devices, []string{"no", "yes"}[i], 1e3*r.median().cpu.Seconds(),
			1e3*lowest.Seconds(), 1e3*highest.Seconds(), 100*(float64(r.median().cpu)/float64(without.median().cpu)-1))
	}
	fmt.Printf("Medians of %d rounds of %d scrapes.\n\n%s\n", count, p.scrapes, costs)
}
