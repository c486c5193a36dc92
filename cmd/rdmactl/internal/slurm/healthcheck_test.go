package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

var (
	ok      = check.Result{Level: check.OK, Reason: "fine"}
	warning = check.Result{Level: check.Warning, Reason: "mlx5_1 port 1 is congested"}
	fault   = check.Result{Level: check.Fault, Reason: "mlx5_0 port 1 is down: why"}
	unknown = check.Result{Level: check.Unknown, Reason: "the status file is stale"}

	repaired = &status.Status{Links: []status.Link{{Port: status.Port{Device: "mlx5_0", Number: 1, State: status.StateActive}}}}
)

const ourReason = "rdmactl: mlx5_0 port 1 is down: why"

// cluster changes its nodes' flags as update_node does in Slurm 22.05.
type cluster struct {
	mu        sync.Mutex
	nodes     []Node
	questions int
	// refuses makes a question fail, by its number.
	refuses func(question int) bool
}

// newCluster has the nodes in some lines of sinfo, and idle ones up to a size.
func newCluster(size int, lines ...string) *cluster {
	for i := len(lines); i < size; i++ {
		lines = append(lines, fmt.Sprintf("cpu%d|idle|Unknown|none", i))
	}
	return &cluster{nodes: parseNodes(strings.Join(lines, "\n")), refuses: func(int) bool { return false }}
}

func (c *cluster) Nodes(_ context.Context, only string) ([]Node, error) {
	defer time.Sleep(time.Millisecond) // Nodes that ask together all get the same answer.
	c.mu.Lock()
	defer c.mu.Unlock()
	c.questions++
	if c.refuses(c.questions) {
		return nil, errors.New("timed out")
	}
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n Node) bool { return only != "" && n.Name != only }), nil
}

func (c *cluster) Update(_ context.Context, name, state, reason string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := &c.nodes[slices.IndexFunc(c.nodes, func(n Node) bool { return n.Name == name })]
	ended := map[string][]string{"UNDRAIN": {"drain"}, "RESUME": {"drain", "fail", "down"}, "DRAIN": {"drain", "fail"}, "FAIL": {"drain", "fail"}}[state]
	n.States = slices.DeleteFunc(slices.Clone(n.States), func(s string) bool { return slices.Contains(ended, s) })
	if state == "DRAIN" || state == "FAIL" {
		n.States = append(n.States, strings.ToLower(state))
	}
	if reason != "" {
		n.Reason, n.Changed = reason, time.Now().UTC().Format("2006-01-02T15:04:05")
	}
	if !n.is("drain", "fail", "down") {
		n.Reason = "none"
	}
	return nil
}

func (c *cluster) healthCheck(dir, node string, log *strings.Builder) *HealthCheck {
	return &HealthCheck{Node: node, MaxPercent: 10, Controller: c, Stamp: filepath.Join(dir, node), Log: log}
}

func (c *cluster) countOurs() int {
	return len(slices.DeleteFunc(slices.Clone(c.nodes), func(n Node) bool { return !n.isOurs() }))
}

func TestHealthCheckDecides(t *testing.T) {
	const none, ours, unchanged = "|none", "|" + ourReason, ""
	const handedOver = "|Slurm drained the node, as for a failed epilog: see slurmctld's log. Before that, mlx5_0 port 1 is down: why"
	const staysDown = "down|Slurm set the node down while it was drained for an RDMA fault"
	earlier := func(states, reason string) []string {
		return []string{"gpu1|" + states + "|1999-01-01T00:00:00" + reason, "gpu2|" + states + "|1999-01-01T00:00:00" + reason}
	}
	var cloud []string
	for i := range 10 {
		cloud = append(cloud, fmt.Sprintf("cloud%d|idle+cloud+powered_down|Unknown|none", i))
	}
	full := earlier("idle+drain", ours)
	for name, c := range map[string]struct {
		result       check.Result
		before, want string
		others       []string
	}{
		"a fault drains":                   {fault, "idle" + none, "idle+drain" + ours, nil},
		"under a job it sets FAIL":         {fault, "allocated" + none, "allocated+fail" + ours, nil},
		"FAIL lasts while an epilog runs":  {fault, "idle+completing+fail" + ours, unchanged, nil},
		"FAIL becomes DRAIN after the job": {unknown, "idle+fail" + ours, "idle+drain" + ours, nil},
		"a standing fault stays drained":   {fault, "idle+drain" + ours, unchanged, nil},
		"a repair undrains":                {ok, "idle+drain" + ours, "idle" + none, nil},
		"a repair under a job ends FAIL":   {ok, "mixed+fail" + ours, "mixed" + none, nil},
		"a warning elsewhere undrains":     {warning, "idle+drain" + ours, "idle" + none, nil},
		"a warning drains nothing":         {warning, "idle" + none, unchanged, nil},
		"unknown drains nothing":           {unknown, "idle" + none, unchanged, nil},
		"unknown undrains nothing":         {unknown, "idle+drain" + ours, unchanged, nil},

		"the reason's port is absent":    {ok, "idle+drain|rdmactl: mlx5_0 port 2 is down: it is cut | short", unchanged, nil},
		"the reason's device is absent":  {ok, "idle+drain|rdmactl: mlx5_3 is missing: the host had it", unchanged, nil},
		"the reason names no device":     {ok, "idle+drain|rdmactl: an expected device is missing: why", "idle" + none, nil},
		"a reason that Slurm extended":   {ok, "idle+drain" + ours + " : reboot issued", "idle" + none, nil},
		"a failed epilog and a repair":   {ok, "idle+drain+fail" + ours, "idle+drain" + handedOver, nil},
		"a failed epilog past the limit": {fault, "idle+drain+fail" + ours, "idle+drain" + handedOver, full},
		"a reboot is waited for":         {ok, "mixed+drain+fail+reboot_requested" + ours, unchanged, nil},
		"a drained node that went down":  {ok, "down+drain" + ours, staysDown, nil},
		"a failing node that went down":  {ok, "down+fail" + ours, staysDown, nil},

		"another's drain keeps its reason": {fault, "idle+drain|new disk", unchanged, nil},
		"another's drain is not ended":     {ok, "idle+drain|keep, see rdmactl: mlx5_0", unchanged, nil},
		"a down node keeps its reason":     {fault, "down+not_responding|Not responding", unchanged, nil},
		"another's FAIL keeps its reason":  {fault, "idle+fail|fan", unchanged, nil},

		"below the limit":                    {fault, "idle" + none, "idle+drain" + ours, full[:1]},
		"at the limit":                       {fault, "idle" + none, unchanged, full},
		"failing nodes count":                {fault, "idle" + none, unchanged, earlier("mixed+fail", ours)},
		"others' drains do not count":        {fault, "idle" + none, "idle+drain" + ours, earlier("idle+drain", "|disk")},
		"powered-down drains do not count":   {fault, "idle" + none, "idle+drain" + ours, earlier("idle+drain+powered_down", ours)},
		"powered-down nodes allow no more":   {fault, "idle" + none, unchanged, append(cloud, full[0])},
		"an excess ends with a fault":        {fault, "idle+drain" + ours, "idle" + none, full},
		"an excess ends while it is unknown": {unknown, "mixed+fail" + ours, "mixed" + none, full},
		"an excess ends without its repair":  {ok, "idle+drain|rdmactl: mlx5_3 is missing: why", "idle" + none, full},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				self := "gpu5|" + strings.Replace(c.before, "|", "|1999-01-01T00:00:30|", 1)
				slurm := newCluster(20, append([]string{self}, c.others...)...)
				require.NoError(t, slurm.healthCheck(t.TempDir(), "gpu5", &strings.Builder{}).Run(t.Context(), c.result, repaired))
				if c.want == unchanged {
					c.want = c.before
				}
				assert.Equal(t, c.want, strings.Join(slurm.nodes[0].States, "+")+"|"+slurm.nodes[0].Reason)
			})
		})
	}
}

func TestReasonRemembersTheSpeedThatACollectorHasForgotten(t *testing.T) {
	const slow = "gpu5|idle+drain|1999-01-01T00:00:00|rdmactl: mlx5_0 port 1 is degraded: it runs at 100 Gb/s, not the 400 Gb/s it "
	for name, c := range map[string]struct {
		link    status.Link
		drained bool
	}{
		"still slow":            {status.Link{Speed: 100e9}, true},
		"faster, but not fully": {status.Link{Speed: 200e9}, true},
		"of unknown speed":      {status.Link{}, true},
		"repaired":              {status.Link{Speed: 400e9}, false},
		"slow on purpose":       {status.Link{Speed: 100e9, ExpectedSpeed: 100e9}, false},
		"ignored":               {status.Link{Speed: 100e9, Ignored: true}, false},
	} {
		c.link.Port = repaired.Links[0].Port
		other := status.Link{Port: status.Port{Device: "mlx5_1", Number: 1, State: status.StateActive}, Speed: 25e9}
		for _, ending := range []string{"had before", "ha..."} {
			slurm := newCluster(1, slow+ending)
			s := &status.Status{Links: []status.Link{c.link, other}}
			require.NoError(t, slurm.healthCheck(t.TempDir(), "gpu5", &strings.Builder{}).Run(t.Context(), ok, s))
			assert.Equal(t, c.drained, slurm.nodes[0].isOurs(), name)
		}
	}
}

func TestLimitHoldsWhenEveryNodeFailsAtOnce(t *testing.T) {
	const size, limit = 200, 20
	for name, secondFails := range map[string]bool{"sinfo works": false, "the second sinfo fails": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				slurm, dir := newCluster(size), t.TempDir()
				slurm.refuses = func(question int) bool { return secondFails && question > size && question <= 2*size }
				nodes := slices.Clone(slurm.nodes)
				var all sync.WaitGroup
				for _, n := range nodes {
					all.Go(func() {
						err := slurm.healthCheck(dir, n.Name, &strings.Builder{}).Run(t.Context(), fault, nil)
						assert.Equal(t, secondFails, err != nil)
					})
				}
				all.Wait()
				assert.Equal(t, map[bool]int{false: limit, true: size}[secondFails], slurm.countOurs())

				// The oldest drains run first, and must not lose their rank to the others.
				slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
				for _, n := range nodes {
					require.NoError(t, slurm.healthCheck(dir, n.Name, &strings.Builder{}).Run(t.Context(), unknown, nil))
				}
				assert.Equal(t, limit, slurm.countOurs())
			})
		})
	}
}

func TestHealthyNodeRarelyAsksSlurm(t *testing.T) {
	slurm := newCluster(1)
	h := slurm.healthCheck(t.TempDir(), "cpu0", &strings.Builder{})
	run := func(results ...check.Result) {
		for _, result := range results {
			require.NoError(t, h.Run(t.Context(), result, repaired))
		}
	}
	run(ok, ok, unknown, warning)
	assert.Equal(t, 1, slurm.questions)

	old := time.Now().Add(-61 * time.Minute)
	require.NoError(t, os.Chtimes(h.Stamp, old, old))
	run(ok, ok)
	assert.Equal(t, 2, slurm.questions)

	run(fault)
	assert.Equal(t, 1, slurm.countOurs(), "one node may always be drained")
	run(ok)
	assert.Zero(t, slurm.countOurs(), "a repair is noticed at once")
}

func TestUnknownIsLoggedWhenItBegins(t *testing.T) {
	var log strings.Builder
	h := newCluster(1).healthCheck(t.TempDir(), "cpu0", &log)
	for _, result := range []check.Result{ok, unknown, unknown, ok, unknown, unknown} {
		require.NoError(t, h.Run(t.Context(), result, repaired))
	}
	assert.Equal(t, strings.Repeat("UNKNOWN: the status file is stale\n", 2), log.String())
}

func FuzzNodesAreListedOnce(f *testing.F) {
	f.Add("a|idle+drain|2026-01-01T00:00:00|rdmactl: a port 1 is down | cut\nsecond line\na|idle|Unknown|none\n|||")
	f.Fuzz(func(t *testing.T, output string) {
		nodes := parseNodes(output + "\n" + output)
		require.Equal(t, parseNodes(output), nodes)
		for _, n := range nodes {
			c, listed := takeCensus(nodes, n.Name, 10)
			assert.True(t, listed)
			assert.LessOrEqual(t, c.ahead, c.ours)
			assert.Contains(t, n.Reason, n.subject())
		}
	})
}
