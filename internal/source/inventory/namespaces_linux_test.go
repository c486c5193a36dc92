package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestVisitorDoesNotTakeANamespace(t *testing.T) {
	const shell, plugin, sandbox, gone = 1, 2, 3, 4
	visitor, owner := model.PodWorkload("11111111-1111-1111-1111-111111111111"), model.PodWorkload("22222222-2222-2222-2222-222222222222")
	host := hosttest.New(t)
	for pid, cgroup := range map[int]string{shell: "/system.slice/cron.service", plugin: "/kubepods/pod" + visitor.Key, sandbox: "/kubepods/pod" + owner.Key} {
		host.Process(pid, cgroup)
	}
	lookup := proc.NewResolver(host.Root + "/proc").Begin()

	assert.Equal(t, model.Host, ownerOf([]int{shell}, model.Host, lookup))
	assert.Equal(t, owner, ownerOf([]int{shell, sandbox}, model.Host, lookup))
	assert.Equal(t, owner, ownerOf([]int{plugin, sandbox}, owner, lookup))
	assert.Equal(t, owner, ownerOf([]int{gone}, owner, lookup))
	assert.Equal(t, owner, ownerOf([]int{sandbox}, visitor, lookup), "the visitor has left")
}
