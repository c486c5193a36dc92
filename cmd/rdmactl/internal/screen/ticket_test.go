package screen

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func hostThatBounced() *status.Status {
	return &status.Status{Host: "gpu-018", Origin: status.FromCollector, Time: now, Links: []status.Link{{
		Port: status.Port{Device: "mlx5_3", Number: 1, State: status.StateActive}, LinkLayer: model.LinkInfiniBand,
		Hardware: status.Hardware{
			PCIAddress: "0000:5e:00.0", BoardID: "MT_0000000838", Firmware: "28.39.1002",
			NodeGUID: "a088:c203:005e:c4e0", PortGUID: "0xa088c203005ec4e1", LID: 7,
		},
		ErrorTotals: map[string]int64{"symbol_error": 12, "link_downed": 2, "port_rcv_errors": 0},
		Falls:       2, RecentFalls: []time.Time{now.Add(-9 * time.Minute), now.Add(-3 * time.Minute)},
	}}}
}

func TestAllHasWhatATicketAsksFor(t *testing.T) {
	assert.Contains(t, text(hostThatBounced(), Options{Width: 80, Now: now, All: true}), `
mlx5_3 port 1
  Adapter  PCI 0000:5e:00.0, board MT_0000000838, firmware 28.39.1002
  GUIDs    port 0xa088c203005ec4e1, node 0xa088c203005ec4e0
  LID      7
  Totals   link_downed=2, symbol_error=12
  Falls    2 since the collector started; recently at 11:51:03, 11:57:03`)
}

func TestALinkThatBouncedSaysWhen(t *testing.T) {
	assert.Regexp(t, `mlx5_3 +up +3m 0s ago`, text(hostThatBounced(), Options{Width: 80, Now: now}))
}

func TestTheCablesOfAnAdaptersPortsAreToldApart(t *testing.T) {
	link := func(number int, leaf string) status.Link {
		return status.Link{Port: status.Port{Device: "mlx4_0", Number: number}, Cables: []status.Cable{{Neighbor: model.Neighbor{Name: leaf, Port: "5"}}}}
	}
	s := &status.Status{Links: []status.Link{link(1, "leaf-01"), link(2, "leaf-02")}}
	assert.Regexp(t, `LINK +FAR END\nmlx4_0:1 +leaf-01 port 5\nmlx4_0:2 +leaf-02 port 5`, text(s, Options{Width: 80, Now: now, All: true}))
}

func TestAllSaysWhatWouldNameTheCables(t *testing.T) {
	s, all := hostThatBounced(), Options{Width: 200, Now: now, All: true}
	assert.Contains(t, text(s, all), "the file that the collector's infiniband.topology_file names")
	s.Links[0].LinkLayer = model.LinkEthernet
	assert.Contains(t, text(s, all), "a switch that sends LLDP")
	s.Links[0].Cables = []status.Cable{{Neighbor: model.Neighbor{Name: "Quantum-2 Mellanox Technologies", Port: "5", ChassisID: "0xb83fd20300a20000"}}}
	assert.NotContains(t, text(s, all), "are not known")
	assert.Contains(t, text(s, all), "Quantum-2 Mellanox Technologies 0xb83fd20300a20000 port 5")
}
