package netns

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// tenant is another user's process in a new network namespace.
type tenant struct {
	pid   int
	inode uint64
	stop  func()
}

func startTenant(t *testing.T) tenant {
	t.Helper()
	cmd := exec.Command("sleep", "1000")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET,
		Credential: &syscall.Credential{Uid: 65534, Gid: 65534},
	}
	err := cmd.Start()
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EINVAL) {
		t.Skip("making a network namespace needs root:", err)
	}
	require.NoError(t, err)
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	return tenant{cmd.Process.Pid, inodeOf(t, link(cmd.Process.Pid)), stop}
}

func link(pid int) string { return "/proc/" + strconv.Itoa(pid) + "/ns/net" }

func inodeOf(t *testing.T, path string) uint64 {
	t.Helper()
	var stat unix.Stat_t
	assert.NoError(t, unix.Stat(path, &stat))
	return stat.Ino
}

// find ignores refusals: even root may be denied some of a machine's processes.
func find(t *testing.T, root string, inode uint64) Namespace {
	t.Helper()
	all, err := List(root)
	if !errors.Is(err, ErrNeedsPtrace) {
		require.NoError(t, err)
	}
	i := slices.IndexFunc(all, func(ns Namespace) bool { return ns.Inode == inode })
	require.GreaterOrEqual(t, i, 0, "namespace %d is not listed", inode)
	return all[i]
}

// newRoot makes a root with the given symbolic links.
func newRoot(t *testing.T, links map[string]string) string {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "proc"), 0o755))
	for path, target := range links {
		path = filepath.Join(root, path)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.Symlink(target, path))
	}
	return root
}

func bind(t *testing.T, source, target string) (unbind func()) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(target), 0o755))
	require.NoError(t, os.WriteFile(target, nil, 0o600))
	require.NoError(t, unix.Mount(source, target, "", unix.MS_BIND, ""))
	unbind = sync.OnceFunc(func() { assert.NoError(t, unix.Unmount(target, unix.MNT_DETACH)) })
	t.Cleanup(unbind)
	return unbind
}

// without runs fn on a thread that lacks a capability, and then ends.
func without(t *testing.T, capability uint, fn func()) {
	t.Helper()
	onSpareThread(func() bool {
		header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
		var sets [2]unix.CapUserData
		assert.NoError(t, unix.Capget(&header, &sets[0]))
		sets[0].Effective &^= 1 << capability
		assert.NoError(t, unix.Capset(&header, &sets[0]))
		fn()
		return false
	})
}

// references counts our descriptors, and our threads in a namespace.
func references(t *testing.T, inode uint64) (descriptors, threads int) {
	t.Helper()
	open, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	tasks, err := filepath.Glob("/proc/self/task/*/ns/net")
	require.NoError(t, err)
	require.NotEmpty(t, tasks)
	for _, task := range tasks {
		var stat unix.Stat_t
		if unix.Stat(task, &stat) == nil && stat.Ino == inode {
			threads++
		}
	}
	return len(open), threads
}

func mustNotRun(t *testing.T) func() error {
	t.Helper()
	return func() error {
		t.Error("the function ran")
		return nil
	}
}

func TestListGroupsProcessesByNamespace(t *testing.T) {
	own, err := os.Readlink("/proc/self/ns/net")
	require.NoError(t, err)
	links := map[string]string{
		"proc/self":      "7",
		"proc/7/ns/net":  "net:[70]", // ourselves, wherever we seem to be
		"proc/1/ns/net":  own,
		"proc/9/ns/net":  "net:[20]",
		"proc/10/ns/net": "net:[20]",
		"proc/11/ns/net": "mnt:[30]",
		"proc/12/ns/net": "net:[]",
		"proc/13/cwd":    "/", // a zombie has no namespace
	}
	for pid := 95; pid < 115; pid++ {
		links["proc/"+strconv.Itoa(pid)+"/ns/net"] = "net:[10]"
	}
	root := newRoot(t, links)

	got, err := List(root)
	require.NoError(t, err)
	proc := filepath.Join(root, "proc")
	assert.Equal(t, []Namespace{
		{Inode: 10, PIDs: []int{95, 96, 97, 98, 99, 100, 101, 102}, proc: proc},
		{Inode: 20, PIDs: []int{9, 10}, proc: proc},
	}, got)
	assert.ErrorIs(t, got[0].Do(mustNotRun(t)), ErrGone)
}

func TestListNeedsProc(t *testing.T) {
	_, err := List(t.TempDir())
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestListTakesOnlyNetworkNamespacesFromBindDirectories(t *testing.T) {
	other := startTenant(t)
	root := newRoot(t, map[string]string{"run/netns/link": link(other.pid)})
	require.NoError(t, os.WriteFile(filepath.Join(root, "run/netns/file"), nil, 0o600))
	require.NoError(t, unix.Mkfifo(filepath.Join(root, "run/netns/fifo"), 0o600))
	bind(t, "/proc/self/ns/uts", filepath.Join(root, "run/netns/uts"))
	bind(t, "/proc/self/ns/net", filepath.Join(root, "run/netns/own"))

	got, err := List(root)
	require.NoError(t, err)
	assert.Empty(t, got)
}

func TestBindMountHoldsANamespaceWithoutProcesses(t *testing.T) {
	for _, dir := range bindDirectories {
		t.Run(dir, func(t *testing.T) {
			other, root := startTenant(t), newRoot(t, nil)
			path := filepath.Join(root, dir, "pod")
			unbind := bind(t, link(other.pid), path)
			other.stop()

			ns := find(t, root, other.inode)
			assert.Empty(t, ns.PIDs)
			var inside uint64
			require.NoError(t, ns.Do(func() error {
				inside = inodeOf(t, threadNamespace)
				return nil
			}))
			assert.Equal(t, other.inode, inside)

			unbind()
			require.ErrorIs(t, ns.Do(mustNotRun(t)), ErrGone)
			require.NoError(t, os.Remove(path))
			require.NoError(t, unix.Mkfifo(path, 0o600))
			ns.Inode = inodeOf(t, path)
			require.ErrorIs(t, ns.Do(mustNotRun(t)), ErrGone, "opening a FIFO would block")
		})
	}
}

func TestDoLeavesNothingInside(t *testing.T) {
	other := startTenant(t)
	ns := find(t, "/", other.inode)
	assert.Equal(t, []int{other.pid}, ns.PIDs)
	before, _ := references(t, other.inode)

	result := errors.New("the function's own")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 50 {
				assert.Equal(t, result, ns.Do(func() error {
					runtime.Gosched()
					assert.Equal(t, other.inode, inodeOf(t, threadNamespace))
					assert.NotEqual(t, other.inode, inodeOf(t, "/proc/self/ns/net"))
					return result
				}))
			}
		})
	}
	group.Wait()

	after, threads := references(t, other.inode)
	assert.Equal(t, before, after)
	assert.Zero(t, threads)
}

func TestSpareThreadIsNeverTheMainThread(t *testing.T) {
	// With one processor the goroutines stay on one thread, often the main one.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for i := range 200 {
		onSpareThread(func() bool {
			assert.NotEqual(t, unix.Getpid(), unix.Gettid())
			return i%2 == 0
		})
	}
}

func TestDoChecksWhatItOpens(t *testing.T) {
	first, second := startTenant(t), startTenant(t)
	ns := find(t, "/", first.inode)

	reused := ns
	reused.PIDs = []int{second.pid}
	require.ErrorIs(t, reused.Do(mustNotRun(t)), ErrGone, "the pid is now in another namespace")

	reused.PIDs = []int{second.pid, first.pid}
	require.NoError(t, reused.Do(func() error { return nil }), "a later member is still there")

	first.stop()
	require.ErrorIs(t, ns.Do(mustNotRun(t)), ErrGone)
}

func TestErrorsNameTheMissingCapability(t *testing.T) {
	other := startTenant(t)
	ns := find(t, "/", other.inode)
	var list, open, enter, mount error
	without(t, unix.CAP_SYS_PTRACE, func() {
		_, list = List("/")
		_, open = ns.runInside(mustNotRun(t))
	})
	without(t, unix.CAP_SYS_ADMIN, func() {
		_, enter = ns.runInside(mustNotRun(t))
		_, mount = MountSysfs()
	})

	for _, err := range []error{list, open} {
		require.ErrorIs(t, err, ErrNeedsPtrace)
		require.NotErrorIs(t, err, ErrNeedsSysAdmin)
		require.ErrorIs(t, err, fs.ErrPermission)
	}
	for _, err := range []error{enter, mount} {
		require.ErrorIs(t, err, ErrNeedsSysAdmin)
		require.NotErrorIs(t, err, ErrNeedsPtrace)
		require.ErrorIs(t, err, fs.ErrPermission)
	}
}

func TestMountShowsTheNamespaceAndDoesNotKeepIt(t *testing.T) {
	other := startTenant(t)
	var mount *Mount
	require.NoError(t, find(t, "/", other.inode).Do(func() (err error) {
		mount, err = MountSysfs()
		return err
	}))
	defer mount.Close()

	loopback := filepath.Join(mount.Path(), "class/net/lo")
	flags, err := os.ReadFile(filepath.Join(loopback, "flags"))
	require.NoError(t, err)
	assert.Equal(t, "0x8\n", string(flags), "a new namespace's loopback is down")
	require.ErrorIs(t, os.WriteFile(filepath.Join(loopback, "mtu"), []byte("1500"), 0), unix.EROFS)

	// The kernel removes a namespace's loopback when the last reference has gone.
	other.stop()
	assert.Eventually(t, func() bool {
		_, err := os.Stat(loopback)
		return errors.Is(err, fs.ErrNotExist)
	}, time.Minute, 10*time.Millisecond)
}

func FuzzParseLink(f *testing.F) {
	f.Add("net:[4026531840]")
	f.Add("net:[-1]")
	f.Fuzz(func(t *testing.T, link string) {
		if inode, ok := parseLink(link); ok {
			assert.Regexp(t, `^net:\[0*`+strconv.FormatUint(inode, 10)+`\]$`, link)
		}
	})
}
