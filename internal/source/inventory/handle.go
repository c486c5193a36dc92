package inventory

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/netns"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Handle is how one scrape reaches one device. It never changes, so a read that
// outlasts its scrape can go on using it.
type Handle struct {
	*View
	// Name is the device's name as the kernel spells it.
	Name string
	ID   model.DeviceID
	Placement
	// Index is valid if netlink shows the device.
	Index model.Optional[nldev.Index]

	owner model.Workload
}

// Placement is where a device sits among the others.
type Placement struct {
	sysfs.Location
	// GUID and Board say which piece of hardware it is. Either may be empty.
	GUID, Board string
	// Parent is the device that serves the physical function of a virtual function
	// or sub-device, if that is on the host.
	// ParentIsRead says that the device filter lets it through.
	Parent       string
	ParentIsRead bool
}

// Dir returns the device's directory in its Tree.
func (h *Handle) Dir() string {
	return sysfs.ClassDir + "/" + h.Name
}

// Vanished reports whether the device has left since it was listed. The reads of
// a device that is on its way to a pod fail through no fault.
func (h *Handle) Vanished() bool {
	return h.gone.Load() || !h.Tree.Has(h.Name, h.ID)
}

// View is one network namespace, as one scrape sees it.
type View struct {
	Tree *sysfs.Tree
	// Host is the host's own tree, which alone shows the physical function of a
	// virtual function that is in a pod.
	Host *sysfs.Tree
	// Netlink and Ethtool are nil where they are not to be used.
	Netlink *Pool[*nldev.Conn]
	Ethtool *Pool[ethtool.Socket]

	// enter is nil for our own namespace.
	enter func(func() error) error
	gone  atomic.Bool
}

// newView returns a View whose sockets are closed when ctx ends. An open socket
// would keep a deleted pod's devices from returning to the host, and a netlink
// socket would keep ib_core from being unloaded.
func (s *Source) newView(ctx context.Context, enter func(func() error) error) *View {
	v := &View{Tree: s.tree, Host: s.tree, enter: enter}
	if s.kernel.Netlink != nil {
		v.Netlink = poolIn(ctx, v, s.dialNetlink)
	}
	if s.kernel.Ethtool != nil {
		v.Ethtool = poolIn(ctx, v, s.kernel.Ethtool)
	}
	return v
}

// dialNetlink looks at ib_core just before each socket, which would load it again.
func (s *Source) dialNetlink() (*nldev.Conn, error) {
	if !s.tree.CoreInUse() {
		return nil, errCoreUnused
	}
	return s.kernel.Netlink()
}

func poolIn[S io.Closer](ctx context.Context, v *View, dial func() (S, error)) *Pool[S] {
	pool := NewPool(func() (S, error) { return Inside(v, dial) })
	context.AfterFunc(ctx, pool.Close)
	return pool
}

// Inside calls read on a thread in the view's namespace.
func Inside[T any](v *View, read func() (T, error)) (value T, err error) {
	if v.enter == nil {
		return read()
	}
	err = v.enter(func() (err error) {
		value, err = read()
		return err
	})
	if errors.Is(err, netns.ErrGone) {
		v.gone.Store(true)
	}
	return value, err
}

// listIndices returns netlink's index of each device that the view shows.
func (v *View) listIndices() (map[string]nldev.Index, error) {
	devices, err := Ask(v.Netlink, (*nldev.Conn).Devices)
	if err != nil {
		return nil, err
	}
	indices := make(map[string]nldev.Index, len(devices))
	for _, d := range devices {
		indices[d.Name] = d.Index
	}
	return indices, nil
}

// handles joins what sysfs and netlink list.
func (v *View) handles(entries []sysfs.Entry, indices map[string]nldev.Index, owner model.Workload) []Handle {
	handles := make([]Handle, 0, len(entries))
	for _, e := range entries {
		if e.Err == nil {
			index, ok := indices[e.Name]
			handles = append(handles, Handle{View: v, Name: e.Name, ID: e.ID, Index: model.Optional[nldev.Index]{Value: index, Valid: ok}, owner: owner})
		}
	}
	return handles
}
