package device

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// layout says which ports and files a device has.
type layout struct {
	driver *drivers.Driver
	// ports are those to read. uplinks is nil unless the device is in switchdev
	// mode, where all its other ports stand for virtual functions.
	ports, uplinks []int
	// names has the files of each directory, by its path below the device's.
	names map[string][]string
	// hops has the lower end of each PCIe link up to the root, for a physical function.
	hops  []string
	files *sysfs.FileSet
}

// counterDirs has the name of the directory of each kind of counter.
var counterDirs = map[model.CounterDir]string{
	model.Standard:       "counters",
	model.PortHardware:   "hw_counters",
	model.DeviceHardware: "hw_counters",
	model.Extended:       "counters_ext",
}

func portDir(number int) string {
	return "ports/" + strconv.Itoa(number)
}

func (l *layout) roleOf(port int) model.PortRole {
	switch i := slices.Index(l.uplinks, port); {
	case l.uplinks == nil:
		return model.OrdinaryPort
	case i == 0:
		return model.FirstUplink
	case i > 0:
		return model.OtherUplink
	default:
		return model.Representor
	}
}

func (l *layout) has(file string) bool {
	dir, name := path.Split(file)
	return slices.Contains(l.names[strings.TrimSuffix(dir, "/")], name)
}

// lostAFile reports whether a read has just failed for a file that is gone.
func (l *layout) lostAFile(outcome steps.Outcome) bool {
	for name, err := range outcome.Failures {
		if outcome.Errors > 0 && l.has(name) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENODEV)) {
			return true
		}
	}
	return false
}

// editSteps checks whether the files of a copy were replaced.
func (r *reader) editSteps(*run) []*step {
	if r.editStep == nil {
		return nil
	}
	return []*step{r.editStep}
}

func (r *reader) layoutSteps(run *run) []*step {
	if r.layoutStep == nil {
		var uplinks []int
		representors := r.config.Representors
		r.layoutStep = steps.New("the list of files",
			func(h *handle) (*layout, error) {
				l, err := readLayout(h, representors, uplinks)
				uplinks = l.uplinks
				return l, err
			},
			r.setLayout).Every(layoutPeriod).Partial()
	}
	if r.relist {
		r.relist = false
		r.layoutStep.Expire()
		run.Retry()
	}
	return []*step{r.layoutStep}
}

// readLayout lists a device's files. Only the search for uplinks reaches
// firmware, so known uplinks are passed in. With an error it also returns what
// it could list.
func readLayout(h *handle, representors bool, uplinks []int) (l *layout, err error) {
	l = &layout{driver: drivers.Of(h.Driver, h.Name), uplinks: uplinks, names: map[string][]string{}, files: h.Tree.NewFileSet()}
	watch := func(dir string) { l.files.Watch(h.Dir() + "/" + dir) }
	list := func(dir string) {
		watch(dir)
		names, listErr := h.Tree.Files(h.Dir() + "/" + dir)
		l.names[dir], err = names, cmp.Or(err, listErr)
	}

	watch(".")
	watch("ports")
	numbers, err := h.Tree.Ports(h.Dir())
	if l.uplinks == nil && l.driver.Representors && len(numbers) > 1 {
		l.uplinks = findUplinks(h, numbers)
	}
	hasCounters := false
	for _, number := range numbers {
		role := l.roleOf(number)
		if role == model.Representor && !representors {
			continue
		}
		l.ports = append(l.ports, number)
		dir := portDir(number)
		list(dir)
		watch(dir + "/gids")
		list(dir + "/hw_counters")
		// Other ports' counters repeat the first uplink's, and a sub-device's its parent's.
		if role <= model.FirstUplink && h.Kind != model.SubDevice {
			list(dir + "/counters")
			list(dir + "/counters_ext")
		}
		list("tc/" + strconv.Itoa(number))
		hasCounters = hasCounters || l.names[dir+"/counters"] != nil || l.names[dir+"/hw_counters"] != nil
	}
	// From another namespace's view, where ports have no counters, reading the
	// device's own crashes kernels that lack commit a1ecb30f9085.
	if hasCounters {
		list("hw_counters")
	}
	if h.Function != "" && !h.Kind.Virtual() {
		l.hops = sysfs.Hops(h.Function)
		for _, end := range l.hops {
			list(wayTo(h, end))
			list(wayTo(h, path.Dir(end)))
		}
	}
	return l, err
}

// setLayout makes the steps for a new list of files. What is known of a port stays.
func (r *reader) setLayout(l *layout) {
	live := r.handle.Tree.Live()
	// The kernel lists a new device before it has made all of its files.
	r.relist = live && (r.ports == nil || len(l.ports) == 0)
	if r.layout != nil {
		r.layout.files.Close()
	}
	r.layout = l
	if !live {
		r.editStep = steps.New("the copy's directories",
			func(*handle) (bool, error) { return l.files.Edited(), nil },
			func(edited bool) { r.relist = edited })
	}

	known := r.ports
	r.ports = make([]*port, len(l.ports))
	for i, number := range l.ports {
		p := &port{reader: r, number: number, dir: portDir(number)}
		if j := slices.IndexFunc(known, func(p *port) bool { return p.number == number }); j >= 0 {
			p = known[j]
		}
		p.planLink()
		p.planAddresses()
		p.planCounters()
		r.ports[i] = p
	}
	r.addPorts()
	r.planDeviceCounters()
	r.planPCIe()
	r.planIdentity()
}
