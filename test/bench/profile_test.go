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
	root, p := syntheticHost(b, setting(b, "RDMA_BENCH_DEVICES", 128)[0])
	p.scrapes = int((2*settling + window) / p.interval)
	for file, run := range map[string]func(harness.Option){
		"otlp.pprof":     func(o harness.Option) { measureCollector(b, p, "root_path: "+root, o) },
		"packaged.pprof": func(o harness.Option) { measurePackaged(b, p, root, o) },
	} {
		address, path, done := harness.FreeAddress(b), harness.Path(b, file), make(chan struct{})
		time.AfterFunc(settling, func() {
			defer close(done)
			profile, err := harness.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", address, window.Seconds()))
			if assert.NoError(b, err) {
				assert.NoError(b, os.WriteFile(path, profile, 0o644))
			}
		})
		run(harness.Env("RDMA_PPROF=" + address))
		<-done
	}
}
