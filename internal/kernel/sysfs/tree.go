// Package sysfs reads RDMA devices from a live sysfs, or from a copy of one.
//
// Paths in this package are relative to the tree, such as "class/infiniband".
package sysfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// ClassDir lists the RDMA devices.
const ClassDir = "class/infiniband"

// Tree is one mount or copy of sysfs. It is safe for concurrent use.
type Tree struct {
	root   string
	live   bool
	budget *descriptors.Budget

	// mu guards the caches. It is never held during a read.
	mu sync.Mutex
	// ids saves following each device's link in every scrape. It stays empty in a
	// copy, where a new link may get the inode of an old one.
	ids map[link]model.DeviceID
	// gpus finds, once in a scrape, those below each PCI root complex.
	gpus map[string]func() ([]string, error)
	// uverbs finds, once in a scrape, the verbs character device of each device.
	uverbs func() map[string]string
}

// Open returns the tree at root, which need not exist yet.
func Open(root string, budget *descriptors.Budget) *Tree {
	t := &Tree{root: root, live: isSysfs(root), budget: budget}
	t.Refresh()
	return t
}

// Live reports whether the tree is this machine's kernel speaking, not a copy.
func (t *Tree) Live() bool {
	return t.live
}

// Refresh begins a scrape, by dropping what was cached for the last one.
func (t *Tree) Refresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.uverbs, t.gpus = sync.OnceValue(t.listUverbs), map[string]func() ([]string, error){}
}

// Entry is a name in ClassDir.
type Entry struct {
	Name string
	ID   model.DeviceID
	// Err says why the entry is no device, such as a link that dangles.
	Err error
}

// Devices lists the devices whose names are allowed, and touches no other. Its
// error is fs.ErrNotExist on a host without RDMA.
func (t *Tree) Devices(allow func(name string) bool) ([]Entry, error) {
	links, err := listLinks(t.Abs(ClassDir))
	slices.SortFunc(links, func(a, b link) int { return strings.Compare(a.name, b.name) })

	t.mu.Lock()
	known := t.ids
	t.mu.Unlock()
	entries, ids := make([]Entry, 0, len(links)), make(map[link]model.DeviceID, len(links))
	for _, l := range links {
		if !allow(l.name) {
			continue
		}
		e := Entry{Name: l.name, ID: known[l]}
		if e.ID == (model.DeviceID{}) {
			e.ID, e.Err = identify(t.Abs(ClassDir + "/" + l.name))
		}
		entries, ids[l] = append(entries, e), e.ID
	}
	if t.live {
		t.mu.Lock()
		t.ids = ids
		t.mu.Unlock()
	}
	return entries, err
}

// link is an entry of a directory. sysfs gives each new one a new inode.
type link struct {
	name  string
	inode uint64
}

// Has reports whether a device is still in the tree under a name.
func (t *Tree) Has(name string, id model.DeviceID) bool {
	now, err := identify(t.Abs(ClassDir + "/" + name))
	return err == nil && now == id
}

// HasHiddenDevice reports whether an RDMA device of another namespace is built on a
// base. The kernel shows the base's directory "infiniband" in every namespace, and
// deletes it with its last device, so it looks empty only while its devices are
// elsewhere. A bound driver proves nothing: mlx5_core stays bound after it has
// unregistered the device of an adapter that has failed.
func (t *Tree) HasHiddenDevice(base string) bool {
	if base == "" { // Software devices have none.
		return false
	}
	visible, err := os.ReadDir(t.Abs(base + "/infiniband"))
	return err == nil && len(visible) == 0
}

// Abs returns the path by which the operating system knows a name.
func (t *Tree) Abs(name string) string {
	return t.root + "/" + name
}

// Exists reports whether anything has the name.
func (t *Tree) Exists(name string) bool {
	_, err := os.Stat(t.Abs(name))
	return err == nil
}

// Ports returns the numbers of the ports of the device in a directory, in order.
func (t *Tree) Ports(device string) ([]int, error) {
	if ports := portsOf(t.Abs(device)); ports != nil {
		return ports, nil
	}
	_, err := t.Files(device + "/ports") // rdmamap does not say why it found none.
	return nil, err
}

// Files returns the names of the files in a directory, in order. A directory
// that does not exist, or cannot be read, gives nil.
func (t *Tree) Files(dir string) ([]string, error) {
	entries, err := os.ReadDir(t.Abs(dir))
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names := make([]string, 0, len(entries))
	for _, e := range entries {
		if !e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, nil
}

// names returns all that a directory holds, or nothing if it cannot be read.
func (t *Tree) names(dir string) []string {
	entries, _ := os.ReadDir(t.Abs(dir))
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names
}

// Text returns the content of a file that is read rarely, trimmed and made fit
// to be an attribute. A file that does not exist is empty.
func (t *Tree) Text(name string) (string, error) {
	fd, err := open(t.Abs(name))
	if isAbsent(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer closeFD(fd)
	var buf [maxText]byte
	data, err := read(fd, buf[:])
	return Printable(strings.Trim(string(data), blanks)), err
}

// text is Text for files that reach no firmware, and whose failure means only
// that the answer is not known.
func (t *Tree) text(name string) string {
	s, _ := t.Text(name)
	return s
}

// maxText is the most bytes that Text returns.
const maxText = 256

// Printable replaces bytes that are not UTF-8, which would make a backend
// refuse the whole batch.
func Printable(s string) string {
	return strings.ToValidUTF8(s, "\uFFFD")
}

// follow returns what the link at name points to, or name itself if it is no
// link. The directory that holds name must be given without links. Resolving by
// hand keeps the result inside a tree that is reached through /proc/self/fd.
func (t *Tree) follow(name string) (target string, isLink bool) {
	target, err := os.Readlink(t.Abs(name))
	switch {
	case err != nil:
		return name, false
	case path.IsAbs(target):
		return strings.TrimPrefix(strings.TrimPrefix(target, t.root), "/"), true
	default:
		return path.Join(path.Dir(name), target), true
	}
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Follow returns what a link points to, or its name if it is no link. The directory
// that holds it must be given without links.
func (t *Tree) Follow(name string) string {
	target, _ := t.follow(name)
	return target
}
