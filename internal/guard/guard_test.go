package guard

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func observed() (*Guard, *observer.ObservedLogs) {
	core, logs := observer.New(zap.InfoLevel)
	return New(zap.New(core)), logs
}

func scrape(g *Guard, work func(*Pass), release func()) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	pass := g.Go(work, release)
	defer pass.Settle(zap.String("device", "mlx5_0"), func() bool { return false })
	return pass.Wait(ctx)
}

func TestFailuresOfAVanishedSubjectAreForgotten(t *testing.T) {
	g, logs := observed()
	tries := 0
	for range 5 {
		pass := g.Go(func(p *Pass) {
			p.Try("file", func() error {
				tries++
				return syscall.ENODEV
			})
		}, nil)
		pass.Wait(t.Context())
		pass.Settle(zap.Skip(), func() bool { return true })
	}
	assert.Equal(t, 5, tries)
	assert.Zero(t, g.Errors())
	assert.Zero(t, logs.Len())
}

func TestPausesGrowUpToTheLimit(t *testing.T) {
	g, logs := observed()
	var tries []int
	failure := error(syscall.EINVAL)
	for i := range 200 {
		if i == 120 {
			failure = nil
		}
		scrape(g, func(p *Pass) {
			p.Try("file", func() error {
				tries = append(tries, i)
				return failure
			})
		}, nil)
	}
	assert.Equal(t, []int{0, 1, 3, 6, 11, 20, 37, 70, 103, 136, 137, 138}, tries[:12])
	assert.EqualValues(t, 9, g.Errors())
	require.Equal(t, 2, logs.Len())
	assert.Equal(t, "invalid argument", logs.All()[0].ContextMap()["cause"])
	assert.Contains(t, logs.All()[1].Message, "work again")
}

func TestHastenEndsAPause(t *testing.T) {
	g, _ := observed()
	fail := func() error { return syscall.EINVAL }
	scrape(g, func(p *Pass) {
		for range 10 {
			p.Try("rate", fail)
		}
		p.Hasten("rate")
		assert.True(t, p.Try("rate", func() error { return nil }))
	}, nil)
}

func TestOneLineForEachCause(t *testing.T) {
	g, logs := observed()
	scrape(g, func(p *Pass) {
		for _, name := range []string{"a", "b"} {
			p.Try(Op(name), func() error { return &fs.PathError{Op: "open", Path: name, Err: syscall.EACCES} })
		}
		p.Try("c", func() error { return errors.New("odd") })
	}, nil)
	require.Equal(t, 2, logs.Len())
	line := logs.All()[0].ContextMap()
	assert.Equal(t, []any{"a", "b"}, line["reads"])
	assert.Equal(t, "mlx5_0", line["device"])
	assert.Contains(t, line["remedy"], "collector's user")
}

func TestReadsThatHangDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := observed()
		firmware := make(chan struct{})
		var hanging, released, kept atomic.Int64
		work := func(p *Pass) {
			for _, op := range []Op{"a", "b", "c", "d"} {
				if p.Try(op, func() error {
					hanging.Add(1)
					<-firmware
					return nil
				}) {
					kept.Add(1)
				}
			}
			p.Keep(func() { kept.Add(100) })
		}
		began := time.Now()
		for range 10 {
			scrape(g, work, func() { released.Add(1) })
		}
		assert.EqualValues(t, MaxBlocked, hanging.Load())
		assert.Equal(t, MaxBlocked*time.Minute, time.Since(began), "later scrapes do not wait")
		assert.GreaterOrEqual(t, g.Errors(), int64(10))

		close(firmware)
		synctest.Wait()
		assert.EqualValues(t, MaxBlocked, released.Load())
		assert.Zero(t, kept.Load(), "what comes late is stale")

		assert.True(t, scrape(g, work, nil))
		assert.EqualValues(t, 104, kept.Load())
	})
}

func TestTimeoutBetweenReadsIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, logs := observed()
		scrape(g, func(*Pass) { time.Sleep(time.Hour) }, nil)
		assert.Equal(t, 1, logs.FilterField(opsField([]Op{remainder})).Len())
		time.Sleep(time.Hour)
		scrape(g, func(*Pass) {}, nil)
		assert.Equal(t, 2, logs.Len())
	})
}

func TestMissedPassIsAnError(t *testing.T) {
	g, logs := observed()
	assert.True(t, scrape(g, (*Pass).Miss, nil))
	assert.EqualValues(t, 1, g.Errors())
	assert.Equal(t, 1, logs.Len())
}

func TestShutdownIsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, logs := observed()
		pass := g.Go(func(p *Pass) {
			p.Try("a", func() error {
				time.Sleep(time.Minute)
				return nil
			})
		}, nil)
		synctest.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.False(t, pass.Wait(ctx))
		pass.Settle(zap.Skip(), func() bool { return false })
		assert.Zero(t, g.Errors())
		assert.Zero(t, logs.Len())
		time.Sleep(time.Hour)
	})
}

func TestSlowSubjectIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, logs := observed()
		read := func(each time.Duration) {
			scrape(g, func(p *Pass) {
				for _, op := range []Op{"a", "b", "c", "d", "e", "f"} {
					p.Try(op, func() error {
						time.Sleep(each)
						return nil
					})
				}
			}, nil)
			time.Sleep(time.Minute)
		}
		for i := range 20 {
			read(time.Duration(13+i%4*9) * time.Second) // Time runs out in another read each time.
		}
		assert.Equal(t, 1, logs.Len())
		for range MaxPause + 1 {
			read(0)
		}
		require.Equal(t, 2, logs.Len())
		assert.Contains(t, logs.All()[1].Message, "work again")
	})
}

func TestReadThatAlwaysHangsDoesNotClearInItsPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, logs := observed()
		for range 20 {
			scrape(g, func(p *Pass) {
				p.Try("a", func() error {
					time.Sleep(time.Hour)
					return nil
				})
			}, nil)
			time.Sleep(time.Hour)
		}
		assert.Equal(t, 1, logs.Len())
	})
}
