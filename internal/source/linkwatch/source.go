// Package linkwatch brings the next scrape forward when the kernel says that a port's
// network interface has changed. It adds nothing to a snapshot itself.
//
// That covers RoCE, and InfiniBand ports that have an IPoIB interface. Any other
// change is found by the next scrape.
package linkwatch

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/rtnl"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// anyInterface is the subject of changes that were lost. Tenants can cause those by
// starting pods, so they must not use up the early scrapes of a real interface.
const anyInterface = ""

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
	wake     func(iface string)
	listener Listener
	running  sync.WaitGroup

	// watched has the interfaces of the ports in the last snapshot.
	watched atomic.Pointer[map[string]bool]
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
func (s *Source) Needed(source.Enabled) bool { return s.listen != nil }

// Start implements source.Source.
func (s *Source) Start(settings source.Settings) error {
	s.wake = settings.WakeFor
	return nil
}

// Collect implements source.Source.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	watched := interfacesOf(snap)
	s.watched.Store(&watched)
	if s.ended.Swap(false) {
		s.Shutdown()
	}
	if s.listener != nil || len(watched) == 0 {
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

// interfacesOf leaves out the interfaces that tenants control. A function whose parent
// is in view gets its verdicts from that parent.
func interfacesOf(snap *model.Snapshot) map[string]bool {
	watched := map[string]bool{}
	for i := range snap.Devices {
		d := &snap.Devices[i]
		for j := range d.Ports {
			p := &d.Ports[j]
			if d.Parent != "" || d.Owner != model.Host || p.Interface == "" || p.Role == model.Representor {
				continue
			}
			watched[p.Interface] = true
			for _, link := range p.Links {
				if link.Interface != "" {
					watched[link.Interface] = true
				}
			}
		}
	}
	return watched
}

func (s *Source) follow(listener Listener) {
	for {
		names, err := listener.Next()
		switch {
		case errors.Is(err, rtnl.ErrOverrun):
			s.wake(anyInterface)
		case err != nil:
			s.ended.Store(true)
			return
		}
		watched := *s.watched.Load()
		for _, name := range names {
			if watched[name] {
				s.wake(name)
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
