//go:build lab

package lab_test

import (
	"fmt"
	"path/filepath"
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
