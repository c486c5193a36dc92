package scrape

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/usage"
)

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
	s := withNetlink(kernel)
	s.devices.Exclude = glob.List{"excluded"}
	r := newRig(t, host, s)
	r.collect()
	requests = nil
	snap := r.collect()

	assert.ElementsMatch(t, []nldevtest.Request{
		{Method: nldevtest.CounterMode, Device: 3, Port: 1},
		{Method: nldevtest.PortCounters, Device: 3, Port: 1},
		{Method: nldevtest.PortState, Device: 3, Port: 1},
		{Method: nldevtest.Summary, Device: 3, DriverDetails: true},
	}, requests)
	got := values(snap.Devices[0])
	assert.EqualValues(t, 11, got["out_of_buffer"])
	assert.Len(t, got, 21+1, "counters/ from files, and hw_counters/ from netlink alone")
	assert.Equal(t, model.Some(77), snap.Devices[0].Ports[0].LID)
	assert.Contains(t, snap.Sources, model.SourceStatus{Name: model.SourceNetlink, Up: true})
}

func TestNoRequestForCountersThatAreNotWanted(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}, Intercept: func(r nldevtest.Request) syscall.Errno {
		assert.NotEqual(t, nldevtest.PortCounters, r.Method)
		return 0
	}}
	s := withNetlink(kernel)
	s.options.Counters.Include = glob.List{"port_*_data"}
	assert.Len(t, values(newRig(t, host, s).collect().Devices[0]), 2)
}

func TestNetlinksCountersMayChange(t *testing.T) {
	host := hosttest.New(t)
	d := host.Device("mlx5_0")
	d.Port(1)
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}}
	r := newRig(t, host, withNetlink(kernel))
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
		assert.Equal(t, want["rdma_tx_bytes"], got.Ports[0].Traffic[model.BytesSent].Value.Value)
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
	r := newRig(t, host, exclusive(host, &nldevtest.Kernel{}).setup)
	assert.Len(t, values(r.collect().Devices[0]), hosttest.MLX5Counters)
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
			r := newRig(t, host, withNetlink(kernel))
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
		r := newRig(t, host, withNetlink(kernel))
		r.collect()
		failing.Store(true)
		for range 3 {
			r.collect()
			time.Sleep(time.Hour) // The device's files are listed anew.
		}
		assert.EqualValues(t, 4, r.collect().Devices[0].ReadErrors.Value)
		assert.Zero(t, r.logs.FilterMessageSnippet("cleared").Len())
	})
}

func TestDeviceThatRegistersAgainIsAskedByItsNewIndex(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}}
	r := newRig(t, host, withNetlink(kernel))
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
		if r.Method == nldevtest.Devices {
			return 0
		}
		leave.Do(d.Unregister)
		return syscall.EINVAL
	}}
	r := newRig(t, host, withNetlink(kernel))
	assert.Zero(t, r.collect().Devices[0].ReadErrors.Value)
	assert.Empty(t, r.logs.FilterLevelExact(zap.WarnLevel).All())
}

func TestListThatAlwaysFailsCostsNoOtherList(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	d := kernelDevice(0, "mlx5_0", outOfBuffer)
	d.Objects = usedByJob(host)
	kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{d}, Intercept: func(r nldevtest.Request) syscall.Errno {
		if r.Method == nldevtest.CounterSets {
			return syscall.EMSGSIZE
		}
		return 0
	}}
	r := newRig(t, host, withNetlink(kernel))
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
			synctest.Test(t, func(t *testing.T) { testRequestThatHangs(t, method) })
		})
	}
}

func testRequestThatHangs(t *testing.T, method nldevtest.Method) {
	t.Helper()
	host := hosttest.New(t)
	kernel := &nldevtest.Kernel{}
	for i, name := range []string{"mlx5_0", "mlx5_1"} {
		host.MLX5(name)
		d := kernelDevice(i, name, outOfBuffer)
		d.Objects = usedByJob(host)
		kernel.Devices = append(kernel.Devices, d)
	}
	firmware := make(chan struct{})
	defer close(firmware)
	var hanging atomic.Int64
	kernel.Intercept = func(r nldevtest.Request) syscall.Errno {
		if r.Method == method && r.Device == 0 && r.Type != nldev.Context {
			hanging.Add(1)
			<-firmware
		}
		return 0
	}
	r := newRig(t, host, withNetlink(kernel))
	for i := range 4 {
		snap := r.collect()
		hung, well := snap.Devices[0], snap.Devices[1]
		assert.Contains(t, values(well), "out_of_buffer")
		assert.True(t, well.Ports[0].State.Valid)
		assert.Contains(t, values(hung), "port_rcv_data")
		assert.Equal(t, method != nldevtest.PortState, hung.Ports[0].State.Valid)
		assert.Equal(t, method != nldevtest.PortCounters, values(hung)["out_of_buffer"] != 0 || method == nldevtest.Devices)
		if method != nldevtest.Devices {
			assert.EqualValues(t, i+1, hung.ReadErrors.Value)
			require.Len(t, hung.Users, 1, "its context names the job")
			assert.Equal(t, method == nldevtest.Objects, hung.Users[0].QueuePairs == nil)
			assert.Len(t, well.Users, 1)
			assert.Contains(t, snap.Sources, model.SourceStatus{Name: model.SourceWorkloads, Up: method != nldevtest.Objects})
		}
	}
	assert.EqualValues(t, 1, hanging.Load())
}

// With 64 counter sets, one read of the hardware counters takes longer than the timeout.
func TestSlowHardwareCountersCostNoStateBytesOrEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		host.MLX5("mlx5_0")
		kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}, Intercept: func(r nldevtest.Request) syscall.Errno {
			if r.Method == nldevtest.PortCounters {
				time.Sleep(8 * time.Second)
			}
			return 0
		}}
		kernel.Devices[0].Objects = usedByJob(host)
		r := newRig(t, host, withNetlink(kernel))
		r.collect()
		changePort(kernel, func(p *nldevtest.Port) { p.State = 1 })
		for range 9 {
			port := r.collect().Devices[0].Ports[0]
			assert.Equal(t, model.Some[model.PortState](1), port.State)
			assert.True(t, port.Traffic[model.BytesSent].Valid)
		}
		assert.Equal(t, []string{"rdma.port.down mlx5_0 slurm_job/7"}, r.takeEvents())
		assert.Equal(t, 1, r.logs.Len())
		time.Sleep(time.Minute)
	})
}

func TestCounterSetsThatEndOrFailAreNoReset(t *testing.T) {
	for _, binds := range []bool{false, true} {
		host := hosttest.New(t)
		host.MLX5("mlx5_0")
		kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0")}}
		r := newRig(t, host, withNetlink(kernel))
		var got []int64
		resets := map[time.Time]bool{}
		for i, value := range []uint64{100, 200, 101, 102, 30, 103, 104, math.MaxUint32 - 5, math.MaxUint32 - 5, 9} {
			changePort(kernel, func(p *nldevtest.Port) {
				p.BindsCounterSets, p.Counters = binds && i == 0, []nldev.Counter{{Name: "out_of_buffer", Value: value}}
			})
			counters := r.collect().Devices[0].Ports[0].Counters
			last := counters[slices.IndexFunc(counters, func(c model.Counter) bool { return c.Name == "out_of_buffer" })]
			got, resets[last.Start] = append(got, last.Value), true
		}
		if binds {
			assert.Equal(t, []int64{100, 100, 101, 101, 101, 101, 103, 104, math.MaxUint32 - 5, 9}, got)
			assert.Len(t, resets, 2, "only the wrap")
		} else {
			assert.Equal(t, []int64{100, 200, 101, 102, 30, 103, 104, math.MaxUint32 - 5, math.MaxUint32 - 5, 9}, got)
			assert.Len(t, resets, 4)
		}
	}
}

func TestCounterWithSetsThatWasClearedCountsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		host.MLX5("mlx5_0")
		kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0")}}
		r := newRig(t, host, withNetlink(kernel))
		read := func(value uint64) int64 {
			changePort(kernel, func(p *nldevtest.Port) {
				p.BindsCounterSets, p.Counters = true, []nldev.Counter{{Name: "out_of_buffer", Value: value}}
			})
			return values(r.collect().Devices[0])["out_of_buffer"]
		}
		read(1000)
		for range 40 {
			assert.EqualValues(t, 1000, read(5))
		}
		assert.EqualValues(t, 5, read(5))
	})
}

// An open socket keeps ib_core loaded, and opening one loads it.
func TestNoSocketBetweenScrapesOrWithoutADriver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		d := host.MLX5("mlx5_0")
		kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{kernelDevice(0, "mlx5_0", outOfBuffer)}}
		r := newRig(t, host, withNetlink(kernel))
		r.collect()
		synctest.Wait()
		assert.Zero(t, kernel.Open())

		before := kernel.Requests()
		d.Unregister()
		host.Set("sys/module/ib_core/refcnt", "0")
		r.collect()
		host.Remove("sys/module").Remove("sys/class/infiniband")
		r.collect()
		assert.Equal(t, before, kernel.Requests())

		host.MLX5("mlx5_0")
		assert.EqualValues(t, 11, values(r.collect().Devices[0])["out_of_buffer"])
	})
}

func TestObjectsAreListedOnlyWhereThatIsSafe(t *testing.T) {
	for name, c := range map[string]struct {
		setting        usage.ListObjects
		release, taint string
		listed         bool
	}{
		"fixed":             {usage.Auto, "6.12.119+deb13-amd64", "", true},
		"old":               {usage.Auto, "6.8.0-45-generic", "", false},
		"a vendor's":        {usage.Auto, "6.12.119+deb13-amd64", "OE", false},
		"always, unpatched": {usage.Always, "5.15.0-1", "OE", true},
		"never":             {usage.Never, "6.12.119+deb13-amd64", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			host := hosttest.New(t)
			host.MLX5("efa_0")
			host.Set("sys/module/ib_core/taint", c.taint)
			d := kernelDevice(0, "efa_0", outOfBuffer)
			d.Objects, d.DriverQueuePairs = usedByJob(host), []nldev.Object{{ID: 10, PID: 7, Port: 1, State: "RTS"}}
			var listed atomic.Bool
			kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{d}, Intercept: func(r nldevtest.Request) syscall.Errno {
				if r.Method == nldevtest.CounterSets || r.Method == nldevtest.Objects && r.Type != nldev.Context {
					listed.Store(true)
				}
				return 0
			}}
			s := withNetlink(kernel)
			s.listObjects, s.kernel.Version.Release = c.setting, c.release
			r := newRig(t, host, s)

			want := model.Usage{Workload: job(7), Objects: []model.ObjectCount{{Type: "ctx", Count: 1}}}
			if c.listed {
				want.Objects, want.HasMemory = append(want.Objects, model.ObjectCount{Type: "qp", Count: 2}), true
				want.QueuePairs = []model.QueuePairCount{{Port: 1, State: "RTS", Count: 2}}
			}
			assert.Equal(t, []model.Usage{want}, r.collect().Devices[0].Users)
			changePort(kernel, func(p *nldevtest.Port) { p.State = 1 })
			r.collect()
			assert.Equal(t, []string{"rdma.port.down efa_0 slurm_job/7"}, r.takeEvents())
			assert.Equal(t, c.listed, listed.Load())
			assert.Equal(t, c.setting == usage.Auto && !c.listed, r.logs.FilterMessageSnippet("could crash").Len() == 1)
		})
	}
}
