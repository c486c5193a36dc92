// Package neighbors finds the switch and port at the far end of each physical
// Ethernet link, by listening to LLDP.
package neighbors

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/lldp"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

const (
	// Whoever is at a link's far end must not decide how many series a backend stores.
	// After maxChanges new neighbors, another counts only if two frames in a row name
	// it, and no sooner than changePause after the last.
	maxChanges  = 4
	changePause = time.Minute
	// framePause bounds the work that a flood of frames can cause.
	framePause = 200 * time.Millisecond
	// retryPause is how soon an interface that was removed is listened on again.
	retryPause = 5 * time.Second
)

// Config is the receiver's `lldp` section.
type Config struct {
	Enabled bool `mapstructure:"enabled"`
}

// Listener gives the frames of one interface, as [lldp.Listener] does.
type Listener interface {
	Next(context.Context) ([]byte, error)
	Close() error
}

// Listen opens a Listener of the running kernel.
func Listen(iface string) (Listener, error) { return lldp.Listen(iface) }

// Source adds neighbors to the links of the devices that the device source has read.
type Source struct {
	listen func(iface string) (Listener, error)
	ears   map[string]*ear
}

// ear listens on one interface, on a goroutine of its own.
type ear struct {
	stop context.CancelFunc
	// listed is the last scrape that had its link.
	listed time.Time

	mu sync.Mutex
	// neighbor is the one that counts, and latest the one of the last frame.
	neighbor, latest model.Neighbor
	changes          int
	changed, expires time.Time
	// err is why it could not begin to listen.
	err error
}

// New returns a Source. If listen is nil, it is not needed.
func New(config Config, listen func(iface string) (Listener, error)) *Source {
	if !config.Enabled {
		listen = nil
	}
	return &Source{listen: listen, ears: map[string]*ear{}}
}

// Name implements source.Source.
func (*Source) Name() string { return "lldp" }

// Needed implements source.Source.
func (s *Source) Needed(source.Enabled) bool { return s.listen != nil }

// Start implements source.Source.
func (*Source) Start(source.Settings) error { return nil }

// Shutdown implements source.Source. Closing a socket takes a lock that hung
// firmware may hold, so it does not wait for that.
func (s *Source) Shutdown() {
	for _, e := range s.ears {
		e.stop()
	}
}

// Collect implements source.Source. It makes no system call, so it never waits.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	for i := range snap.Devices {
		for _, link := range snap.Devices[i].LocalLinks() {
			e := s.earOn(link.Interface)
			e.listed = snap.Time
			var err error
			if link.Neighbor, err = e.heard(snap.Time); isDenied(err) {
				report.Add(model.Problem{
					Message: "LLDP cannot be listened to, so the switches and ports at the far ends of links are missing",
					Remedy:  "give the collector CAP_NET_RAW and AF_PACKET sockets (the package's drop-in cables.conf, or the chart's cables.access), or set lldp.enabled to false", Normal: true,
				})
			} else if err != nil {
				report.Add(model.Problem{
					Message: "LLDP cannot be listened to on an interface, so the far end of its link is missing",
					Remedy:  "none, if the interface is being removed or renamed", Normal: true,
					Subject: []model.Field{{Key: "interface", Value: link.Interface}}, Details: model.ErrorDetails(err),
				})
			}
		}
	}
	for name, e := range s.ears {
		// One scrape that could not read a device must not end its listening.
		if snap.Time.Sub(e.listed) > time.Minute {
			e.stop()
			delete(s.ears, name)
		}
	}
	return report
}

func (s *Source) earOn(iface string) *ear {
	if s.ears[iface] == nil {
		ctx, stop := context.WithCancel(context.Background())
		e := &ear{stop: stop}
		s.ears[iface] = e
		go func() {
			for e.listen(ctx, s.listen, iface) {
				if !source.Sleep(ctx, retryPause) {
					return
				}
			}
		}()
	}
	return s.ears[iface]
}

// listen returns when the interface fails, and reports whether another try can work.
func (e *ear) listen(ctx context.Context, open func(string) (Listener, error), iface string) (retry bool) {
	listener, err := open(iface)
	e.mu.Lock()
	e.err = err
	e.mu.Unlock()
	if err != nil {
		return !isDenied(err)
	}
	defer listener.Close()
	for {
		frame, err := listener.Next(ctx)
		if err != nil {
			return true
		}
		// A neighbor that says goodbye is still the last one that the link had.
		if a, err := lldp.Parse(frame); err == nil && a.Lifetime > 0 {
			e.hear(a, time.Now())
		}
		source.Sleep(ctx, framePause)
	}
}

// isDenied also knows the error with which systemd refuses a family of sockets.
func isDenied(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EAFNOSUPPORT)
}

func (e *ear) hear(a lldp.Announcement, now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	settled := a.Neighbor == e.latest && now.Sub(e.changed) >= changePause
	if e.latest = a.Neighbor; a.Neighbor != e.neighbor && (e.changes < maxChanges || settled) {
		e.neighbor, e.changes, e.changed = a.Neighbor, e.changes+1, now
	}
	if a.Neighbor == e.neighbor {
		e.expires = now.Add(a.Lifetime)
	}
}

func (e *ear) heard(now time.Time) (model.Neighbor, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if now.After(e.expires) {
		return model.Neighbor{}, e.err
	}
	return e.neighbor, e.err
}
