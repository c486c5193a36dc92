package sysfs

import (
	"path"
	"sync"
	"sync/atomic"
	"time"
)

// FileSet holds the files of one device that are read in every scrape. They
// stay open while the budget allows, so that a read is one system call.
//
// Files may be read on several goroutines, and the set may be closed while a
// read hangs. A read takes its descriptors out of the set while it uses them.
type FileSet struct {
	tree  *Tree
	files map[string]*File
	// dir is the directory of the last file that was opened. Opening the next
	// from there costs a third of walking its whole path.
	dir slot
	// listed has the directories of a copy, as they were when they were listed.
	listed map[*File]dirVersion
}

// NewFileSet returns an empty FileSet. Fill it on one goroutine.
func (t *Tree) NewFileSet() *FileSet {
	return &FileSet{tree: t, files: map[string]*File{}, listed: map[*File]dirVersion{}}
}

// File returns the file with a name, without opening it.
func (s *FileSet) File(name string) *File {
	f := s.files[name]
	if f == nil {
		f = &File{set: s}
		f.dir, f.base = path.Split(name)
		s.files[name] = f
	}
	return f
}

// dirVersion changes when an entry of a directory is added, removed or replaced.
type dirVersion struct {
	inode   uint64
	changed int64
}

// clockTick is the longest step of the clock by which Linux dates a change.
const clockTick = 10 * time.Millisecond

// Watch has Edited report changes to the entries of a directory. It does nothing
// on a live sysfs, where no file is ever replaced.
func (s *FileSet) Watch(dir string) {
	if s.tree.live {
		return
	}
	f := s.File(dir + "/.")
	version := f.version()
	// Nobody closes a set whose listing has timed out, so nothing may be open yet.
	f.kept.take().close()
	s.EndScrape()
	// A second change within the same tick would leave the version as it is.
	if time.Since(time.Unix(0, version.changed)).Abs() < clockTick {
		time.Sleep(clockTick)
	}
	if version != (dirVersion{}) {
		s.listed[f] = version
	}
}

// Edited reports whether a file of a copy was added, removed or replaced. An
// open descriptor would go on reading the old file.
func (s *FileSet) Edited() bool {
	for dir, version := range s.listed {
		if dir.version() != version {
			return true
		}
	}
	return false
}

// EndScrape closes the one descriptor that the budget does not cover.
func (s *FileSet) EndScrape() {
	s.dir.take().close()
}

// Close closes the files, each one that is being read when that read returns.
func (s *FileSet) Close() {
	s.dir.close()
	for _, f := range s.files {
		f.kept.close()
	}
}

// File is one file of a FileSet.
type File struct {
	set       *FileSet
	dir, base string
	kept      slot
}

var buffers = sync.Pool{New: func() any { return new([1024]byte) }}

// Read parses the first kilobyte of a file's present content.
func Read[T any](f *File, parse func([]byte) (T, error)) (value T, err error) {
	buf := buffers.Get().(*[1024]byte)
	defer buffers.Put(buf)
	var data []byte
	if err := f.use(func(fd int) (err error) {
		data, err = read(fd, buf[:])
		return err
	}); err != nil {
		return value, err
	}
	return parse(data)
}

// version returns the zero version for a directory that cannot be found.
func (f *File) version() (version dirVersion) {
	_ = f.use(func(fd int) (err error) {
		version, err = versionOf(fd)
		return err
	})
	return version
}

// use calls a function with the file's descriptor.
func (f *File) use(call func(fd int) error) (err error) {
	d := f.kept.take()
	if d == nil {
		d, err = f.open()
		if err != nil {
			return err
		}
	}
	// A descriptor whose file was removed fails for good.
	err = call(d.fd)
	if err == nil && d.release != nil {
		f.kept.put(d)
	} else {
		d.close()
	}
	return err
}

func (f *File) open() (*descriptor, error) {
	tree := f.set.tree
	dir := f.set.dir.take()
	if dir == nil || dir.name != f.dir {
		dir.close()
		fd, err := openDir(tree.Abs(f.dir))
		if err != nil {
			return nil, err
		}
		dir = &descriptor{fd: fd, name: f.dir}
	}
	defer f.set.dir.put(dir)
	fd, err := openIn(dir.fd, f.base)
	if err != nil {
		return nil, err
	}
	d := &descriptor{fd: fd}
	if tree.budget.Keep(tree.live) {
		d.release = tree.budget.Release
	}
	return d, nil
}

// descriptor is an open file or directory.
type descriptor struct {
	fd   int
	name string
	// release is set if the budget lets the descriptor stay open.
	release func()
}

// close does nothing to a nil descriptor.
func (d *descriptor) close() {
	if d == nil {
		return
	}
	closeFD(d.fd)
	if d.release != nil {
		d.release()
	}
}

// slot holds at most one descriptor that no read is using.
type slot struct {
	idle   atomic.Pointer[descriptor]
	closed atomic.Bool
}

func (s *slot) take() *descriptor {
	return s.idle.Swap(nil)
}

func (s *slot) put(d *descriptor) {
	s.idle.Swap(d).close()
	if s.closed.Load() {
		s.take().close()
	}
}

func (s *slot) close() {
	s.closed.Store(true)
	s.take().close()
}
