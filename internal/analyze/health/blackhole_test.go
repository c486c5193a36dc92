package health

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// blackHole is a job on a ConnectX-6 whose packets are dropped. Its pace is that of a published
// measurement (github.com/unionxic/rdma-fault-characterization): resends at doubling intervals,
// then six timeouts at twice the nominal time, with the last of which the queue pair fails.
type blackHole struct {
	*fabric
	job     *flow
	nominal time.Duration
	// age is for how long packets have been dropped.
	age time.Duration
}

// newBlackHole takes NCCL_IB_TIMEOUT. Three packets a second of other traffic arrive throughout.
func newBlackHole(t require.TestingT, timeout int, listed, countsExhaustedRetries bool) *blackHole {
	f := newFabric(t, listed, interval)
	f.chatter = 3
	sums := &f.nic.port.Sums
	sums[model.EarlyResends], sums[model.FailedSends] = sums[model.Timeouts], sums[model.Timeouts]
	sums[model.RetriesExceeded].Valid = countsExhaustedRetries
	b := &blackHole{fabric: f, job: f.start("1", 1e6+1), nominal: 4096 * time.Nanosecond << timeout}
	require.Empty(t, f.run(5*time.Minute))
	return b
}

// counts returns the resends and the timeouts up to an age.
func (b *blackHole) counts(age time.Duration) (resends, timeouts int64) {
	share := float64(age) / float64(b.nominal)
	for at := 1.9; at > 1.9/math.Exp2(10); at /= 2.1 {
		if share >= at {
			resends++
		}
	}
	if share >= 3.9 {
		timeouts = min(6, 1+int64((share-3.9)/2))
	}
	return resends, timeouts
}

// drop lets some time pass in the black hole, and then scrapes.
func (b *blackHole) drop(d time.Duration) []string {
	b.job.rate = 0
	b.pass(d)
	resends, timeouts := b.counts(b.age)
	b.age += d
	resendsNow, timeoutsNow := b.counts(b.age)
	b.add(model.EarlyResends, resendsNow-resends)
	b.add(model.Timeouts, timeoutsNow-timeouts)
	if timeoutsNow == 6 && !b.job.failed {
		b.job.failed = true
		b.add(model.FailedSends, 1)
		b.add(model.RetriesExceeded, 1)
	}
	return b.read()
}

// dropUntilTold begins the black hole some time before a scrape, and returns the first events.
func (b *blackHole) dropUntilTold(phase time.Duration) []string {
	b.pass(interval - phase)
	told := b.drop(phase)
	for told == nil && b.age < time.Hour {
		told = b.drop(interval)
	}
	return told
}

func TestBlackHoleIsOneStallThatLastsAtEveryTimeoutAndPhase(t *testing.T) {
	for timeout := 14; timeout <= 23; timeout++ {
		for phase := 100 * time.Millisecond; phase <= interval; phase += 700 * time.Millisecond {
			for _, c := range []struct{ listed, countsExhaustedRetries bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
				name := fmt.Sprintf("timeout %d, phase %v, %+v", timeout, phase, c)
				b := newBlackHole(t, timeout, c.listed, c.countsExhaustedRetries)
				require.Equal(t, []string{"stalled mlx5_0 1"}, b.dropUntilTold(phase), name)
				if timeout <= 20 {
					require.LessOrEqual(t, b.age, 35*time.Second, name)
				}
				require.LessOrEqual(t, b.age, 4*b.nominal+2*interval, name)

				for b.age < 25*time.Minute {
					require.Empty(t, b.drop(interval), "%s, after %v", name, b.age)
				}
				require.Equal(t, []string{"mlx5_0 1 stalled retries_exceeded"}, b.report.holding(), name)
				b.end(b.job)
				require.Equal(t, []string{"recovered stalled mlx5_0 1"}, b.run(interval), name)
			}
		}
	}
}

func TestBlackHoleOutlastsARestart(t *testing.T) {
	for _, timeout := range []int{20, 23} {
		b := newBlackHole(t, timeout, false, true)
		require.NotEmpty(t, b.dropUntilTold(time.Second))
		b.restart()
		for b.age < 12*time.Minute {
			require.Empty(t, b.drop(interval), "timeout %d, after %v", timeout, b.age)
		}
	}
}

func TestBlackHoleIsFoundBesideABusyJob(t *testing.T) {
	for _, countsExhaustedRetries := range []bool{false, true} {
		b := newBlackHole(t, 20, true, countsExhaustedRetries)
		b.start("busy", 1e6+1)
		b.run(time.Minute)
		require.Equal(t, []string{"stalled mlx5_0 1"}, b.dropUntilTold(4*time.Second))
		assert.LessOrEqual(t, b.age, 35*time.Second)
		for b.age < time.Hour {
			require.Empty(t, b.drop(interval))
		}
	}
}

func TestJobThatResendsALittleAndThenCheckpointsRaisesNothing(t *testing.T) {
	for _, listed := range []bool{false, true} {
		for phase := time.Second; phase <= interval; phase += time.Second {
			b := newBlackHole(t, 20, listed, false)
			b.pass(interval - phase)
			require.Empty(t, b.drop(phase))
			b.add(model.EarlyResends, 3)
			b.add(model.FailedSends, 40) // It closes some connections, whose sends are flushed.
			require.Empty(t, b.run(time.Hour))
		}
	}
}

func TestEventSaysWhenAPausedJobCannotBeToldFromAStuckOne(t *testing.T) {
	b := newBlackHole(t, 20, true, true)
	paused := b.start("2", 1e6+1)
	b.run(time.Minute)
	paused.rate = 0
	require.Equal(t, []string{"stalled mlx5_0 1 2"}, b.dropUntilTold(time.Second))
	assert.Contains(t, b.detail(), "at least one of its workloads is stuck, but the others may only have paused")

	b = newBlackHole(t, 20, true, true)
	b.dropUntilTold(time.Second)
	assert.NotContains(t, b.detail(), "paused")
}

func TestEFAWhoseSendsGoUnanswered(t *testing.T) {
	f := newFabric(t, false, interval)
	port := f.nic.port
	f.nic.Driver, port.Sums[model.UnansweredSends], port.Sums[model.RetriesExceeded].Valid = "efa", port.Sums[model.Timeouts], false
	w := f.start("1", 1e6)
	f.run(time.Minute)
	f.add(model.UnansweredSends, 1)
	require.Empty(t, f.run(time.Minute), "other peers still answer")

	w.rate = 0
	var told []string
	for range window {
		port.Traffic[model.PacketsSent].Value.Value += 1e6
		f.add(model.UnansweredSends, 1)
		told = append(told, f.run(interval)...)
	}
	assert.Equal(t, []string{"stalled mlx5_0 1"}, told)
}

// A job meets a broken route with its first packet, or a route breaks during a long pause.
func TestBlackHoleIsFoundWithoutRecentTraffic(t *testing.T) {
	for _, countsExhaustedRetries := range []bool{false, true} {
		for _, listed := range []bool{false, true} {
			b := newBlackHole(t, 20, listed, countsExhaustedRetries)
			b.job.rate = 0
			require.Empty(t, b.run(time.Hour))
			require.Equal(t, []string{"stalled mlx5_0 1"}, b.dropUntilTold(time.Second))
			assert.LessOrEqual(t, b.age, 35*time.Second)
			for b.age < 10*time.Minute {
				require.Empty(t, b.drop(interval), "after %v", b.age)
			}
		}
	}
}

func TestTrickleIsProgressOnAPortThatOnlyTheKernelUses(t *testing.T) {
	f := newFabric(t, true, interval)
	f.chatter = 3
	for range window {
		f.add(model.Timeouts, 2) // One of its storage servers is away.
		require.Empty(t, f.run(interval))
	}
}
