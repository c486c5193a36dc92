//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

const (
	stalledEvent = "rdma.port.stalled"
	idleTime     = "rdma.workload.idle.time"
	impairedTime = "rdma.workload.impaired.time"
	isStalled    = "rdma.port.condition=stalled"

	stallInterval = 3 * time.Second
	asAlice       = "setpriv --reuid=1200 --regid=1200 --clear-groups"
	// gently makes perftest send 200 messages a second until it is ended, and time out after
	// 0.5 s. The program polls without a pause, so it must also be run under nice.
	gently = "-F -s 4096 -t 4 -u 17 -D 3000 --rate_limit=200 --rate_units=p --rate_limit_type=SW"
	// marked gives packets a traffic class that dropPackets lets through.
	marked = "-x 1 --tclass=64"
)

// watcher is an unprivileged collector. Two of them watch each incident, and only one lists objects.
type watcher struct {
	*harness.Sink
	name, statusFile string
}

func startWatchers(t *testing.T, interval time.Duration) (listing, counting watcher) {
	t.Helper()
	start := func(listObjects string) watcher {
		directory := harness.PublicDir(t)
		require.NoError(t, os.Chown(directory, 65534, 65534))
		w := watcher{name: "list_objects: " + listObjects, statusFile: directory + "/status.json"}
		collector, sink := harness.Run(t, fmt.Sprintf("collection_interval: %v\ninitial_delay: 0s\ntimeout: 1m\nworkloads: {%s}\nstatus_file: %s",
			interval, w.name, w.statusFile), asNobodyWith())
		t.Cleanup(func() { assert.Empty(t, collector.Warnings(), w.name) })
		w.Sink = sink
		return w
	}
	return start("always"), start("never")
}

// awaitEvent waits until there are count events of a name, and returns the last of them.
func (w watcher) awaitEvent(t *testing.T, name string, count int) harness.Event {
	t.Helper()
	harness.Eventually(t, name+" with "+w.name, func() bool { return len(w.Events().Find(name)) >= count })
	event := w.Events().Find(name)[count-1]
	t.Logf("%s: %s", w.name, event.Body)
	return event
}

// awaitIdle waits for a scrape in which a workload's idle time is one that is wanted.
func (w watcher) awaitIdle(workload string, wanted func(time.Duration) bool) harness.Points {
	return w.Wait("an idle time of "+workload+" with "+w.name, func(points harness.Points) bool {
		idle := points.Find(idleTime, workload)
		return len(idle) == 1 && wanted(seconds(idle[0]))
	})
}

func moving(idle time.Duration) bool   { return idle == 0 }
func longIdle(idle time.Duration) bool { return idle > 2*stallInterval }

func seconds(point harness.Point) time.Duration {
	return time.Duration(point.Value * float64(time.Second))
}

// longestInterval returns the longest time between two scrapes since a time. On a
// busy machine that is more than the collection interval.
func (w watcher) longestInterval(t *testing.T, since time.Time) time.Duration {
	t.Helper()
	timeOf := func(scrape int) time.Time { return w.At(scrape).Find("rdma.source.up")[0].Time }
	longest := stallInterval
	for i := w.Count() - 1; i > 0 && timeOf(i).After(since); i-- {
		longest = max(longest, timeOf(i).Sub(timeOf(i-1)))
	}
	return longest
}

// slurmJob is a job of alice's.
type slurmJob struct {
	id string
}

func (j slurmJob) selector() string { return "slurm.job.id=" + j.id }

// alone is the value of rdma.workloads that names only this job.
func (j slurmJob) alone() string { return `["slurm_job/` + j.id + `"]` }

func srun(t *testing.T, command string) slurmJob {
	t.Helper()
	process := lab.Background(t, `cd /; exec %s srun sh -c 'echo "job=$SLURM_JOB_ID"; exec nice -n 19 %s'`, asAlice, command)
	return slurmJob{strings.TrimPrefix(process.WaitLog("job="), "job=")}
}

func cancelJobs(t *testing.T) {
	t.Helper()
	lab.Sh(t, `scancel --user=alice; ended() { [[ -z $(squeue -h) ]]; }; await 120 ended`)
}

func awaitListener(t *testing.T, port int) {
	t.Helper()
	lab.Sh(t, `listens() { { ss -Hltn; rdma resource show cm_id; } | grep -q ':%d '; }; await 120 listens`, port)
}

// startWriter starts a job that writes from rxe0 to a peer on rxe1, which is in no job.
func startWriter(t *testing.T, port int, options string) slurmJob {
	t.Helper()
	command := fmt.Sprintf("ib_write_bw %s %s -p %d", gently, options, port)
	lab.Background(t, "exec nice -n 19 %s -d rxe1", command)
	awaitListener(t, port)
	return srun(t, command+" -d rxe0 10.1.0.2")
}

// dropPackets applies an action of tc to the RoCE packets from rxe0 that are not marked.
func dropPackets(t *testing.T, action string) (began time.Time, repair func() time.Time) {
	t.Helper()
	lab.Sh(t, `tc qdisc add dev v1 ingress
		tc filter add dev v1 ingress protocol ip u32 match ip dport 4791 0xffff match ip tos 0 0xfc action %s`, action)
	return time.Now(), func() time.Time {
		lab.Sh(t, "tc qdisc del dev v1 ingress")
		return time.Now()
	}
}

func TestStalledSlurmJobs(t *testing.T) {
	lab.Run(t, lab.Guest{}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		lab.AddPair(t, 0)
		// For a local address, rdma_cm connects a device to itself. These rules make each
		// address local only to the packets that arrive on its own interface.
		lab.Sh(t, `ip -batch - <<-END
				rule add pref 10 iif v0 to 10.1.0.1 lookup local
				rule add pref 11 iif v1 to 10.1.0.2 lookup local
				rule add pref 20 lookup 20
				rule add pref 30 lookup local
				rule del pref 0
				route add 10.1.0.1 dev v1 src 10.1.0.2 table 20
				route add 10.1.0.2 dev v0 src 10.1.0.1 table 20
			END
			echo alice:x:1200:1200::/:/bin/sh >>/etc/passwd; echo alice:x:1200: >>/etc/group
			install <(echo '#!/bin/sh'; echo 'OTELCOL_RDMA_SQUEUE_NODES=16 exec %q') /run/prolog
			install %q /run`, harness.Path(t, "deploy/slurm/prolog"), harness.Path(t, "deploy/slurm/epilog"))
		t.Setenv("SLURM_CONF", lab.Sh(t, `start_slurm Prolog=/run/prolog Epilog=/run/epilog >/dev/null 2>&1; echo "$SLURM_CONF"`))
		listing, counting := startWatchers(t, stallInterval)

		t.Run("sender", func(t *testing.T) {
			defer cancelJobs(t)
			job := startWriter(t, 19000, "-R")
			testBlackHole(t, job, listing, counting)
			testLossAndStop(t, job, listing, counting)
			testOneOfTwoJobs(t, job, listing, counting)
		})
		t.Run("receiver", func(t *testing.T) { testKilledPeer(t, listing, counting) })
		t.Run("accounts", func(t *testing.T) { testAccounts(t, listing) })
	})
}

func testBlackHole(t *testing.T, job slurmJob, listing, counting watcher) {
	t.Helper()
	t.Log("The job's packets are dropped.")
	both := []watcher{listing, counting}
	for _, w := range both {
		w.Wait("traffic", func(points harness.Points) bool {
			sent := points.Find("rdma.port.packets", "rdma.device.name=rxe0", "network.io.direction=transmit")
			return len(sent) == 1 && sent[0].Int > 500
		})
		w.awaitIdle(job.selector(), moving)
	}
	began, repair := dropPackets(t, "drop")
	for _, w := range both {
		event := w.awaitEvent(t, stalledEvent, 1)
		assert.Equal(t, "rxe0", event.Attrs["rdma.device.name"])
		assert.Equal(t, "timeouts", event.Attrs["rdma.fault.reason"])
		assert.Equal(t, job.alone(), event.Attrs["rdma.workloads"])
		assert.Contains(t, event.Attrs["rdma.workload.accounts"], `"user.name":"alice"`)
		assert.Contains(t, event.Body, "alice, uid 1200")
		t.Logf("%s: found after %v", w.name, event.Time.Sub(began))
		// Two intervals are enough. The third allows for the guest's timers being late.
		assert.Less(t, event.Time.Sub(began), 3*w.longestInterval(t, began), w.name)
	}
	assert.Equal(t, `["10.1.0.2"]`, listing.Events().Find(stalledEvent)[0].Attrs["rdma.peers"])
	listing.awaitIdle(job.selector(), func(idle time.Duration) bool { return idle > 4*stallInterval })
	screen, _ := harness.Rdmactl(t, "status", "--status-file", listing.statusFile)
	t.Log("\n" + screen)
	assert.Regexp(t, `(?s)is stalled.*slurm_job/`+job.id+`.*alice`, screen)

	lasted := repair().Sub(began)
	for _, w := range both {
		event := w.awaitEvent(t, "rdma.port.recovered", 1)
		assert.Equal(t, job.alone(), event.Attrs["rdma.workloads"])
		points := w.awaitIdle(job.selector(), moving)
		assert.Zero(t, points.One(t, "rdma.port.status", "rdma.device.name=rxe0", isStalled).Int)
		impaired := seconds(points.One(t, impairedTime, job.selector(), isStalled))
		t.Logf("%s: impaired for %v of %v", w.name, impaired, lasted)
		assert.InDelta(t, lasted.Seconds(), impaired.Seconds(), 2*w.longestInterval(t, began).Seconds(), w.name)
		assert.Len(t, w.Events(), 2, w.name)
	}
}

func testLossAndStop(t *testing.T, job slurmJob, watchers ...watcher) {
	t.Helper()
	t.Log("A few of its packets are lost, and then it is stopped.")
	timeouts := func() int64 { return lab.Statistics(t)["rxe0"]["completer_retry_err"] }
	_, repair := dropPackets(t, "pass random determ drop 30")
	for range 3 {
		before := timeouts()
		harness.Eventually(t, "retransmits", func() bool { return timeouts() > before })
		watchers[0].At(watchers[0].Count())
	}
	repair()

	lab.Sh(t, "scancel --signal=STOP %s", job.id)
	for _, w := range watchers {
		w.awaitIdle(job.selector(), longIdle)
	}
	lab.Sh(t, "scancel --signal=CONT %s", job.id)
	for _, w := range watchers {
		w.awaitIdle(job.selector(), moving)
		assert.Len(t, w.Events(), 2, "no further event with %s", w.name)
	}
}

func testOneOfTwoJobs(t *testing.T, stuck slurmJob, listing, counting watcher) {
	t.Helper()
	t.Log("Its packets are dropped again, beside a job whose packets are not.")
	healthy := startWriter(t, 19001, marked)
	for range 2 { // The first motion may be that of connecting.
		listing.awaitIdle(healthy.selector(), moving)
	}
	began, repair := dropPackets(t, "drop")
	event := listing.awaitEvent(t, stalledEvent, 2)
	t.Logf("found after %v", event.Time.Sub(began))
	assert.Equal(t, stuck.alone(), event.Attrs["rdma.workloads"])
	for _, point := range listing.awaitIdle(stuck.selector(), longIdle).Find(impairedTime, healthy.selector()) {
		assert.Zero(t, point.Value, point)
	}
	repair()
	listing.awaitEvent(t, "rdma.port.recovered", 2)
	assert.Len(t, listing.Events(), 4)
	assert.Len(t, counting.Events(), 2, "the port's counters alone show only a busy port that loses packets")
}

func testKilledPeer(t *testing.T, watchers ...watcher) {
	t.Helper()
	defer cancelJobs(t)
	const command = "ib_send_bw " + gently + " -x 1 -p 19002"
	job := srun(t, command+" -d rxe0")
	awaitListener(t, 19002)
	received := func() int64 { return lab.Statistics(t)["rxe0"]["rdma_recvs"] }
	before := received()
	peer := lab.Background(t, "exec nice -n 19 %s -d rxe1 127.0.0.1", command)
	peer.Await("messages to arrive", func() bool { return received() > before+100 })
	stalls := map[string]int{}
	for _, w := range watchers {
		w.awaitIdle(job.selector(), moving)
		stalls[w.name] = len(w.Events().Find(stalledEvent))
	}

	peer.Signal(syscall.SIGKILL)
	for _, w := range watchers {
		points := w.awaitIdle(job.selector(), func(idle time.Duration) bool { return idle > 3*stallInterval })
		assert.Zero(t, points.One(t, "rdma.port.status", "rdma.device.name=rxe0", isStalled).Int, w.name)
		assert.Len(t, w.Events().Find(stalledEvent), stalls[w.name], w.name)
	}
}

func testAccounts(t *testing.T, w watcher) {
	t.Helper()
	// A server that waits for its client has the device open.
	const waits = "ibv_rc_pingpong -g 1 -d rxe0 -p"
	array := lab.Sh(t, `cd /; %s sbatch --parsable --account=ml --array=1-2 --output=/dev/null --wrap '%s 1910$SLURM_ARRAY_TASK_ID'`, asAlice, waits)
	for task := 1; task <= 2; task++ {
		arrayID := array + "_" + strconv.Itoa(task)
		resource := w.WaitPoint(queuePairCount, "slurm.job.array_id="+arrayID).Resource
		assert.Subset(t, resource, harness.Attrs{"user.id": "1200", "user.name": "alice", "slurm.job.account": "ml", "slurm.job.partition": "all"})
		assert.Contains(t, strings.Split(lab.Sh(t, "squeue -ho '%A %i'"), "\n"), resource["slurm.job.id"]+" "+arrayID)
	}

	lab.Sh(t, "ln -sf /bin/true /run/prolog")
	resource := w.WaitPoint(queuePairCount, srun(t, waits+" 19100").selector()).Resource
	assert.Subset(t, resource, harness.Attrs{"user.id": "1200", "user.name": "alice"})
	assert.NotContains(t, resource, "slurm.job.partition")

	cancelJobs(t)
	assert.Empty(t, lab.Sh(t, "ls -A /run/otelcol-rdma-jobs"))
	assert.Equal(t, "none", lab.Sh(t, "sinfo -ho %E"), "the node is not drained")
}

// The black hole follows a measurement of a ConnectX-6, at NCCL_IB_TIMEOUT 18.
func TestBlackHoleOfMlx5(t *testing.T) {
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		modern, old := lab.AddAdapter(t, 1, lab.Ethernet, 0), lab.AddOldAdapter(t, 2, lab.Ethernet)
		adapters := []*lab.Adapter{modern, old}
		counter := func(a *lab.Adapter, name string) string {
			return "/sys/class/infiniband/" + a.Name + "/ports/1/hw_counters/" + name
		}
		require.FileExists(t, counter(modern, "req_transport_retries_exceeded"))
		require.NoFileExists(t, counter(old, "req_transport_retries_exceeded"))
		for _, a := range adapters {
			a.Hold(lab.Holder{Name: "trainer", QueuePairs: 1})
		}
		_, sink := harness.Run(t, "collection_interval: 1s\ntimeout: 1m\nworkloads: {list_objects: never}")

		var received int64
		// receive lets a number of packets arrive in each second, until a scrape is one that is wanted.
		receive := func(rate float64, what string, wanted func() bool) {
			began, before := time.Now(), received
			sink.Wait(what, func(harness.Points) bool {
				received = before + int64(rate*time.Since(began).Seconds())
				for _, a := range adapters {
					a.Set("counters/port_rcv_packets", received)
				}
				return wanted()
			})
		}
		warm := sink.Count() + 5
		receive(1e6, "the job to work", func() bool { return sink.Count() >= warm })

		t.Log("Its packets vanish, while three of another user's arrive in each second.")
		for _, a := range adapters {
			a.BlackHole(18)
		}
		receive(3, "the sends to fail", func() bool { return lab.ReadFile(t, counter(old, "req_cqe_error")) == "1" })
		assert.Equal(t, "8", lab.ReadFile(t, counter(modern, "roce_adp_retrans")))
		assert.Equal(t, "6", lab.ReadFile(t, counter(modern, "local_ack_timeout_err")))
		// A fault takes a new reason only once that has lasted, so the stall has then outlasted the hang's first minute.
		receive(3, "both faults to tell of the failed send", func() bool {
			return len(sink.At(sink.Count()-1).Find("rdma.port.fault", isStalled, "rdma.fault.reason=retries_exceeded")) == len(adapters)
		})
		for _, a := range adapters {
			assert.Equal(t, []string{stalledEvent}, eventNames(sink, a.On()))
		}

		receive(1e6, "both to recover", func() bool { return len(sink.Events().Find("rdma.port.recovered")) == len(adapters) })
	})
}

func TestStallsByTheCountersOfMlx5(t *testing.T) {
	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 0)
		trainer := adapter.Hold(lab.Holder{Name: "trainer", QueuePairs: 2})
		listing, counting := startWatchers(t, time.Second)
		both := []watcher{listing, counting}
		settle := func() {
			for _, w := range both {
				w.Next()
				w.Next()
			}
		}
		set := func(counter string, value int64) {
			adapter.Set(counter, value)
			settle()
		}
		settle()

		t.Log("One timeout is no stall, and several without a received packet are.")
		set("counters/port_rcv_packets", 1e6)
		set("hw_counters/local_ack_timeout_err", 1)
		assert.Empty(t, append(listing.Events(), counting.Events()...))
		adapter.Set("hw_counters/local_ack_timeout_err", 4)
		for _, w := range both {
			event := w.awaitEvent(t, stalledEvent, 1)
			assert.Equal(t, "timeouts", event.Attrs["rdma.fault.reason"])
			assert.Equal(t, `["process/trainer"]`, event.Attrs["rdma.workloads"])
			assert.Positive(t, w.Next().One(t, impairedTime, "rdma.workload.name=trainer", isStalled).Value)
		}
		adapter.Set("counters/port_rcv_packets", 2e6)
		for _, w := range both {
			w.awaitEvent(t, "rdma.port.recovered", 1)
		}

		t.Log("A send runs out of retries, beside an idle server.")
		adapter.Hold(lab.Holder{Name: "server", QueuePairs: 1})
		trainer.Signal(syscall.SIGUSR1)
		listing.WaitPoint(queuePairCount, "rdma.queue_pair.state=ERR")
		settle()
		adapter.Set("hw_counters/req_transport_retries_exceeded", 1)
		for w, named := range map[watcher]string{listing: `["process/trainer"]`, counting: `["process/server","process/trainer"]`} {
			event := w.awaitEvent(t, stalledEvent, 2)
			assert.Equal(t, "retries_exceeded", event.Attrs["rdma.fault.reason"])
			assert.Equal(t, named, event.Attrs["rdma.workloads"])
		}
		trainer.Stop()
		listing.awaitEvent(t, "rdma.port.recovered", 2)
		// Without queue pairs, only traffic shows that the server was not the one.
		adapter.Set("counters/port_rcv_packets", 3e6)
		for _, w := range both {
			w.awaitEvent(t, "rdma.port.recovered", 2)
			assert.Len(t, w.Events(), 4, w.name)
		}
	})
}
