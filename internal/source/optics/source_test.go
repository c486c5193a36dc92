package optics

import (
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// rig is a Source and one port with a CMIS optic. Use it within [synctest.Test].
type rig struct {
	source        *Source
	up, answering bool
	// errors has what the driver answers for each page, and requests counts those for a page.
	errors   map[uint8]error
	requests map[uint8]int
	reads    int

	module   model.Module
	problems []model.Problem
}

func newRig(t *testing.T) *rig {
	t.Helper()
	memory := make([]byte, 128*0x13)
	memory[0], memory[14], memory[128+160], memory[128*0x11+186] = 0x19, 45, 0x06, 0x20
	copy(memory[166:], "SN0042")
	r := &rig{up: true, answering: true, requests: map[uint8]int{}}
	r.source = New(Config{Enabled: true}, func(_ string, page uint8, offset, length int) ([]byte, error) {
		r.requests[page]++
		if offset == 0 {
			r.reads++
		}
		return slices.Clone(memory[128*int(page)+offset:][:length]), r.errors[page]
	})
	require.NoError(t, r.source.Start(source.Settings{}))
	t.Cleanup(r.source.Shutdown)
	return r
}

// run scrapes every 15 s for a time.
func (r *rig) run(t *testing.T, d time.Duration) {
	t.Helper()
	const interval = 15 * time.Second
	for range d / interval {
		port := model.Port{Links: []model.Link{{Interface: "eth0", Local: true, Carrier: model.Some(r.up)}}}
		port.State = model.Some(model.PortActive)
		snap := &model.Snapshot{Time: time.Now(), Devices: []model.Device{{Readings: model.Readings{Answering: r.answering, Ports: []model.Port{port}}}}}
		r.problems = r.source.Collect(t.Context(), snap).Problems
		r.module = port.Links[0].Module
		time.Sleep(interval)
		synctest.Wait()
	}
}

func TestHowOftenAModuleIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		change          func(*rig)
		reads, problems int
	}{
		"a healthy one":               {func(*rig) {}, 60, 0},
		"one that fails":              {func(r *rig) { r.errors = map[uint8]error{0: syscall.EIO} }, 60, 1},
		"an empty cage":               {func(r *rig) { r.errors, r.up = map[uint8]error{0: syscall.EIO}, false }, 6, 0},
		"no cage":                     {func(r *rig) { r.errors = map[uint8]error{0: syscall.EOPNOTSUPP} }, 6, 0},
		"an adapter that hangs":       {func(r *rig) { r.answering = false }, 0, 0},
		"one whose limits are denied": {func(r *rig) { r.errors = map[uint8]error{2: syscall.EINVAL} }, 60, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				c.change(r)
				r.run(t, time.Hour)
				assert.Equal(t, c.reads, r.reads)
				assert.Len(t, r.problems, c.problems)
			})
		})
	}
}

// ionic gives only page 0, and writes a line to the kernel's log for every request.
func TestDriverThatRefusesPagesIsRarelyAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.errors = map[uint8]error{1: syscall.EINVAL, 2: syscall.EINVAL, 0x11: syscall.EINVAL}
		r.run(t, 15*time.Second)
		for range 239 {
			r.run(t, 15*time.Second)
			require.Equal(t, "SN0042", r.module.SerialNumber)
		}
		assert.Equal(t, map[uint8]int{0: 3 * 6, 1: 1}, r.requests)
		require.Len(t, r.problems, 1)
		assert.True(t, r.problems[0].Normal)
	})
}

func TestModuleIsReadWhenItsLinkFallsButNotForEveryFlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.run(t, 15*time.Second)
		r.up = false
		r.run(t, 15*time.Second)
		assert.Equal(t, 2, r.reads)

		r.reads = 0
		for range 40 {
			r.up = !r.up
			r.run(t, 15*time.Second)
		}
		assert.LessOrEqual(t, r.reads, 2*10)
	})
}
