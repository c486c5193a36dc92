package kernellog

import (
	"fmt"
	"io"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/kmsg"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

const (
	stopped    = "device's health compromised - reached miss count"
	hot        = "Health issue observed, High temperature, severity(3) ERROR:"
	stalled    = "bnxt_re_is_fw_stalled: FW STALL Detected. cmdq[0xe]=0x3 waited (102721 > 100000) msec active 1"
	registered = "Device registered with IB successfully"
)

// The rig's devices, by their places in its list.
const mlx5, bnxt0, bnxt1 = 0, 1, 2

func address(device int) string { return fmt.Sprintf("0000:%02x:00.0", device) }

func line(device int, text string) kmsg.Record {
	return kmsg.Record{PCIAddress: address(device), Text: text}
}

// rig is a Source and the Log that it reads. Use it within [synctest.Test].
type rig struct {
	source  *Source
	devices []model.Device
	events  []model.Event
	wakes   int

	earlier   []kmsg.Record
	later     chan kmsg.Record
	replays   int
	replayErr error
}

func (r *rig) Next() (kmsg.Record, error) {
	record, open := <-r.later
	if !open {
		return record, io.EOF
	}
	return record, nil
}

func (r *rig) Replay(visit func(kmsg.Record)) error {
	r.replays++
	for _, record := range r.earlier {
		visit(record)
	}
	return r.replayErr
}

func (r *rig) Close() error {
	close(r.later)
	return nil
}

func newRig(t *testing.T, earlier ...kmsg.Record) *rig {
	t.Helper()
	r := &rig{earlier: earlier, later: make(chan kmsg.Record)}
	for i, d := range [][2]string{{"mlx5_0", "mlx5_core"}, {"bnxt_re0", "bnxt_en"}, {"bnxt_re1", "bnxt_en"}} {
		r.devices = append(r.devices, model.Device{ID: model.DeviceID{Inode: uint64(i)}, Name: d[0], Driver: d[1], PCIAddress: address(i), AtStartUp: true})
	}
	r.source = New(Config{Enabled: true}, func() (Log, error) { return r, nil })
	require.NoError(t, r.source.Start(source.Settings{
		WakeFor: func(string) { r.wakes++ },
		Publish: func(events []model.Event) int {
			r.events = append(r.events, events...)
			return len(events)
		},
	}))
	t.Cleanup(r.source.Shutdown)
	return r
}

func (r *rig) collect(t *testing.T) source.Report {
	t.Helper()
	synctest.Wait()
	return r.source.Collect(t.Context(), &model.Snapshot{Time: time.Now(), Devices: r.devices})
}

func (r *rig) earlierReasons() map[int]model.Reason {
	reasons := map[int]model.Reason{}
	for i := range r.devices {
		if fault := r.devices[i].EarlierFatal; fault.Valid {
			reasons[i] = fault.Value.Reason
		}
	}
	return reasons
}

func TestWhichEarlierLinesStand(t *testing.T) {
	type reasons = map[int]model.Reason
	type lines = []kmsg.Record
	const firmware = model.ReasonFirmwareFault
	stalls := func(next kmsg.Record) lines { return lines{line(bnxt0, stalled), line(bnxt1, stalled), next} }
	for name, c := range map[string]struct {
		lines lines
		want  reasons
	}{
		"a fatal line":              {lines{line(mlx5, stopped)}, reasons{mlx5: firmware}},
		"a warning":                 {lines{line(mlx5, hot)}, reasons{}},
		"another device's":          {lines{line(9, stopped), {Text: stopped}}, reasons{}},
		"a recovery":                {lines{line(mlx5, stopped), line(mlx5, "health recovery succeeded")}, reasons{}},
		"a new probe":               {lines{line(mlx5, stopped), line(mlx5, "firmware version: 28.39.1002")}, reasons{}},
		"a probe of something else": {lines{line(mlx5, stopped), {Text: "firmware version: 1.2.3"}}, reasons{mlx5: firmware}},
		"a fault after a recovery":  {lines{line(mlx5, "health recovery succeeded"), line(mlx5, stopped)}, reasons{mlx5: firmware}},
		"a cause in the next line":  {lines{line(mlx5, stopped), line(mlx5, hot)}, reasons{mlx5: model.ReasonTemperature}},
		"a cause in the first line": {lines{line(mlx5, "Fatal error 1 detected"), line(mlx5, "health recovery failed")}, reasons{mlx5: model.ReasonOffTheBus}},
		"one registers again":       {stalls(kmsg.Record{RDMADevice: "bnxt_re0", Text: registered}), reasons{bnxt1: firmware}},
		"one that udev has renamed": {stalls(kmsg.Record{RDMADevice: "bnxt_re7", Text: registered}), reasons{}},
		"the module is loaded anew": {append(stalls(kmsg.Record{Text: "bnxt_re: Broadcom NetXtreme-C/E RoCE Driver"}), line(mlx5, stopped)), reasons{mlx5: firmware}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, c.lines...)
				for range 3 {
					assert.Empty(t, r.collect(t).Problems)
					assert.Equal(t, c.want, r.earlierReasons())
					assert.False(t, r.devices[mlx5].Fatal.Valid)
				}
				assert.Empty(t, r.events)
				assert.Zero(t, r.wakes)
				assert.Equal(t, 1, r.replays)
			})
		})
	}
}

func TestEarlierFaultEndsWithARecoveryOrItsRegistration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, line(mlx5, stopped), line(bnxt0, stalled))
		r.collect(t)
		require.Len(t, r.earlierReasons(), 2)
		assert.True(t, r.devices[bnxt0].EarlierFatal.Value.Lasting)

		r.later <- line(mlx5, "health recovery succeeded")
		r.devices[bnxt0].ID.Inode, r.devices[bnxt0].AtStartUp = 99, false
		r.collect(t)
		assert.Empty(t, r.earlierReasons())
	})
}

func TestDeviceThatTheFirstScrapeMissedGetsItsEarlierFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, line(bnxt1, stalled))
		all := r.devices
		r.devices = all[:bnxt1]
		r.collect(t)
		r.devices = all
		r.collect(t)
		assert.True(t, r.devices[bnxt1].EarlierFatal.Valid)
	})
}

func TestLogThatWasNotReadWholeGivesAProblemAndNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, line(mlx5, stopped))
		r.replayErr = syscall.EIO
		for range 2 {
			assert.Len(t, r.collect(t).Problems, 1)
			assert.Empty(t, r.earlierReasons())
		}
	})
}

func TestNewFatalFaultIsHandedOverOnceWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.collect(t)
		r.later <- line(mlx5, stopped)
		r.later <- line(mlx5, stopped)
		r.later <- line(mlx5, hot)
		r.collect(t)
		assert.Equal(t, model.Some(model.DriverReport{Reason: model.ReasonTemperature, Meaning: "the adapter is too hot", Fatal: true}), r.devices[mlx5].Fatal)
		assert.Len(t, r.events, 2)
		assert.Equal(t, 1, r.wakes)
		r.collect(t)
		assert.False(t, r.devices[mlx5].Fatal.Valid)
	})
}

func TestFaultDoesNotPassToTheNextRegistration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.collect(t)
		r.later <- line(bnxt0, stalled)
		synctest.Wait()
		r.devices[bnxt0].ID.Inode, r.devices[bnxt0].AtStartUp = 99, false
		r.collect(t)
		assert.Len(t, r.events, 1)
		assert.False(t, r.devices[bnxt0].Fatal.Valid)
	})
}
