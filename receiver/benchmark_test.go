//go:build linux

package receiver

import (
	"fmt"
	"testing"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
)

func BenchmarkScrape(b *testing.B) {
	for _, devices := range []int{8, 128, 1280} {
		b.Run(fmt.Sprint(devices, " devices"), func(b *testing.B) {
			host := hosttest.New(b)
			for i := range devices {
				host.MLX5(fmt.Sprint("mlx5_", i))
			}
			r := newRig(b, host.Root, "")
			series := len(r.scrape())
			b.ReportAllocs()
			for b.Loop() {
				r.receiver.scrape(b.Context())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*series), "ns/series")
		})
	}
}
