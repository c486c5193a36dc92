package tenantdir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
)

// The most names that a Walk takes from one directory, and from all.
const (
	MaxDirectoryEntries = 1 << 14
	MaxWalkEntries      = 1 << 17
)

// ErrTooMany says that a Walk left out the names past a limit.
var ErrTooMany = errors.New("too many directory entries")

const patternCharacters = `*?[\`

// Walk calls visit for everything but directories in each directory that
// matches pattern, and for each symbolic link that it refuses on the way. It
// returns how many names it listed. The Entry is valid only during the call.
// Walk goes on after an error, and returns the first.
// The part before the first pattern must exist; the rest need not.
func Walk(pattern string, visit func(*Entry)) (int, error) {
	base, parts := split(pattern)
	fd, err := unix.Open(base, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: base, Err: err}
	}
	defer unix.Close(fd)
	w := walk{visit: visit, matched: len(parts) > 0}
	w.descend(fd, base, parts)
	return w.listed, cmp.Or(w.failure, w.limit)
}

// split parts a path before its first element that is a pattern.
func split(pattern string) (base string, parts []string) {
	pattern = path.Clean(pattern)
	i := strings.IndexAny(pattern, patternCharacters)
	if i < 0 {
		return pattern, nil
	}
	i = strings.LastIndexByte(pattern[:i], '/') + 1
	return path.Clean(pattern[:i]), strings.Split(pattern[i:], "/")
}

type walk struct {
	visit          func(*Entry)
	matched        bool
	listed         int
	failure, limit error
}

func (w *walk) descend(fd int, dir string, parts []string) {
	if len(parts) == 0 {
		w.visitAll(fd, dir)
		return
	}
	names := parts[:1]
	if strings.ContainsAny(parts[0], patternCharacters) {
		pattern := glob.List{glob.Pattern(parts[0])}
		names = slices.DeleteFunc(w.list(fd, dir), func(name string) bool { return !pattern.Match(name) })
	}
	for _, name := range names {
		child, err := unix.Openat(fd, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if errors.Is(err, unix.ENOTDIR) {
			w.visitLink(fd, dir, name)
		}
		if err != nil {
			w.fail("open", path.Join(dir, name), err)
			continue
		}
		w.descend(child, path.Join(dir, name), parts[1:])
		unix.Close(child)
	}
}

// visitLink visits name if it is a symbolic link.
func (w *walk) visitLink(fd int, dir, name string) {
	entry := Entry{Dir: dir, Name: name, Matched: w.matched, dir: fd}
	if unix.Fstatat(fd, name, &entry.stat, unix.AT_SYMLINK_NOFOLLOW) == nil && entry.isLink() {
		w.visit(&entry)
	}
}

func (w *walk) visitAll(fd int, dir string) {
	entry := Entry{Dir: dir, Matched: w.matched, dir: fd}
	for _, entry.Name = range w.list(fd, dir) {
		if err := unix.Fstatat(fd, entry.Name, &entry.stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			w.fail("stat", entry.Path(), err)
		} else if entry.stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			w.visit(&entry)
		}
	}
}

func (w *walk) list(fd int, dir string) []string {
	readable, err := unix.Openat(fd, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		w.fail("open", dir, err)
		return nil
	}
	file := os.NewFile(uintptr(readable), dir)
	defer file.Close()

	limit := min(MaxDirectoryEntries, MaxWalkEntries-w.listed)
	names, err := file.Readdirnames(limit + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		w.fail("list", dir, errors.Unwrap(err))
	}
	if len(names) > limit {
		names = names[:limit]
		w.limit = cmp.Or(w.limit, fmt.Errorf("%w in %q", ErrTooMany, dir))
	}
	w.listed += len(names)
	return names
}

// fail keeps the first error. What has vanished or is no directory simply does
// not match.
func (w *walk) fail(op, name string, err error) {
	if w.failure == nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
		w.failure = fmt.Errorf("%s %q: %w", op, name, err)
	}
}
