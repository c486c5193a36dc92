package readers

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

type fileReader struct{ open bool }

func (r *fileReader) Start(context.Context, time.Time, *inventory.Handle, *model.Device) bool {
	r.open = true
	return true
}
func (*fileReader) Wait() steps.Outcome { return steps.Outcome{} }
func (r *fileReader) Close()            { r.open = false }

func TestReaderWaitsOnlyForADeviceThatMayReturn(t *testing.T) {
	began := time.Now()
	soon, late := began.Add(time.Minute), began.Add(maxAbsence)
	for name, c := range map[string]struct {
		absent model.Snapshot
		kept   bool
	}{
		"removed":                {model.Snapshot{Time: soon, Complete: true}, false},
		"out of view":            {model.Snapshot{Time: soon, Complete: true, OutOfView: []string{"mlx5_0"}}, true},
		"the listing has failed": {model.Snapshot{Time: soon}, true},
		"it has failed for long": {model.Snapshot{Time: late}, false},
	} {
		set := NewSet(func() *fileReader { return &fileReader{} })
		read := func(now time.Time) *fileReader {
			snap := &model.Snapshot{Time: now, Devices: []model.Device{{ID: model.DeviceID{Inode: 1}, Name: "mlx5_0"}}}
			return set.Read(t.Context(), snap, make([]inventory.Handle, 1), &source.Report{})[0].Reader
		}
		first := read(began)
		set.Read(t.Context(), &c.absent, nil, &source.Report{})
		assert.False(t, first.open, name)
		assert.Equal(t, c.kept, first == read(late.Add(time.Second)), name)
	}
}
