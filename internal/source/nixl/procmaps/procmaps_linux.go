package procmaps

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// maxDescriptors bounds the search through one process's descriptors.
const maxDescriptors = 4096

// maxAncestors bounds the walk up a process's parents.
const maxAncestors = 16

// File is a file to look for.
type File struct {
	// Device and Inode are as stat gives them.
	Device, Inode uint64
	// Address is where this process maps the file, or 0. On btrfs, and on
	// overlayfs before Linux 6.8, maps shows another device than stat does, and
	// our own mapping tells which.
	Address uintptr
}

// Writers returns, for each file, the other processes that map it shared and
// writable. Where some of them hold the file open and some do not, it returns
// only the latter: NIXL's Python reader keeps a descriptor, and a writer does not.
// It leaves out their descendants, as a fork inherits the mapping.
//
// It reads the maps of every process. The error, which leaves the result
// valid, is the first that may have hidden one.
func Writers(ctx context.Context, proc string, files []File) ([][]int, error) {
	s := search{proc: proc, files: files, byInode: map[uint64][]int{}, own: map[uintptr]mapping{}, buffer: make([]byte, 64<<10)}
	for i, f := range files {
		s.byInode[f.Inode] = append(s.byInode[f.Inode], i)
	}
	// Without our own maps, what stat says still finds most writers.
	_ = s.scan("/proc/self/maps", func(m mapping) { s.own[m.address] = m })

	writers := make([][]int, len(files))
	var err error
	s.fs, err = procfs.NewFS(proc)
	if err != nil {
		return writers, err
	}
	self, _ := s.fs.Self() // We need not be in this procfs.
	processes, failure := s.fs.AllProcs()
	for _, process := range processes {
		pid := process.PID
		if pid == self.PID || ctx.Err() != nil {
			continue
		}
		// Package procfs would load all of a process's maps, which can be huge.
		err := s.scan(filepath.Join(proc, strconv.Itoa(pid), "maps"), func(m mapping) {
			for _, i := range s.byInode[m.inode] {
				if s.matches(files[i], m) && !slices.Contains(writers[i], pid) {
					writers[i] = append(writers[i], pid)
				}
			}
		})
		if failure == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH) {
			failure = err
		}
	}
	for i, pids := range writers {
		writers[i] = s.withoutDescendants(s.withoutReaders(files[i], pids))
	}
	return writers, failure
}

type search struct {
	proc    string
	fs      procfs.FS
	files   []File
	byInode map[uint64][]int
	own     map[uintptr]mapping
	buffer  []byte
}

// scan visits the shared, writable mappings of the inodes that we look for.
func (s *search) scan(name string, visit func(mapping)) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(s.buffer, len(s.buffer))
	for lines.Scan() {
		if m, ok := parse(lines.Bytes()); ok && s.byInode[m.inode] != nil {
			visit(m)
		}
	}
	return lines.Err()
}

func (s *search) matches(f File, m mapping) bool {
	// The subvolumes of a btrfs share a device here and repeat inode numbers,
	// so the names must agree too.
	own, mapped := s.own[f.Address]
	return m.device == f.Device || mapped && own.device == m.device && own.inode == m.inode && own.name == m.name
}

func (s *search) withoutReaders(f File, pids []int) []int {
	if len(pids) < 2 {
		return pids
	}
	if rest := slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return s.holdsOpen(pid, f) }); len(rest) > 0 {
		return rest
	}
	return pids
}

func (s *search) withoutDescendants(pids []int) []int {
	if len(pids) < 2 {
		return pids
	}
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool {
		for range maxAncestors {
			pid = s.parent(pid)
			if pid == 0 || slices.Contains(pids, pid) {
				return pid != 0
			}
		}
		return false
	})
}

// parent returns 0 for a process that has none, or has exited.
func (s *search) parent(pid int) int {
	process, err := s.fs.Proc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat() // After an error, PPID is 0.
	return stat.PPID
}

func (s *search) holdsOpen(pid int, f File) bool {
	dir, err := os.Open(filepath.Join(s.proc, strconv.Itoa(pid), "fd"))
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxDescriptors) // The process may exit meanwhile.
	return slices.ContainsFunc(names, func(name string) bool {
		// The descriptor may be of a server that does not answer: do not ask it.
		var stat unix.Statx_t
		err := unix.Statx(int(dir.Fd()), name, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &stat)
		return err == nil && stat.Ino == f.Inode && unix.Mkdev(stat.Dev_major, stat.Dev_minor) == f.Device
	})
}

// mapping is a shared, writable mapping of the start of a file.
type mapping struct {
	address       uintptr
	device, inode uint64
	name          string
}

// parse reads a line such as
//
//	7f3c1a000000-7f3c1a011000 rw-s 00000000 00:1b 42    /run/nixl/agent
func parse(line []byte) (mapping, bool) {
	addresses, rest, _ := bytes.Cut(line, []byte(" "))
	rest, ok := bytes.CutPrefix(rest, []byte("rw-s 00000000 "))
	if !ok {
		return mapping{}, false
	}
	start, _, _ := bytes.Cut(addresses, []byte("-"))
	address, err := strconv.ParseUint(string(start), 16, 64)
	if err != nil {
		return mapping{}, false
	}
	m := mapping{address: uintptr(address)}
	var major, minor uint32
	if _, err := fmt.Sscanf(string(rest), "%x:%x %d", &major, &minor, &m.inode); err != nil {
		return mapping{}, false
	}
	m.device = unix.Mkdev(major, minor)
	m.name = path.Base(strings.TrimSuffix(string(rest), " (deleted)"))
	return m, true
}
