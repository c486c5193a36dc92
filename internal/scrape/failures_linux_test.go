package scrape

import (
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// hang stands for a request that never returns, among the errors of sickAdapter.
const hang = ^syscall.Errno(0)

// sickAdapter has one port, of which only netlink tells. After one healthy scrape,
// some requests get errors. It must be called in a synctest bubble.
func sickAdapter(t *testing.T, driver string, errors map[nldevtest.Method]syscall.Errno) rig {
	t.Helper()
	host := hosttest.New(t)
	d := host.PCIDevice("rdma0", driver, "pci0000:00/0000:00:06.0")
	d.Port(1).Remove("state").Remove("phys_state")
	d.Set("hw_counters/submitted_cmds", "5") // The driver counts this itself, so it never fails.
	var sick atomic.Bool
	firmware := make(chan struct{})
	r := newRig(t, host, withNetlink(&nldevtest.Kernel{
		Devices: []nldevtest.Device{kernelDevice(0, "rdma0", outOfBuffer)},
		Intercept: func(r nldevtest.Request) syscall.Errno {
			switch {
			case !sick.Load():
				return 0
			case errors[r.Method] == hang:
				<-firmware
				return 0
			default:
				return errors[r.Method]
			}
		},
	}))
	t.Cleanup(func() { close(firmware) })
	require.False(t, r.collect().Devices[0].CountersFailed)
	sick.Store(true)
	return r
}

func TestCountersFailOnlyThroughTheAdaptersFault(t *testing.T) {
	for errno, failed := range map[syscall.Errno]bool{
		syscall.ETIME: true, syscall.ENODEV: true, syscall.EINVAL: true, hang: true,
		0: false, syscall.EPERM: false, syscall.ENOMEM: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := sickAdapter(t, "efa", map[nldevtest.Method]syscall.Errno{nldevtest.PortCounters: errno})
			for i := range 50 { // Most of these fall in a pause between two tries.
				require.Equal(t, failed, r.collect().Devices[0].CountersFailed, "%v, scrape %d", errno, i)
			}
		})
	}
}

func TestStateThatWaitsForRTNLIsNotBlamedOnTheFirmware(t *testing.T) {
	for _, c := range []struct {
		driver          string
		state, counters syscall.Errno
		blamed          bool
	}{
		{"bnxt_en", hang, 0, false},
		{"ice", hang, 0, false},
		{"bnxt_en", hang, hang, true},
		{"bnxt_en", syscall.EIO, 0, true},
		{"mlx5_core", hang, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := sickAdapter(t, c.driver, map[nldevtest.Method]syscall.Errno{nldevtest.PortState: c.state, nldevtest.PortCounters: c.counters})
			for range 3 {
				assert.Equal(t, c.blamed, r.collect().Devices[0].Ports[0].StateFailed, c)
			}
		})
	}
}

func TestEthtoolFailureStandsWhileTheAdapterIsNotAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		d := host.Device("roce0")
		var stateErrno atomic.Uintptr
		s := withNetlink(&nldevtest.Kernel{Devices: []nldevtest.Device{roce(d, "roce0", 1)}, Intercept: func(r nldevtest.Request) syscall.Errno {
			if r.Method == nldevtest.PortState {
				return syscall.Errno(stateErrno.Load())
			}
			return 0
		}})
		d.Remove("ports/1/state").Remove("ports/1/phys_state")
		s.kernel.Ethtool = func() (ethtool.Socket, error) { return nil, syscall.EPROTO }
		r := newRig(t, host, s)
		for _, errno := range []syscall.Errno{0, syscall.EIO, 0} {
			stateErrno.Store(uintptr(errno))
			assert.True(t, slices.ContainsFunc(r.collect().Problems, func(p model.Problem) bool {
				return slices.Contains(p.Subject, model.Field{Key: "cause", Value: syscall.EPROTO.Error()})
			}), errno)
		}
	})
}

func TestMemberIsLeftOutOnlyIfItHasACarrierAndLACPDoesNotUseIt(t *testing.T) {
	for _, c := range []struct {
		carrier, own, active, state string
		leftOut                     bool
	}{
		{"1", "2", "1", "", true},
		{"1", "1", "1", "backup", true},
		{"1", "1", "1", "active", false},
		{"0", "2", "1", "backup", false},
		{"1", "2", "0", "backup", false},
		{"1", "N/A", "", "backup", false},
	} {
		host := hosttest.New(t)
		_, members := host.LACPBond("mlx5_bond_0")
		members[1].Set("carrier", c.carrier).Set("bonding_slave/ad_aggregator_id", c.own).Set("master/bonding/ad_aggregator", c.active)
		members[1].Set("bonding_slave/state", c.state)
		links := newRig(t, host, withNetlink(nil)).collect().Devices[0].Ports[0].Links
		assert.Equal(t, []bool{false, c.leftOut}, []bool{links[0].LeftOut, links[1].LeftOut}, c)
	}
}

func TestAddressShowsAsAGIDAndAnUnboundFunctionHasNoDevice(t *testing.T) {
	host := hosttest.New(t)
	d, _ := host.RoCE("mlx5_0", "eth0")
	d.SetIPv4("eth0", "10.0.0.1")
	host.MLX5("mlx5_1").Unbind()
	devices := newRig(t, host, withNetlink(nil)).collect().Devices
	require.Len(t, devices, 1)
	assert.Equal(t, "10.0.0.1", devices[0].Ports[0].GIDs[0].Unmap().String())
}
