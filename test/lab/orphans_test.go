//go:build lab

package lab_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// Each collector starts after the jobs, so that it never sees their threads alive.
func TestContextsOfExitedThreads(t *testing.T) {
	lab.BuildProgram(t, "orphan")
	lab.Run(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		const settings = unhurried + "workloads: {list_objects: never}\n"
		start := func(name, arguments string) {
			lab.Background(t, `ln -s "$RDMA_LAB_ORPHAN" /run/%[1]s; exec /run/%[1]s %[2]s`, name, arguments).WaitLog("holding")
		}
		users := func(options ...harness.Option) map[string][]string {
			collector, sink := harness.Run(t, settings, options...)
			defer collector.Stop()
			contexts, found := sink.At(0).Find(objectCount, "rdma.object.type=ctx"), map[string][]string{}
			for _, device := range contexts.Values("rdma.device.name") {
				found[device] = contexts.Find("", "rdma.device.name="+device).Values("rdma.workload.name")
			}
			return found
		}
		lab.AddPair(t, 0)

		start("first", "rxe0 pin")
		start("idle", "rxe1")
		require.NotContains(t, lab.Sh(t, "rdma resource show ctx"), "first", "the kernel names the owner")
		assert.Equal(t, map[string][]string{"rxe0": {"unknown"}, "rxe1": {"unknown"}}, users(asNobodyWith()), "pinned memory names nobody")

		start("second", "rxe1 pin")
		blind, sink := harness.Run(t, settings, asNobodyWith("sys_ptrace"))
		all := map[string][]string{"rxe0": {"first"}, "rxe1": {"idle", "second"}}
		assert.Equal(t, all, users(), "as root")
		assert.Equal(t, all, users(asNobodyWith("sys_ptrace", "dac_read_search")), "with both capabilities")

		blind.WaitLog("CAP_DAC_READ_SEARCH")
		assert.Equal(t, []string{"unknown"}, sink.Next().Values("rdma.workload.name"), "CAP_SYS_PTRACE alone shows no descriptor")
		assert.Empty(t, blind.Warnings())
	})
}
