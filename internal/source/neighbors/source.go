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
	listen  func(iface string) (Listener, error)
	watches map[string]*watch
}

// watch listens on one interface, on a goroutine of its own.
type watch struct {
	stop context.CancelFunc
	// listed is the last scrape that had its link.
	listed time.Time

	mu sync.Mutex
	// neighbor is the one that counts, and latest the one of the last frame.
	neighbor, latest model.Neighbor
	changes          int
	changed, expires time.Time
	// role is the greatest that a frame has stated, until that frame expires.
	role        lldp.Role
	roleExpires time.Time
	// err is why it could not begin to listen.
	err error
}

// New returns a Source. If listen is nil, it is not needed.
func New(config Config, listen func(iface string) (Listener, error)) *Source {
	if !config.Enabled {
		listen = nil
	}
	return &Source{listen: listen, watches: map[string]*watch{}}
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
	for _, w := range s.watches {
		w.stop()
	}
}

// Collect implements source.Source. It makes no system call, so it never waits.
func (s *Source) Collect(_ context.Context, snap *model.Snapshot) (report source.Report) {
	for i := range snap.Devices {
		for _, link := range snap.Devices[i].LocalLinks() {
			w := s.watchOn(link.Interface)
			w.listed = snap.Time
			var err error
			link.Neighbor, err = w.current(snap.Time)
			if isDenied(err) {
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
	for name, w := range s.watches {
		// One scrape that could not read a device must not end its listening.
		if snap.Time.Sub(w.listed) > time.Minute {
			w.stop()
			delete(s.watches, name)
		}
	}
	return report
}

func (s *Source) watchOn(iface string) *watch {
	if s.watches[iface] == nil {
		ctx, stop := context.WithCancel(context.Background())
		w := &watch{stop: stop}
		s.watches[iface] = w
		go func() {
			for w.listen(ctx, s.listen, iface) {
				if !source.Sleep(ctx, retryPause) {
					return
				}
			}
		}()
	}
	return s.watches[iface]
}

// listen returns when the interface fails, and reports whether another try can work.
func (w *watch) listen(ctx context.Context, open func(string) (Listener, error), iface string) (retry bool) {
	listener, err := open(iface)
	w.mu.Lock()
	w.err = err
	w.mu.Unlock()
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
			w.receive(a, time.Now())
		}
		source.Sleep(ctx, framePause)
	}
}

// isDenied also knows the error with which systemd refuses a family of sockets.
func isDenied(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EAFNOSUPPORT)
}

func (w *watch) receive(a lldp.Announcement, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Some switches flood the frames of other hosts.
	if a.Role < w.role && now.Before(w.roleExpires) {
		return
	}
	w.role, w.roleExpires = a.Role, now.Add(a.Lifetime)
	settled := a.Neighbor == w.latest && now.Sub(w.changed) >= changePause
	w.latest = a.Neighbor
	if a.Neighbor != w.neighbor && (w.changes < maxChanges || settled) {
		w.neighbor, w.changes, w.changed = a.Neighbor, w.changes+1, now
	}
	if a.Neighbor == w.neighbor {
		w.expires = now.Add(a.Lifetime)
	}
}

func (w *watch) current(now time.Time) (model.Neighbor, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.After(w.expires) {
		return model.Neighbor{}, w.err
	}
	return w.neighbor, w.err
}
