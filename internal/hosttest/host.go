// Package hosttest builds the sysfs tree of an imaginary host, so that a test
// shows only the files that matter to it.
//
//	host := hosttest.New(t)
//	host.MLX5("mlx5_0").Set("ports/1/counters/symbol_error", "7")
//	cfg.RootPath = host.Root
package hosttest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// TB is the part of testing.TB that the builder uses. A program that is not a
// test can supply its own.
type TB interface {
	Helper()
	Fatal(args ...any)
	TempDir() string
	Cleanup(func())
}

// Dir is a directory of the tree. Its methods take paths relative to it, make
// missing parents, and fail the test on any error.
type Dir struct {
	Path string
	tb   TB
}

// Host is a tree that root_path can point to.
type Host struct {
	Dir
	Root     string
	adapters int
}

// New returns a host without RDMA.
func New(tb TB) *Host {
	tb.Helper()
	root := tb.TempDir()
	h := &Host{Dir: Dir{Path: root, tb: tb}, Root: root}
	h.Mkdir("sys/class")
	return h
}

func (d Dir) check(err error) {
	d.tb.Helper()
	if err != nil {
		d.tb.Fatal(err)
	}
}

// prepare returns the full path of name, whose parent then exists.
func (d Dir) prepare(name string) string {
	path := filepath.Join(d.Path, name)
	d.check(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

// Mkdir makes a directory and returns it.
func (d Dir) Mkdir(name string) Dir {
	path := filepath.Join(d.Path, name)
	d.check(os.MkdirAll(path, 0o755))
	return Dir{Path: path, tb: d.tb}
}

// Set writes a line to a file in place, as the kernel appears to. The file is
// never seen empty, so a test may call Set while a collector runs.
func (d Dir) Set(name, value string) Dir {
	f, err := os.OpenFile(d.prepare(name), os.O_WRONLY|os.O_CREATE, 0o644)
	d.check(err)
	defer f.Close()
	info, err := f.Stat()
	d.check(err)
	line := []byte(value + "\n")
	length := int64(len(line))
	for int64(len(line)) < info.Size() {
		line = append(line, '\n')
	}
	_, err = f.Write(line)
	d.check(err)
	d.check(f.Truncate(length))
	return d
}

// Replace puts a new file in the place of an old one, as editors do.
func (d Dir) Replace(name, value string) Dir {
	scratch := filepath.Join(d.tb.TempDir(), "new")
	d.check(os.WriteFile(scratch, []byte(value+"\n"), 0o644))
	d.check(os.Rename(scratch, d.prepare(name)))
	return d
}

// Remove deletes a file or a directory with all that it holds.
func (d Dir) Remove(name string) Dir {
	d.check(os.RemoveAll(filepath.Join(d.Path, name)))
	return d
}

// Link makes name a relative symbolic link to target.
func (d Dir) Link(name string, target Dir) Dir {
	path := d.prepare(name)
	relative, err := filepath.Rel(filepath.Dir(path), target.Path)
	d.check(err)
	d.check(os.Symlink(relative, path))
	return d
}

// Process adds a process in a cgroup to the host's proc, and returns its directory.
func (h *Host) Process(pid int, cgroup string) Dir {
	stat := strconv.Itoa(pid) + " (test) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 0" + strings.Repeat(" 0", 30)
	return h.Set("proc/uptime", "1000.00 1900.00").Mkdir("proc/"+strconv.Itoa(pid)).Set("stat", stat).Set("cgroup", "0::"+cgroup)
}

// JobCgroup returns the cgroup of a task of a Slurm job.
func JobCgroup(job int) string {
	return "/system.slice/slurmstepd.scope/job_" + strconv.Itoa(job) + "/step_0/user/task_0"
}
