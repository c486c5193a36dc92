package descriptors

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestKeepLeavesHalfTheLimit(t *testing.T) {
	for _, c := range []struct {
		limit, want int
		live        bool
	}{{16, 0, false}, {1024, 480, true}, {1 << 20, maxLive, true}, {1 << 20, maxKept, false}} {
		b, kept := New(c.limit), 0
		for b.Keep(c.live) {
			kept++
		}
		assert.Equal(t, c.want, kept, c.limit)
		b.Release()
		assert.Equal(t, c.want > 0, b.Keep(c.live))
	}
}

func TestReadersThatHangDelayOthersOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, firmware := New(64), make(chan struct{})
		defer close(firmware)
		for range cap(b.turns) {
			go b.Turn(t.Context(), func() { <-firmware })
		}
		synctest.Wait()
		began, waited := time.Now(), time.Duration(0)
		b.Turn(t.Context(), func() { waited = time.Since(began) })
		assert.Equal(t, maxTurn, waited)
	})
}
