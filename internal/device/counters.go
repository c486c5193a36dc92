package device

import (
	"errors"
	"maps"
	"math"
	"path"
	"slices"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/sysfs"
)

type counterFile struct {
	spec *counter.Spec
	file *file
}

// counterFile returns the file of a counter, and gives the counter a name that
// is fit to send.
func (r *Reader) counterFile(dir string, spec *counter.Spec) counterFile {
	f := r.file(path.Join(dir, counterDirs[spec.Dir], spec.Name))
	spec.Name = sysfs.Printable(spec.Name)
	return counterFile{spec, f}
}

// readCounterFiles reads the counters of a port, or of the device if p is nil.
func (r *Reader) readCounterFiles(files []counterFile, p *port) {
	for _, f := range files {
		if value, ok := read(r, f.file, sysfs.ParseCounter); ok {
			r.pass.Keep(func() {
				counters := &r.out.Counters
				if p != nil {
					counters = &r.out.Ports[p.slot].Counters
				}
				*counters = append(*counters, snapshot.Counter{Spec: f.spec, Total: snapshot.Total{Value: value}})
			})
		}
	}
}

// portCounters is the plan for reading a port's counters.
type portCounters struct {
	// listing has the port's files.
	listing counter.Listing
	// hardware are the files that one netlink request replaces.
	hardware, others []counterFile

	request guard.Op
	// These three are in the order of netlink's last reply. A spec is nil for a
	// counter that is not wanted.
	names  []string
	specs  []*counter.Spec
	values []uint64
	// declined says that netlink has no counters for the port, or too many.
	declined bool
	// answered says that netlink has given the counters before.
	answered bool
}

func (p *port) hasCounterFiles() bool {
	return p.listing[counter.Standard] != nil || p.listing[counter.PortHardware] != nil
}

func (p *port) layOutCounters() {
	p.request = guard.Op(p.dir + " counters by netlink")
	p.plan()
}

// plan chooses among the counters that sysfs lists and those that netlink has
// given, which include the optional ones.
func (p *port) plan() {
	files := p.listing[counter.PortHardware]
	found := maps.Clone(p.listing)
	found[counter.PortHardware] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(files, p.names))))

	p.hardware, p.others, p.specs = nil, nil, make([]*counter.Spec, len(p.names))
	for _, spec := range p.driver.PlanPort(found, &p.wants.Counters, p.parentIsRead) {
		if spec.Dir != counter.PortHardware {
			p.others = append(p.others, p.counterFile(p.dir, spec))
			continue
		}
		if i := slices.Index(p.names, spec.Name); i >= 0 {
			p.specs[i] = spec
		}
		if slices.Contains(files, spec.Name) {
			p.hardware = append(p.hardware, p.counterFile(p.dir, spec))
		}
	}
}

// readCounters reads the port's counters. With reconsider, it tries netlink
// even if that has declined.
func (p *port) readCounters(reconsider bool) {
	if reconsider {
		p.declined = false
	}
	if !p.readByNetlink() {
		p.readCounterFiles(p.hardware, p)
	}
	p.readCounterFiles(p.others, p)
	if !p.hasCounterFiles() && (len(p.names) > 0 || p.tree.Live() && p.driver.HasStandardCounters()) {
		p.pass.Keep(func() { p.out.NoCounterFiles = true })
	}
}

// readByNetlink reads the hardware counters with one request. It returns false
// if their files should be read instead.
func (p *port) readByNetlink() bool {
	if !p.target.Index.Valid || p.declined {
		return false
	}
	// The request is worth making for a wanted counter, or to learn the names.
	knowsNames := p.names != nil || p.listing[counter.PortHardware] != nil
	if knowsNames && len(p.hardware) == 0 && !slices.ContainsFunc(p.specs, func(s *counter.Spec) bool { return s != nil }) {
		return true
	}
	hangs := p.pass.Blocked(p.request)
	if !p.scrape.Netlink.Count(func() bool { return !hangs && p.pass.Try(p.request, p.requestCounters) }) {
		return hangs
	}
	if p.declined {
		return false
	}
	p.pass.Keep(func() {
		out := &p.out.Ports[p.slot]
		for i, spec := range p.specs {
			if spec != nil && p.values[i] <= math.MaxInt64 {
				out.Counters = append(out.Counters, snapshot.Counter{Spec: spec, Total: snapshot.Total{Value: int64(p.values[i])}})
			}
		}
	})
	return true
}

func (p *port) requestCounters() error {
	names, changed := p.names, false
	p.values = p.values[:0]
	err := p.target.Netlink.Do(func(conn *nldev.Conn) error {
		return conn.PortCounters(p.target.Index.Value, p.number, func(name []byte, value uint64) {
			if i := len(p.values); changed {
				names = append(names, string(name))
			} else if i == len(names) || names[i] != string(name) {
				names, changed = append(slices.Clone(names[:i]), string(name)), true
			}
			p.values = append(p.values, value)
		})
	})
	switch {
	case err == nil:
		p.answered = true
		if changed || len(p.values) != len(names) {
			p.names = names[:len(p.values)]
			p.plan()
		}
		return nil
	case !p.answered && isRefusal(err):
		p.declined = true
		return nil
	default:
		return err
	}
}

// isRefusal recognises a port without counters, a kernel without the request,
// and more counters than fit in a reply. From a port that has answered before,
// EINVAL is a failure in the driver instead.
func isRefusal(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EOPNOTSUPP) || errors.Is(err, syscall.EMSGSIZE)
}
