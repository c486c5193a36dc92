//go:build lab && linux

package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// BenchmarkProfile needs the collector that `make bench-profile` builds.
func BenchmarkProfile(b *testing.B) {
	const settling, window = 3 * time.Second, 30 * time.Second
	devices := setting(b, "RDMA_BENCH_DEVICES", 128)[0]
	host, p := newBusyHost(b, devices), newPace(b, quickInterval(devices))
	p.scrapes = int((2*settling + window) / p.interval)
	for file, start := range map[string]starter{"otlp.pprof": pushing, "packaged.pprof": packaged} {
		address, path, done := harness.FreeAddress(b), harness.Path(b, file), make(chan struct{})
		time.AfterFunc(settling, func() {
			defer close(done)
			profile, err := harness.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", address, window.Seconds()))
			if assert.NoError(b, err) {
				assert.NoError(b, os.WriteFile(path, profile, 0o644))
			}
		})
		measureTogether(b, p, []*entrant{{start: start, host: host, options: []harness.Option{harness.Env("RDMA_PPROF=" + address)}}})
		<-done
	}
}
