// Package topology finds the switch and port at the far end of each physical InfiniBand
// link, in a file that has the output of ibnetdiscover.
//
// That file is usually on a network file system, which can hang. So each scrape only
// starts a look at it on another goroutine, and takes what the last one found.
package topology

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// patience is how long a read may take before that is a problem.
const patience = 10 * time.Second

// Config is the receiver's `infiniband` section.
type Config struct {
	// TopologyFile has the output of ibnetdiscover, with or without -p. If it is empty, none is read.
	TopologyFile string `mapstructure:"topology_file"`
}

// Source adds neighbors to the links of the devices that the device source has read.
type Source struct {
	path    string
	refresh func(path string, wanted []model.GUID, last *reading) *reading
	wake    func()

	mu     sync.Mutex
	latest *reading
	// began is when the read that is running began. It is zero if none is.
	began time.Time
}

// New returns a Source.
func New(config Config) *Source {
	return &Source{path: config.TopologyFile, refresh: refresh, latest: &reading{}}
}

// Name implements source.Source.
func (*Source) Name() string { return "topology" }

// Needed implements source.Source.
func (s *Source) Needed(source.Enabled) bool { return s.path != "" }

// Start implements source.Source.
func (s *Source) Start(settings source.Settings) error {
	s.wake = settings.Wake
	return nil
}

// Shutdown implements source.Source. A read that is running ends by itself.
func (*Source) Shutdown() {}

// Collect implements source.Source. It makes no system call, so it never waits.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	ports := portsOf(snap)
	if len(ports) == 0 {
		return report
	}
	r, err := s.poll(ports, snap.Time)
	if err != nil {
		report.Add(fileProblem(s.path, err))
	}
	for _, p := range ports {
		p.Links[0].Neighbor = r.known[p.GUID()]
		if err == nil && p.State.Value.IsActive() && r.lacks(p.GUID()) {
			report.Add(unlistedProblem(p))
		}
	}
	return report
}

// poll returns the latest reading, and starts the next unless one is running.
func (s *Source) poll(ports []port, now time.Time) (*reading, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.began.IsZero():
		s.began = now
		wanted := make([]model.GUID, len(ports))
		for i, p := range ports {
			wanted[i] = p.GUID()
		}
		go s.update(wanted, s.latest)
	case now.Sub(s.began) >= patience:
		return s.latest, errHung
	}
	return s.latest, s.latest.err
}

func (s *Source) update(wanted []model.GUID, last *reading) {
	r := s.refresh(s.path, wanted, last)
	s.mu.Lock()
	s.latest, s.began = r, time.Time{}
	s.mu.Unlock()
	if !maps.Equal(r.known, last.known) {
		s.wake()
	}
}

// port is an InfiniBand port with a cable of its own.
type port struct {
	device string
	*model.Port
}

// portsOf leaves out virtual functions, which ibnetdiscover does not list.
func portsOf(snap *model.Snapshot) (ports []port) {
	for i := range snap.Devices {
		d := &snap.Devices[i]
		for j := range d.Ports {
			p := &d.Ports[j]
			if d.Kind == model.PhysicalFunction && p.Role != model.Representor && p.GUID() != 0 && len(p.Links) > 0 {
				ports = append(ports, port{d.Name, p})
			}
		}
	}
	return ports
}
