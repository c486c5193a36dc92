package tenantdir

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The reasons why an Entry is not opened.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrSymlink    = errors.New("a symbolic link")
	ErrLinked     = errors.New("more than one link")
	ErrLeased     = errors.New("another process holds a lease")
	ErrReplaced   = errors.New("deleted or replaced since it was listed")
)

// ID identifies a file for as long as it exists or is open.
type ID struct{ Device, Inode uint64 }

// Stamp changes with a file's size, mode, owner or links. A write through a
// mapping may or may not change it.
type Stamp struct {
	size    int64
	changed unix.Timespec
}

// Entry is a name in a directory, and what it stood for when it was listed.
type Entry struct {
	Dir, Name string
	// Matched is set if Dir was found through a pattern.
	Matched bool

	dir  int
	stat unix.Stat_t
}

// Path returns the entry's path, which is for messages: opening it is not safe.
func (e *Entry) Path() string { return path.Join(e.Dir, e.Name) }

// ID returns the file's identity.
func (e *Entry) ID() ID { return idOf(&e.stat) }

// Stamp returns the file's stamp.
func (e *Entry) Stamp() Stamp { return Stamp{e.stat.Size, e.stat.Ctim} }

// Size returns the file's length in bytes, as of the listing or the last Open.
func (e *Entry) Size() int64 { return e.stat.Size }

// Modified returns the file's modification time.
func (e *Entry) Modified() time.Time { return time.Unix(e.stat.Mtim.Unix()) }

func (e *Entry) isLink() bool { return e.stat.Mode&unix.S_IFMT == unix.S_IFLNK }

func idOf(stat *unix.Stat_t) ID {
	return ID{Device: uint64(stat.Dev), Inode: stat.Ino} //nolint:unconvert // Dev has 32 bits on some architectures.
}

// Open opens a regular file that has one link, for os.O_RDONLY or os.O_RDWR.
// It never waits for a lease, and never opens a FIFO or a device, even one
// that takes the file's place during the call.
func (e *Entry) Open(access int) (*os.File, error) {
	if e.isLink() {
		return nil, ErrSymlink
	}
	// O_PATH pins the inode without opening it.
	pinned, err := unix.Openat(e.dir, e.Name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil, ErrReplaced
	} else if err != nil {
		return nil, os.NewSyscallError("openat", err)
	}
	defer unix.Close(pinned)

	var stat unix.Stat_t
	switch err := unix.Fstat(pinned, &stat); {
	case err != nil:
		return nil, os.NewSyscallError("fstat", err)
	case idOf(&stat) != e.ID() || stat.Nlink == 0:
		return nil, ErrReplaced
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return nil, ErrNotRegular
	case stat.Nlink > 1:
		return nil, ErrLinked
	}
	e.stat = stat

	fd, err := unix.Open("/proc/self/fd/"+strconv.Itoa(pinned), access|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, ErrLeased
	} else if err != nil {
		return nil, os.NewSyscallError("open through /proc/self/fd", err)
	}
	return os.NewFile(uintptr(fd), e.Name), nil
}

// Leases is a set of files on which a process holds a lease. Even an open that
// does not wait would signal the holder and end the lease.
type Leases map[ID]bool

// ReadLeases returns the leases of the processes that we can see. It pauses
// the whole host's file locking for a moment, so it should be rare.
func ReadLeases() Leases {
	text, _ := os.ReadFile("/proc/locks") // Without the list, Open still does not wait.
	leases := Leases{}
	for line := range strings.Lines(string(text)) {
		// 1: LEASE  ACTIVE    READ 4321 fe:00:1234 0 EOF
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "LEASE" {
			continue
		}
		var major, minor uint32
		var inode uint64
		if _, err := fmt.Sscanf(fields[5], "%x:%x:%d", &major, &minor, &inode); err == nil {
			leases[ID{unix.Mkdev(major, minor), inode}] = true
		}
	}
	return leases
}
