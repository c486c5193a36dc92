//go:build lab

package lab_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const (
	// These act on the far end of rxe0's cable.
	pullCable, mendCable = "ip link set v1 down", "ip link set v1 up"
	cableReason          = ": rdmactl: rxe0 port 1 is down"
	// loseStamp makes the health check ask Slurm at its next run, as after a reboot.
	loseStamp = "rm -f /run/otelcol-rdma-health-check.node1"
)

// TestSlurmDrainsOnlyAnUnfitNode has one guest for all its steps. Each begins where
// the one before has ended.
func TestSlurmDrainsOnlyAnUnfitNode(t *testing.T) {
	lab.Run(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		lab.PingPong(t, "rxe0", "rxe1", 10) // Jobs depend on a port that has carried traffic.
		lab.AddPair(t, 1)
		lab.Sh(t, "ip link set v2 down; ip link set v3 down")

		n := startSlurmNode(t)
		n.jobOpensASparePort()
		n.cableIsPulledUnderAJob()
		n.epilogFails()
		n.limitIsReached()
		n.othersHaveTheLastWord()
	})
}

// slurmNode is node1, with the shipped health check, prolog and epilog.
type slurmNode struct {
	t         *testing.T
	collector *harness.Collector
}

func startSlurmNode(t *testing.T) *slurmNode {
	t.Helper()
	// slurmd runs the health check through a wrapper that counts its finished runs.
	// node0 has no slurmd, and is only there to be counted.
	conf := lab.Sh(t, `install %[1]q /usr/local/bin
		echo 'alice:x:1200:1200::/:/bin/sh' >>/etc/passwd; chmod 666 /dev/infiniband/*
		install -D -m 644 <(printf '%%s\r\n' 'SLURM_CONF = /run/slurm-test/slurm.conf' 'CHECK_OPTIONS="--grace 3s"') /etc/otelcol-rdma/health-check.conf
		install <(echo '#!/bin/sh'; echo '%[2]q/health-check >>/run/check.log 2>&1; echo >>/run/runs') /run/check
		install <(echo '#!/bin/sh'; echo '%[2]q/epilog && [ ! -e /run/fail-epilog ]') /run/epilog
		install %[2]q/prolog /run
		touch /run/runs
		start_slurm HealthCheckProgram=/run/check HealthCheckInterval=4 Prolog=/run/prolog Epilog=/run/epilog PrivateData=jobs \
			'NodeName=node0 NodeAddr=127.0.0.1 Port=6999' PartitionName={a,b}' Nodes=node0 Hidden=YES' >/dev/null 2>&1; echo "$SLURM_CONF"`,
		harness.RdmactlPath(t), harness.Path(t, "deploy/slurm"))
	t.Setenv("SLURM_CONF", conf)
	t.Cleanup(func() { t.Log(lab.Sh(t, "uniq /run/check.log")) })
	n := &slurmNode{t: t}
	n.startCollector() // start_slurm has set the host's name, to which stored verdicts belong.
	return n
}

func (n *slurmNode) startCollector() {
	n.collector = harness.Start(n.t, "receivers: {rdma: {collection_interval: 2s, timeout: 1m, initial_delay: 0s, health: {flap_count: 100}}}",
		harness.Base(harness.Path(n.t, "deploy/linux/config.yaml")),
		harness.Env("STATE_DIRECTORY=/run/verdicts", "RUNTIME_DIRECTORY=/run/otelcol-rdma"))
}

func (n *slurmNode) sh(script string) string {
	n.t.Helper()
	return lab.Sh(n.t, "%s", script)
}

func (n *slurmNode) state() string { return n.sh("sinfo -n node1 -p all -ho '%T: %E'") }

func (n *slurmNode) log() string { return n.sh("cat /run/check.log") }

func (n *slurmNode) await(state string) {
	n.t.Helper()
	harness.Eventually(n.t, state, func() bool { return strings.HasPrefix(n.state(), state) })
}

// afterCheck returns the node's state two runs of the health check after an answer
// that matches a pattern. The first of them may have begun before that answer.
func (n *slurmNode) afterCheck(answer string) string {
	n.t.Helper()
	lab.Sh(n.t, `POLL=0.3; says() { rdmactl check --grace 3s | grep -E '^(%s)'; }; await 60 says
		runs=$(wc -l </run/runs); ran() { (($(wc -l </run/runs) >= runs + 2)); }; await 100 ran`, answer)
	return n.state()
}

// startJob runs a job of alice's that holds a device open, until the collector has seen it.
func (n *slurmNode) startJob(device string) {
	n.t.Helper()
	lab.Background(n.t, "cd /; exec %s srun --account=secret-project ibv_rc_pingpong -g 1 -d %s", asAlice, device)
	lab.Sh(n.t, `seen() { jq -e --arg job "slurm_job/$(squeue -ho %%A)" '.workloads[] | select(.name == $job) | .devices[0] == %q' /run/otelcol-rdma/status.json; }
		await 100 seen`, device)
}

func (n *slurmNode) jobOpensASparePort() {
	n.t.Log("An unprivileged job opens a spare port that is set down. The node stays in service.")
	n.startJob("rxe2")
	n.afterCheck("OK|WARNING") // This outlasts the grace.
	assert.Equal(n.t, "mixed: none", n.afterCheck("OK|WARNING"))
	assert.NotContains(n.t, n.log(), "drained")

	n.t.Log("With PrivateData=jobs, nothing that a user can read has the job's account or partition.")
	assert.Equal(n.t, "secret-project", n.sh("squeue -ho %a"))
	assert.Equal(n.t, "uid=1200\nuser=alice", n.sh("cat /run/otelcol-rdma-jobs/*"))
	for _, command := range []string{"cat /run/otelcol-rdma/status.json", "curl -sS --noproxy '*' 127.0.0.1:9464/metrics"} {
		text := n.sh(command)
		assert.Contains(n.t, text, "alice", command)
		assert.NotRegexp(n.t, `secret-project|partition`, text, command)
	}
	n.sh("scancel --user=alice")
	n.await("idle: none")
	assert.Empty(n.t, n.sh("ls -A /run/otelcol-rdma-jobs"))

	n.t.Log("A node that an earlier release has drained for that port returns.")
	n.sh("scontrol update NodeName=node1 State=DRAIN Reason='rdmactl: rxe2 port 1 is down: it is disabled'")
	n.afterCheck("OK|WARNING") // No run that could make the stamp again is left.
	n.sh(loseStamp)
	n.await("idle: none")
}

func (n *slurmNode) cableIsPulledUnderAJob() {
	n.t.Log("A cable is pulled under a job. The node takes no new job, but its job goes on and can start steps.")
	n.startJob("rxe0")
	n.sh(pullCable)
	assert.Contains(n.t, n.afterCheck("FAULT"), "fail"+cableReason)
	assert.Equal(n.t, "RUNNING", n.sh("squeue -ho %T"))
	n.sh("cd /; " + asAlice + ` srun --jobid="$(squeue -ho %A)" --overlap true`)
	assert.Contains(n.t, n.sh("srun --immediate=1 true || true"), "Unable to allocate resources")

	n.t.Log("After the repair it returns, with its job.")
	n.sh(mendCable)
	n.await("mixed: none")
}

// epilogFails continues with the job of the step before.
func (n *slurmNode) epilogFails() {
	n.t.Log("A link fails under a job, the job's epilog fails, and the link returns. Slurm's drain stays.")
	n.sh(pullCable)
	n.await("fail" + cableReason)
	n.sh("touch /run/fail-epilog; scancel --user=alice")
	n.await("drained")
	n.sh(mendCable + "; rm /run/fail-epilog")
	assert.Contains(n.t, n.afterCheck("OK|WARNING"), "drained: Slurm drained the node, as for a failed epilog")
	n.sh("scontrol update NodeName=node1 State=RESUME")
	n.await("idle: none")
}

func (n *slurmNode) limitIsReached() {
	const drainOther = "scontrol update NodeName=node0 State=DRAIN Reason='rdmactl: a fault'"
	n.t.Log("A link fails, but the limit of one drained node is reached.")
	n.sh(drainOther + "; " + pullCable)
	assert.Equal(n.t, "idle: none", n.afterCheck("FAULT"))
	assert.Contains(n.t, n.log(), "the limit of 1 drained out of 2 nodes is reached")

	n.t.Log("An administrator's drain does not count, so the node drains.")
	n.sh("scontrol update NodeName=node0 State=DRAIN Reason='new disk'")
	n.await("drained" + cableReason)

	n.t.Log("The node stays drained while the collector restarts, and a later drain does not displace it.")
	releases := strings.Count(n.log(), "undrained")
	n.collector.Stop()
	assert.Contains(n.t, n.afterCheck("UNKNOWN"), "drained"+cableReason)
	n.sh(drainOther)
	n.startCollector()
	assert.Contains(n.t, n.afterCheck("FAULT"), "drained"+cableReason)
	assert.Equal(n.t, releases, strings.Count(n.log(), "undrained"))

	n.t.Log("After the repair it takes jobs again.")
	n.sh(mendCable + "; scontrol update NodeName=node0 State=DRAIN Reason='new disk'")
	n.await("idle: none")
	n.sh("srun true")
}

func (n *slurmNode) othersHaveTheLastWord() {
	n.t.Log("An administrator's drain outlasts a fault and its repair.")
	n.sh("scontrol update NodeName=node1 State=DRAIN Reason='new disk'; " + pullCable)
	assert.Equal(n.t, "drained: new disk", n.afterCheck("FAULT"))
	n.sh(mendCable)
	assert.Equal(n.t, "drained: new disk", n.afterCheck("OK|WARNING"))

	n.t.Log("A node that went down while we kept it out stays down, with a reason that says so.")
	n.sh("for state in FAIL DOWN; do scontrol update NodeName=node1 State=$state Reason='rdmactl: a fault'; done; " + loseStamp)
	n.await("down: Slurm set the node down")

	n.t.Log("A dead collector drains nothing.")
	n.collector.Stop()
	n.sh("scontrol update NodeName=node1 State=RESUME; " + pullCable)
	n.await("idle: none")
	assert.Equal(n.t, "idle: none", n.afterCheck("UNKNOWN"))
}
