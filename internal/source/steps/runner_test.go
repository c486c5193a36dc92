package steps

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

const interval, timeout = 15 * time.Second, 5 * time.Second

// device is a table of steps whose reads a test controls.
type device struct {
	*Runner[struct{}]
	table []Row[struct{}]
	// kept names the steps whose values the last scrape kept.
	kept []string
}

func newDevice() *device {
	return &device{Runner: NewRunner[struct{}](descriptors.New(1024))}
}

// add adds a row with a step for each name.
func (d *device) add(row Row[struct{}], read func(name string) error, names ...string) (all []*Step[struct{}]) {
	for _, name := range names {
		all = append(all, New(name, func(struct{}) (string, error) { return name, read(name) }, func(v string) { d.kept = append(d.kept, v) }))
	}
	row.Steps = func(*Run[struct{}]) []*Step[struct{}] { return all }
	d.table = append(d.table, row)
	return all
}

// scrape returns when the next is due.
func (d *device) scrape() Outcome {
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	d.kept = nil
	outcome := d.Start(ctx, began, struct{}{}, d.table).Wait()
	time.Sleep(interval - time.Since(began))
	return outcome
}

func works(string) error { return nil }

func takes(d time.Duration) func(string) error {
	return func(string) error {
		time.Sleep(d)
		return nil
	}
}

func TestPausesGrowUpToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, began := newDevice(), time.Now()
		var tries []int
		d.add(Row[struct{}]{}, func(string) error {
			tries = append(tries, int(time.Since(began)/interval))
			if time.Since(began) < 100*interval {
				return syscall.EINVAL
			}
			return nil
		}, "file")
		var errs int64
		for i := range 110 {
			outcome := d.scrape()
			errs += outcome.Errors
			assert.Equal(t, i < 101, outcome.Failures["file"] != nil, i)
		}
		assert.Equal(t, []int{0, 1, 2, 3, 5, 8, 12, 18, 27, 41, 61, 81, 101, 102}, tries[:14])
		assert.EqualValues(t, 12, errs)
	})
}

func TestRetryEndsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, retry, failure := newDevice(), false, error(syscall.EINVAL)
		d.table = []Row[struct{}]{{Steps: func(run *Run[struct{}]) []*Step[struct{}] {
			if retry {
				run.Retry()
			}
			return nil
		}}}
		d.add(Row[struct{}]{}, func(string) error { return failure }, "rate")
		for range 20 {
			d.scrape()
		}
		retry, failure = true, nil
		assert.Empty(t, d.scrape().Failures)
		assert.Equal(t, []string{"rate"}, d.kept)
	})
}

func TestPeriodCountsFromASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, failure := newDevice(), error(syscall.EIO)
		step := d.add(Row[struct{}]{}, func(string) error { return failure }, "gids")[0].Every(time.Minute)
		d.scrape()
		failure = nil
		var runs []int
		for i := range 8 {
			if i == 6 {
				step.Expire()
			}
			d.scrape()
			if d.kept != nil {
				runs = append(runs, i)
			}
		}
		assert.Equal(t, []int{0, 4, 6}, runs)
	})
}

func TestCachedValueStandsUntilItsSignChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failing = 9
		d, scrape := newDevice(), 0
		var reads []int
		step := d.add(Row[struct{}]{}, func(string) error {
			reads = append(reads, scrape)
			if scrape == failing {
				return syscall.EIO
			}
			return nil
		}, "rate")[0].Cached(time.Minute)
		const unknown = 0
		for i, sign := range []int64{1, 1, 1, 1, 1, 2, 2, unknown, unknown, 2, 2, 2} {
			scrape = i
			step.ExpireOnChange(model.Optional[int64]{Value: sign, Valid: sign != unknown})
			d.scrape()
			assert.Equal(t, i != failing, d.kept != nil, i)
		}
		assert.Equal(t, []int{0, 4, 5, 7, 8, 9, 10}, reads)
	})
}

func TestFailureOfAStepThatHasLeftTheTableIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDevice()
		d.add(Row[struct{}]{}, func(string) error { return syscall.ENODEV }, "file")
		assert.Len(t, d.scrape().Failures, 1)
		d.table = nil
		assert.Zero(t, d.scrape())
	})
}

func TestOneProblemForEachCause(t *testing.T) {
	problems := Outcome{Failures: map[string]error{
		"a": &fs.PathError{Op: "open", Path: "a", Err: syscall.EACCES},
		"b": &fs.PathError{Op: "open", Path: "b", Err: syscall.EACCES},
		"c": errors.New("odd"),
	}}.Problems("mlx5_0")
	require.Len(t, problems, 2)
	assert.Equal(t, []model.Field{{Key: "device", Value: "mlx5_0"}, {Key: "cause", Value: "permission denied"}}, problems[1].Subject)
	assert.Equal(t, []model.Field{{Key: "reads", Value: "a, b"}}, problems[1].Details)
	assert.Contains(t, problems[1].Remedy, "collector's user")
}

func TestReadsThatHangDoNotPileUpOrCostAnotherGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, firmware := newDevice(), make(chan struct{})
		var hanging atomic.Int64
		hangs := func(string) error {
			hanging.Add(1)
			<-firmware
			return nil
		}
		d.add(Row[struct{}]{Group: "errors"}, hangs, "a", "b", "c", "d", "e")
		d.add(Row[struct{}]{Group: "hardware"}, hangs, "f", "g")
		d.add(Row[struct{}]{Group: "state"}, works, "state")
		for range 10 {
			assert.EqualValues(t, MaxRunning+1, d.scrape().Errors)
			assert.Equal(t, []string{"state"}, d.kept)
		}
		assert.EqualValues(t, MaxRunning+1, hanging.Load())
		began := time.Now()
		d.Start(t.Context(), began, struct{}{}, d.table).Wait()
		assert.Zero(t, time.Since(began), "later scrapes do not wait")

		d.kept = nil
		close(firmware)
		synctest.Wait()
		assert.Empty(t, d.kept, "what comes late is stale")
		assert.Zero(t, d.scrape())
		assert.Len(t, d.kept, 8)
	})
}

func TestSlowReadsAllArriveWhileThereIsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDevice()
		d.add(Row[struct{}]{Group: "traffic"}, takes(time.Second), "a", "b", "c", "d", "e", "f", "g", "h")
		d.add(Row[struct{}]{Group: "state"}, works, "state")
		assert.Zero(t, d.scrape())
		assert.Len(t, d.kept, 9)
		assert.Equal(t, "state", d.kept[0])
	})
}

func TestRowsWaitOnlyAsTheySay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDevice()
		var calls sync.Mutex
		d.add(Row[struct{}]{Group: "layout", Barrier: true}, takes(time.Second), "layout")
		d.add(Row[struct{}]{Group: "state"}, takes(time.Second), "state")
		d.add(Row[struct{}]{Group: "ethtool", After: []Group{"state"}, Serial: true}, func(string) error {
			if assert.True(t, calls.TryLock(), "two at once") {
				defer calls.Unlock()
			}
			return takes(time.Second)("")
		}, "eth0", "eth1")
		d.add(Row[struct{}]{Group: "hardware"}, works, "hardware")
		assert.Zero(t, d.scrape())
		assert.Equal(t, []string{"layout", "hardware", "state", "eth0", "eth1"}, d.kept)
	})
}

func TestRunThatNeverBeganIsAnError(t *testing.T) {
	d := newDevice()
	d.add(Row[struct{}]{}, works, "state")
	ctx, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	assert.Equal(t, Outcome{Errors: 1, Failures: map[string]error{"all that remained": os.ErrDeadlineExceeded}}, d.Start(ctx, time.Now(), struct{}{}, d.table).Wait())
	assert.Empty(t, d.scrapeAtOnce(t).Failures)
}

func (d *device) scrapeAtOnce(t *testing.T) Outcome {
	t.Helper()
	return d.Start(t.Context(), time.Now(), struct{}{}, d.table).Wait()
}

// The log has a line only when the list of problems changes.
func TestSlowDeviceIsOneLastingProblem(t *testing.T) {
	for _, each := range []time.Duration{3 * time.Second, 10 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			d, speed := newDevice(), &atomic.Int64{}
			speed.Store(int64(each))
			d.add(Row[struct{}]{}, func(string) error { return takes(time.Duration(speed.Load()))("") }, "a", "b", "c", "d", "e", "f", "g", "h")
			for range 100 {
				assert.Len(t, d.scrape().Problems("mlx5_0"), 1)
			}
			speed.Store(0)
			time.Sleep(time.Hour)
			assert.Zero(t, d.scrape())
		})
	}
}

func TestTableThatWasTakenOverKeepsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := descriptors.New(0) // It has two turns.
		var scrapes sync.WaitGroup
		for range 2 {
			d := &device{Runner: NewRunner[struct{}](budget)}
			d.add(Row[struct{}]{}, func(name string) error {
				time.Sleep(map[string]time.Duration{"slow": 2*patience + 1, "next": patience}[name])
				return nil
			}, "slow", "next")
			scrapes.Go(func() { d.scrape() })
		}
		lastRead, nextTurn := time.Now().Add(3*patience), time.Time{}
		synctest.Wait()
		budget.Turn(t.Context(), func() { nextTurn = time.Now() })
		scrapes.Wait()
		assert.Equal(t, lastRead, nextTurn)
	})
}

func TestValueThatADeviceLacksIsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDevice()
		supported := map[string]bool{"lost": true, "occasional": true}
		all := d.add(Row[struct{}]{}, func(name string) error {
			if supported[name] {
				return nil
			}
			return syscall.EINVAL
		}, "never", "lost", "occasional")
		all[0].Optional()
		all[1].Optional()
		all[2].Occasional()
		assert.Equal(t, Outcome{Lacking: []string{"never"}}, d.scrape())

		clear(supported)
		outcome := d.scrape()
		assert.ElementsMatch(t, []string{"never", "occasional"}, outcome.Lacking)
		assert.Equal(t, map[string]error{"lost": syscall.EINVAL}, outcome.Failures)
	})
}
