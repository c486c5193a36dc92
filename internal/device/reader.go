package device

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
)

const (
	// layoutInterval is how often a device's files are listed without a reason
	// to think that they changed.
	layoutInterval = 10 * time.Minute
	// addressInterval is how often GIDs, interfaces and the firmware's version
	// are read while a port's state stays the same.
	addressInterval = time.Minute
)

// Reader reads one device under one name, in one tree. It keeps what it has
// learned of the device's files, and the files themselves, from one scrape to
// the next. It is for one goroutine at a time.
type Reader struct {
	name  string
	dir   string
	tree  *sysfs.Tree
	wants *Wants

	// These are set for the length of a Read.
	pass   *guard.Pass
	scrape *Scrape
	target Target
	out    *Result

	layoutDue, addressesDue time.Time
	epoch                   int
	layouts                 int

	place  sysfs.Place
	parent string
	// parentIsRead says that the physical port is the parent's to report.
	parentIsRead bool
	uplinks      []int
	driver       *counter.Driver
	ports        []*port
	counters     []counterFile
	identity     identity
	pcie         pcie
	files        *sysfs.FileSet
	buf          [1024]byte
}

// NewReader returns a Reader for the device with a name. It reads nothing yet.
func NewReader(tree *sysfs.Tree, name string, wants *Wants) *Reader {
	return &Reader{name: name, dir: sysfs.ClassDir + "/" + name, tree: tree, wants: wants, files: tree.NewFileSet()}
}

// Reads reports whether the Reader is the one for a name in a tree.
func (r *Reader) Reads(tree *sysfs.Tree, name string) bool {
	return r.tree == tree && r.name == name
}

// Close closes the files that the Reader keeps open.
func (r *Reader) Close() {
	r.files.Close()
}

// Read adds the device's values to out. Counters come first: a port's state and
// ethtool take a lock that any network driver may be holding, and however many
// reads wait for it, the counters go on.
func (r *Reader) Read(pass *guard.Pass, scrape *Scrape, target Target, out *Result) {
	r.pass, r.scrape, r.target, r.out = pass, scrape, target, out
	defer r.files.Rest()
	if !scrape.Now.Before(r.layoutDue) || r.epoch != scrape.Epoch && r.place.Virtual() {
		r.layOut()
	}
	addresses := !scrape.Now.Before(r.addressesDue)
	if addresses {
		r.addressesDue = scrape.Now.Add(addressInterval)
	}

	pass.Keep(func() {
		for _, p := range r.ports {
			out.addPort(p.number, slices.Contains(r.uplinks, p.number))
		}
	})
	for _, p := range r.ports {
		p.readCounters(addresses)
	}
	r.readCounterFiles(r.counters, nil)
	if pass.Crowded() {
		r.missEthernet()
		return
	}
	for _, p := range r.ports {
		p.readLink(addresses)
	}
	r.readIdentity(addresses)
	r.readPCIe()
	r.readEthernet()
	pass.Keep(func() { out.Whole = true })
}

// file is a file that is read in every scrape.
type file struct {
	*sysfs.File
	op guard.Op
}

// file returns the file at a path below the device's directory.
func (r *Reader) file(name string) *file {
	return &file{File: r.files.File(r.dir + "/" + name), op: guard.Op(name)}
}

// read returns the parsed content of a file, which may be nil.
func read[T any](r *Reader, f *file, parse func([]byte) (T, error)) (value T, ok bool) {
	if f == nil {
		return value, false
	}
	ok = r.pass.Try(f.op, func() error {
		data, err := f.Read(r.buf[:])
		if err != nil {
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENODEV) {
				r.layoutDue = time.Time{}
			}
			return err
		}
		value, err = parse(data)
		return err
	})
	return value, ok
}

// constant is the content of a file that is read until it has answered once.
type constant struct {
	text  string
	known bool
}

func (r *Reader) readOnce(c *constant, name string) string {
	if !c.known {
		c.known = r.pass.Try(guard.Op(name), func() (err error) {
			c.text, err = r.tree.Text(r.dir + "/" + name)
			return err
		})
	}
	return c.text
}
