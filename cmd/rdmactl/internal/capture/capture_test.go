package capture

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
)

func open(t *testing.T, root string) *machine.Machine {
	t.Helper()
	m, err := machine.Open(machine.Options{Root: root})
	require.NoError(t, err)
	return m
}

func TestCaptureOfDevicesInAPodOfWhichOneHasJustLeft(t *testing.T) {
	host, pod := hosttest.New(t), hosttest.New(t)
	host.Device("rxe0").Port(1)
	pod.Device("rxe1").Down(1)
	m, inPod := open(t, host.Root), &inventory.View{Tree: open(t, pod.Root).Tree}
	owner := model.Workload{Kind: model.KindPod, Key: secret}
	made, err := Make(Reading{
		Machine:  m,
		Snapshot: &model.Snapshot{Time: time.Now(), Devices: []model.Device{{Name: "rxe0"}, {Name: "rxe1", Owner: owner}, {Name: "rxe2", Owner: owner}}},
		Handles:  []inventory.Handle{{View: &inventory.View{Tree: m.Tree}, Name: "rxe0"}, {View: inPod, Name: "rxe1"}, {View: inPod, Name: "rxe2"}},
	}, Options{Redact: true})
	require.NoError(t, err)
	assert.Contains(t, made.Omissions, "a device that left while it was read")

	file, dir := filepath.Join(t.TempDir(), "capture"), t.TempDir()
	require.NoError(t, os.WriteFile(file, made.Archive, 0o600))
	require.NoError(t, Extract(file, dir))
	replayed := open(t, dir)
	recording, err := Replay(replayed)
	require.NoError(t, err)
	state, err := replayed.Tree.Text("class/infiniband/rxe1/ports/1/state")
	require.NoError(t, err)
	assert.Equal(t, "1: DOWN", state)
	snap := &model.Snapshot{Devices: []model.Device{{Name: "rxe0"}, {Name: "rxe1"}}}
	recording.Collect(t.Context(), snap)
	assert.Equal(t, model.Host, snap.Devices[0].Owner)
	assert.Equal(t, model.Workload{Kind: model.KindPod, Key: "job1"}, snap.Devices[1].Owner)
}

// A task that reports nothing for a while counts as hung, and a GID table can have a thousand unused entries.
func TestReadingAnUnusedGIDIsProgress(t *testing.T) {
	host := hosttest.New(t)
	host.Device("rxe0").Set("ports/1/gids/0", "0000:0000:0000:0000:0000:0000:0000:0000")
	c := &capturer{redactor: newRedactor(true), entries: map[string]entry{}}
	reports := 0
	for _, run := range c.addTree(findFiles(Reading{Machine: open(t, host.Root), Snapshot: &model.Snapshot{}})) {
		run(func(store func()) {
			store()
			reports++
		})
	}
	assert.Equal(t, 1, reports)
	assert.NotContains(t, c.entries, "sys/class/infiniband/rxe0/ports/1/gids/0")
}
