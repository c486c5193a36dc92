package linkwatch

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/rtnl"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// overrunListener loses messages once, then hears of eth1, and then ends.
type overrunListener struct{ calls int }

func (l *overrunListener) Next() ([]string, error) {
	switch l.calls++; l.calls {
	case 1:
		return nil, rtnl.ErrOverrun
	case 2:
		return []string{"eth1"}, nil
	default:
		return nil, io.EOF
	}
}

func (*overrunListener) Close() error { return nil }

func TestOverrunWakesEveryPortAndTheListeningGoesOn(t *testing.T) {
	var woken []model.PortRef
	s := New(func() (Listener, error) { return &overrunListener{}, nil })
	require.NoError(t, s.Start(source.Settings{Wake: func(port model.PortRef) { woken = append(woken, port) }}))
	snap := &model.Snapshot{Devices: make([]model.Device, 1)}
	snap.Devices[0].Ports = []model.Port{{Number: 1, Interface: "eth0"}, {Number: 2, Interface: "eth1"}}
	s.Collect(t.Context(), snap)
	s.Shutdown()
	assert.ElementsMatch(t, []model.PortRef{{Port: 1}, {Port: 2}, {Port: 2}}, woken)
}
