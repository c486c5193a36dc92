package tenantdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// tree makes empty files, and symbolic links written as "name -> target".
func tree(t *testing.T, entries ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, entry := range entries {
		name, target, link := strings.Cut(entry, " -> ")
		name = filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if link {
			require.NoError(t, os.Symlink(filepath.Join(root, target), name))
		} else {
			require.NoError(t, os.WriteFile(name, nil, 0o644))
		}
	}
	return root
}

// openAll opens each entry of dir after calling before, and returns the errors.
func openAll(t *testing.T, dir string, before func(*Entry)) map[string]error {
	t.Helper()
	errs := map[string]error{}
	_, err := Walk(dir, func(e *Entry) {
		before(e)
		file, err := e.Open(os.O_RDWR)
		if errs[e.Name] = err; err == nil {
			assert.NoError(t, file.Close())
		}
	})
	require.NoError(t, err)
	return errs
}

func TestWalkFollowsOnlyTheOperatorsLinks(t *testing.T) {
	root := tree(t,
		"pods/a/volume/ring", "pods/b/volume/ring", "pods/b/volume/deeper/ring", "pods/c/other/ring", "pods/file",
		"private/volume/secret", "pods/d -> private", "pods/e/volume -> private/volume", "alias -> pods")
	for pattern, want := range map[string][]string{
		"pods/*/volume":    {"pods/a/volume/ring", "pods/b/volume/ring", "pods/d", "pods/e/volume"},
		"pods/[a-e]/vol*/": {"pods/a/volume/ring", "pods/b/volume/ring", "pods/d", "pods/e/volume"},
		"pods/[!a]/volume": {"pods/b/volume/ring", "pods/d", "pods/e/volume"},
		"pods/[^a]/volume": {"pods/b/volume/ring", "pods/d", "pods/e/volume"},
		"alias/*/volume":   {"alias/a/volume/ring", "alias/b/volume/ring", "alias/d", "alias/e/volume"},
		"alias/a/volume":   {"alias/a/volume/ring"},
		"al*/a/volume":     {"alias"},
		"pods/x*":          nil,
	} {
		var got []string
		_, err := Walk(root+"/"+pattern, func(e *Entry) { got = append(got, strings.TrimPrefix(e.Path(), root+"/")) })
		require.NoError(t, err, pattern)
		assert.ElementsMatch(t, want, got, pattern)
	}
}

func TestWalkNeedsItsBase(t *testing.T) {
	root := tree(t, "file")
	for pattern, want := range map[string]error{"absent": fs.ErrNotExist, "absent/*": fs.ErrNotExist, "file": unix.ENOTDIR} {
		_, err := Walk(root+"/"+pattern, func(*Entry) { t.Error("nothing matches") })
		assert.ErrorIs(t, err, want, pattern)
	}
}

func TestSplit(t *testing.T) {
	for pattern, want := range map[string][]string{"/*/a": {"/", "*", "a"}, "a*": {".", "a*"}, "/a//b/c?/": {"/a/b", "c?"}} {
		base, parts := split(pattern)
		assert.Equal(t, want, append([]string{base}, parts...))
	}
}

func TestCrowdedDirectoryCostsNoOther(t *testing.T) {
	root := tree(t, "a/0", "b/ring")
	for i := range MaxDirectoryEntries {
		require.NoError(t, os.Link(root+"/a/0", root+"/a/"+strconv.Itoa(i+1)))
	}
	visited := map[string]int{}
	_, err := Walk(root+"/*", func(e *Entry) { visited[filepath.Base(e.Dir)]++ })
	require.ErrorIs(t, err, ErrTooMany)
	assert.Equal(t, map[string]int{"a": MaxDirectoryEntries, "b": 1}, visited)

	w := walk{visit: func(*Entry) { t.Error("the walk's limit is used up") }, listed: MaxWalkEntries}
	dir, err := os.Open(root + "/b")
	require.NoError(t, err)
	defer dir.Close()
	w.descend(int(dir.Fd()), "b", nil)
	assert.ErrorIs(t, w.limit, ErrTooMany)
}

func TestOpenOpensOnlyPlainFiles(t *testing.T) {
	root := tree(t, "d/plain", "outside", "linked", "d/symlink -> outside")
	require.NoError(t, os.Link(root+"/linked", root+"/d/hardlink"))
	require.NoError(t, unix.Mkfifo(root+"/d/fifo", 0o666))
	want := map[string]error{"plain": nil, "symlink": ErrSymlink, "hardlink": ErrLinked, "fifo": ErrNotRegular}
	// No driver has this number, so an open would fail with ENXIO. Only root can make it.
	if unix.Mknod(root+"/d/device", unix.S_IFCHR|0o666, int(unix.Mkdev(4000, 0))) == nil {
		want["device"] = ErrNotRegular
	}

	// The reading end of a FIFO hangs up once a writer has come and gone.
	fifo, err := unix.Open(root+"/d/fifo", unix.O_RDONLY|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer unix.Close(fifo)

	assert.Equal(t, want, openAll(t, root+"/d", func(*Entry) {}))
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fifo), Events: unix.POLLIN}}, 0)
	require.NoError(t, err)
	assert.Zero(t, ready, "the FIFO was opened")
}

func TestOpenNoticesASwap(t *testing.T) {
	root := tree(t, "d/ring", "outside", "link -> outside")
	errs := openAll(t, root+"/d", func(e *Entry) { require.NoError(t, os.Rename(root+"/link", e.Path())) })
	assert.Equal(t, map[string]error{"ring": ErrReplaced}, errs)
}

func TestLease(t *testing.T) {
	root := tree(t, "leased", "free")
	holder, err := os.Open(root + "/leased")
	require.NoError(t, err)
	defer holder.Close()
	if _, err := unix.FcntlInt(holder.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		t.Skip("this file system has no leases:", err)
	}
	errs := openAll(t, root, func(*Entry) {})
	assert.Equal(t, map[string]error{"leased": ErrLeased, "free": nil}, errs)
}
