package sysfs

import "path"

// FileSet holds the files of one device that are read in every scrape. It and
// its Files are for one goroutine at a time.
type FileSet struct {
	tree  *Tree
	files map[string]*File
	// dir is the directory that dirFD is open on, if any. Opening a file from
	// there costs a third of walking its whole path.
	dir   string
	dirFD int
}

// NewFileSet returns an empty FileSet.
func (t *Tree) NewFileSet() *FileSet {
	return &FileSet{tree: t, files: map[string]*File{}}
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

// Rest ends a scrape, closing whatever the budget does not cover.
func (s *FileSet) Rest() {
	if s.dir != "" {
		closeFD(s.dirFD)
		s.dir = ""
	}
}

// Close closes and forgets all the files. The FileSet can be used again.
func (s *FileSet) Close() {
	s.Rest()
	for _, f := range s.files {
		f.close()
	}
	clear(s.files)
}

// File is one file of a FileSet. While the budget allows, it stays open, and a
// read is one system call.
type File struct {
	set       *FileSet
	dir, base string
	fd        int
	kept      bool
}

// Read returns as much of the file's present content as fits in buf.
func (f *File) Read(buf []byte) ([]byte, error) {
	if !f.kept {
		fd, err := f.open()
		if err != nil {
			return nil, err
		}
		if tree := f.set.tree; !tree.budget.Keep(tree.live) {
			defer closeFD(fd)
			return read(fd, buf)
		}
		f.fd, f.kept = fd, true
	}
	data, err := read(f.fd, buf)
	if err != nil {
		f.close() // A descriptor whose file was removed fails for good.
	}
	return data, err
}

func (f *File) open() (int, error) {
	s := f.set
	if s.dir != f.dir {
		s.Rest()
		fd, err := openDir(s.tree.Abs(f.dir))
		if err != nil {
			return 0, err
		}
		s.dir, s.dirFD = f.dir, fd
	}
	return openIn(s.dirFD, f.base)
}

func (f *File) close() {
	if f.kept {
		closeFD(f.fd)
		f.set.tree.budget.Release()
		f.kept = false
	}
}
