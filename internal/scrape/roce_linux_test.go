package scrape

import (
	"context"
	"encoding/binary"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/model"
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

// adapter is the ethtool side of an mlx5 adapter. As on a real one, a failure of
// the firmware gives the previous values and no error.
type adapter struct {
	calls atomic.Int64
	// onCall runs when values are asked for.
	onCall func()
}

func (a *adapter) open() (ethtool.Socket, error) { return a, nil }

func (*adapter) Close() error { return nil }

func (a *adapter) Info(string) (string, int, error) {
	a.calls.Add(1)
	return "mlx5_core", 1, nil
}

func (*adapter) Names(string, int) ([]byte, error) {
	return append([]byte("rx_prio3_pause"), make([]byte, 18)...), nil
}

func (a *adapter) Values(string, int) ([]byte, error) {
	if a.onCall != nil {
		a.onCall()
	}
	return binary.NativeEndian.AppendUint64(nil, 5), nil
}

func withEthtool(kernel *nldevtest.Kernel, a *adapter) setup {
	s := withNetlink(kernel)
	s.kernel.Ethtool = a.open
	return s
}

// An ethtool call that hangs holds the kernel's network lock, which some
// drivers need to tell a port's state.
func TestEthtoolCallThatHangsCostsNoCounter(t *testing.T) {
	for _, ports := range []int{1, 2} {
		for _, stateNeedsLock := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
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
				a := &adapter{onCall: func() {
					locked.Store(true)
					<-lock
				}}
				r := newRig(t, host, withEthtool(kernel, a))
				for i := range int64(5) {
					snap := r.collect()
					d := snap.Devices[0]
					assert.Contains(t, values(d), outOfBuffer.Name)
					assert.Greater(t, d.ReadErrors.Value, i)
					assert.Equal(t, !stateNeedsLock || i == 0, d.Ports[ports-1].State.Valid)
					assert.Contains(t, snap.Sources, model.SourceStatus{Name: model.SourceEthtool})
				}
				assert.EqualValues(t, 1, a.calls.Load())
			})
		}
	}
}

func TestNoEthtoolCallOnAnAdapterThatDoesNotAnswer(t *testing.T) {
	for _, method := range []nldevtest.Method{nldevtest.PortState, nldevtest.PortCounters} {
		for _, hangs := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				host := hosttest.New(t)
				d := host.Device("roce0")
				var failing atomic.Bool
				firmware := make(chan struct{})
				kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{roce(d, "roce0", 1)}, Intercept: func(r nldevtest.Request) syscall.Errno {
					if r.Method != method || !failing.Load() {
						return 0
					}
					if hangs {
						<-firmware
					}
					return syscall.EIO
				}}
				d.Remove("ports/1/state").Remove("ports/1/phys_state") // They would fail like the request.
				a := &adapter{}
				r := newRig(t, host, withEthtool(kernel, a))
				require.Len(t, r.collect().Devices[0].Ports[0].Ethernet, 1)

				failing.Store(true)
				first := r.collect().Devices[0].Ports[0]
				if !hangs {
					assert.Empty(t, first.Ethernet, "the values may be old ones")
				}
				before := a.calls.Load()
				for range 10 {
					assert.Empty(t, r.collect().Devices[0].Ports[0].Ethernet)
				}
				assert.Equal(t, before, a.calls.Load())

				failing.Store(false)
				close(firmware)
				time.Sleep(5 * time.Minute)
				r.collect()
				assert.Len(t, r.collect().Devices[0].Ports[0].Ethernet, 1)
			})
		}
	}
}

func TestEthtoolOfVirtualFunctionsIsOptIn(t *testing.T) {
	for _, wanted := range []bool{false, true} {
		host := hosttest.New(t)
		function := roce(host.MLX5("parent").VirtualFunction("function"), "function", 1)
		a := &adapter{}
		s := withEthtool(&nldevtest.Kernel{Devices: []nldevtest.Device{function}}, a)
		s.options.Ethtool.VirtualFunctions = wanted
		got := newRig(t, host, s).collect().Devices[0]
		assert.Equal(t, wanted, a.calls.Load() > 0)
		assert.Empty(t, got.Ports[0].Ethernet, "pauses are the parent's to report")
	}
}

func TestRepresentorsAreNotTakenForPortsWhileQueriesHang(t *testing.T) {
	for _, healthy := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			host := hosttest.New(t)
			d := host.MLX5("mlx5_0")
			d.Set("hw_counters/out_of_buffer", "1") // Only in switchdev mode.
			var hanging atomic.Bool
			firmware := make(chan struct{})
			defer close(firmware)
			r := newRig(t, host, withNetlink(&nldevtest.Kernel{
				Devices: []nldevtest.Device{roce(d, "mlx5_0", 3)},
				Intercept: func(r nldevtest.Request) syscall.Errno {
					if r.Method == nldevtest.PortState && hanging.Load() {
						<-firmware
					}
					return 0
				},
			}))
			for range healthy {
				r.collect()
			}
			hanging.Store(true)
			for range 4 {
				assert.Len(t, r.collect().Devices[0].Ports, healthy)
				time.Sleep(time.Hour) // The device's files are listed anew.
			}
		})
	}
}

func TestGIDBeyondAGapShowsWhenFilesAreListedAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		port := host.Device("roce0").Port(1).Set("gids/0", "::ffff:10.0.0.1").Set("gids/20", "::")
		r := newRig(t, host, withNetlink(nil))
		r.collect()
		port.Set("gids/20", "::ffff:10.0.0.2")
		time.Sleep(10 * time.Minute)
		assert.Len(t, r.collect().Devices[0].Ports[0].GIDs, 2)
	})
}

// The table goes on past a slow read, but the reads that start from its value must wait.
func TestSlowReadDoesNotHideTheInterface(t *testing.T) {
	for _, slow := range []string{"ports/1/gids/5", "device/net/eth0/phys_port_name"} {
		t.Run(slow, func(t *testing.T) {
			host := hosttest.New(t)
			d, members := host.Bond("mlx5_bond_0")
			members[0].Set("dev_port", "1") // Now only the GID names the port's interface.
			idle, cancel := hosttest.UntilIdle(t.Context())
			defer cancel()
			context.AfterFunc(idle, d.Block(slow))

			port := newRig(t, host, withNetlink(nil)).collect().Devices[0].Ports[0]
			assert.Equal(t, "bond0", port.Interface)
			assert.Equal(t, model.InterfaceUp, port.InterfaceState)
			require.Len(t, port.Links, 2)
			assert.Equal(t, model.Some(true), port.Links[0].Carrier)
		})
	}
}
