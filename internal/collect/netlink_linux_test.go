package collect

import (
	"math"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/counter"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/guard"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

var outOfBuffer = nldev.Counter{Name: "out_of_buffer", Value: 11}

func TestSteadyScrapeMakesOneRequestForAPortsCounters(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	host.MLX5("excluded")
	var mu sync.Mutex
	var requests []nldevtest.Request
	kernel := &nldevtest.Kernel{
		Devices: []nldevtest.Device{kernelDevice(3, "mlx5_0", outOfBuffer), kernelDevice(4, "excluded", outOfBuffer)},
		Intercept: func(r nldevtest.Request) syscall.Errno {
			mu.Lock()
			defer mu.Unlock()
			requests = append(requests, r)
			return 0
		},
	}
	opts := everything(host)
	opts.Wants.Devices.Exclude = glob.List{"excluded"}
	r := newRig(t, opts, kernel, ample)
	r.collect()
	requests = nil
	snap := r.collect()

	assert.ElementsMatch(t, []nldevtest.Request{
		{Method: nldevtest.Exclusive},
		{Method: nldevtest.PortCounters, Device: 3, Port: 1},
		{Method: nldevtest.PortState, Device: 3, Port: 1},
		{Method: nldevtest.Summary, Device: 3},
	}, requests)
	got := values(snap.Devices[0])
	assert.EqualValues(t, 11, got["out_of_buffer"])
	assert.Len(t, got, 21+1, "counters/ from files, and hw_counters/ from netlink alone")
	assert.Equal(t, snapshot.Some(77), snap.Devices[0].Ports[0].LID)
	assert.Contains(t, snap.Sources, snapshot.Source{Name: snapshot.SourceNetlink, Up: true})
}

func TestNoRequestForCountersThatAreNotWanted(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}, Intercept: func(r nldevtest.Request) syscall.Errno {
		assert.NotEqual(t, nldevtest.PortCounters, r.Method)
		return 0
	}}
	opts := everything(host)
	opts.Wants.Counters = counter.Selection{Bytes: true}
	assert.Len(t, values(newRig(t, opts, kernel, ample).collect().Devices[0]), 2)
}

func TestNetlinksCountersMayChange(t *testing.T) {
	host := hosttest.New(t)
	d := host.Device("mlx5_0")
	d.Port(1)
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}}
	r := newRig(t, everything(host), kernel, ample)
	for _, counters := range [][]nldev.Counter{
		{outOfBuffer},
		{outOfBuffer, {Name: "rdma_tx_bytes", Value: 5}},
		{{Name: "rdma_tx_bytes", Value: 6}, outOfBuffer},
		{{Name: "rdma_tx_bytes", Value: 7}},
		{{Name: "undecodable", Value: math.MaxUint64}, outOfBuffer},
	} {
		kernel.Update(func() { kernel.Devices[0] = kernelDevice(0, "mlx5_0", counters...) })
		want := map[string]int64{}
		for _, c := range counters {
			if c.Value != math.MaxUint64 {
				want[c.Name] = int64(c.Value)
			}
		}
		got := r.collect().Devices[0]
		assert.Equal(t, want, values(got))
		assert.Equal(t, want["rdma_tx_bytes"], got.Ports[0].Traffic[counter.BytesSent].Value.Value)
	}
	require.Equal(t, 1, r.logs.Len())
	assert.Contains(t, r.logs.All()[0].Message, "no counter directories")

	d.Mkdir("ports/1/counters")
	r.collect()
	assert.Equal(t, 1, r.logs.FilterMessageSnippet("cleared").Len())
}

func TestHostsDevicesOutOfNetlinksSightAreExplained(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	r := newRig(t, everything(host), &nldevtest.Kernel{Exclusive: true}, ample)
	r.opts.Limiter = nil // Keeps the search out of this machine's namespaces.
	assert.Len(t, values(r.Collect(t.Context()).Devices[0]), hosttest.MLX5Counters)
	assert.Equal(t, 1, r.logs.FilterMessageSnippet("exclusive mode").Len())
}

func TestFilesAreTheFallback(t *testing.T) {
	for name, c := range map[string]struct {
		method nldevtest.Method
		errno  syscall.Errno
		errors int64
		lines  int
	}{
		"too many counters": {nldevtest.PortCounters, syscall.EMSGSIZE, 0, 0},
		"old kernel":        {nldevtest.PortCounters, syscall.EINVAL, 0, 0},
		"failure":           {nldevtest.PortCounters, syscall.EIO, 2, 1},
		"no list":           {nldevtest.Devices, syscall.EPERM, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			host := hosttest.New(t)
			host.MLX5("mlx5_0").Set("ports/1/hw_counters/out_of_buffer", "22")
			kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}, Intercept: func(r nldevtest.Request) syscall.Errno {
				if r.Method == c.method {
					return c.errno
				}
				return 0
			}}
			r := newRig(t, everything(host), kernel, ample)
			r.collect()
			d := r.collect().Devices[0]
			assert.Len(t, values(d), hosttest.MLX5Counters)
			assert.EqualValues(t, 22, values(d)["out_of_buffer"])
			assert.Equal(t, c.errors, d.ReadErrors.Value)
			assert.Equal(t, c.lines, r.logs.Len())
		})
	}
}

func TestDriverThatStopsAnsweringStaysAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		host.Device("bnxt_re0").Port(1)
		var failing atomic.Bool
		kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "bnxt_re0", outOfBuffer)}, Intercept: func(r nldevtest.Request) syscall.Errno {
			if r.Method == nldevtest.PortCounters && failing.Load() {
				return syscall.EINVAL
			}
			return 0
		}}
		r := newRig(t, everything(host), kernel, ample)
		r.collect()
		failing.Store(true)
		for range 3 {
			r.collect()
			time.Sleep(time.Hour) // The device's files are listed anew.
		}
		assert.EqualValues(t, 3, r.collect().Devices[0].ReadErrors.Value)
		assert.Zero(t, r.logs.FilterMessageSnippet("work again").Len())
	})
}

func TestDeviceThatRegistersAgainIsAskedByItsNewIndex(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}}
	r := newRig(t, everything(host), kernel, ample)
	r.collect()
	d.Unregister()
	host.MLX5("mlx5_0")
	kernel.Update(func() { kernel.Devices[0] = kernelDevice(1, "mlx5_0", nldev.Counter{Name: "out_of_buffer", Value: 1}) })
	assert.EqualValues(t, 1, values(r.collect().Devices[0])["out_of_buffer"])
	assert.Zero(t, r.logs.Len())
}

func TestDeviceThatLeavesInMidScrapeIsNoError(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	var leave sync.Once
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}, Intercept: func(r nldevtest.Request) syscall.Errno {
		if r.Method == nldevtest.Devices || r.Method == nldevtest.Exclusive {
			return 0
		}
		leave.Do(d.Unregister)
		return syscall.EINVAL
	}}
	r := newRig(t, everything(host), kernel, ample)
	assert.Zero(t, r.collect().Devices[0].ReadErrors.Value)
	assert.Empty(t, r.logs.FilterLevelExact(zap.WarnLevel).All())
}

func TestListThatAlwaysFailsCostsNoOtherList(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	d := kernelDevice(0, "mlx5_0", outOfBuffer)
	d.Objects = usedBy(os.Getpid())
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{d}, Intercept: func(r nldevtest.Request) syscall.Errno {
		if r.Method == nldevtest.CounterSets {
			return syscall.EMSGSIZE
		}
		return 0
	}}
	r := newRig(t, everything(host), kernel, ample)
	for range 10 {
		got := r.collect().Devices[0]
		require.Len(t, got.Users, 1)
		assert.Len(t, got.Users[0].QueuePairs, 1)
		assert.NotEmpty(t, got.Objects)
	}
	assert.Equal(t, 1, r.logs.Len())
}

func TestRequestThatHangsCostsNoOtherValue(t *testing.T) {
	for _, method := range []nldevtest.Method{nldevtest.Objects, nldevtest.PortCounters, nldevtest.PortState, nldevtest.Devices} {
		t.Run(string(method), func(t *testing.T) {
			t.Parallel()
			host := hosttest.New(t)
			kernel := &nldevtest.Kernel{}
			for i, name := range []string{"mlx5_0", "mlx5_1"} {
				host.MLX5(name)
				d := kernelDevice(i, name, outOfBuffer)
				d.Objects = usedBy(os.Getpid())
				kernel.Devices = append(kernel.Devices, d)
			}
			firmware := make(chan struct{})
			defer close(firmware)
			var hanging atomic.Int64
			kernel.Intercept = func(r nldevtest.Request) syscall.Errno {
				if r.Method == method && r.Device == 0 {
					hanging.Add(1)
					<-firmware
				}
				return 0
			}
			r := newRig(t, everything(host), kernel, ample)
			for i := range 4 {
				snap := r.collectWithin(2 * time.Second)
				assert.Contains(t, values(snap.Devices[1]), "out_of_buffer")
				assert.True(t, snap.Devices[1].Ports[0].State.Valid)
				if i > 0 || method != nldevtest.PortCounters {
					assert.Contains(t, values(snap.Devices[0]), "port_rcv_data")
				}
				if method != nldevtest.Devices {
					assert.EqualValues(t, i+1, snap.Devices[0].ReadErrors.Value)
					assert.Equal(t, method != nldevtest.Objects, snap.Devices[0].UsersListed)
					assert.Len(t, snap.Devices[1].Users, 1)
				}
				if method == nldevtest.Objects {
					assert.Contains(t, values(snap.Devices[0]), "out_of_buffer")
					assert.Contains(t, snap.Sources, snapshot.Source{Name: snapshot.SourceWorkloads})
				}
			}
			assert.LessOrEqual(t, hanging.Load(), int64(guard.MaxBlocked))
		})
	}
}
