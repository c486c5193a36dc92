package cable

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// knownBlocks is the last reading of an interface's uncorrectable FEC blocks. On mlx5
// that is four firmware commands. The driver's statistics already count the symbols
// that FEC could not correct, so the reading stands while that count stays the same.
type knownBlocks struct {
	recent[model.Optional[int64]]
	// symbols is that count before the read.
	symbols model.Optional[int64]
}

// blocksStep adds an interface's uncorrectable blocks to its port. It returns nil
// if that takes no request.
func (r *reader) blocksStep(p *model.Port, iface string) *step {
	key := phyErrors(iface, model.UncorrectableBlocks)
	if statistic(p, key).Valid { // Some drivers have the blocks among their statistics.
		return nil
	}
	add := func(blocks model.Optional[int64]) {
		if blocks.Valid {
			p.Ethernet = append(p.Ethernet, model.EthernetCounter{EthernetKey: key, Total: model.Total{Value: blocks.Value}})
		}
	}
	symbols := statistic(p, phyErrors(iface, model.PCSSymbolErrors))
	if known := r.blocks[iface]; symbols.Valid && symbols == known.symbols && !known.isDue(r.now) {
		add(known.value)
		return nil
	}
	return steps.New("FEC statistics of "+iface,
		func(*handle) (model.Optional[int64], error) { return r.kernel.UncorrectableBlocks(iface) },
		func(blocks model.Optional[int64]) {
			r.blocks[iface] = knownBlocks{recent[model.Optional[int64]]{blocks, r.now}, symbols}
			add(blocks)
		}).Occasional()
}

func phyErrors(iface string, kind model.Sum) model.EthernetKey {
	return model.EthernetKey{Kind: model.PHYErrors, Interface: iface, Name: model.ErrorTypes[kind]}
}

func statistic(p *model.Port, key model.EthernetKey) model.Optional[int64] {
	if i := slices.IndexFunc(p.Ethernet, func(c model.EthernetCounter) bool { return c.EthernetKey == key }); i >= 0 {
		return model.Some(p.Ethernet[i].Value)
	}
	return model.Optional[int64]{}
}
