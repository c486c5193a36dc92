package cable

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

type (
	handle = inventory.Handle
	step   = steps.Step[*handle]
	run    = steps.Run[*handle]
	row    = steps.Row[*handle]
)

// reader reads one registration of a device.
type reader struct {
	*Source
	runner       *steps.Runner[*handle]
	temperatures recent[sysfs.Temperatures]
	// These have what is known of each interface.
	pfc    map[string]*recent[model.Optional[uint8]]
	blocks map[string]knownBlocks

	// These describe the latest scrape. run is nil if there was nothing to read.
	now    time.Time
	handle *handle
	device *model.Device
	run    *run
}

// recent is a value that is read once in each slowPeriod. It outlasts two failed reads.
type recent[T any] struct {
	value T
	read  time.Time
}

func (r *recent[T]) isDue(now time.Time) bool { return now.Sub(r.read) >= slowPeriod }

func (r *recent[T]) get(now time.Time) (value T) {
	if now.Sub(r.read) < 3*slowPeriod {
		value = r.value
	}
	return value
}

func newReader(s *Source) *reader {
	return &reader{
		Source: s, runner: steps.NewRunner[*handle](s.inventory.Kernel().Budget),
		pfc: map[string]*recent[model.Optional[uint8]]{}, blocks: map[string]knownBlocks{},
	}
}

func (r *reader) start(ctx context.Context, now time.Time, h *handle, d *model.Device) {
	r.now, r.handle, r.device, r.run = now, h, d, nil
	files, requests := slices.Concat(r.mtuSteps(), r.temperatureSteps()), slices.Concat(r.troubleSteps(), r.requestSteps())
	// If the counters have taken all of the scrape's time, that is no failure of these reads.
	if ctx.Err() == nil && len(files)+len(requests) > 0 {
		r.run = r.runner.Start(ctx, now, h, table(files, requests))
	}
}

// table makes one request at a time, since each holds a lock of the whole host.
func table(files, requests []*step) []row {
	return []row{
		{Group: "files", Steps: func(*run) []*step { return files }},
		{Group: "requests", Steps: func(*run) []*step { return requests }, Serial: true, After: []steps.Group{"files"}},
	}
}

func (r *reader) mtuSteps() (all []*step) {
	for i := range r.device.Ports {
		p := &r.device.Ports[i]
		for j := range p.Links {
			if link, name := &p.Links[j], p.Links[j].Interface; name != "" && p.Role != model.Representor {
				all = append(all, steps.New("MTU of "+name,
					func(h *handle) (model.Optional[int], error) { return h.Tree.MTU(h.Base, name) },
					func(mtu model.Optional[int]) { link.MTU = mtu }))
			}
		}
	}
	return all
}

func (r *reader) temperatureSteps() (all []*step) {
	if r.device.Answering && r.handle.Function != "" && r.temperatures.isDue(r.now) {
		all = append(all, steps.New("temperatures",
			func(h *handle) (sysfs.Temperatures, error) { return h.Tree.Temperatures(h.Function) },
			func(found sysfs.Temperatures) { r.temperatures = recent[sysfs.Temperatures]{found, r.now} }).Partial().Optional())
	}
	return all
}

func (r *reader) troubleSteps() (all []*step) {
	for p, link := range r.device.LocalLinks() {
		if name := link.Interface; r.kernel != nil && r.device.Answering && p.State.Valid && !p.IsUp(link) && p.InterfaceState != model.InterfaceSetDown {
			all = append(all, steps.New("why "+name+" is down",
				func(*handle) (model.Reason, error) { return r.kernel.Trouble(name) },
				func(reason model.Reason) { link.Trouble = reason }).Occasional())
		}
	}
	return all
}

func (r *reader) requestSteps() (all []*step) {
	if r.kernel == nil || !r.device.Answering {
		return nil
	}
	for p, link := range r.device.LocalLinks() {
		name := link.Interface
		all = append(all, r.blocksStep(p, link))
		if pfc := r.pfc[name]; pfc == nil || pfc.isDue(r.now) {
			all = append(all, steps.New("PFC settings of "+name,
				func(*handle) (model.Optional[uint8], error) { return r.kernel.PFCPriorities(name) },
				func(priorities model.Optional[uint8]) {
					r.pfc[name] = &recent[model.Optional[uint8]]{priorities, r.now}
				}).Optional())
		}
	}
	return all
}

// wait completes the device with the values that are read only now and then.
func (r *reader) wait() (outcome steps.Outcome) {
	if r.run != nil {
		outcome = r.run.Wait()
	}
	for _, link := range r.device.LocalLinks() {
		if pfc := r.pfc[link.Interface]; pfc != nil {
			link.PFC = pfc.get(r.now)
		}
	}
	temperatures := r.temperatures.get(r.now)
	r.device.Temperature = temperatures.Chip
	// The sensor is that of the function's own port, which is the first.
	if ports := r.device.Ports; len(ports) > 0 && len(ports[0].Links) > 0 && !ports[0].Links[0].Module.Temperature.Valid {
		module := &ports[0].Links[0].Module
		if module.Temperature = temperatures.Module; temperatures.ModuleLimit > 0 {
			module.TemperatureLimits = model.Limits{Low: math.Inf(-1), High: temperatures.ModuleLimit}
		}
	}
	return outcome
}
