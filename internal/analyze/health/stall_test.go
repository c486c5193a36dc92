package health

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// ncclTimeout is how long NCCL waits for an acknowledgement by default.
const ncclTimeout = 4300 * time.Millisecond

// flow is a job with one connection.
type flow struct {
	id model.Workload
	// rate is in packets per second. While dropped is set, the job sends its window
	// again after each timeout, and gets no answer.
	rate    int64
	dropped bool
	failed  bool
	// unlisted is for a job whose queue pairs the kernel does not know, such as UCX's.
	unlisted bool

	waited time.Duration
	psn    uint32
	// rewound is how far the next reading finds the sequence number behind.
	rewound uint32
}

// fabric carries the flows of one port.
type fabric struct {
	*host
	nic    *nic
	listed bool
	flows  []*flow
	// chatter is the packets a second that arrive whatever the jobs do.
	chatter int64
}

func newFabric(t require.TestingT, listed bool, step time.Duration) *fabric {
	h := newHost(t)
	h.step = step
	return h.connect("mlx5_0", listed)
}

// connect adds a device whose port can carry flows.
func (h *host) connect(name string, listed bool) *fabric {
	h.step = cmp.Or(h.step, interval)
	f := &fabric{host: h, nic: h.plug(name), listed: listed}
	zero := model.Some(model.Total{})
	port := f.nic.port
	port.Traffic[model.PacketsReceived], port.Traffic[model.PacketsSent], port.Sums[model.Timeouts], port.Sums[model.RetriesExceeded] = zero, zero, zero, zero
	return f
}

func (f *fabric) start(id string, rate int64) *flow {
	f.flows = append(f.flows, &flow{id: job(id), rate: rate, psn: 1<<24 - 1000})
	return f.flows[len(f.flows)-1]
}

func (f *fabric) end(gone *flow) {
	f.flows = slices.DeleteFunc(f.flows, func(other *flow) bool { return other == gone })
}

func (f *fabric) add(sum model.Sum, rise int64) { f.nic.port.Sums[sum].Value.Value += rise }

// pass lets the flows run for a time, without a scrape.
func (f *fabric) pass(d time.Duration) {
	received, sent := &f.nic.port.Traffic[model.PacketsReceived].Value.Value, &f.nic.port.Traffic[model.PacketsSent].Value.Value
	*received += f.chatter * int64(d/time.Second)
	for _, w := range f.flows {
		if !w.dropped {
			packets := int64(float64(w.rate) * d.Seconds())
			*sent, *received, w.psn, w.waited = *sent+packets, *received+(packets+15)/16, w.psn+uint32(packets), 0
		} else if !w.failed {
			w.waited += d
			timeouts := int64(w.waited / ncclTimeout)
			*sent, w.waited = *sent+128*timeouts, w.waited%ncclTimeout
			f.add(model.Timeouts, timeouts)
		}
	}
}

func (f *fabric) read() []string {
	f.nic.Users, f.nic.QueuePairsListed = nil, f.listed
	for i, w := range f.flows {
		usage := model.Usage{Workload: w.id}
		if f.listed && !w.unlisted {
			usage.QueuePairs = []model.QueuePairCount{{Port: 1, State: map[bool]string{false: "RTS", true: "ERR"}[w.failed], Count: 1}}
			usage.Connections = []model.Connection{{Number: 17, Port: 1, Sent: (w.psn - w.rewound) % (1 << 24)}}
			usage.Peers = []model.Peer{{Port: 1, Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(i)})}}
		}
		f.nic.Users = append(f.nic.Users, usage)
	}
	return f.observe().told()
}

// run scrapes for at least a time, and returns all the events.
func (f *fabric) run(d time.Duration) (told []string) {
	for end := f.now.Add(d); f.now.Before(end); {
		f.pass(f.step)
		told = append(told, f.read()...)
	}
	return told
}

func (f *fabric) activityOf(w *flow) model.Activity {
	return f.report.Activities[slices.IndexFunc(f.report.Activities, func(a model.Activity) bool { return a.Workload == w.id })]
}

func (f *fabric) stalledTime(w *flow) time.Duration {
	return f.activityOf(w).Impaired[slices.Index(model.Conditions[:], model.Stalled)]
}

func listedOrNot(t *testing.T, test func(t *testing.T, f *fabric)) {
	t.Helper()
	for _, listed := range []bool{false, true} {
		t.Run(fmt.Sprint("listed=", listed), func(t *testing.T) { test(t, newFabric(t, listed, interval)) })
	}
}

func TestBlackHoleIsFoundWithinTwoIntervalsAndItsTimeIsCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		step := time.Duration(rapid.IntRange(1, 60).Draw(t, "seconds")) * time.Second
		f := newFabric(t, rapid.Bool().Draw(t, "listed"), step)
		if step >= 13*time.Second { // With chatter, a third timeout is needed.
			f.chatter = rapid.Int64Range(0, 3).Draw(t, "chatter")
		}
		w := f.start("1", 1e6+1)
		require.Empty(t, f.run(3*step))

		before := time.Duration(rapid.Int64Range(0, step.Milliseconds()).Draw(t, "milliseconds")) * time.Millisecond
		f.pass(before)
		w.dropped = true
		began := f.now.Add(before)
		f.pass(step - before)
		told := append(f.read(), f.run(max(step, 2*ncclTimeout))...)
		require.Equal(t, []string{"stalled mlx5_0 1"}, told)

		for range rapid.IntRange(0, 20).Draw(t, "scrapes") {
			w.rewound = rapid.Uint32Range(0, 128).Draw(t, "rewound")
			require.Empty(t, f.run(step))
		}
		lasted := f.now.Sub(began)
		w.dropped, w.rewound = false, 0
		require.Equal(t, []string{"recovered stalled mlx5_0 1"}, f.run(2*step))
		require.InDelta(t, lasted, f.stalledTime(w), float64(2*step))
	})
}

func TestOfTwoJobsOnlyTheStuckOneIsNamed(t *testing.T) {
	f := newFabric(t, true, interval)
	healthy, stuck, server := f.start("1", 1e6), f.start("2", 1e6), f.start("3", 0)
	f.accounts = map[model.Workload]model.Account{stuck.id: {UserID: "1200"}, healthy.id: {UserID: "1300"}}
	f.run(time.Minute)
	stuck.dropped = true
	require.Equal(t, []string{"stalled mlx5_0 2"}, f.run(interval))
	event := f.report.Events[0]
	assert.Equal(t, []netip.Addr{netip.MustParseAddr("10.0.0.1")}, event.Peers)
	assert.Equal(t, model.Accounts{"slurm_job/2": {UserID: "1200"}}, event.Accounts)

	f.run(45 * time.Second)
	assert.Equal(t, []time.Duration{0, time.Minute, 0}, []time.Duration{f.stalledTime(healthy), f.stalledTime(stuck), f.stalledTime(server)})
	assert.Equal(t, model.Some(time.Minute), f.activityOf(stuck).Idle)

	f.restart()
	assert.Empty(t, f.run(5*time.Minute), "the other job's progress does not end it, and a restart does not raise it again")
	assert.Equal(t, []string{"mlx5_0 1 stalled timeouts"}, f.report.holding())
	f.end(stuck)
	assert.Equal(t, []string{"recovered stalled mlx5_0 2"}, f.run(time.Minute))
}

func TestHealthyJobsRaiseNothing(t *testing.T) {
	listedOrNot(t, func(t *testing.T, f *fabric) { //nolint:thelper // This is the test itself.
		f.start("idle server", 0)
		busy, checkpoints := f.start("busy", 1<<24/15), f.start("checkpoints", 1e6)
		for i := range 40 {
			checkpoints.rate = int64(i / 8 % 2 * 1e6)
			f.add(model.Timeouts, 4)
			require.Empty(t, f.run(interval), "a few retransmits under load")
		}
		busy.rate, checkpoints.rate = 0, 0
		require.Empty(t, f.run(time.Hour), "all are stopped")

		f.add(model.Timeouts, 1)
		require.Empty(t, f.run(time.Minute), "one timeout")
		f.add(model.Timeouts, 5)
		f.end(busy)
		require.Empty(t, f.run(time.Minute), "a job ends after its peers")
		f.flows = nil
		f.run(interval)
		f.start("new", 0)
		f.add(model.Timeouts, 5)
		require.Empty(t, f.run(time.Minute), "a job starts before its peers")
	})
}

// With chronic loss, nothing but a lack of progress may raise a stall.
func TestPortThatMakesProgressIsNeverStalled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFabric(t, rapid.Bool().Draw(t, "listed"), time.Duration(rapid.IntRange(1, 60).Draw(t, "seconds"))*time.Second)
		w := f.start("1", 0)
		for range 50 {
			if w.rate = rapid.SampledFrom([]int64{0, 1e4 + 1, 1e5 + 1, 5e6 + 1}).Draw(t, "rate"); w.rate > 0 {
				f.add(model.Timeouts, rapid.Int64Range(0, 50).Draw(t, "timeouts"))
			}
			require.Empty(t, f.run(f.step))
		}
	})
}

func TestSendThatRunsOutOfRetries(t *testing.T) {
	giveUp := func(f *fabric) *flow {
		w := f.start("1", 1e6)
		f.run(time.Minute)
		f.pass(time.Second)
		w.dropped, w.failed = true, true
		f.add(model.RetriesExceeded, 1)
		return w
	}
	for name, release := range map[string]func(*fabric, *flow){
		"leaves":                  (*fabric).end,
		"moves data again":        func(_ *fabric, w *flow) { w.dropped = false },
		"destroys its queue pair": func(_ *fabric, w *flow) { w.unlisted = true },
		"resets its queue pair":   func(_ *fabric, w *flow) { w.dropped, w.failed, w.rate = false, false, 0 },
	} {
		t.Run("the job hangs until it "+name, func(t *testing.T) {
			f := newFabric(t, true, interval)
			f.start("busy", 1e6)
			w := giveUp(f)
			require.Equal(t, []string{"stalled mlx5_0 1"}, f.run(time.Hour))
			f.listed = false
			require.Empty(t, f.run(time.Hour), "a list that fails is no repair")
			f.listed = true
			f.restart()
			require.Empty(t, f.run(time.Hour))
			assert.Equal(t, []string{"mlx5_0 1 stalled retries_exceeded"}, f.report.holding())
			release(f, w)
			assert.Equal(t, []string{"recovered stalled mlx5_0 1"}, f.run(interval))
		})
	}
	for name, hide := range map[string]func(*fabric){
		"are not listed":       func(f *fabric) { f.listed = false },
		"cannot show progress": func(f *fabric) { f.nic.Driver = "bnxt_re" },
	} {
		t.Run("the port shows the hang if queue pairs "+name, func(t *testing.T) {
			f := newFabric(t, true, interval)
			hide(f)
			w := giveUp(f)
			require.Equal(t, []string{"stalled mlx5_0 1"}, f.run(time.Hour))
			w.dropped = false
			assert.Equal(t, []string{"recovered stalled mlx5_0 1"}, f.run(interval))
		})
	}
	for name, fail := range map[string]func(*fabric){
		"the workload is a service whose queue pairs are not listed": func(f *fabric) {
			f.listed = false
			w := f.start("1", 1e6)
			w.id.Kind = model.KindSystemdUnit
			f.run(time.Minute)
			w.dropped, w.failed = true, true
			f.add(model.RetriesExceeded, 1)
		},
		"a queue pair had failed long before": func(f *fabric) {
			f.start("1", 0).failed = true
			f.run(time.Minute)
			f.add(model.RetriesExceeded, 1)
		},
	} {
		t.Run("nothing shows a hang if "+name, func(t *testing.T) {
			f := newFabric(t, true, interval)
			fail(f)
			require.Equal(t, []string{"stalled mlx5_0 1"}, f.run(9*time.Minute))
			assert.Equal(t, []string{"mlx5_0 1 stalled retries_exceeded"}, f.report.holding())
			assert.Equal(t, []string{"recovered stalled mlx5_0 1"}, f.run(2*time.Minute))
		})
	}
	t.Run("a restart switches the lists off", func(t *testing.T) {
		f := newFabric(t, true, interval)
		giveUp(f)
		f.run(time.Hour)
		f.listed = false
		f.restart()
		assert.Equal(t, []string{"recovered stalled mlx5_0 1"}, f.run(11*time.Minute))
	})
	t.Run("the job dies beside an idle one", func(t *testing.T) {
		listedOrNot(t, func(t *testing.T, f *fabric) { //nolint:thelper // This is the test itself.
			server := f.start("2", 0)
			f.end(giveUp(f))
			assert.Equal(t, []string{"stalled mlx5_0 1", "recovered stalled mlx5_0 1"}, f.run(45*time.Second))
			assert.Zero(t, f.stalledTime(server))
		})
	})
}

func TestLinkThatFallsIsDownAndNotStalled(t *testing.T) {
	listedOrNot(t, func(t *testing.T, f *fabric) { //nolint:thelper // This is the test itself.
		w := f.start("1", 1e6)
		f.run(time.Minute)
		w.dropped = true
		f.nic.down()
		require.Equal(t, []string{"down mlx5_0 1"}, f.run(time.Minute))
		f.nic.up()
		f.add(model.RetriesExceeded, 1)
		w.failed = true
		assert.Equal(t, []string{"up mlx5_0 1"}, f.run(time.Minute))
	})
}

func TestStallBelongsToOneFunction(t *testing.T) {
	f := newFabric(t, false, interval)
	parent := f.plug("parent")
	f.nic.Kind, f.nic.Parent = model.VirtualFunction, parent.Name
	w := f.start("1", 1e6)
	f.run(time.Minute)
	w.dropped = true
	assert.Equal(t, []string{"stalled mlx5_0 1"}, f.run(interval), "it does not wait for its parent")

	f = newFabric(t, false, interval)
	f.plugVirtual("function", f.nic, pod)
	w = f.start("1", 1e6)
	f.run(time.Minute)
	w.dropped = true
	assert.Equal(t, []string{"stalled mlx5_0 1"}, f.run(interval), "the pod is not named")
	assert.Equal(t, []string{"mlx5_0 1 stalled timeouts"}, f.report.holding())
}

func TestSenderWhoseDriverHidesAcknowledgementsIsNotStalled(t *testing.T) {
	f := newFabric(t, false, interval)
	f.nic.Driver = "efa"
	for range 10 {
		f.nic.port.Traffic[model.PacketsSent].Value.Value += 1e6
		f.add(model.Timeouts, 100)
		require.Empty(t, f.run(interval))
	}
	f.add(model.Timeouts, 100)
	assert.Equal(t, []string{"stalled mlx5_0"}, f.run(interval))
}

func TestTimeoutsThatAreReportedLateCountForTheirOwnInterval(t *testing.T) {
	f := newFabric(t, false, interval)
	f.nic.port.HasCounterSets = true
	w := f.start("1", 1e6)
	f.run(time.Minute)
	w.rate = 0
	f.add(model.Timeouts, 5)
	assert.Empty(t, f.run(time.Minute))
}

func TestJobThatSlowsDownStillMakesProgress(t *testing.T) {
	listedOrNot(t, func(t *testing.T, f *fabric) { //nolint:thelper // This is the test itself.
		w := f.start("1", 1e8+1)
		f.run(time.Minute)
		w.rate = 5e4 + 1
		for range 20 {
			f.add(model.Timeouts, 3)
			require.Empty(t, f.run(interval))
		}
	})
}

func TestJobThatEndsDoesNotHideTheStallOfAnother(t *testing.T) {
	f := newFabric(t, true, interval)
	f.start("healthy", 1e6)
	stuck, ends := f.start("stuck", 1e6), f.start("ends", 1e6)
	f.run(time.Minute)
	stuck.dropped = true
	f.end(ends)
	assert.Equal(t, []string{"stalled mlx5_0 stuck"}, f.run(2*interval))
}

func TestIdleJobIsNotBlamedForAQueuePairOfTheKernel(t *testing.T) {
	f := newFabric(t, true, interval)
	server := f.start("1", 0)
	f.run(time.Minute)
	f.add(model.RetriesExceeded, 1)
	assert.Equal(t, []string{"stalled mlx5_0", "recovered stalled mlx5_0"}, f.run(time.Minute))
	assert.Zero(t, f.stalledTime(server))
}

func TestJobWhoseQueuePairsAreNeverListedIsStillNamed(t *testing.T) {
	f := newFabric(t, true, interval)
	f.start("server", 0)
	w := f.start("ucx", 1e6)
	w.unlisted = true
	f.run(time.Minute)
	w.dropped, w.failed = true, true
	f.add(model.RetriesExceeded, 1)
	assert.Equal(t, []string{"stalled mlx5_0 ucx"}, f.run(time.Minute))
}

func TestStallThatBeganBeforeTheReceiverIsFound(t *testing.T) {
	listedOrNot(t, func(t *testing.T, f *fabric) { //nolint:thelper // This is the test itself.
		f.start("1", 1e6).dropped = true
		assert.Equal(t, []string{"stalled mlx5_0 1"}, f.run(3*interval))
	})
}

func TestStallsAlternateEndAndHitOnlyPortsThatDropPackets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFabric(t, rapid.Bool().Draw(t, "listed"), time.Duration(rapid.IntRange(1, 60).Draw(t, "seconds"))*time.Second)
		told, jobs, everDropped := story{}, 0, false
		onAJob := func(change func(*flow)) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(f.flows) == 0 {
					t.Skip("there is no job")
				}
				change(f.flows[rapid.IntRange(0, len(f.flows)-1).Draw(t, "job")])
			}
		}
		scrape := func(t *rapid.T) {
			f.run(f.step)
			told.hear(t, f.report.Events)
			for _, a := range f.report.Activities {
				var impaired time.Duration
				for _, part := range a.Impaired {
					impaired += part
				}
				require.LessOrEqual(t, impaired, f.now.Sub(a.Start), "impaired for longer than it has run")
			}
			require.True(t, everDropped || !told["mlx5_0 stalled"], "a stall without a lost packet")
		}
		t.Repeat(map[string]func(*rapid.T){
			"":        scrape,
			"start":   func(*rapid.T) { jobs++; f.start(fmt.Sprint(jobs), 1e6+1) },
			"end":     onAJob(f.end),
			"pause":   onAJob(func(w *flow) { w.rate = 0 }),
			"resume":  onAJob(func(w *flow) { w.rate, w.dropped = 1e6+1, w.failed }),
			"drop":    onAJob(func(w *flow) { w.dropped, everDropped = true, true }),
			"give up": onAJob(func(w *flow) { w.dropped, w.failed, everDropped = true, true, true; f.add(model.RetriesExceeded, 1) }),
			"down":    func(*rapid.T) { f.nic.down() },
			"up":      func(*rapid.T) { f.nic.up() },
			"unread":  func(*rapid.T) { f.nic.unread = !f.nic.unread },
			"restart": func(*rapid.T) { f.restart() },
		})

		f.nic.up().unread = false
		for _, w := range f.flows {
			w.dropped, w.failed, w.rate = false, false, 1e6+1
		}
		if !f.listed { // Only the port's traffic can show that a job no longer hangs.
			scrape(t)
			scrape(t)
		}
		for _, w := range f.flows {
			w.rate = 0
		}
		f.step = time.Minute
		for range 6*f.cfg.FlapWindow/f.step + 2 {
			scrape(t)
		}
		require.Empty(t, told)
	})
}
