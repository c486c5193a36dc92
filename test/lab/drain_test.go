//go:build lab

package lab_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

func TestSlurmDrainsANodeWithABadLink(t *testing.T) {
	lab.Run(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		start := func() *harness.Collector {
			return harness.Start(t, "receivers: {rdma: {collection_interval: 2s, timeout: 1m, initial_delay: 0s}}",
				harness.Base(harness.Path(t, "deploy/linux/config.yaml")),
				harness.Env("STATE_DIRECTORY=/run/verdicts", "RUNTIME_DIRECTORY=/run/otelcol-rdma"))
		}

		// slurmd runs the health check through a wrapper that counts its finished runs.
		// node0 has no slurmd, and is only there to be counted.
		conf := lab.Sh(t, `install %q /usr/local/bin
			install -D -m 644 <(echo SLURM_CONF=/run/slurm-test/slurm.conf) /etc/otelcol-rdma/health-check.conf
			install <(echo '#!/bin/sh'; echo '%q >>/run/check.log 2>&1; echo >>/run/runs') /run/check
			touch /run/runs
			start_slurm HealthCheckProgram=/run/check HealthCheckInterval=5 \
				'NodeName=node0 NodeAddr=127.0.0.1 Port=6999' PartitionName={a,b}' Nodes=node0 Hidden=YES' >/dev/null 2>&1; echo "$SLURM_CONF"`,
			harness.RdmactlPath(t), harness.Path(t, "deploy/slurm/health-check"))
		t.Setenv("SLURM_CONF", conf)
		t.Cleanup(func() { t.Log(lab.Sh(t, "uniq /run/check.log")) })
		collector := start() // start_slurm has set the host's name, to which stored verdicts belong.

		node := func() string { return lab.Sh(t, "sinfo -n node1 -p all -ho '%T: %E'") }
		awaitNode := func(want string) {
			t.Helper()
			harness.Eventually(t, want, func() bool { return strings.HasPrefix(node(), want) })
		}
		// afterCheck returns the node's state once the health check has acted on a verdict.
		// Of the two runs that it waits for, the first may have begun before that verdict.
		afterCheck := func(verdict string) string {
			t.Helper()
			lab.Sh(t, `says() { rdmactl check | grep ^%s; }; await 60 says
				runs=$(wc -l </run/runs); ran() { (($(wc -l </run/runs) >= runs + 2)); }; await 100 ran`, verdict)
			return node()
		}
		const fail, repair, reason = "ip link set v1 down", "ip link set v1 up", ": rdmactl: rxe0 port 1 is down"
		const drainOther = "scontrol update NodeName=node0 State=DRAIN Reason='rdmactl: a fault'"

		t.Log("A link fails under a job, but the limit of one drained node is reached.")
		srun := lab.Background(t, "exec srun sh -c 'echo started; exec ibv_rc_pingpong -g 1 -d rxe0'")
		srun.WaitLog("started")
		lab.Sh(t, "await 60 rdmactl check; %s; %s", drainOther, fail)
		assert.Equal(t, "mixed: none", afterCheck("FAULT"))
		assert.Contains(t, lab.ReadFile(t, "/run/check.log"), "the limit of 1 drained out of 2 nodes is reached")

		t.Log("An administrator's drain does not count, so the node drains. The job goes on running.")
		lab.Sh(t, "scontrol update NodeName=node0 State=DRAIN Reason='new disk'")
		awaitNode("draining" + reason)
		assert.Equal(t, "RUNNING", lab.Sh(t, "squeue -ho %T"))
		lab.Sh(t, "scancel --user=root")
		awaitNode("drained" + reason)

		t.Log("The node stays drained while the collector restarts, and a later drain does not displace it.")
		collector.Stop()
		assert.Contains(t, afterCheck("UNKNOWN"), "drained"+reason)
		lab.Sh(t, drainOther)
		collector = start()
		assert.Contains(t, afterCheck("FAULT"), "drained"+reason)
		assert.NotContains(t, lab.ReadFile(t, "/run/check.log"), "undrained")

		t.Log("After the repair it takes jobs again.")
		lab.Sh(t, repair)
		awaitNode("idle: none")
		lab.Sh(t, "srun true")

		t.Log("An administrator's drain outlasts a fault and its repair.")
		lab.Sh(t, "scontrol update NodeName=node1 State=DRAIN Reason='new disk'; "+fail)
		assert.Equal(t, "drained: new disk", afterCheck("FAULT"))
		lab.Sh(t, repair)
		assert.Equal(t, "drained: new disk", afterCheck("OK"))

		t.Log("A node that went down during our drain stays down, with a reason that says so.")
		lab.Sh(t, `for state in DRAIN DOWN; do scontrol update NodeName=node1 State=$state Reason='rdmactl: a fault'; done
			rm /run/otelcol-rdma-health-check.node1 # as in a reboot`)
		awaitNode("down: Slurm set the node down")

		t.Log("A dead collector drains nothing.")
		collector.Stop()
		lab.Sh(t, "scontrol update NodeName=node1 State=RESUME; "+fail)
		awaitNode("idle: none")
		assert.Equal(t, "idle: none", afterCheck("UNKNOWN"))
	})
}
