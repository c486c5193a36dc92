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
	// The blocks rise by 1 before each scrape, and the statistic rises before the third.
	for name, want := range map[string][]int64{
		"rx_pcs_symbol_err_phy": {1, 1, 3, 3, 3, 3, 7, 7},
		"rx_crc_errors_phy":     {1, 2, 3, 4, 5, 6, 7, 8},
	} {
		synctest.Test(t, func(t *testing.T) {
			host := hosttest.New(t)
			host.RoCE("mlx5_0", "eth0")
			statistic, blocks := &oneStatistic{name: name}, int64(0)
			r := newRig(t, host.Root, "", inBubble, withStatistic(statistic), func(m *machine.Machine) {
				m.Cables = &cable.Kernel{
					UncorrectableBlocks: func(string) (model.Optional[int64], error) { return model.Some(blocks), nil },
					PFCPriorities:       func(string) (none model.Optional[uint8], _ error) { return none, nil },
				}
			})
			var got []int64
			for range want {
				if blocks++; blocks == 3 {
					statistic.value++
				}
				got = append(got, int64(r.scrape().One(t, "rdma.phy.errors", "fec_uncorrectable").Value))
				time.Sleep(15 * time.Second)
			}
			assert.Equal(t, want, got, name)
		})
	}
}
