package netns

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// Do runs fn on a thread inside the namespace, and returns its error. Sockets
// and mounts that fn makes belong to the namespace; goroutines that it starts
// do not. A socket keeps the namespace alive until it is closed.
//
// If fn cannot be run, the error wraps ErrGone, ErrNeedsPtrace or
// ErrNeedsSysAdmin where one of them is the cause.
func (ns Namespace) Do(fn func() error) error {
	var err error
	onSpareThread(func() (reusable bool) {
		reusable, err = ns.runInside(fn)
		return reusable
	})
	return err
}

// onSpareThread runs fn on a thread of its own, and has the runtime end that
// thread unless fn finds it reusable. It is never the main thread, which cannot
// end and whose namespace is the one that other programs take for ours.
func onSpareThread(fn func() (reusable bool)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			onSpareThread(fn) // The main thread is locked now, so this call gets another.
		} else if !fn() {
			return
		}
		runtime.UnlockOSThread()
	}()
	<-done
}

// runInside runs fn inside the namespace, and reports whether the calling thread
// has returned to its own namespace.
func (ns Namespace) runInside(fn func() error) (returned bool, err error) {
	home, err := unix.Open(threadNamespace, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return true, &fs.PathError{Op: "open", Path: threadNamespace, Err: err}
	}
	defer unix.Close(home)
	if err := ns.enter(); err != nil {
		return true, err
	}
	err = fn()
	return unix.Setns(home, unix.CLONE_NEWNET) == nil, err
}

func (ns Namespace) enter() error {
	fd, err := ns.open()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return adminError("setns", unix.Setns(fd, unix.CLONE_NEWNET))
}

// open opens the namespace through one of its processes, or else its bind mount.
// It does not search for the inode, which a new namespace may have reused.
func (ns Namespace) open() (int, error) {
	failure := ErrGone
	for _, pid := range ns.PIDs {
		fd, err := openNamespace(namespacePath(ns.proc, pid), 0, ns.Inode)
		switch {
		case err == nil:
			return fd, nil
		case isDenied(err, ns.proc, pid):
			failure = fmt.Errorf("%w: %w", ErrNeedsPtrace, err)
		case !isGone(err) && !errors.Is(err, fs.ErrPermission):
			failure = err
		}
	}
	if ns.bindMount != "" {
		if fd, err := openNamespace(ns.bindMount, unix.O_NOFOLLOW, ns.Inode); !isGone(err) {
			return fd, err
		}
	}
	return -1, failure
}

func isGone(err error) bool {
	return errors.Is(err, ErrGone) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH)
}

// openNamespace returns ErrGone unless path is the network namespace with that
// inode. It looks through O_PATH first, because really opening whatever else is
// there, such as a FIFO or a device, could block or act.
func openNamespace(path string, flags int, inode uint64) (int, error) {
	handle, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(handle)
	var stat unix.Stat_t
	var filesystem unix.Statfs_t
	if err := errors.Join(unix.Fstat(handle, &stat), unix.Fstatfs(handle, &filesystem)); err != nil {
		return -1, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if filesystem.Type != unix.NSFS_MAGIC || stat.Ino != inode {
		return -1, ErrGone
	}

	fd, err := unix.Open("/proc/self/fd/"+strconv.Itoa(handle), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if kind, err := unix.IoctlRetInt(fd, unix.NS_GET_NSTYPE); err != nil || kind != unix.CLONE_NEWNET {
		_ = unix.Close(fd)
		return -1, ErrGone
	}
	return fd, nil
}

// MountSysfs mounts the sysfs of the calling thread's network namespace: call
// it inside Do. The namespace's own /sys is the tenant's to forge, and ours
// goes on showing the host. It needs Linux 5.2.
func MountSysfs() (*Mount, error) {
	config, err := unix.Fsopen("sysfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, adminError("fsopen sysfs", err)
	}
	defer unix.Close(config)
	// Only the mount is read-only. The superblock is shared with the tenant's
	// mounts, present and future, and must stay as they expect it.
	if err := unix.FsconfigCreate(config); err != nil {
		return nil, adminError("fsconfig sysfs", err)
	}
	fd, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC,
		unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_NOEXEC)
	if err != nil {
		return nil, adminError("fsmount sysfs", err)
	}
	return newMount(fd), nil
}

// adminError describes the result of a system call that needs CAP_SYS_ADMIN.
func adminError(call string, err error) error {
	err = os.NewSyscallError(call, err)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: %w", ErrNeedsSysAdmin, err)
	}
	return err
}
