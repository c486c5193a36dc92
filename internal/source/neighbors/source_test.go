package neighbors

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// These are fields of capabilities.
const (
	bridge   = "\x0e\x04\x00\x14\x00\x04"
	station  = "\x0e\x04\x00\x9c\x00\x80"
	unstated = ""
)

// rig is a Source and the Listener of its one link. Use it within [synctest.Test].
type rig struct {
	source *Source
	// frames takes nil for the removal of the interface.
	frames chan []byte
	opened int
}

func (r *rig) Next(ctx context.Context) ([]byte, error) {
	select {
	case frame := <-r.frames:
		if frame == nil {
			return nil, syscall.ENODEV
		}
		return frame, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*rig) Close() error { return nil }

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{frames: make(chan []byte)}
	r.source = New(Config{Enabled: true}, func(string) (Listener, error) {
		r.opened++
		return r, nil
	})
	t.Cleanup(r.source.Shutdown)
	r.neighbor()
	return r
}

// announce sends a frame that holds for two minutes.
func (r *rig) announce(name, capabilities string) {
	r.frames <- fmt.Appendf(nil, "\x02\x02\x07c\x04\x02\x05p\x06\x02\x00\x78\x0a%c%s%s", len(name), name, capabilities)
}

func (r *rig) neighbor() string {
	synctest.Wait()
	links := []model.Link{{Interface: "eth0", Local: true}}
	devices := []model.Device{{Readings: model.Readings{Ports: []model.Port{{Links: links}}}}}
	r.source.Collect(context.Background(), &model.Snapshot{Time: time.Now(), Devices: devices})
	return links[0].Neighbor.Name
}

func TestSwitchIsPreferredToAHost(t *testing.T) {
	for _, roles := range [][2]string{{bridge, station}, {bridge, unstated}, {unstated, station}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.announce("gpu-2", roles[1])
			assert.Equal(t, "gpu-2", r.neighbor(), "two hosts may be cabled to each other")
			for range 10 {
				r.announce("leaf-02", roles[0])
				r.announce("gpu-2", roles[1])
				assert.Equal(t, "leaf-02", r.neighbor())
				time.Sleep(30 * time.Second)
			}
			time.Sleep(2 * time.Minute)
			assert.Empty(t, r.neighbor())
			r.announce("gpu-2", roles[1])
			assert.Equal(t, "gpu-2", r.neighbor(), "the switch has gone")
		})
	}
}

func TestHostsThatUseUpTheChangesDoNotHideTheSwitch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for round := range 3 {
			for host := range 2 * maxChanges {
				r.announce(fmt.Sprint("gpu-", host), station)
			}
			r.announce("leaf-02", bridge)
			assert.Equal(t, round == 2, r.neighbor() == "leaf-02")
			time.Sleep(30 * time.Second)
		}
	})
}

func TestAnotherSwitchCountsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.announce("leaf-02", bridge)
		r.announce("leaf-03", bridge)
		assert.Equal(t, "leaf-03", r.neighbor())
	})
}

func TestInterfaceThatWasRemovedIsListenedOnAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.frames <- nil
		r.announce("leaf-02", bridge)
		assert.Equal(t, "leaf-02", r.neighbor())
		assert.Equal(t, 2, r.opened)
	})
}
