package scrape

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/identity"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/netns"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
)

// node is a host in exclusive mode. Its pods' network namespaces are fakes, each
// with a sysfs tree and a netlink of its own.
type node struct {
	setup
	host *hosttest.Host
	own  *nldevtest.Kernel
	pods []*pod

	// entering lets one thread at a time be in a namespace, which is then inside.
	entering sync.Mutex
	inside   sync.Map
}

type pod struct {
	model.Workload
	tree   *hosttest.Host
	kernel nldevtest.Kernel
	// refusal is the answer to entering the namespace.
	refusal error
	mounts  int
	// onEnter and onLeave run when a thread does.
	onEnter, onLeave func()
}

func (p *pod) Path() string { return p.tree.Root + "/sys" }

func (p *pod) Close() error {
	p.mounts--
	return nil
}

func exclusive(host *hosttest.Host, own *nldevtest.Kernel) *node {
	host.Set("sys/module/ib_core/parameters/netns_mode", "N").Mkdir("sys/class/infiniband")
	n := &node{setup: withNetlink(own), host: host, own: own}
	n.kernel.Netlink = func() (*nldev.Conn, error) {
		if p, ok := n.inside.Load(syscall.Gettid()); ok {
			return p.(*pod).kernel.Dial()
		}
		return own.Dial()
	}
	n.kernel.Namespaces = func() (all []inventory.Namespace, _ error) {
		for i, p := range n.pods {
			all = append(all, inventory.Namespace{
				Inode: uint64(i), PIDs: []int{100 + i},
				Enter: func(call func() error) error { return n.enter(p, call) },
				MountSysfs: func() (inventory.Mount, error) {
					p.mounts++
					return p, nil
				},
			})
		}
		return all, nil
	}
	return n
}

func (n *node) enter(p *pod, call func() error) error {
	if p.refusal != nil {
		return p.refusal
	}
	n.entering.Lock()
	defer n.entering.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	n.inside.Store(syscall.Gettid(), p)
	defer n.inside.Delete(syscall.Gettid())
	if p.onEnter != nil {
		p.onEnter()
		defer p.onLeave()
	}
	return call()
}

func (n *node) addPod(t *testing.T) *pod {
	t.Helper()
	uid := fmt.Sprintf("%08d-1111-1111-1111-111111111111", len(n.pods))
	n.host.Process(100+len(n.pods), "/kubepods/pod"+uid)
	p := &pod{Workload: model.PodWorkload(uid), tree: hosttest.New(t)}
	p.tree.Mkdir("sys/class/infiniband")
	n.pods = append(n.pods, p)
	return p
}

// plug adds the device rxe0 to the host.
func (n *node) plug() *hosttest.Device {
	d := n.host.Device("rxe0")
	d.Port(1).Set("hw_counters/sent_pkts", "0")
	n.own.Devices = []nldevtest.Device{kernelDevice(0, "rxe0")}
	return d
}

// move gives rxe0 to a pod, or to the host if that is nil.
func (n *node) move(t *testing.T, d *hosttest.Device, to *pod) {
	t.Helper()
	kernel, root := n.own, n.host.Root
	if to != nil {
		kernel, root = &to.kernel, to.tree.Root
	}
	n.own.Devices = nil
	for _, p := range n.pods {
		p.kernel.Devices = nil
	}
	kernel.Devices = []nldevtest.Device{kernelDevice(0, "rxe0")}
	path := filepath.Join(root, "sys/class/infiniband/rxe0")
	require.NoError(t, os.Rename(d.Path, path))
	d.Path = path
}

func TestDeviceIsFollowedIntoAPodAndBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := exclusive(hosttest.New(t), &nldevtest.Kernel{})
		d, _, tenant := n.plug(), n.addPod(t), n.addPod(t)
		r := newRig(t, n.host, n.setup)
		for _, owner := range []*pod{nil, tenant, tenant, nil} {
			want := model.Host
			if owner != nil {
				want = owner.Workload
			}
			if before := r.collect().Devices[0].Owner; before != want {
				n.move(t, d, owner)
			}
			snap := r.collect()
			require.Len(t, snap.Devices, 1)
			assert.Equal(t, want, snap.Devices[0].Owner)
			assert.True(t, snap.Devices[0].Ports[0].State.Valid)
			assert.Contains(t, snap.Sources, model.SourceStatus{Name: model.SourceNamespaces, Up: true})
			assert.Equal(t, owner != nil, tenant.mounts == 1)
			synctest.Wait()
			assert.Zero(t, tenant.kernel.Open(), "a socket would keep the namespace alive")
		}
		assert.Empty(t, r.takeEvents())
		assert.Empty(t, r.logs.All())
	})
}

func TestEachOwnerCountsOnlyItsOwnTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := exclusive(hosttest.New(t), &nldevtest.Kernel{})
		d, tenant := n.plug(), n.addPod(t)
		r := newRig(t, n.host, n.setup)
		// increase adds up each owner's series as Prometheus would.
		increase, last := map[model.Workload]int64{}, map[model.Workload]model.Total{}
		sent := int64(1000)
		send := func(packets int64) {
			sent += packets
			d.Set("ports/1/hw_counters/sent_pkts", strconv.FormatInt(sent, 10))
			got := r.collect().Devices[0]
			assert.Equal(t, sent, values(got)["sent_pkts"], "the kernel's counter stays raw")
			total := got.Ports[0].Traffic[model.PacketsSent].Value
			if before := last[got.Owner]; total.Start.Equal(before.Start) {
				increase[got.Owner] += total.Value - before.Value
			} else {
				assert.Zero(t, total.Value)
			}
			last[got.Owner] = total
		}
		send(0)
		send(10)
		n.move(t, d, tenant)
		send(0)
		send(200)
		r = newRig(t, n.host, n.setup) // The collector restarts.
		send(0)
		send(300)
		n.move(t, d, nil)
		send(0)
		send(1)

		tenant.refusal = netns.ErrNeedsSysAdmin
		n.move(t, d, tenant)
		require.Empty(t, r.collect().Devices)
		n.move(t, d, nil)
		send(5000) // These were sent in a pod that we could not see.
		assert.Equal(t, map[model.Workload]int64{model.Host: 11, tenant.Workload: 500}, increase)
	})
}

func TestNamespaceThatFailsRemovesNoDevice(t *testing.T) {
	for _, failure := range []error{syscall.EMFILE, netns.ErrNeedsSysAdmin} {
		synctest.Test(t, func(t *testing.T) {
			n := exclusive(hosttest.New(t), &nldevtest.Kernel{})
			d, forbidden, tenant := n.plug(), n.addPod(t), n.addPod(t)
			forbidden.refusal = netns.ErrNeedsSysAdmin
			n.move(t, d, tenant)
			r := newRig(t, n.host, n.setup)
			require.True(t, r.collect().Complete)

			tenant.refusal = failure
			for range 10 {
				snap := r.collect()
				assert.False(t, snap.Complete)
				assert.Contains(t, snap.Sources, model.SourceStatus{Name: model.SourceNamespaces})
			}
			assert.Equal(t, errors.Is(failure, syscall.EMFILE), r.logs.FilterMessageSnippet("could not be searched").Len() == 1)
			tenant.refusal = nil
			time.Sleep(time.Minute)
			assert.Len(t, r.collect().Devices, 1)
			assert.Empty(t, r.takeEvents())
		})
	}
}

func TestDeviceHasTimeToComeBackFromAPodAtAnyInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := exclusive(hosttest.New(t), &nldevtest.Kernel{})
		d, tenant := n.plug(), n.addPod(t)
		n.move(t, d, tenant)
		r := newRig(t, n.host, n.setup)
		r.collect()
		tenant.refusal = netns.ErrGone
		for range identity.TransitTime / time.Second {
			time.Sleep(time.Second)
			require.Empty(t, r.collectWithin(time.Second).Devices)
		}
		assert.Empty(t, r.takeEvents())
		assert.Zero(t, tenant.mounts)
		r.collect()
		assert.Equal(t, []string{"rdma.device.removed rxe0 " + tenant.String()}, r.takeEvents())
	})
}

func TestPodsGIDsAreReadInsideItsNamespace(t *testing.T) {
	n := exclusive(hosttest.New(t), &nldevtest.Kernel{})
	d, tenant := n.plug(), n.addPod(t)
	n.move(t, d, tenant)
	tenant.onEnter = func() { d.Set("ports/1/gids/0", "::ffff:10.0.0.7") }
	tenant.onLeave = func() { d.Set("ports/1/gids/0", "::") }
	gids := newRig(t, n.host, n.setup).collect().Devices[0].Ports[0].GIDs
	assert.True(t, slices.Contains(gids, netip.MustParseAddr("::ffff:10.0.0.7")), gids)
}

func TestDeviceThatMovesDuringTheScrapeIsListedOnce(t *testing.T) {
	n := exclusive(hosttest.New(t), &nldevtest.Kernel{})
	d, tenant := n.plug(), n.addPod(t)
	tenant.tree.Link("sys/class/infiniband/rxe0", d.Dir)
	tenant.kernel.Devices = n.own.Devices
	assert.Len(t, newRig(t, n.host, n.setup).collect().Devices, 1)
}
