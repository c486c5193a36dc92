package collect

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

func TestVisitorDoesNotTakeANamespace(t *testing.T) {
	const shell, plugin, sandbox, gone = 1, 2, 3, 4
	visitor, owner := workload.Pod("11111111-1111-1111-1111-111111111111"), workload.Pod("22222222-2222-2222-2222-222222222222")
	host := hosttest.New(t)
	stat, err := os.ReadFile("/proc/self/stat")
	require.NoError(t, err)
	for pid, cgroup := range map[int]string{shell: "/system.slice/cron.service", plugin: "/kubepods/pod" + visitor.Key, sandbox: "/kubepods/pod" + owner.Key} {
		host.Mkdir(fmt.Sprint("proc/", pid)).Set("stat", string(stat)).Set("cgroup", "0::"+cgroup)
	}
	lookup := workload.NewResolver(host.Root + "/proc").Begin()

	assert.Equal(t, workload.Host, ownerOf([]int{shell}, workload.Host, lookup))
	assert.Equal(t, owner, ownerOf([]int{shell, sandbox}, workload.Host, lookup))
	assert.Equal(t, owner, ownerOf([]int{plugin, sandbox}, owner, lookup))
	assert.Equal(t, owner, ownerOf([]int{gone}, owner, lookup))
	assert.Equal(t, owner, ownerOf([]int{sandbox}, visitor, lookup), "the visitor has left")
}
