// Package optics reads the optic or cable in each physical Ethernet port.
//
// A module answers slowly, and the kernel holds the lock for all network
// configuration meanwhile. So modules are read between two scrapes, one request at a
// time, and a scrape only takes the latest values.
package optics

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/transceiver"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

const (
	period = time.Minute
	// restPeriod is how long a module is left alone after it was slow, was absent from
	// a port that is still down, or had its light refused. Each try can write to the kernel's log.
	restPeriod = 10 * time.Minute
	// slowRequest is many times what a healthy module takes.
	slowRequest = time.Second
)

var errSlow = errors.New("the module answers too slowly")

// Config is the receiver's `optics` section.
type Config struct {
	Enabled bool `mapstructure:"enabled"`
}

// ReadModule returns bytes of the memory of an interface's module.
type ReadModule func(iface string, page uint8, offset, length int) ([]byte, error)

// Source adds modules to the links of the devices that the device source has read.
type Source struct {
	readModule ReadModule
	stopped    context.Context
	stop       context.CancelFunc

	mu      sync.Mutex
	modules map[moduleKey]*module
	// busy says that a goroutine is reading modules.
	busy bool
}

type moduleKey struct {
	device model.DeviceID
	iface  string
}

type module struct {
	model.Module
	// listed is the last scrape that had its link. Its last read began at tried, and
	// has ended with err.
	listed, tried time.Time
	err           error
	// wasUp says that its link was up when it was last due, and refused that the driver refuses some of its pages.
	wasUp, refused bool
	// reader belongs to the goroutine that reads modules.
	reader transceiver.Reader
}

// New returns a Source. If readModule is nil, it is not needed.
func New(config Config, readModule ReadModule) *Source {
	if !config.Enabled {
		readModule = nil
	}
	return &Source{readModule: readModule, modules: map[moduleKey]*module{}}
}

// Name implements source.Source.
func (*Source) Name() string { return "optics" }

// Needed implements source.Source.
func (s *Source) Needed(source.Enabled) bool { return s.readModule != nil }

// Start implements source.Source.
func (s *Source) Start(source.Settings) error {
	s.stopped, s.stop = context.WithCancel(context.Background())
	return nil
}

// Shutdown implements source.Source.
func (s *Source) Shutdown() { s.stop() }

// Collect implements source.Source. It never waits for a module.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var due []moduleKey
	for i := range snap.Devices {
		d := &snap.Devices[i]
		for p, link := range d.LocalLinks() {
			key := moduleKey{d.ID, link.Interface}
			m := cmp.Or(s.modules[key], &module{})
			m.addTo(link)
			s.modules[key], m.listed = m, snap.Time
			up := p.IsUp(link)
			if d.Answering && !s.busy && m.isDue(snap.Time, up) {
				due = append(due, key)
				m.wasUp = up
			}
			report.Problems = append(report.Problems, m.problems(link.Interface, up)...)
		}
	}
	maps.DeleteFunc(s.modules, func(_ moduleKey, m *module) bool { return snap.Time.Sub(m.listed) >= restPeriod })
	if due != nil {
		s.busy = true
		go s.read(due)
	}
	return report
}

func (m *module) isDue(now time.Time, up bool) bool {
	switch {
	case errors.Is(m.err, errSlow), errors.Is(m.err, errors.ErrUnsupported), m.err != nil && !up, m.refused && m.Lanes == nil:
		return now.Sub(m.tried) >= restPeriod
	case m.wasUp && !up:
		return true // The light may tell why the link has fallen.
	default:
		return now.Sub(m.tried) >= period
	}
}

// addTo keeps the temperature that the adapter's own sensor gives, if the module has given none.
func (m *module) addTo(link *model.Link) {
	// A read follows a scrape, so values age only while scrapes pass without one.
	if m.ModuleIdentity == (model.ModuleIdentity{}) || m.listed.Sub(m.tried) >= restPeriod {
		return
	}
	sensor := link.Module
	link.Module = m.Module
	if !m.Temperature.Valid {
		link.Module.Temperature, link.Module.TemperatureLimits = sensor.Temperature, sensor.TemperatureLimits
	}
}

func (m *module) problems(iface string, up bool) []model.Problem {
	switch {
	case errors.Is(m.err, fs.ErrPermission):
		return []model.Problem{{
			Message: "Optics cannot be read, so their serial numbers and light levels are missing",
			Remedy:  "give the collector CAP_NET_ADMIN (the package's drop-in cables.conf, or the chart's cables.access), or set optics.enabled to false", Normal: true,
		}}
	case m.err == nil && m.refused:
		return []model.Problem{{
			Message: "A driver gives only a part of a module's memory, so the module's light or its limits are missing",
			Remedy:  "compare with `ethtool -m`; a later driver may give the rest", Normal: true,
			Subject: []model.Field{{Key: "interface", Value: iface}},
		}}
	// An empty cage gives an error too, and many interfaces have no cage.
	case m.err == nil || errors.Is(m.err, errors.ErrUnsupported) || !up && !errors.Is(m.err, errSlow):
		return nil
	default:
		return []model.Problem{{
			Message: "A module cannot be read, so its values are left out",
			Remedy:  "compare with `ethtool -m`; a port that has no pluggable module always says this", Normal: true,
			Subject: []model.Field{{Key: "interface", Value: iface}}, Details: model.ErrorDetails(m.err),
		}}
	}
}

func (s *Source) read(keys []moduleKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		m := s.modules[key]
		if m == nil {
			continue
		}
		m.tried = time.Now()
		s.mu.Unlock()
		values, err := m.reader.Read(s.memoryOf(key.iface))
		s.mu.Lock()
		m.Module, m.err, m.refused = values, err, m.reader.Refused()
	}
	s.busy = false
}

// memoryOf gives up on a module after one slow request.
func (s *Source) memoryOf(iface string) transceiver.Memory {
	return func(page uint8, offset, length int) ([]byte, error) {
		if err := s.stopped.Err(); err != nil {
			return nil, err
		}
		began := time.Now()
		data, err := s.readModule(iface, page, offset, length)
		if time.Since(began) >= slowRequest {
			return nil, errSlow
		}
		return data, err
	}
}
