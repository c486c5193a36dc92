package nixl

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/tenantdir"
)

// unread makes a ring that holds one transfer.
func unread(t *testing.T, path string, version, capacity int) {
	t.Helper()
	w := nixltest.Create(t, path, version, capacity)
	w.Push(write(1000)...)
	w.Close()
}

func checksum(t *testing.T, path string) uint32 {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	require.NoError(t, err)
	return sum.Sum32()
}

func TestBadFileIsLeftAloneWithOneLogLine(t *testing.T) {
	outside := t.TempDir()
	for name, c := range map[string]struct {
		version, capacity int
		// spoil changes the ring at path.
		spoil   func(path string) error
		message string
	}{
		"version 0": {0, 64, nil, "no header"},
		"version 5": {5, 64, nil, "unknown format version"},
		"huge":      {4, 1 << 22, nil, "too large"},
		"empty":     {4, 64, func(path string) error { return os.Truncate(path, 0) }, "no header"},
		"cut short": {4, 64, func(path string) error { return os.Truncate(path, 500) }, "not a NIXL ring"},
		"read-only": {4, 64, func(path string) error { return os.Chmod(path, 0o444) }, "may not read and write"},
		"hard link": {4, 64, func(path string) error { return os.Link(path, outside+"/linked") }, "several links"},
		"symbolic link": {4, 64, func(path string) error {
			return errors.Join(os.Rename(path, outside+"/target"), os.Symlink(outside+"/target", path))
		}, "symbolic link"},
		"text": {4, 64, func(path string) error {
			return os.WriteFile(path, bytes.Repeat([]byte("not a ring\n"), 100), 0o644)
		}, "not a NIXL ring"},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "read-only" && os.Geteuid() == 0 {
				t.Skip("root may write any file")
			}
			synctest.Test(t, func(t *testing.T) {
				g := newRig(t)
				g.config.PollInterval = time.Second
				path := g.path("bad\n\xff")
				unread(t, path, c.version, c.capacity)
				if c.spoil != nil {
					require.NoError(t, c.spoil(path))
				}
				before := checksum(t, path)
				g.create("good").Push(write(1)...)
				g.start()
				wait(3 * retryTime)

				assert.Equal(t, before, checksum(t, path), "the file was changed")
				assert.Equal(t, map[string]int64{"good": 1}, g.written())
				assert.True(t, g.isUp())
				require.Len(t, g.messages(), 1)
				assert.Contains(t, g.messages()[0], c.message)
				assert.Equal(t, []model.Field{{Key: "file", Value: g.dir + `/bad\n\xff`}}, g.logged[0].Subject)
			})
		})
	}
}

func TestRefusedFileIsReadOnceItIsARing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		unread(t, g.path("agent"), 5, 16)
		g.start()
		wait(2 * setupTime)
		unread(t, g.path("agent"), 4, 64)
		wait(time.Second)
		assert.Equal(t, map[string]int64{"agent": 1000}, g.written())
		assert.Equal(t, []string{"Ignoring a NIXL ring of an unknown format version", cleared}, g.messages())
	})
}

// A writer that restarts with another capacity resizes the file before it writes the new header.
func TestRestartWithAnotherSizeIsNoFault(t *testing.T) {
	for setup, want := range map[time.Duration]int{time.Second: 0, 2 * setupTime: 1} {
		synctest.Test(t, func(t *testing.T) {
			g := newRig(t)
			g.config.IdleTimeout = time.Minute
			unread(t, g.path("agent"), 4, 64)
			g.start()
			wait(2 * time.Minute)
			g.assertNothingHeld()

			require.NoError(t, os.Truncate(g.path("agent"), 500))
			wait(setup)
			g.scrape()
			assert.Len(t, g.messages(), want, "after %v with the old header", setup)
		})
	}
}

func TestLeaseIsNotBroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		unread(t, g.path("agent"), 4, 64)
		holder, err := os.Open(g.path("agent"))
		require.NoError(t, err)
		defer holder.Close()
		if _, err := unix.FcntlInt(holder.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil || len(tenantdir.ReadLeases()) == 0 {
			t.Skip("leases cannot be taken or listed here:", err)
		}
		g.start()
		wait(time.Second)
		lease, err := unix.FcntlInt(holder.Fd(), unix.F_GETLEASE, 0)
		require.NoError(t, err)
		assert.Equal(t, unix.F_RDLCK, lease)

		require.NoError(t, holder.Close())
		wait(time.Second)
		assert.Equal(t, map[string]int64{"agent": 1000}, g.written())
		assert.Equal(t, []string{"Ignoring a leased file in a NIXL directory", cleared}, g.messages())
	})
}

func TestManyFilesWithOneFaultShareAProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.PollInterval = time.Second
		for i := range maxSubjects + maxFilesPerProblem + 5 {
			require.NoError(t, unix.Mkfifo(g.path(fmt.Sprint(i)), 0o644))
		}
		g.start()
		wait(2 * retryTime)
		require.Len(t, g.messages(), maxSubjects+1)
		shared := g.logged[maxSubjects]
		assert.Empty(t, shared.Subject)
		assert.Equal(t, model.Field{Key: "count", Value: fmt.Sprint(maxFilesPerProblem + 5)}, shared.Details[1])
		assert.Len(t, strings.Split(shared.Details[2].Value, ", "), maxFilesPerProblem)
	})
}

func TestProblemsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.start()
		for i := range 4 * maxSubjects {
			require.NoError(t, unix.Mkfifo(g.path(fmt.Sprint(i)), 0o644))
			wait(time.Second)
			g.scrape()
		}
		assert.Len(t, g.messages(), maxSubjects+1)

		// Files that come and go between two scrapes are listed once, within the bound.
		for i := range 4 * maxSubjects {
			link := g.path(fmt.Sprint("link", i))
			require.NoError(t, os.Symlink("0", link))
			wait(time.Second)
			require.NoError(t, os.Remove(link))
		}
		wait(time.Second)
		g.scrape()
		assert.Len(t, g.problems, 2*(maxSubjects+1))
		g.scrape()
		assert.Len(t, g.problems, maxSubjects+1)
	})
}

func TestNegatedClassLeavesTheNamedDirectoryAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.Directories = []string{g.path("[!a]")}
		theirs := g.create("a/theirs")
		theirs.Push(write(1)...)
		g.create("b/ours").Push(write(2)...)
		g.start()
		assert.Equal(t, map[string]int64{"ours": 2}, g.written())
		assert.Equal(t, 4, theirs.Unread())
	})
}

func TestLinkAfterAPatternIsRefusedWithOneLogLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.Directories = []string{g.path("*/nixl")}
		g.create("pod/real/agent").Push(write(1)...)
		require.NoError(t, os.Symlink("real", g.path("pod/nixl")))
		g.start()
		wait(2 * retryTime)
		assert.Empty(t, g.agents())
		assert.True(t, g.isUp())
		require.Len(t, g.messages(), 1)
		assert.Contains(t, g.messages()[0], "symbolic link")
		assert.Equal(t, []model.Field{{Key: "file", Value: g.path("pod/nixl")}}, g.logged[0].Subject)
	})
}

// crowd leaves n rings of writers that have exited, each with a transfer unread.
func (g *rig) crowd(n int, age time.Duration) {
	for i := range n {
		path := g.path(fmt.Sprint("old-", i))
		unread(g.t, path, 4, 8)
		require.NoError(g.t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
}

func TestRingPastTheLimitWaitsUntouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.PollInterval = time.Second
		g.crowd(maxRings+1, 0)
		g.start()
		wait(replaceAfter / 2)
		first := g.written()
		assert.Len(t, first, maxRings)
		assert.Equal(t, []string{"Ignoring a NIXL ring until there is room for it"}, g.messages())

		wait(replaceAfter)
		maps.Copy(first, g.written())
		assert.Len(t, g.agents(), maxAgents)
		assert.Len(t, first, maxRings+1, "the last ring has replaced a quiet one")
		descriptors, _ := g.held()
		assert.Equal(t, maxRings, descriptors)
	})
}

// keepBusy writes a byte each second and scrapes at the default interval, for
// one minute. It returns the last scrape, and how many bytes it has written.
func (g *rig) keepBusy(w *nixltest.Writer) (last map[string]int64, bytes int64) {
	for second := 1; second <= 60; second++ {
		bytes += int64(w.Push(write(1)...) / 4)
		if wait(time.Second); second%15 == 0 {
			last = g.bytesOf(g.scrape())
		}
	}
	return last, bytes
}

func TestBusyNewcomerIsReadWithinAMinute(t *testing.T) {
	for name, prepare := range map[string]func(*rig){
		"among the files of exited jobs": func(g *rig) { g.crowd(maxRings+20, 0) },
		"among idle agents that still run": func(g *rig) {
			g.crowd(maxRings, 0)
			var names []string
			for i := range maxRings {
				names = append(names, fmt.Sprint("old-", i))
			}
			g.process(20, "tenant", names...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testBusyNewcomer(t, prepare)
		})
	}
}

func testBusyNewcomer(t *testing.T, prepare func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.proc, g.config.PollInterval = t.TempDir(), time.Second
		prepare(g)
		g.start()
		wait(time.Second)
		w := nixltest.Create(t, g.path("busy"), 4, 1024)
		g.process(10, "server", "busy")
		last, bytes := g.keepBusy(w)
		assert.InDelta(t, bytes, last["busy@server"], 1)
		assert.LessOrEqual(t, len(last), maxAgents+maxUnreported)
	})
}

func TestFilesThatCannotBeOpenedKeepNoOtherWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := newRig(t), newRig(t)
		first.config.PollInterval = time.Second
		for i := range maxRings {
			first.create(fmt.Sprint(i))
		}
		first.start()
		for i := range maxRings {
			unread(t, first.path(fmt.Sprint(i)), 4, 64)
		}
		second.crowd(1, time.Hour)
		second.config.Directories = []string{first.dir, second.dir}
		second.start()
		wait(second.config.discoveryInterval())
		assert.Equal(t, map[string]int64{"old-0": 1000}, second.written())
	})
}
