//go:build linux

package receiver

import (
	"encoding/binary"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/cable"
)

// oneStatistic is the ethtool side of an mlx5 interface that has only one statistic.
type oneStatistic struct {
	name  string
	value uint64
}

func (*oneStatistic) Close() error                     { return nil }
func (*oneStatistic) Info(string) (string, int, error) { return "mlx5_core", 1, nil }

func (s *oneStatistic) Names(string, int) ([]byte, error) {
	return append([]byte(s.name), make([]byte, 32-len(s.name))...), nil
}

func (s *oneStatistic) Values(string, int) ([]byte, error) {
	return binary.NativeEndian.AppendUint64(nil, s.value), nil
}

func withStatistic(s *oneStatistic) func(*machine.Machine) {
	return func(m *machine.Machine) { m.Kernel.Ethtool = func() (ethtool.Socket, error) { return s, nil } }
}

func TestFECBlocksAreReadWhenTheyMayHaveRisen(t *testing.T) {
	const symbolErrors = "rx_pcs_symbol_err_phy"
	type link struct {
		device    *hosttest.Device
		netdev    hosttest.Dir
		statistic *oneStatistic
	}
	for name, c := range map[string]struct {
		statistic string
		// sign happens before the third scrape, when the blocks rise.
		sign func(link)
		// reads lists the scrapes that ask for the blocks. Four scrapes are a minute.
		reads []int
	}{
		"symbol errors":    {symbolErrors, func(l link) { l.statistic.value++ }, []int{1, 3, 4, 8}},
		"a fall":           {symbolErrors, func(l link) { l.netdev.Set("carrier_down_count", "1") }, []int{1, 3, 4, 8}},
		"a link goes down": {symbolErrors, func(l link) { l.device.Down(1) }, []int{1, 3, 4, 5, 6, 7, 8}},
		"no sign":          {symbolErrors, func(link) {}, []int{1, 5, 6}},
		"another driver":   {"rx_crc_errors_phy", func(link) {}, []int{1, 2, 3, 4, 5, 6, 7, 8}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := hosttest.New(t)
				l := link{statistic: &oneStatistic{name: c.statistic}}
				l.device, l.netdev = host.RoCE("mlx5_0", "eth0")
				var scrape int
				var reads []int
				var blocks, answered int64
				r := newRig(t, host.Root, "", inBubble, withStatistic(l.statistic), func(m *machine.Machine) {
					m.Cables = &cable.Kernel{
						UncorrectableBlocks: func(string) (model.Optional[int64], error) {
							reads, answered = append(reads, scrape), blocks
							return model.Some(blocks), nil
						},
						Trouble:       func(string) (model.Reason, error) { return "", nil },
						PFCPriorities: func(string) (none model.Optional[uint8], _ error) { return none, nil },
					}
				})
				for scrape = 1; scrape <= 8; scrape++ {
					if scrape == 3 {
						blocks = 5
						c.sign(l)
					}
					got := r.scrape().One(t, "rdma.phy.errors", "fec_uncorrectable")
					assert.Equal(t, answered, got.Value, "scrape %d", scrape)
					time.Sleep(15 * time.Second)
				}
				assert.Equal(t, c.reads, reads)
			})
		})
	}
}
