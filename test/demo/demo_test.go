//go:build lab && linux

package demo

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/internal/samplefleet"
)

var stay = flag.Bool("stay", false, "keep the fleet running until Ctrl-C")

func TestDemo(t *testing.T) {
	interrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	say := func(text string) {
		if interrupted.Err() != nil {
			t.SkipNow()
		}
		fmt.Printf("\n%s\n", text)
	}
	say("Starting 12 SAMPLE hosts on three leaves, with two made-up jobs. The rules run 15 times as fast as usual.")
	prometheus := harness.StartAlerting(t, samplefleet.RuleInterval, "")
	show := func(want string, args ...string) {
		output, code := harness.Rdmactl(t, append(args, "--prometheus", prometheus.URL)...)
		say("$ rdmactl " + strings.Join(args, " ") + "\n" + strings.TrimSpace(output))
		require.Zero(t, code)
		require.Contains(t, output, want)
	}
	f := samplefleet.New(t, prometheus, samplefleet.Layout{
		Cluster: "demo", Hosts: 12, Adapters: 2,
		Switch: func(host, _ int) string { return fmt.Sprintf("leaf-%02d", 7+host/4) },
	}).Start()
	f.RunJob("4711", "alice", f.Hosts[:8])
	f.RunJob("4713", "bob", f.Hosts[8:])
	show("OK", "fleet")

	say("Now leaf-07 dies, demo12 loses its power, and a link of demo06 bounces twice.")
	f.Unplug(f.Hosts[:4], 0)
	f.Unplug(f.Hosts[:4], 1)
	f.KillLastHost()
	f.Stall(f.Hosts[4:11])
	f.Hosts[5].Bounce(1, 2)
	f.Await(`count(ALERTS{alertname=~"RDMASwitchDown|RDMAJobStalled", alertstate="firing"}) == 2 and on () rdma:job_suspect:timestamp_seconds`)
	show("demo12 fell silent", "fleet")
	f.Await(`rdma:workload_impaired:node_seconds_total{slurm_job_id="4711"} > 0`)
	show("8 links down", "job", "4711")
	say("The rules survey the cables every 10 minutes, which here is 40 seconds.")
	f.Await("present_over_time(rdma:cable_falls:rise[1h])")
	show("leaf-08 port 4", "cables")

	if *stay {
		say("Prometheus is at " + prometheus.URL + ". Stop with Ctrl-C, or try this in another terminal:\n  bin/rdmactl job 4713 --prometheus " + prometheus.URL)
		<-interrupted.Done()
	}
}
