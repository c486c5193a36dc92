package procmaps

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/source/nixl/nixltest"
)

// mapped maps a file as the receiver does.
func mapped(t *testing.T, path string) File {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	defer file.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, 40, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, unix.Munmap(memory)) })
	var stat unix.Stat_t
	require.NoError(t, unix.Fstat(int(file.Fd()), &stat))
	return File{Device: stat.Dev, Inode: stat.Ino, Address: uintptr(unsafe.Pointer(&memory[0]))}
}

func TestRealWriters(t *testing.T) {
	dir := t.TempDir()
	running := nixltest.Spawn(t, "writer", dir+"/with space", 4, 64)
	nixltest.Spawn(t, "writer", dir+"/exited", 4, 64).Stop()
	deleted := nixltest.Spawn(t, "writer", dir+"/deleted", 4, 64)
	files := []File{mapped(t, dir+"/with space"), mapped(t, dir+"/exited"), mapped(t, dir+"/deleted")}
	require.NoError(t, os.Remove(dir+"/deleted"))

	// As on btrfs, stat gives a device that maps does not show.
	aliased := files[0]
	aliased.Device++
	unmapped := aliased
	unmapped.Address = 0

	writers, _ := Writers(t.Context(), "/proc", append(files, aliased, unmapped)) // Other users' processes may be hidden.
	assert.Equal(t, [][]int{{running.PID}, nil, {deleted.PID}, {running.PID}, nil}, writers)
}

func TestReadersAreNotWriters(t *testing.T) {
	path, proc := filepath.Join(t.TempDir(), "agent"), t.TempDir()
	nixltest.Create(t, path, 4, 64)
	f := mapped(t, path)
	process := func(pid int, access string, device uint64) string {
		dir := fmt.Sprintf("%s/%d", proc, pid)
		require.NoError(t, os.MkdirAll(dir+"/fd", 0o755))
		line := fmt.Sprintf("7f00-8f00 %s 00000000 %02x:%02x %d   /in/a/pod/agent\n", access, unix.Major(device), unix.Minor(device), f.Inode)
		require.NoError(t, os.WriteFile(dir+"/maps", []byte(line+line), 0o644))
		return dir
	}
	process(10, "r--s", f.Device)
	process(11, "rw-p", f.Device)
	process(12, "rw-s", f.Device+1)
	require.NoError(t, os.Symlink(path, process(13, "rw-s", f.Device)+"/fd/3"))
	process(14, "rw-s", f.Device)
	require.NoError(t, os.Symlink("14", proc+"/self"))
	process(15, "rw-s", f.Device)
	require.NoError(t, os.MkdirAll(proc+"/1/maps", 0o755))
	require.NoError(t, os.Mkdir(proc+"/2", 0o755))

	writers, err := Writers(t.Context(), proc, []File{f})
	require.ErrorContains(t, err, "1/maps")
	assert.Equal(t, [][]int{{15}}, writers)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("7f3c1a000000-7f3c1a011000 rw-s 00000000 00:1b 42    /run/nixl/agent (deleted)"))
	f.Add([]byte("7f3c1a000000-7f3c1a011000 rw-p 00000000 00:00 0"))
	f.Fuzz(func(t *testing.T, line []byte) {
		if m, ok := parse(line); ok {
			assert.Contains(t, string(line), " rw-s ")
			assert.NotEmpty(t, m.name)
		}
	})
}
