// Package kernellog reports the faults that an adapter's driver writes to the
// kernel's log.
//
// A fault raises rdma.device.fault at once, without waiting for a scrape that the
// same fault may be holding up. A fatal one also brings the next scrape forward, and
// is put in its snapshot. Lines from before the start raise no event, so that a
// restart repeats none, but a fatal one among them is put in every snapshot.
package kernellog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/kmsg"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

const (
	// quietTime is for how long the repeats of a fault are only counted.
	quietTime = time.Minute
	// maxQuote bounds the part of a line that an event quotes.
	maxQuote = 300
)

// Config is the receiver's `kernel_log` section.
type Config struct {
	Enabled bool `mapstructure:"enabled"`
}

// Log gives the kernel's lines, as [kmsg.Log] does.
type Log interface {
	Next() (kmsg.Record, error)
	Replay(visit func(kmsg.Record)) error
	Close() error
}

// Open opens the running kernel's Log.
func Open() (Log, error) { return kmsg.Open("/dev/kmsg") }

// Source follows the log. It must run after the sources that name workloads.
type Source struct {
	open     func() (Log, error)
	settings source.Settings
	log      Log
	follows  sync.Once
	running  sync.WaitGroup

	mu sync.Mutex
	// err is why the log is not being read.
	err error
	// adapters has the devices of the last snapshot, by the addresses of their functions.
	adapters map[string]*adapter
	// repeats has the faults that have been reported within quietTime.
	repeats map[repeatKey]*repeat
	// fatal has the fatal faults that no snapshot has been told of.
	fatal fatalFaults
	// earlier has those from before the start, for the registrations in replayed.
	earlier  fatalFaults
	replayed map[model.DeviceID]bool
	// replayErr is why the log's earlier lines could not be read.
	replayErr error
}

type adapter struct {
	id        model.DeviceID
	atStartUp bool
	driver    *drivers.Driver
	// event has what all the events of the device have in common.
	event model.Event
}

type repeatKey struct {
	device model.DeviceID
	report model.DriverReport
}

type repeat struct {
	adapter *adapter
	since   time.Time
	count   int
}

// New returns a Source. If open is nil, it is not needed.
func New(config Config, open func() (Log, error)) *Source {
	if !config.Enabled {
		open = nil
	}
	return &Source{open: open, repeats: map[repeatKey]*repeat{}, fatal: fatalFaults{}, earlier: fatalFaults{}, replayed: map[model.DeviceID]bool{}}
}

// Name implements source.Source.
func (*Source) Name() string { return "kernel_log" }

// Needed implements source.Source.
func (s *Source) Needed(source.Enabled) bool { return s.open != nil }

// Start implements source.Source. The kernel keeps the lines that come before the
// first scrape has found the devices.
func (s *Source) Start(settings source.Settings) error {
	s.settings = settings
	log, err := s.open()
	if err == nil {
		s.log = log
	}
	s.err = err
	return nil
}

// Collect implements source.Source.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	adapters := adaptersOf(snap, s.log != nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adapters = adapters
	s.summarise(snap.Time)
	if s.log != nil {
		s.replay()
	}
	s.handOver(snap)
	switch {
	case len(adapters) == 0:
	case s.err != nil:
		report.Add(model.Problem{
			Message: "The kernel's log cannot be read, so drivers' reports of faults are missing",
			Remedy:  "give the collector CAP_SYSLOG and /dev/kmsg (the package's drop-in cables.conf, or the chart's cables.access: privileged), or set kernel_log.enabled to false",
			Details: model.ErrorDetails(s.err), Normal: true,
		})
	default:
		s.follows.Do(func() { s.running.Go(s.follow) })
	}
	if s.replayErr != nil {
		report.Add(model.Problem{
			Message: "The kernel's log cannot be read from its beginning, so faults from before the collector started are missing",
			Remedy:  "look for them with `dmesg`", Details: model.ErrorDetails(s.replayErr), Normal: true,
		})
	}
	return report
}

func (s *Source) handOver(snap *model.Snapshot) {
	for i := range snap.Devices {
		d := &snap.Devices[i]
		d.Fatal.Value, d.Fatal.Valid = s.fatal[d.ID]
		d.EarlierFatal.Value, d.EarlierFatal.Valid = s.earlier[d.ID]
	}
	clear(s.fatal)
}

// adaptersOf finds the devices whose drivers' lines are known. Naming their
// workloads is worth its cost only if the log can be read.
func adaptersOf(snap *model.Snapshot, withWorkloads bool) map[string]*adapter {
	adapters, byName := map[string]*adapter{}, map[string]*adapter{}
	for i := range snap.Devices {
		d := &snap.Devices[i]
		driver := drivers.Of(d.Driver, d.Name)
		if !driver.HasMessages() || d.PCIAddress == "" || d.Kind == model.SubDevice {
			continue
		}
		a := &adapter{id: d.ID, atStartUp: d.AtStartUp, driver: driver, event: model.Event{Name: model.DeviceFault, Device: d.Name, Owner: d.Owner}}
		byName[d.Name] = a
		// A subfunction has its parent's address, and a bond's second function has no device.
		if adapters[d.PCIAddress] == nil || !d.Kind.Virtual() {
			adapters[d.PCIAddress] = a
		}
		for _, link := range d.LocalLinks() {
			adapters[link.PCIAddress] = cmp.Or(adapters[link.PCIAddress], a)
		}
	}
	for i := range snap.Devices {
		d := &snap.Devices[i]
		for _, a := range []*adapter{byName[d.Name], byName[d.Parent]} {
			if a != nil && withWorkloads {
				a.addWorkloads(d, snap)
			}
		}
	}
	return adapters
}

func (a *adapter) addWorkloads(d *model.Device, snap *model.Snapshot) {
	e := &a.event
	for _, w := range d.WorkloadsOn(model.AnyPort) {
		label := w.Label(snap.Pods)
		if i, found := slices.BinarySearch(e.Workloads, label); !found {
			e.Workloads = slices.Insert(e.Workloads, i, label)
		}
		e.Accounts = e.Accounts.With(label, w, snap.Accounts[w])
	}
}

func (s *Source) follow() {
	for {
		record, err := s.log.Next()
		s.mu.Lock()
		s.err = err
		if err == nil {
			s.take(record, time.Now())
		}
		s.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (s *Source) take(record kmsg.Record, now time.Time) {
	a := s.adapters[record.PCIAddress]
	if a == nil {
		return
	}
	effect, report := a.driver.Interpret(record.Text)
	if effect == drivers.Recovery {
		delete(s.earlier, a.id)
	}
	if effect != drivers.Fault && effect != drivers.Cause {
		return
	}
	s.fatal.note(a.id, effect, report)
	s.summarise(now)
	key := repeatKey{a.id, report}
	if r := s.repeats[key]; r != nil {
		r.count++ // A dead adapter can write a line for each of our own reads, so a repeat brings no scrape forward.
		return
	}
	s.repeats[key] = &repeat{adapter: a, since: now}
	s.raise(a, report, now, `The driver wrote "`+model.ShortLine(record.Text, maxQuote)+`"`)
	if report.Fatal {
		s.settings.WakeFor(a.event.Device)
	}
}

// summarise raises one event for the repeats of each fault whose quiet time is over.
// A fault that goes on repeating stays quiet.
func (s *Source) summarise(now time.Time) {
	for key, r := range s.repeats {
		switch {
		case now.Sub(r.since) < quietTime:
		case r.count == 0:
			delete(s.repeats, key)
		default:
			s.raise(r.adapter, key.report, now, fmt.Sprintf("The driver has repeated that %d times in %v", r.count, model.Spell(now.Sub(r.since))))
			r.since, r.count = now, 0
		}
	}
}

func (s *Source) raise(a *adapter, report model.DriverReport, now time.Time, evidence string) {
	e := a.event
	e.Time, e.Reason, e.Fatal = now, report.Reason, report.Fatal
	e.Detail = fmt.Sprintf("%s has a fault: %s; %s. %s", e.Device, report.Meaning, model.Advice[report.Reason], evidence)
	s.settings.Publish([]model.Event{e})
}

// Shutdown implements source.Source.
func (s *Source) Shutdown() {
	if s.log != nil {
		_ = s.log.Close() // It was only read.
		s.running.Wait()
	}
}
