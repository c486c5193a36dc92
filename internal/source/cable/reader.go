package cable

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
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

// maxAge is how long a slow value is reported. It outlasts two failed reads.
const maxAge = 3 * slowPeriod

// reader reads one registration of a device.
type reader struct {
	kernel *Kernel
	runner *steps.Runner[*handle]
	rows   []row

	temperatureStep  *step
	temperatures     sysfs.Temperatures
	temperaturesRead time.Time
	// cables has the local links of the latest scrape. It is empty without a kernel.
	cables []*cable

	// These describe the latest scrape. run is nil if that had no time left.
	now    time.Time
	handle *handle
	device *model.Device
	run    *run
}

// cable is what is kept for asking about one network interface.
type cable struct {
	iface string
	// port and link are those of the latest scrape.
	port *model.Port
	link *model.Link

	troubleStep, blocksStep, pfcStep *step
	pfc                              model.Optional[uint8]
	pfcRead                          time.Time
}

func newReader(kernel *Kernel, budget *descriptors.Budget) *reader {
	r := &reader{kernel: kernel, runner: steps.NewRunner[*handle](budget)}
	r.temperatureStep = steps.New("temperatures",
		func(h *handle) (sysfs.Temperatures, error) { return h.Tree.Temperatures(h.Function) },
		func(found sysfs.Temperatures) { r.temperatures, r.temperaturesRead = found, r.now },
	).Every(slowPeriod).Partial().Optional()
	r.rows = []row{
		{Group: "files", Steps: r.mtuSteps},
		{Group: "files", Steps: r.ifAnswering(r.temperatureSteps), MaxPause: slowPeriod},
		// One request is made at a time, since each holds a lock of the whole host.
		{Group: "requests", Steps: r.ifAnswering(r.requestSteps), Serial: true, After: []steps.Group{"files"}},
	}
	return r
}

func (r *reader) newCable(iface string) *cable {
	c, kernel := &cable{iface: iface}, r.kernel
	c.troubleStep = steps.New("why "+iface+" is down",
		func(*handle) (model.Reason, error) { return kernel.Trouble(iface) },
		func(reason model.Reason) { c.link.Trouble = reason },
	).Occasional()
	c.pfcStep = steps.New("PFC settings of "+iface,
		func(*handle) (model.Optional[uint8], error) { return kernel.PFCPriorities(iface) },
		func(priorities model.Optional[uint8]) { c.pfc, c.pfcRead = priorities, r.now },
	).Every(slowPeriod).Optional()
	c.planBlocks(kernel)
	return c
}

// Start implements readers.Reader.
func (r *reader) Start(ctx context.Context, now time.Time, h *handle, d *model.Device) bool {
	if d.Kind != model.PhysicalFunction {
		return false
	}
	r.now, r.handle, r.device, r.run = now, h, d, nil
	if r.kernel != nil {
		r.findCables()
	}
	// If the counters have taken all of the scrape's time, that is no failure of these reads.
	if ctx.Err() == nil {
		r.run = r.runner.Start(ctx, now, h, r.rows)
	}
	return true
}

func (r *reader) findCables() {
	known := r.cables
	r.cables = nil
	for p, link := range r.device.LocalLinks() {
		var c *cable
		if i := slices.IndexFunc(known, func(c *cable) bool { return c.iface == link.Interface }); i >= 0 {
			c = known[i]
			known = slices.Delete(known, i, i+1) // Two ports may name one interface.
		} else {
			c = r.newCable(link.Interface)
		}
		c.port, c.link = p, link
		r.cables = append(r.cables, c)
	}
}

// ifAnswering makes a row of steps that reach the firmware.
func (r *reader) ifAnswering(stepsOf func() []*step) func(*run) []*step {
	return func(run *run) []*step {
		if !r.device.Answering {
			run.Postpone(stepsOf()...)
			return nil
		}
		return stepsOf()
	}
}

func (r *reader) mtuSteps(*run) (all []*step) {
	for i := range r.device.Ports {
		p := &r.device.Ports[i]
		for j := range p.Links {
			link, name := &p.Links[j], p.Links[j].Interface
			if name != "" && p.Role != model.Representor {
				all = append(all, steps.New("MTU of "+name,
					func(h *handle) (model.Optional[int], error) { return h.Tree.MTU(h.Base, name) },
					func(mtu model.Optional[int]) { link.MTU = mtu }))
			}
		}
	}
	return all
}

func (r *reader) temperatureSteps() []*step {
	if r.handle.Function == "" {
		return nil
	}
	return []*step{r.temperatureStep}
}

// requestSteps asks first why links are down.
func (r *reader) requestSteps() (all []*step) {
	for _, c := range r.cables {
		if c.port.State.Valid && !c.port.IsUp(c.link) && c.port.InterfaceState != model.InterfaceSetDown {
			all = append(all, c.troubleStep)
		}
	}
	for _, c := range r.cables {
		all = append(all, c.blocks(), c.pfcStep)
	}
	return all
}

// Wait completes the device with the values that are read only now and then.
func (r *reader) Wait() steps.Outcome {
	defer r.addSlowValues()
	if r.run == nil {
		return r.runner.Skip()
	}
	return r.run.Wait()
}

func (r *reader) addSlowValues() {
	for _, c := range r.cables {
		if r.now.Sub(c.pfcRead) < maxAge {
			c.link.PFC = c.pfc
		}
	}
	if r.now.Sub(r.temperaturesRead) >= maxAge {
		return
	}
	r.device.Temperature = r.temperatures.Chip
	// The module's sensor is that of the function's own port, which is the first.
	if ports := r.device.Ports; len(ports) > 0 && len(ports[0].Links) > 0 {
		module := &ports[0].Links[0].Module
		module.Temperature = r.temperatures.Module
		if r.temperatures.ModuleLimit > 0 {
			module.TemperatureLimits = model.Limits{Low: math.Inf(-1), High: r.temperatures.ModuleLimit}
		}
	}
}

// Close implements readers.Reader. No file stays open.
func (*reader) Close() {}
