package scrape

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const interval = 15 * time.Second

// scrapesDuring returns when each scrape after the first began, while script ran.
// It must be called in a synctest bubble.
func scrapesDuring(interval, scrapeTakes time.Duration, script func(*Schedule)) (began []time.Duration) {
	schedule, first := NewSchedule(), time.Now()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { schedule.Run(ctx, first, interval) })
	running.Go(func() {
		for {
			time.Sleep(scrapeTakes)
			select {
			case <-schedule.Ticks():
				began = append(began, time.Since(first))
			case <-ctx.Done():
				return
			}
		}
	})
	script(schedule)
	synctest.Wait()
	cancel()
	running.Wait()
	return began
}

// storm changes some subjects once in each period.
func storm(s *Schedule, period, lasts time.Duration, subjects ...string) {
	for range lasts / period {
		for _, name := range subjects {
			s.Wake(name)
		}
		time.Sleep(period)
	}
}

func TestEarlyScrapeTakesThePlaceOfTheNextTimedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := scrapesDuring(interval, time.Second, func(s *Schedule) {
			time.Sleep(40 * time.Second)
			s.Wake("eth0")
			s.Wake("eth1")
			time.Sleep(20 * time.Second)
		})
		early := 40*time.Second + settleTime
		assert.Equal(t, []time.Duration{interval, 2 * interval, early, early + interval}, began)
	})
}

func TestSlowScrapesCostASubjectOneCreditEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := scrapesDuring(time.Hour, 2*time.Second, func(s *Schedule) {
			storm(s, 100*time.Millisecond, time.Minute, "eth0")
		})
		assert.Len(t, began, maxCredit)
	})
}

func TestChangeDuringAScrapeGetsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := scrapesDuring(time.Hour, 3*time.Second, func(s *Schedule) {
			s.Wake("eth0")
			time.Sleep(4 * time.Second)
			s.Wake("eth0")
			time.Sleep(time.Minute)
		})
		assert.Equal(t, []time.Duration{3 * time.Second, 6 * time.Second}, began)
	})
}

func TestEndlessStormCostsLittleMoreThanTheTimedScrapes(t *testing.T) {
	for _, period := range []time.Duration{50 * time.Millisecond, time.Second, 9 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			began := scrapesDuring(interval, 0, func(s *Schedule) { storm(s, period, time.Hour, "eth0", "eth1", "eth2", "eth3") })
			assert.LessOrEqual(t, len(began), int(time.Hour/interval)+maxCredit, period)
		})
	}
}

func TestManyLinksThatChangeNowAndThenShareTheHostsCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const links, pause = 8, (quietTime + time.Second) / 8
		began := scrapesDuring(interval, 0, func(s *Schedule) {
			for i := range int(time.Hour / pause) {
				s.Wake(strconv.Itoa(i % links))
				time.Sleep(pause)
			}
		})
		assert.LessOrEqual(t, len(began), int(time.Hour/interval)+hostCredit+int(time.Hour/hostPeriod))
	})
}

func TestStormDelaysOnlyItsOwnSubjectAndOnlyUntilItIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := scrapesDuring(time.Hour, 0, func(s *Schedule) {
			storm(s, time.Second, 100*time.Second, "flapping")
			s.Wake("steady")
			storm(s, time.Second, 101*time.Second, "flapping")
			time.Sleep(19 * time.Second)
			storm(s, time.Second, 2*time.Second, "flapping") // A fault and its repair.
		})
		assert.Equal(t, []time.Duration{
			100*time.Second + settleTime, 200*time.Second + quietTime, 220*time.Second + settleTime, 221*time.Second + settleTime,
		}, began[maxCredit:])
	})
}

func TestEveryChangeIsScrapedAndNoIntervalIsExceeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pauses := rapid.SliceOf(rapid.SampledFrom([]time.Duration{0, 130 * time.Millisecond, time.Second, 11 * time.Second, 3 * time.Minute})).Draw(t, "pauses")
		subjects := rapid.IntRange(1, 3).Draw(t, "subjects")
		rapid.SyncTest(t, func(t *rapid.T) {
			var changes []time.Duration
			first := time.Now()
			began := scrapesDuring(interval, 0, func(s *Schedule) {
				for i, pause := range pauses {
					time.Sleep(pause)
					s.Wake(strconv.Itoa(i % subjects))
					changes = append(changes, time.Since(first))
				}
				time.Sleep(interval)
			})
			for i, change := range changes {
				next, _ := slices.BinarySearch(began, change)
				require.Less(t, next, len(began))
				if i/subjects < maxCredit {
					require.LessOrEqual(t, began[next]-change, settleTime)
				}
			}
			for i := 1; i < len(began); i++ {
				require.LessOrEqual(t, began[i]-began[i-1], interval)
			}
		})
	})
}
