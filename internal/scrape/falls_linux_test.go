package scrape

import (
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev/nldevtest"
)

// The kernel's numbers for the states of a port.
const stateDown, stateActive = 1, 4

// fallAfterNextState has the first port fall just after the kernel's next answer
// about its state. That answer is still "active", but count has counted the fall.
func fallAfterNextState(kernel *nldevtest.Kernel, count func(), hardwareDelay time.Duration) {
	var answered atomic.Bool
	kernel.Update(func() {
		kernel.Intercept = func(r nldevtest.Request) syscall.Errno {
			switch {
			case r.Method == nldevtest.PortCounters:
				time.Sleep(hardwareDelay)
			case r.Method != nldevtest.PortState:
			case answered.Swap(true):
				changePort(kernel, func(p *nldevtest.Port) { p.State = stateDown })
			default:
				count()
			}
			return 0
		}
	})
}

func TestFallInTheMiddleOfAReadingIsNoBounce(t *testing.T) {
	infiniBand := func(host *hosttest.Host) (nldevtest.Device, func()) {
		d := host.MLX5("mlx5_0").Set("ports/1/counters/link_downed", "0")
		return kernelDevice(0, "mlx5_0"), func() { d.Set("ports/1/counters/link_downed", "1") }
	}
	ethernet := func(host *hosttest.Host) (nldevtest.Device, func()) {
		d, netdev := host.RoCE("mlx5_0", "eth1")
		return roce(d, "mlx5_0", 1), func() { netdev.Set("carrier_down_count", "1") }
	}
	for name, c := range map[string]struct {
		adapter       func(*hosttest.Host) (shown nldevtest.Device, countFall func())
		after         time.Duration
		hardwareDelay time.Duration
	}{
		"a scrape of InfiniBand":                    {infiniBand, interval, 0},
		"a scrape of RoCE":                          {ethernet, interval, 0},
		"a scrape whose hardware counters time out": {infiniBand, interval, 6 * time.Second},
		"an early scrape of RoCE":                   {ethernet, settleTime, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := hosttest.New(t)
				shown, countFall := c.adapter(host)
				kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{shown}}
				r := newRig(t, host, withNetlink(kernel))
				r.collect()
				require.Empty(t, r.takeEvents())

				fallAfterNextState(kernel, countFall, c.hardwareDelay)
				r.collectAfter(c.after)
				r.collect()
				assert.Equal(t, []string{"rdma.port.down mlx5_0"}, r.takeEvents())
				time.Sleep(c.hardwareDelay) // The last read returns.
			})
		})
	}
}

func TestBondThatReturnsInTheMiddleOfAnEarlyScrapeIsNotDegraded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		d, members := host.Bond("mlx5_0")
		kernel := &nldevtest.Kernel{Devices: []nldevtest.Device{roce(d, "mlx5_0", 1)}}
		setBond := func(state int, carrier, status string) {
			for _, member := range members {
				member.Set("carrier", carrier).Set("bonding_slave/mii_status", status)
			}
			changePort(kernel, func(p *nldevtest.Port) { p.State = state })
		}
		r := newRig(t, host, withNetlink(kernel))
		r.collect()
		setBond(stateDown, "0", "down")
		r.collect()

		kernel.Update(func() {
			kernel.Intercept = func(r nldevtest.Request) syscall.Errno {
				if r.Method == nldevtest.PortState {
					setBond(stateActive, "1", "up")
				}
				return 0
			}
		})
		r.collectAfter(settleTime)
		assert.Equal(t, []string{"rdma.port.down mlx5_0", "rdma.port.up mlx5_0"}, r.takeEvents())
	})
}
