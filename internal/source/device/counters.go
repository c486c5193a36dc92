package device

import (
	"errors"
	"maps"
	"math"
	"path"
	"slices"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// portCounters is the plan for reading a port's counters.
type portCounters struct {
	// files has the names in each of the port's counter directories.
	files drivers.Listing
	// hardwareFiles are those that one netlink request replaces.
	trafficFiles, errorFiles, hardwareFiles []*step

	requestStep, modeStep *step
	// names and specs are in the order of netlink's last reply. A spec is nil for
	// a counter that is not wanted.
	names []string
	specs []*model.CounterSpec
	// declined says that netlink last had no counters for the port, or too many.
	declined       bool
	hasCounterSets bool
}

func (p *port) planCounters() {
	p.files = drivers.Listing{}
	for _, dir := range []model.CounterDir{model.Standard, model.PortHardware, model.Extended} {
		p.files[dir] = p.layout.names[p.dir+"/"+counterDirs[dir]]
	}
	number := p.number
	p.modeStep = steps.New(p.dir+" counter mode",
		func(h *handle) (bool, error) {
			binds, err := inventory.Ask(h.Netlink, func(conn *nldev.Conn) (bool, error) { return conn.BindsCounterSets(h.Index.Value, number) })
			if isUnsupported(err) {
				return false, nil
			}
			return binds, err
		},
		func(binds bool) { p.hasCounterSets = binds })
	p.chooseCounters()
}

// chooseCounters picks from the counters that sysfs lists and those that netlink
// has given, which include the optional ones.
func (p *port) chooseCounters() {
	found := maps.Clone(p.files)
	found[model.PortHardware] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.files[model.PortHardware], p.names))))

	p.trafficFiles, p.errorFiles, p.hardwareFiles, p.specs = nil, nil, nil, make([]*model.CounterSpec, len(p.names))
	selection := p.config.counters
	selection.Repeated = p.layout.roleOf(p.number) > model.FirstUplink
	for _, spec := range p.layout.driver.PlanPort(found, &selection, p.handle.ParentIsRead) {
		if i := slices.Index(p.names, spec.Name); i >= 0 && spec.Dir == model.PortHardware {
			p.specs[i] = spec
		}
		files := &p.trafficFiles
		switch {
		case !slices.Contains(p.files[spec.Dir], spec.Name):
			continue
		case spec.Dir == model.PortHardware:
			files = &p.hardwareFiles
		case drivers.IsLinkError(spec):
			files = &p.errorFiles
		}
		*files = append(*files, p.counterStep(p.dir, spec, func() *[]model.Counter { return &p.values.Counters }))
	}

	known, number := p.names, p.number
	p.requestStep = steps.New(p.dir+" counters by netlink",
		func(h *handle) (reply, error) { return requestCounters(h, number, known) }, p.keepReply)
}

// counterStep returns the step that appends a counter's file to a list. It gives
// the counter a name that is fit to send.
func (r *reader) counterStep(dir string, spec *model.CounterSpec, list func() *[]model.Counter) *step {
	name := path.Join(dir, counterDirs[spec.Dir], spec.Name)
	spec.Name = sysfs.Printable(spec.Name)
	return fileStep(r, name, sysfs.ParseCounter, func(value int64) {
		counters := list()
		*counters = append(*counters, model.Counter{CounterSpec: spec, Total: model.Total{Value: value}})
	}).Optional()
}

func (r *reader) planDeviceCounters() {
	var listings []drivers.Listing
	for _, p := range r.ports {
		listings = append(listings, p.files)
	}
	r.deviceCounters = nil
	for _, spec := range r.layout.driver.PlanDevice(r.layout.names["hw_counters"], listings, &r.config.counters) {
		r.deviceCounters = append(r.deviceCounters, r.counterStep("", spec, func() *[]model.Counter { return &r.out.Counters }))
	}
}

func (p *port) trafficSteps(*run) []*step { return p.trafficFiles }

func (p *port) errorSteps(*run) []*step { return p.errorFiles }

// usesRequest reports whether to ask netlink for the hardware counters. That is
// worth it for a counter that is wanted, or to learn their names.
func (p *port) usesRequest() bool {
	knowsNames := p.names != nil || p.files[model.PortHardware] != nil
	wanted := len(p.hardwareFiles) > 0 || slices.ContainsFunc(p.specs, func(s *model.CounterSpec) bool { return s != nil })
	return p.handle.Index.Valid && (wanted || !knowsNames)
}

// counterModeSteps asks until the answer is yes, since counter sets outlast the
// mode that bound them.
func (p *port) counterModeSteps(*run) []*step {
	if !p.layout.driver.CounterSets || p.hasCounterSets || p.declined || !p.usesRequest() {
		return nil
	}
	return []*step{p.modeStep}
}

func (p *port) hardwareByNetlink(run *run) []*step {
	if !p.usesRequest() || p.requestStep.Stands(run.Now) {
		return nil
	}
	p.netlink.asked = true
	return []*step{p.requestStep}
}

func (r *reader) hardwareByFiles(run *run) (files []*step) {
	if r.layout == nil {
		return nil
	}
	for _, p := range r.ports {
		if !p.usesRequest() || p.declined || run.Failed(p.requestStep) {
			files = append(files, p.hardwareFiles...)
		}
	}
	return append(files, r.deviceCounters...)
}

// reply is netlink's answer to a request for a port's hardware counters. It has
// no names if netlink declines.
type reply struct {
	names  []string
	values []uint64
}

// requestCounters shares the names of the last reply, unless they have changed.
func requestCounters(h *handle, number int, known []string) (reply, error) {
	answer, err := inventory.Ask(h.Netlink, func(conn *nldev.Conn) (reply, error) {
		r := reply{names: known, values: make([]uint64, 0, len(known))}
		err := conn.PortCounters(h.Index.Value, number, func(name []byte, value uint64) {
			if i := len(r.values); i == len(r.names) || r.names[i] != string(name) {
				r.names = append(slices.Clip(r.names[:i]), string(name))
			}
			r.values = append(r.values, value)
		})
		r.names = r.names[:len(r.values)]
		return r, err
	})
	// From a port that has answered before, EINVAL is a failure in the driver.
	if known == nil && isUnsupported(err) {
		return reply{}, nil
	}
	return answer, err
}

// isUnsupported recognises a port without counters, a kernel without the
// request, and more counters than fit in a reply.
func isUnsupported(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EOPNOTSUPP) || errors.Is(err, syscall.EMSGSIZE)
}

func (p *port) keepReply(r reply) {
	p.netlink.answered = true
	p.declined = len(r.names) == 0
	if p.declined {
		p.requestStep.Every(addressPeriod)
		return
	}
	p.requestStep.Every(0)
	if !slices.Equal(r.names, p.names) {
		p.names = r.names
		p.chooseCounters()
	}
	for i, spec := range p.specs {
		if spec != nil && r.values[i] <= math.MaxInt64 {
			p.values.Counters = append(p.values.Counters, model.Counter{CounterSpec: spec, Total: model.Total{Value: int64(r.values[i])}})
		}
	}
}

// countersAreHidden reports whether sysfs lacks counters that the port has, as it
// does in a container with a network namespace of its own.
func (p *port) countersAreHidden() bool {
	return p.layout != nil && p.handle.Kind != model.SubDevice && p.files[model.Standard] == nil && p.files[model.PortHardware] == nil &&
		(len(p.names) > 0 || p.handle.Tree.Live() && p.layout.driver.HasStandardCounters())
}
