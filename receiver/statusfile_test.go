//go:build linux

package receiver

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// inBubble replaces the process's budget, whose channels a synctest bubble cannot share.
func inBubble(m *machine.Machine) {
	m.Kernel.Budget = descriptors.New(1024)
}

// scrapeStatus lets ten seconds pass in a synctest bubble, and returns the file after a scrape.
func (r *rig) scrapeStatus() *status.Status {
	r.tb.Helper()
	time.Sleep(10 * time.Second)
	r.scrape()
	synctest.Wait()
	s, err := status.Read(r.receiver.cfg.StatusFile)
	require.NoError(r.tb, err)
	return s
}

func TestStatusFileIsWholeWhicheverMetricsAreOn(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	d.Set("ports/1/counters/port_xmit_data", "1000")
	host.MLX5("mlx5_1")
	yaml := only(loadSchema(t), "rdma.source.up") + "health: {ignore: [mlx5_1]}\nstatus_file: " + filepath.Join(t.TempDir(), "status.json")
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, host.Root, yaml, inBubble)
		r.scrapeStatus()
		d.Set("ports/1/counters/port_xmit_data", "2000").Set("ports/1/hw_counters/local_ack_timeout_err", "5")
		d.Down(1)
		s := r.scrapeStatus()

		require.Len(t, s.Links, 2)
		assert.InDelta(t, 1000*4*8/10, s.Links[0].Rates.SentBits.Value, 0)
		assert.InDelta(t, 0.5, s.Links[0].Rates.Timeouts.Value, 0)
		assert.Equal(t, "InfiniBand", s.Links[0].LinkLayer)
		assert.True(t, s.Links[1].Ignored)
		require.Len(t, s.Faults, 1)
		assert.Equal(t, "it has no link", s.Faults[0].Detail)
		require.Len(t, s.Events, 1)
		assert.Len(t, r.scrape().Names(), 1, "the status adds no metric")
	})
}

// A node that was drained for an adapter must not look healthy while the collector
// waits for that adapter to show.
func TestAdapterThatHasNotShownAfterABootIsSuspected(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	gone := host.MLX5("mlx5_1")
	yaml := "status_file: " + filepath.Join(t.TempDir(), "status.json")
	justBooted := func(m *machine.Machine) { m.Boot = time.Now() }
	synctest.Test(t, func(t *testing.T) {
		before := newRig(t, host.Root, yaml, inBubble, justBooted)
		before.scrapeStatus()
		gone.Unregister()
		r := newRig(t, host.Root, yaml, inBubble, justBooted)
		require.NoError(t, r.receiver.memory.monitor.Restore(before.receiver.memory.monitor.Save(time.Now())))
		s := r.scrapeStatus()
		assert.Empty(t, s.Faults)
		require.Len(t, s.Suspicions, 1)
		firstMissed := s.Time

		time.Sleep(time.Minute)
		s = r.scrapeStatus()
		assert.Empty(t, s.Suspicions)
		require.Len(t, s.Faults, 1)
		assert.Equal(t, model.Missing, s.Faults[0].Condition)
		assert.Equal(t, firstMissed, s.Faults[0].Since)
	})
}

func TestStatusFileThatCannotBeWrittenCostsOneLogLine(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, host.Root, "status_file: "+host.Root, inBubble)
		for range 4 {
			assert.NotEmpty(t, r.scrape().Of("rdma.port.io"))
			synctest.Wait()
		}
		assert.Equal(t, 1, r.log.FilterMessageSnippet("status file cannot be written").Len())
	})
}
