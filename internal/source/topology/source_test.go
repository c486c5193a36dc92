//go:build linux

package topology

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// cable returns the two lines that ibnetdiscover -p has for the port with a GUID.
func cable(guid, switchPort int) string {
	return fmt.Sprintf("CA 7 1 0x%016[1]x 4x NDR - SW 5 %[2]d 0x00000000000000b1 ( 'node1' - 'leaf-07' )\n"+
		"SW 5 %[2]d 0x00000000000000b1 4x NDR - CA 7 1 0x%016[1]x ( 'leaf-07' - 'node1' )\n", guid, switchPort)
}

// rig is a host whose adapter mlx5_N has the port GUID N.
type rig struct {
	t       *testing.T
	path    string
	source  *Source
	devices []model.Device
	wakes   atomic.Int32
}

func run(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, path: filepath.Join(t.TempDir(), "topology")}
		r.source = New(Config{TopologyFile: r.path})
		require.NoError(t, r.source.Start(source.Settings{Wake: func() { r.wakes.Add(1) }}))
		r.add(model.PhysicalFunction)
		test(r)
	})
}

func (r *rig) add(kind model.DeviceKind) {
	n := len(r.devices) + 1
	r.devices = append(r.devices, model.Device{Name: fmt.Sprint("mlx5_", n), Kind: kind, Readings: model.Readings{Ports: []model.Port{{
		Number: 1, LinkLayer: model.LinkInfiniBand, State: model.Some(model.PortActive),
		GIDs: []netip.Addr{netip.MustParseAddr(fmt.Sprint("fe80::", n))}, Links: make([]model.Link, 1),
	}}}})
}

func (r *rig) write(text string) {
	require.NoError(r.t, os.WriteFile(r.path+".new", []byte(text), 0o600))
	require.NoError(r.t, os.Rename(r.path+".new", r.path))
}

// scrapeTwice returns the problems of the scrape after the one that has begun a read.
func (r *rig) scrapeTwice() (problems []model.Problem) {
	for range 2 {
		time.Sleep(15 * time.Second)
		for i := range r.devices {
			clear(r.devices[i].Ports[0].Links)
		}
		now := time.Now()
		problems = r.source.Collect(r.t.Context(), &model.Snapshot{Time: now, Devices: r.devices}).Problems
		require.Zero(r.t, time.Since(now), "a scrape never waits")
		synctest.Wait()
	}
	return problems
}

func (r *rig) farEnd(guid int) string {
	return r.devices[guid-1].Ports[0].Links[0].Neighbor.String()
}

func TestAPortKeepsItsFarEndUntilAFileGivesAnother(t *testing.T) {
	run(t, func(r *rig) {
		r.write(cable(1, 17))
		assert.Empty(r.t, r.scrapeTwice())
		assert.Equal(r.t, "leaf-07 port 17", r.farEnd(1))
		assert.EqualValues(r.t, 1, r.wakes.Load())

		r.devices[0].Ports[0].State = model.Some[model.PortState](1)
		r.write(cable(9, 3))
		assert.Empty(r.t, r.scrapeTwice(), "a port that is down is expected to be absent")
		assert.Equal(r.t, "leaf-07 port 17", r.farEnd(1))

		r.devices[0].Ports[0].State = model.Some(model.PortActive)
		problems := r.scrapeTwice()
		require.Len(r.t, problems, 1)
		assert.Contains(r.t, problems[0].Message, "An active InfiniBand port is not in the topology file")
		assert.Equal(r.t, "mlx5_1 port 1", problems[0].Subject[0].Value)

		r.write(cable(1, 18))
		assert.Empty(r.t, r.scrapeTwice())
		assert.Equal(r.t, "leaf-07 port 18", r.farEnd(1))
		assert.EqualValues(r.t, 2, r.wakes.Load())
	})
}

func TestTheFileIsReadOnlyForAChangeOrANewPort(t *testing.T) {
	run(t, func(r *rig) {
		r.write(cable(1, 17) + cable(3, 19))
		r.scrapeTwice()
		first := r.source.latest
		r.add(model.VirtualFunction)
		assert.Empty(r.t, r.scrapeTwice())
		assert.Same(r.t, first, r.source.latest)

		r.add(model.PhysicalFunction)
		assert.Empty(r.t, r.scrapeTwice())
		assert.Equal(r.t, "leaf-07 port 19", r.farEnd(3))

		require.NoError(r.t, os.WriteFile(r.path, []byte(cable(1, 27)+cable(3, 29)), 0o600))
		require.NoError(r.t, os.Chtimes(r.path, time.Time{}, time.Now()))
		r.scrapeTwice()
		assert.Equal(r.t, "leaf-07 port 27", r.farEnd(1), "the file has the same inode and size, but another time")
	})
}

func TestABadFileGivesOneProblemAndCostsNoFarEnd(t *testing.T) {
	text := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
	}
	for _, c := range []struct {
		says   string
		create func(path string) error
	}{
		{"does not exist", func(string) error { return nil }},
		{"is incomplete", text(strings.SplitAfter(cable(9, 3), "\n")[0])},
		{"is empty", text("")},
		{"is not the output of ibnetdiscover", text("SwitchName=leaf-07 Nodes=node[1-8]\n")},
		{"is not a regular file", func(path string) error { return os.Mkdir(path, 0o700) }},
		{"is not a regular file", func(path string) error { return syscall.Mkfifo(path, 0o600) }},
		{"cannot be read", func(path string) error { return os.Symlink(path, path) }},
		{"is larger than the limit of 256 MiB", func(path string) error {
			_ = text(cable(1, 1))(path)
			return os.Truncate(path, maxSize+1)
		}},
	} {
		run(t, func(r *rig) {
			r.write(cable(1, 17))
			r.scrapeTwice()
			require.NoError(r.t, os.Remove(r.path))
			require.NoError(r.t, c.create(r.path))
			problems := r.scrapeTwice()
			require.Len(r.t, problems, 1, c.says)
			assert.Contains(r.t, problems[0].Message, c.says)
			assert.False(r.t, problems[0].IsFault())
			assert.Equal(r.t, "leaf-07 port 17", r.farEnd(1), c.says)

			require.NoError(r.t, os.RemoveAll(r.path))
			r.write(cable(1, 18))
			assert.Empty(r.t, r.scrapeTwice(), c.says)
			assert.Equal(r.t, "leaf-07 port 18", r.farEnd(1), c.says)
		})
	}
}

func TestARefusalNamesTheHomeDirectories(t *testing.T) {
	const path = "/home/shared/topology"
	assert.Contains(t, fileProblem(path, &os.PathError{Op: "stat", Path: path, Err: syscall.EACCES}).Remedy, "keep it out of /home")
}

func TestAHungFileSystemHoldsOneGoroutineAndNoScrape(t *testing.T) {
	run(t, func(r *rig) {
		r.write(cable(1, 17))
		r.scrapeTwice()
		var reads atomic.Int32
		answer := make(chan struct{})
		r.source.refresh = func(path string, wanted []model.GUID, last *reading) *reading {
			reads.Add(1)
			<-answer
			return refresh(path, wanted, last)
		}
		for range 3 {
			problems := r.scrapeTwice()
			require.Len(r.t, problems, 1)
			assert.Contains(r.t, problems[0].Message, "does not answer")
			assert.Equal(r.t, "leaf-07 port 17", r.farEnd(1))
		}
		assert.EqualValues(r.t, 1, reads.Load())
		close(answer)
		assert.Empty(r.t, r.scrapeTwice())
	})
}
