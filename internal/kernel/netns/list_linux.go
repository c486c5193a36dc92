package netns

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// bindDirectories are where iproute2, container runtimes and Docker keep
// namespaces alive. A container sees the host's through process 1.
var bindDirectories = []string{
	"run/netns",
	"run/docker/netns",
	"proc/1/root/run/netns",
	"proc/1/root/run/docker/netns",
}

// List returns, in order of inode, every network namespace but our own that a
// process in root/proc is in, or that is bind-mounted in a usual place. It
// costs one system call per process.
//
// If some processes may not be inspected, List returns the other namespaces
// and an error that wraps ErrNeedsPtrace.
func List(root string) ([]Namespace, error) {
	var own unix.Stat_t
	if err := unix.Stat(threadNamespace, &own); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: threadNamespace, Err: err}
	}
	found := namespaces{}
	err := found.addProcesses(filepath.Join(root, "proc"))
	for _, dir := range bindDirectories {
		found.addBindMounts(filepath.Join(root, dir), &own)
	}
	delete(found, own.Ino)
	return slices.SortedFunc(maps.Values(found), func(a, b Namespace) int { return cmp.Compare(a.Inode, b.Inode) }), err
}

// namespaces is keyed by inode.
type namespaces map[uint64]Namespace

// addProcesses adds the namespaces of the processes in the procfs at dir. It
// reads one link for each, where procfs.Proc.Namespaces would read about ten.
func (found namespaces) addProcesses(dir string) error {
	processes, err := otherProcesses(dir)
	if err != nil {
		return err
	}
	denied := 0
	for _, process := range processes {
		link, err := os.Readlink(namespacePath(dir, process.PID))
		if isDenied(err, dir, process.PID) {
			denied++
		}
		inode, ok := parseLink(link)
		if ns := found[inode]; ok && len(ns.PIDs) < maxPIDs {
			found[inode] = Namespace{Inode: inode, PIDs: append(ns.PIDs, process.PID), proc: dir}
		}
	}
	if denied > 0 {
		return fmt.Errorf("%w: %d of %d processes refused", ErrNeedsPtrace, denied, len(processes))
	}
	return nil
}

// otherProcesses lists a procfs in order of pid, without our own process.
func otherProcesses(dir string) (procfs.Procs, error) {
	proc, err := procfs.NewFS(dir)
	if err != nil {
		return nil, err
	}
	all, err := proc.AllProcs()
	sort.Sort(all)
	// Our pid in that procfs may differ from os.Getpid, or not exist.
	self, _ := proc.Self()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool { return p.PID == self.PID }), err
}

func namespacePath(proc string, pid int) string {
	return filepath.Join(proc, strconv.Itoa(pid), "ns/net")
}

// isDenied reports whether err is a true refusal to show a process's
// namespace. The kernel also gives EACCES for a process that has just exited.
func isDenied(err error, proc string, pid int) bool {
	if !errors.Is(err, fs.ErrPermission) {
		return false
	}
	_, err = os.Lstat(filepath.Join(proc, strconv.Itoa(pid)))
	return !isGone(err)
}

// parseLink reads the inode from "net:[4026531840]".
func parseLink(link string) (uint64, bool) {
	digits, hasPrefix := strings.CutPrefix(link, "net:[")
	digits, hasSuffix := strings.CutSuffix(digits, "]")
	inode, err := strconv.ParseUint(digits, 10, 64)
	return inode, hasPrefix && hasSuffix && err == nil
}

// addBindMounts adds the namespaces that are mounted in dir. It ignores a
// directory that it cannot read, because most hosts lack some of them.
func (found namespaces) addBindMounts(dir string, own *unix.Stat_t) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var stat unix.Stat_t
		// All namespaces are on one device, nsfs.
		if unix.Lstat(path, &stat) != nil || stat.Dev != own.Dev {
			continue
		}
		ns, known := found[stat.Ino]
		if ns.bindMount == "" && (known || isNetworkNamespace(path, stat.Ino)) {
			ns.Inode, ns.bindMount = stat.Ino, path
			found[stat.Ino] = ns
		}
	}
}

func isNetworkNamespace(path string, inode uint64) bool {
	fd, err := openNamespace(path, unix.O_NOFOLLOW, inode)
	if err == nil {
		_ = unix.Close(fd)
	}
	return err == nil
}
