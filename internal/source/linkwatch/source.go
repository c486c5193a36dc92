// Package linkwatch asks for a look at a port as soon as the kernel says that one of
// its network interfaces has changed. It adds nothing to a snapshot itself.
//
// That covers RoCE, and InfiniBand ports that have an IPoIB interface. Any other
// change is found by the next scrape.
package linkwatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/rtnl"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// Listener gives the names of the interfaces that change, as [rtnl.Listener] does.
type Listener interface {
	Next() ([]string, error)
	Close() error
}

// Listen opens the running kernel's Listener.
func Listen() (Listener, error) { return rtnl.Listen() }

// Source listens from the first scrape that finds a port with an interface.
type Source struct {
	listen   func() (Listener, error)
	wake     func()
	listener Listener
	running  sync.WaitGroup

	// ports has the ports of each interface in the last snapshot.
	ports atomic.Pointer[map[string][]model.PortRef]
	// ended is set when the listener has failed.
	ended atomic.Bool
}

// New returns a Source. If listen is nil, it is not needed.
func New(listen func() (Listener, error)) *Source {
	return &Source{listen: listen}
}

// Name implements source.Source.
func (*Source) Name() string { return "linkwatch" }

// Needed implements source.Source.
func (s *Source) Needed(enabled source.Enabled) bool { return s.listen != nil && enabled.Verdicts() }

// Start implements source.Source.
func (s *Source) Start(settings source.Settings) error {
	s.wake = settings.Wake
	return nil
}

// Collect implements source.Source.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	ports := portsByInterface(snap)
	s.ports.Store(&ports)
	if s.ended.Swap(false) {
		s.Shutdown()
	}
	if s.listener != nil || len(ports) == 0 {
		return report
	}
	listener, err := s.listen()
	if err != nil {
		report.Add(model.Problem{
			Message: "Changes to links cannot be listened for, so they are found only by the next scrape",
			Remedy:  "allow AF_NETLINK sockets in the collector's security profile", Details: model.ErrorDetails(err), Normal: true,
		})
		return report
	}
	s.listener = listener
	s.running.Go(func() { s.follow(listener) })
	return report
}

func portsByInterface(snap *model.Snapshot) map[string][]model.PortRef {
	ports := map[string][]model.PortRef{}
	for i := range snap.Devices {
		d := &snap.Devices[i]
		for j := range d.Ports {
			p := &d.Ports[j]
			// A function whose parent is in view gets its verdicts from that parent.
			if d.Parent != "" || d.Owner != model.Host || p.Interface == "" || p.Role == model.Representor {
				continue
			}
			ref := model.PortRef{Device: d.Key, Port: p.Number}
			ports[p.Interface] = append(ports[p.Interface], ref)
			for _, link := range p.Links {
				if link.Interface != "" && link.Interface != p.Interface {
					ports[link.Interface] = append(ports[link.Interface], ref)
				}
			}
		}
	}
	return ports
}

func (s *Source) follow(listener Listener) {
	for {
		names, err := listener.Next()
		ports := *s.ports.Load()
		if errors.Is(err, rtnl.ErrOverrun) {
			names = slices.Collect(maps.Keys(ports))
		} else if err != nil {
			s.ended.Store(true)
			return
		}
		for _, name := range names {
			if ports[name] != nil {
				s.wake()
			}
		}
	}
}

// Shutdown implements source.Source.
func (s *Source) Shutdown() {
	if s.listener != nil {
		_ = s.listener.Close() // Nothing has been written to it.
		s.running.Wait()
		s.listener = nil
		s.ended.Store(false)
	}
}
