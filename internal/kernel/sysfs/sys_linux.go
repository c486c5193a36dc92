package sysfs

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// These calls go around os.File, which would add a poller registration to each
// open and locking to each read. Go's signal handlers restart them on any
// local file system, but a copied tree may lie on one that returns EINTR.

func open(path string) (int, error) {
	return openIn(unix.AT_FDCWD, path)
}

func openDir(path string) (int, error) {
	return openAt(unix.AT_FDCWD, path, unix.O_PATH|unix.O_DIRECTORY)
}

func openIn(dir int, name string) (int, error) {
	return openAt(dir, name, unix.O_RDONLY|unix.O_NOCTTY)
}

func openAt(dir int, name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// read reads from the start, which makes sysfs ask the driver again.
func read(fd int, buf []byte) ([]byte, error) {
	for {
		n, err := unix.Pread(fd, buf, 0)
		if err == nil {
			return buf[:n], nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

func closeFD(fd int) {
	_ = unix.Close(fd) // Nothing was written.
}

// listLinks is os.ReadDir with the inode numbers, which the kernel gives for
// nothing and the standard library drops.
func listLinks(dir string) ([]link, error) {
	fd, err := openAt(unix.AT_FDCWD, dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer closeFD(fd)
	var links []link
	var buf [8192]byte
	for {
		n, err := unix.Getdents(fd, buf[:])
		if n <= 0 {
			return links, err
		}
		// The offsets are those of struct linux_dirent64.
		for records := buf[:n]; len(records) > 0; {
			length := binary.NativeEndian.Uint16(records[16:])
			if name := unix.ByteSliceToString(records[19:length]); name != "." && name != ".." {
				links = append(links, link{name, binary.NativeEndian.Uint64(records)})
			}
			records = records[length:]
		}
	}
}

func isSysfs(path string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && fs.Type == unix.SYSFS_MAGIC
}

// identify returns the identity of a device's directory. sysfs numbers each
// new directory afresh, and keeps the number through a rename or a move.
func identify(path string) (model.DeviceID, error) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &stat)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // Before Linux 4.11, or an old seccomp profile.
		var old unix.Stat_t
		err = unix.Stat(path, &old)
		stat = unix.Statx_t{Ino: old.Ino, Mode: uint16(old.Mode)}
	}
	if err != nil {
		return model.DeviceID{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return model.DeviceID{}, unix.ENOTDIR
	}
	return model.DeviceID{Inode: stat.Ino, Birth: stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)}, nil
}

func versionOf(fd int) (dirVersion, error) {
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	return dirVersion{inode: stat.Ino, changed: stat.Ctim.Nano()}, err
}
