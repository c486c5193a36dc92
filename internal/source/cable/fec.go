package cable

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// knownBlocks is the last reading of an interface's uncorrectable FEC blocks, which
// costs four firmware commands on mlx5. The driver's statistics already count the
// errors that FEC could not correct, so a quiet link is asked only once a minute.
type knownBlocks struct {
	recent[model.Optional[int64]]
	// signs are those from before the read.
	signs blockSigns
	// moved says that the value differs from the one before it.
	moved bool
}

// blockSigns are the counters that show when the blocks may have risen. Falls are among
// them because blocks that were found later would pass for errors of a steady link.
type blockSigns struct{ symbolErrors, falls model.Optional[int64] }

func (k knownBlocks) stands(signs blockSigns, now time.Time) bool {
	return signs.symbolErrors.Valid && signs == k.signs && !k.moved && !k.isDue(now)
}

// blocksStep adds a link's uncorrectable blocks to its port. It returns nil if that
// takes no request.
func (r *reader) blocksStep(p *model.Port, link *model.Link) *step {
	iface := link.Interface
	key := phyErrors(iface, model.UncorrectableBlocks)
	if statistic(p, key).Valid { // Some drivers have the blocks among their statistics.
		return nil
	}
	add := func(blocks model.Optional[int64]) {
		if blocks.Valid {
			p.Ethernet = append(p.Ethernet, model.EthernetCounter{EthernetKey: key, Total: model.Total{Value: blocks.Value}})
		}
	}
	var signs blockSigns // A link that is down has none, so it is asked until it is up.
	if p.IsUp(link) {
		signs = blockSigns{statistic(p, phyErrors(iface, model.PCSSymbolErrors)), link.CarrierFalls}
	}
	known := r.blocks[iface]
	if known.stands(signs, r.now) {
		add(known.value)
		return nil
	}
	return steps.New("FEC statistics of "+iface,
		func(*handle) (model.Optional[int64], error) { return r.kernel.UncorrectableBlocks(iface) },
		func(blocks model.Optional[int64]) {
			r.blocks[iface] = knownBlocks{recent[model.Optional[int64]]{blocks, r.now}, signs, known.value.Valid && blocks != known.value}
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
