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

// script is a Listener that gives each of its entries once. A nil entry is an overrun.
type script [][]string

func (s *script) Next() ([]string, error) {
	if len(*s) == 0 {
		return nil, io.EOF
	}
	names := (*s)[0]
	*s = (*s)[1:]
	if names == nil {
		return nil, rtnl.ErrOverrun
	}
	return names, nil
}

func (*script) Close() error { return nil }

func wokenBy(t *testing.T, changes script) (subjects []string) {
	t.Helper()
	s := New(func() (Listener, error) { return &changes, nil })
	require.NoError(t, s.Start(source.Settings{WakeFor: func(subject string) { subjects = append(subjects, subject) }}))
	on := func(ports ...model.Port) model.Readings { return model.Readings{Ports: ports} }
	s.Collect(t.Context(), &model.Snapshot{Devices: []model.Device{
		{Readings: on(model.Port{Interface: "eth0"}, model.Port{Interface: "representor", Role: model.Representor})},
		{Readings: on(model.Port{Interface: "bond0", Links: []model.Link{{Interface: "member"}}})},
		{Readings: on(model.Port{Interface: "function"}), Parent: "mlx5_0"},
		{Readings: on(model.Port{Interface: "net1"}), Owner: model.Workload{Kind: model.KindSlurmJob, Key: "7"}},
	}})
	s.Shutdown()
	return subjects
}

func TestListeningGoesOnAfterAnOverrun(t *testing.T) {
	assert.Equal(t, []string{anyInterface, "eth0"}, wokenBy(t, script{nil, {"eth0"}}))
}

func TestOnlyTheHostsOwnLinksWake(t *testing.T) {
	changes := script{{"veth7", "function", "representor", "net1"}, {"bond0", "member"}}
	assert.Equal(t, []string{"bond0", "member"}, wokenBy(t, changes))
}
