//go:build lab

package lab_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// Kernels differ in how /proc/PID/maps names a file on overlayfs.
func TestNIXLAgentsLandOnTheirPods(t *testing.T) {
	lab.OnEachKernel(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		root := harness.PublicDir(t)
		lab.Sh(t, `cd %s
			mkdir -p lower layers source pods/tmpfs pods/overlay pods/read-only
			for dir in layers pods/tmpfs; do mount -t tmpfs none $dir; done
			mkdir layers/upper layers/work
			mount -t overlay -o lowerdir=lower,upperdir=layers/upper,workdir=layers/work none pods/overlay
			mount --bind -o ro source pods/read-only`, root)
		t.Cleanup(func() { lab.Sh(t, "cd %s && umount -l layers pods/read-only", root) })
		transfer := nixltest.Events(nixltest.Transfer{Bytes: 4096, Post: 5, Duration: 50})

		locked := nixltest.Create(t, filepath.Join(root, "source/agent"), 4, 64)
		locked.Push(transfer...)

		collector, sink := harness.Run(t, fmt.Sprintf("nixl: {directories: [%q]}", root+"/pods/*"))
		for i, volume := range []string{"tmpfs", "overlay"} {
			uid := fmt.Sprintf("00000000-0000-4000-8000-00000000000%d", i)
			writer := nixltest.Spawn(t, "prefill", filepath.Join(root, "pods", volume, "agent"), 4, 64)
			cgroup := fmt.Sprintf("/sys/fs/cgroup/kubepods/pod%s/%s", uid, strings.Repeat("a", 64))
			lab.Sh(t, "mkdir -p %s && echo %s >%s/cgroup.procs", cgroup, strconv.Itoa(writer.PID), cgroup)
			writer.Push(transfer...)
			sink.WaitValue(4096, "nixl.transfer.io", "nixl.agent.name=agent", "nixl.operation=write", "k8s.pod.uid="+uid)

			// The kubelet must be able to unmount the volume of a pod that has ended.
			writer.Stop()
			collector.Await("the ring to be closed", func() bool {
				return !strings.Contains(strings.Join(collector.Descriptors(), " "), "pods/"+volume)
			})
			lab.Sh(t, "for try in 1 2 3 4 5; do umount %s/pods/%s && exit; done; false", root, volume)
		}
		assert.Len(t, sink.Next().Find("nixl.transfer.io", "nixl.operation=write"), 2)
		collector.WaitLog("read-only mount")
		assert.Equal(t, len(transfer), locked.Unread())
	})
}

// A short job has exited before the first scrape that could report it. This test
// needs no guest.
func TestPrometheusSeesAnAgentsFirstEvents(t *testing.T) {
	for name, c := range map[string]struct {
		example, interval, holdTime string
		stop                        bool
	}{
		"scraped":                           {example: "scrape", interval: "6s", holdTime: "0s"},
		"scraped less often than read":      {example: "scrape", interval: "100ms", holdTime: "6s"},
		"OTLP":                              {example: "otlp", interval: "1s", holdTime: "0s"},
		"remote write":                      {example: "remote-write", interval: "1s", holdTime: "0s"},
		"OTLP, with a stop at once":         {example: "otlp", interval: "1h", holdTime: "0s", stop: true},
		"remote write, with a stop at once": {example: "remote-write", interval: "1h", holdTime: "0s", stop: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, listen, config := t.TempDir(), harness.FreeAddress(t), ""
			if c.example == "scrape" {
				config = harness.ScrapeConfig(listen)
			}
			server := harness.StartPrometheus(t, config)
			collector := harness.Start(t,
				fmt.Sprintf("receivers: {rdma: {collection_interval: %s, initial_delay: 0s, nixl: {directories: [%q], hold_time: %s}}}", c.interval, dir, c.holdTime),
				harness.Base(harness.Path(t, "examples/prometheus-"+c.example+".yaml")),
				harness.Env("RDMA_LISTEN="+listen, "PROMETHEUS_URL="+server.URL))
			server.WaitQuery("rdma_source_up", 1)

			job := nixltest.Create(t, filepath.Join(dir, "job"), 4, 8192)
			job.Push(slices.Repeat([]nixltest.Event{{Type: nixltest.ErrorNotFound, Value: 1}}, 50)...)
			job.Push(slices.Repeat(nixltest.Events(nixltest.Transfer{Bytes: 1, Post: 5, Duration: 50}), 1000)...)
			if c.stop {
				harness.Eventually(t, "the ring to be read", func() bool { return job.Unread() == 0 })
				collector.Stop()
			}
			job.Close()

			for series, want := range map[string]float64{
				`nixl_transfer_requests_total{nixl_operation="write"}`: 1000,
				`nixl_transfer_duration_seconds_count`:                 1000,
				`nixl_errors_total{error_type="not_found"}`:            50,
			} {
				server.WaitQuery(fmt.Sprintf("max_over_time(%s[5m]) == %v", series, want), 1)
				// Prometheus extrapolates by up to about one interval between samples.
				increase := server.Query(fmt.Sprintf("increase(%s[5m])", series)).One(t, "").Value
				assert.GreaterOrEqual(t, increase, want, series)
				assert.LessOrEqual(t, increase, 2.1*want, series)
			}
			assert.Empty(t, collector.Lines("Exporting failed"))
		})
	}
}
