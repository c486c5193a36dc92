package nixl

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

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
				path := g.path("bad\n\xff")
				unread(t, path, c.version, c.capacity)
				if c.spoil != nil {
					require.NoError(t, c.spoil(path))
				}
				before, err := os.ReadFile(path)
				require.NoError(t, err)
				g.create("good").Push(write(1)...)
				g.start()
				wait(3 * retryTime)

				after, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.True(t, bytes.Equal(before, after), "the file was changed")
				assert.Equal(t, map[string]int64{"good": 1}, g.written())
				assert.True(t, g.Up())
				require.Len(t, g.messages(), 1)
				assert.Contains(t, g.messages()[0], c.message)
				assert.Equal(t, []any{g.dir + `/bad\n\xff`}, g.logs.All()[0].ContextMap()["files"])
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
		assert.Equal(t, []string{"Ignoring a NIXL ring of an unknown format version", "A problem has cleared"}, g.messages())
	})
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
		assert.Equal(t, []string{"Ignoring a leased file in a NIXL directory", "A problem has cleared"}, g.messages())
	})
}

func TestFilesWithOneTroubleShareALine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		for i := range maxFilesPerLine + 5 {
			require.NoError(t, unix.Mkfifo(g.path(fmt.Sprint(i)), 0o644))
		}
		g.start()
		wait(2 * retryTime)
		require.Len(t, g.messages(), 1)
		fields := g.logs.All()[0].ContextMap()
		assert.Len(t, fields["files"], maxFilesPerLine)
		assert.EqualValues(t, maxFilesPerLine+5, fields["count"])
	})
}

func TestLogIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.start()
		for i := range 2 * logLinesPerMessage {
			require.NoError(t, unix.Mkfifo(g.path(fmt.Sprint(i)), 0o644))
			wait(time.Second)
		}
		assert.Len(t, g.messages(), logLinesPerMessage)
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
		assert.Empty(t, g.Agents())
		assert.True(t, g.Up())
		require.Len(t, g.messages(), 1)
		assert.Contains(t, g.messages()[0], "symbolic link")
		assert.Equal(t, []any{g.path("pod/nixl")}, g.logs.All()[0].ContextMap()["files"])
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
		g.crowd(maxSources+1, 0)
		g.start()
		wait(quietTime / 2)
		first := g.written()
		assert.Len(t, first, maxSources)
		assert.Equal(t, []string{"Ignoring a NIXL ring until there is room for it"}, g.messages())

		wait(quietTime)
		maps.Copy(first, g.written())
		assert.Len(t, g.Agents(), maxSources)
		assert.Len(t, first, maxSources+1, "the last ring took the place of a quiet one")
	})
}

func TestNoPlaceIsLostBeforeAScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newRig(t)
		g.config.PollInterval = time.Second
		const fresh = 100
		g.crowd(maxSources, time.Hour)
		var writers []*nixltest.Writer
		for i := range fresh {
			name := fmt.Sprint("new/", i)
			writers = append(writers, g.create(name))
			writers[i].Push(write(1000)...)
			require.NoError(t, os.Chtimes(g.path(name), time.Time{}, time.Now()))
		}
		g.config.Directories = []string{g.dir, g.path("new")}
		g.start()
		for _, w := range writers {
			require.Zero(t, w.Unread(), "the better claims go first, though they are listed last")
		}

		wait(2 * quietTime)
		seen := g.written()
		assert.Len(t, seen, maxSources)
		wait(5 * time.Second)
		maps.Copy(seen, g.written())
		assert.Len(t, seen, maxSources+fresh)
	})
}

func TestOldFilesGiveWay(t *testing.T) {
	t.Run("to a new file", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g := newRig(t)
			g.crowd(maxSources+20, time.Hour)
			g.start()
			g.Agents()
			g.create("new").Push(write(1)...)
			require.NoError(t, os.Chtimes(g.path("new"), time.Time{}, time.Now()))
			wait(time.Second)
			assert.Contains(t, g.written(), "new")
			assert.Len(t, g.Agents(), maxSources)
		})
	})
	t.Run("to a ring that is being written", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g := newRig(t)
			g.crowd(maxSources+20, 0)
			g.start()
			g.Agents()
			w := g.create("busy")
			for range 5 {
				w.Push(write(1)...)
				wait(time.Second)
			}
			assert.EqualValues(t, 5, g.written()["busy"])
		})
	})
	t.Run("to a ring that has a writer", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g := newRig(t)
			g.options.Proc = t.TempDir()
			g.crowd(maxSources+20, 0)
			g.start()
			g.Agents()
			g.create("running").Push(write(1)...)
			g.process(10, "server", "running")
			wait(5 * time.Second)
			assert.EqualValues(t, 1, g.written()["running@server"])
		})
	})
}
