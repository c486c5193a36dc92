package collect

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/device"
	"github.com/otel-rdma/rdmareceiver/internal/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

// roce gives a device Ethernet ports, and returns it as netlink shows it.
func roce(d *hosttest.Device, name string, ports int) nldevtest.Device {
	shown := kernelDevice(0, name, outOfBuffer)
	for n := 1; n <= ports; n++ {
		port := shown.Ports[1]
		port.Interface = "eth" + strconv.Itoa(n)
		shown.Ports[n] = port
		d.Port(n).Set("link_layer", "Ethernet").Set("gid_attrs/ndevs/0", port.Interface)
	}
	return shown
}

// An ethtool call that hangs holds the kernel's network lock, which some
// drivers need to tell a port's state.
func TestEthtoolCallThatHangsCostsNoCounter(t *testing.T) {
	for _, ports := range []int{1, 2} {
		for _, stateNeedsLock := range []bool{false, true} {
			t.Run(fmt.Sprint(ports, stateNeedsLock), func(t *testing.T) {
				t.Parallel()
				host := hosttest.New(t)
				var locked atomic.Bool
				lock := make(chan struct{})
				defer close(lock)
				kernel := &nldevtest.Kernel{
					Devices: []nldevtest.Device{roce(host.Device("roce0"), "roce0", ports)},
					Intercept: func(r nldevtest.Request) syscall.Errno {
						if r.Method == nldevtest.PortState && stateNeedsLock && locked.Load() {
							<-lock
						}
						return 0
					},
				}
				opts := everything(host)
				opts.Wants.Ethtool.Enabled = true
				r := newRig(t, opts, kernel, ample)
				r.host.view.Ethtool = device.NewPool(func() (*ethtool.Client, error) {
					locked.Store(true)
					<-lock
					return nil, syscall.EIO
				})
				for i := range int64(5) {
					snap := r.collectWithin(2 * time.Second)
					d := snap.Devices[0]
					assert.Contains(t, values(d), outOfBuffer.Name)
					assert.Greater(t, d.ReadErrors.Value, i)
					if !stateNeedsLock {
						assert.True(t, d.Ports[ports-1].State.Valid)
					}
					if !stateNeedsLock || i != 1 { // The scrape in which the state hangs does not get as far.
						assert.Contains(t, snap.Sources, snapshot.Source{Name: snapshot.SourceEthtool})
					}
				}
			})
		}
	}
}

func TestEthtoolOfVirtualFunctionsIsOptIn(t *testing.T) {
	for _, wanted := range []bool{false, true} {
		host := hosttest.New(t)
		function := roce(host.MLX5("parent").VirtualFunction("function"), "function", 1)
		opts := everything(host)
		opts.Wants.Ethtool = ethtool.Config{Enabled: true, VirtualFunctions: wanted}
		r := newRig(t, opts, &nldevtest.Kernel{Devices: []nldevtest.Device{function}}, ample)
		asked := false
		r.host.view.Ethtool = device.NewPool(func() (*ethtool.Client, error) {
			asked = true
			return nil, syscall.EIO
		})
		r.collect()
		assert.Equal(t, wanted, asked)
	}
}

func TestRepresentorsAreNotTakenForPortsWhileQueriesHang(t *testing.T) {
	for _, healthy := range []int{0, 1} {
		t.Run(fmt.Sprint(healthy, " healthy scrapes"), func(t *testing.T) {
			t.Parallel()
			host := hosttest.New(t)
			d := host.MLX5("mlx5_0")
			d.Set("hw_counters/out_of_buffer", "1") // Only in switchdev mode.
			var hanging atomic.Bool
			firmware := make(chan struct{})
			defer close(firmware)
			r := newRig(t, everything(host), &nldevtest.Kernel{
				Devices: []nldevtest.Device{roce(d, "mlx5_0", 3)},
				Intercept: func(r nldevtest.Request) syscall.Errno {
					if r.Method == nldevtest.PortState && hanging.Load() {
						<-firmware
					}
					return 0
				},
			}, ample)
			for range healthy {
				r.collect()
			}
			hanging.Store(true)
			for range 4 {
				assert.Len(t, r.collectWithin(2 * time.Second).Devices[0].Ports, healthy)
			}
		})
	}
}

func TestGIDBeyondAGapShowsWhenFilesAreListedAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		port := host.Device("roce0").Port(1).Set("gids/0", "::ffff:10.0.0.1").Set("gids/20", "::")
		r := newRig(t, everything(host), nil, ample)
		r.collect()
		port.Set("gids/20", "::ffff:10.0.0.2")
		time.Sleep(10 * time.Minute)
		assert.Len(t, r.collect().Devices[0].Ports[0].GIDs, 2)
	})
}
