//go:build linux

package receiver

import (
	"encoding/binary"
	"fmt"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/emit/emittest"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
)

// ipoibLink is an InfiniBand adapter with an IPoIB interface, and that interface's ethtool side.
type ipoibLink struct {
	*rig
	port                      hosttest.Dir
	corrected, symbols, falls uint64
	reads                     int
	elsewhere                 bool
}

func runIPoIB(t *testing.T, test func(*ipoibLink)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		host := hosttest.New(t)
		adapter := host.MLX5("mlx5_0")
		adapter.VirtualFunction("mlx5_1").PCI.Set("net/ib1/dev_port", "0")
		// The child of a partition comes first by name.
		adapter.PCI.Mkdir("net/ib0.8001").Set("type", "32").Set("ifindex", "5").Set("iflink", "4")
		adapter.PCI.Mkdir("net/ibp1s0").Set("type", "32").Set("ifindex", "4").Set("iflink", "4")
		l := &ipoibLink{port: adapter.Port(1)}
		l.rig = newRig(t, host.Root, "ethtool: {virtual_functions: true}", inBubble, func(m *machine.Machine) {
			m.Kernel.Ethtool = func() (ethtool.Socket, error) { return l, nil }
		})
		test(l)
	})
}

func (*ipoibLink) Close() error { return nil }

func (l *ipoibLink) Info(iface string) (string, int, error) {
	assert.Equal(l.tb, "ibp1s0", iface)
	if l.elsewhere {
		return "", 0, syscall.ENODEV
	}
	return "mlx5_core[ib_ipoib]", 4, nil
}

func (*ipoibLink) Names(string, int) (names []byte, _ error) {
	for _, name := range []string{"rx_corrected_bits_phy", "rx_pcs_symbol_err_phy", "link_down_events_phy", "rx_global_pause_duration"} {
		names = append(append(names, name...), make([]byte, 32-len(name))...)
	}
	return names, nil
}

func (l *ipoibLink) Values(string, int) ([]byte, error) {
	l.reads++
	return binary.Append(nil, binary.NativeEndian, []uint64{l.corrected, l.symbols, l.falls, 0})
}

// minutes scrapes every 15 seconds, each time after a change, and returns the last scrape.
func (l *ipoibLink) minutes(n int, change func()) (last emittest.Points) {
	for range 4 * n {
		change()
		last = l.scrape()
		time.Sleep(15 * time.Second)
	}
	return last
}

func unchanged() {}

func TestIPoIBIsReadOnceAMinuteAndItsCorrectedBitsAreNoFault(t *testing.T) {
	runIPoIB(t, func(l *ipoibLink) {
		t := l.tb
		points := l.minutes(10, func() { l.corrected += 1e9 })
		assert.Equal(t, 10, l.reads)
		assert.EqualValues(t, 37_000_000_000, points.One(t, "rdma.phy.corrected_bits", "ibp1s0").Value)
		assert.Zero(t, points.One(t, "rdma.port.status", "mlx5_0", "failing").Value)
		assert.Empty(t, points.Of("rdma.global_pause.time"))
	})
}

func TestAnErrorOrAFallThatIPoIBShowsTooCountsOnce(t *testing.T) {
	runIPoIB(t, func(l *ipoibLink) {
		t := l.tb
		l.minutes(1, unchanged)
		l.scrape()
		time.Sleep(5 * time.Second) // The next timed read is now too late to pass for the same fall.
		l.falls, l.symbols = 1, 7
		l.port.Set("counters/link_downed", "1").Set("counters/symbol_error", "7")
		points := l.minutes(3, unchanged)
		assert.EqualValues(t, 1, points.One(t, "rdma.port.falls").Value)
		assert.EqualValues(t, 7, points.One(t, "rdma.port.errors", "mlx5_0", "symbol").Value)
		assert.Empty(t, points.Of("rdma.port.errors", "pcs_symbol"))

		points = l.minutes(2, func() {
			l.symbols++
			l.port.Set("counters/symbol_error", fmt.Sprint(l.symbols))
		})
		assert.EqualValues(t, 15, points.One(t, "rdma.port.errors", "mlx5_0", "symbol").Value)
		assert.EqualValues(t, 15, points.One(t, "rdma.phy.errors", "pcs_symbol").Value)
	})
}

func TestIPoIBShowsWhatStuckCountersHide(t *testing.T) {
	runIPoIB(t, func(l *ipoibLink) {
		t := l.tb
		l.port.Set("counters/link_downed", "255").Set("counters/symbol_error", "65535")
		l.falls = 300
		points := l.minutes(5, func() { l.symbols += 1000 })
		assert.EqualValues(t, 1, points.One(t, "rdma.port.status", "mlx5_0", "failing").Value)
		l.falls += 4
		points = l.minutes(1, unchanged)
		assert.EqualValues(t, 4, points.One(t, "rdma.port.falls").Value)
		assert.EqualValues(t, 1, points.One(t, "rdma.port.status", "mlx5_0", "flapping").Value)
	})
}

func TestAnIPoIBInterfaceInAnotherNamespaceIsNoError(t *testing.T) {
	runIPoIB(t, func(l *ipoibLink) {
		t := l.tb
		l.elsewhere = true
		points := l.minutes(2, unchanged)
		assert.Zero(t, points.One(t, "rdma.device.read_errors", "mlx5_0").Value)
		assert.Empty(t, points.Of("rdma.phy.errors"))
	})
}
