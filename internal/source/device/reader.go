package device

import (
	"context"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/descriptors"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// Every read of a device is given the scrape's handle on it.
type (
	handle = inventory.Handle
	step   = steps.Step[*handle]
	run    = steps.Run[*handle]
	row    = steps.Row[*handle]
)

// The groups of reads. On an adapter, each of those from state to hardware is
// served by firmware commands of its own.
const (
	layoutGroup      steps.Group = "layout"
	stateGroup       steps.Group = "state"
	trafficGroup     steps.Group = "traffic"
	errorsGroup      steps.Group = "errors"
	carrierGroup     steps.Group = "carrier"
	ethtoolGroup     steps.Group = "ethtool"
	hardwareGroup    steps.Group = "hardware"
	descriptionGroup steps.Group = "description"
	interfaceGroup   steps.Group = "interface"
)

const (
	// layoutPeriod is how often a device's files are listed without a reason to
	// think that they changed.
	layoutPeriod = 10 * time.Minute
	// addressPeriod is how often GIDs, interfaces, the rate, the names of ethtool's
	// statistics and the firmware's version are read while a port stays the same.
	addressPeriod = time.Minute
	// statePause is the longest wait before a state that fails is read again.
	statePause = 30 * time.Second
)

// table lists a device's reads, the most important first. Hardware counters come
// late: with counter sets, one read of them can take thousands of commands.
func (r *reader) table() []row {
	after := func(groups ...steps.Group) []steps.Group { return groups }
	return []row{
		{Group: layoutGroup, Steps: r.editSteps, Barrier: true},
		{Group: layoutGroup, Steps: r.layoutSteps, Barrier: true, MaxPause: statePause},
		{Group: descriptionGroup, Steps: r.eachPort((*port).linkLayerSteps), Barrier: true},
		{Group: stateGroup, Steps: r.eachPort((*port).stateByNetlink), MaxPause: statePause},
		{Group: stateGroup, Steps: r.eachPort((*port).stateByFiles), MaxPause: statePause, After: after(stateGroup)},
		{Group: trafficGroup, Steps: r.eachPort((*port).trafficSteps)},
		{Group: errorsGroup, Steps: r.eachPort((*port).errorSteps)},
		{Group: stateGroup, Steps: r.eachPort((*port).rateSteps)},
		{Group: descriptionGroup, Steps: r.pcieSteps},
		// A GID names the port's interface, which must be found before anything is read of it.
		{Group: interfaceGroup, Steps: r.eachPort((*port).addressSteps)},
		{Group: interfaceGroup, Steps: r.eachPort((*port).interfaceSteps), After: after(interfaceGroup)},
		{Group: descriptionGroup, Steps: r.eachPort((*port).flagSteps), After: after(interfaceGroup)},
		{Group: descriptionGroup, Steps: r.identitySteps},
		{Group: descriptionGroup, Steps: r.eachPort((*port).counterModeSteps)},
		{Group: carrierGroup, Steps: r.eachPort((*port).carrierSteps), After: after(interfaceGroup)},
		{Group: ethtoolGroup, Steps: r.eachPort((*port).ethtoolSteps), Serial: true, After: after(stateGroup, trafficGroup, errorsGroup, descriptionGroup)},
		{Group: hardwareGroup, Steps: r.eachPort((*port).hardwareByNetlink)},
		{Group: hardwareGroup, Steps: r.hardwareByFiles, After: after(hardwareGroup)},
		// This does not wait for slow hardware counters, among which only Soft-RoCE has a count of falls.
		{
			Group: stateGroup, Steps: r.eachPort((*port).stateAfterFall), MaxPause: statePause, Serial: true,
			After: after(stateGroup, errorsGroup, descriptionGroup, carrierGroup, ethtoolGroup),
		},
	}
}

// reader reads one registration of a device, and remembers what it has learned.
type reader struct {
	config *config
	runner *steps.Runner[*handle]
	rows   []row

	// These describe the latest scrape.
	handle           *handle
	run              *run
	out              model.Readings
	netlink, ethtool requests
	// refusesHardware says that the driver refused the hardware counters.
	refusesHardware bool

	// layout is nil until the device's files have been listed. The steps after it
	// are made from it.
	layout               *layout
	layoutStep, editStep *step
	// relist says that the layout may be out of date.
	relist         bool
	ports          []*port
	deviceCounters []*step
	pcie           pcie
	identity       identity
}

// port is what a reader knows of one port.
type port struct {
	*reader
	number int
	// dir is the port's directory below that of the device.
	dir string
	// values is the port's entry in the latest scrape's readings.
	values *model.Port

	portLink
	portAddresses
	portInterfaces
	portCounters
}

func newReader(c *config, budget *descriptors.Budget) *reader {
	r := &reader{config: c, runner: steps.NewRunner[*handle](budget)}
	r.rows = r.table()
	r.runner.Finished = r.closeDirectory
	return r
}

// closeDirectory closes the directory that the last file was opened from. It must
// not stay open until Wait is called, which a slow device can delay for all others.
func (r *reader) closeDirectory() {
	if r.layout != nil {
		r.layout.files.EndScrape()
	}
}

// Start implements readers.Reader.
func (r *reader) Start(ctx context.Context, now time.Time, h *handle, _ *model.Device) bool {
	if old := r.handle; old != nil && (old.Tree != h.Tree || old.Name != h.Name || old.Placement != h.Placement) {
		r.Close()
	}
	r.handle, r.netlink, r.ethtool = h, requests{}, requests{}
	r.out = model.Readings{Counters: r.out.Counters[:0], Ports: r.out.Ports[:0]}
	r.addPorts()
	r.addHops()
	r.run = r.runner.Start(ctx, now, h, r.rows)
	return true
}

// addPorts gives each port its entry in the readings, reusing the last scrape's memory.
func (r *reader) addPorts() {
	if len(r.ports) > cap(r.out.Ports) {
		r.out.Ports = make([]model.Port, len(r.ports))
	}
	r.out.Ports = r.out.Ports[:len(r.ports)]
	for i, p := range r.ports {
		p.values = &r.out.Ports[i]
		*p.values = model.Port{Number: p.number, Counters: p.values.Counters[:0], Ethernet: p.values.Ethernet[:0], Links: p.values.Links[:0]}
		p.readings = interfaceReadings{}
	}
}

// Wait completes the readings with what was learned in earlier scrapes.
func (r *reader) Wait() steps.Outcome {
	outcome := r.run.Wait()
	if r.layout == nil {
		r.out.Ports = r.out.Ports[:0]
		return outcome
	}
	r.closeDirectory() // A run that timed out has not done so.
	if r.layout.lostAFile(outcome) {
		r.layoutStep.Expire()
	}
	r.refusesHardware = r.run.Refused(hardwareGroup)
	for _, p := range r.ports {
		p.describe()
		p.lastState = p.values.State
		p.values.StateFailed = p.stateFailed(outcome)
		r.out.CountersFailed = r.out.CountersFailed || p.countersFailed(outcome)
		p.describeLinks()
		r.ethtool.asked = r.ethtool.asked || len(p.ethtoolReads) > 0
		// The firmware may have failed during the ethtool call, which then gives
		// its previous values and no error.
		if r.refusesHardware {
			p.values.Ethernet, r.ethtool.answered = p.values.Ethernet[:0], false
		}
	}
	r.out.Answering = r.runner.Idle() && !r.refuses(r.run) && slices.ContainsFunc(r.out.Ports, func(p model.Port) bool { return p.State.Valid })
	r.describe()
	return outcome
}

// Close releases the device's files. The next scrape lists them again.
func (r *reader) Close() {
	if r.layout != nil {
		r.layout.files.Close()
	}
	r.layout, r.layoutStep, r.editStep = nil, nil, nil
}

// eachPort makes a row of the steps of all ports.
func (r *reader) eachPort(stepsOf func(*port, *run) []*step) func(*run) []*step {
	return func(run *run) []*step {
		if r.layout == nil {
			return nil
		}
		if len(r.ports) == 1 {
			return stepsOf(r.ports[0], run)
		}
		var all []*step
		for _, p := range r.ports {
			all = append(all, stepsOf(p, run)...)
		}
		return all
	}
}

// fileStep returns a step that parses a file below the device's directory. The
// file stays open.
func fileStep[T any](r *reader, name string, parse func([]byte) (T, error), keep func(T)) *step {
	file := r.layout.files.File(r.handle.Dir() + "/" + name)
	return steps.New(name, func(*handle) (T, error) { return sysfs.Read(file, parse) }, keep)
}

// textStep returns a step that reads a file below the device's directory into a
// variable, which keeps its last value if the read fails.
func textStep(name string, to *string) *step {
	return steps.New(name,
		func(h *handle) (string, error) { return h.Tree.Text(h.Dir() + "/" + name) },
		func(text string) { *to = text })
}
