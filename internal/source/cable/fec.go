package cable

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// planBlocks makes the step for the link's uncorrectable FEC blocks, which cost four
// firmware commands on mlx5. The driver's statistics already count the errors that FEC
// could not correct, so a quiet link is asked only once in each slowPeriod.
func (c *cable) planBlocks(kernel *Kernel) {
	iface := c.iface
	var last model.Optional[int64]
	c.blocksStep = steps.New("FEC statistics of "+iface,
		func(*handle) (model.Optional[int64], error) { return kernel.UncorrectableBlocks(iface) },
		func(blocks model.Optional[int64]) {
			if last.Valid && blocks != last { // They may go on rising.
				c.blocksStep.Expire()
			}
			last = blocks
			if blocks.Valid {
				counter := model.EthernetCounter{EthernetKey: c.errorsKey(model.UncorrectableBlocks), Total: model.Total{Value: blocks.Value}}
				c.port.Ethernet = append(c.port.Ethernet, counter)
			}
		}).Cached(slowPeriod).Occasional()
}

// blocks returns nil if the driver has the blocks among its statistics.
func (c *cable) blocks() *step {
	if c.errors(model.UncorrectableBlocks).Valid {
		return nil
	}
	// Falls are in the sign because blocks that were found later would pass for errors of a steady link.
	falls, symbols := source.FallSign(c.port, []model.Link{*c.link}), c.errors(model.PCSSymbolErrors)
	c.blocksStep.ExpireOnChange(model.Optional[int64]{Value: falls.Value + symbols.Value, Valid: falls.Valid && symbols.Valid})
	return c.blocksStep
}

func (c *cable) errorsKey(kind model.Sum) model.EthernetKey {
	return model.EthernetKey{Kind: model.PHYErrors, Interface: c.iface, Name: model.ErrorTypes[kind]}
}

// errors returns one of the link's statistics.
func (c *cable) errors(kind model.Sum) model.Optional[int64] {
	key := c.errorsKey(kind)
	i := slices.IndexFunc(c.port.Ethernet, func(e model.EthernetCounter) bool { return e.EthernetKey == key })
	if i < 0 {
		return model.Optional[int64]{}
	}
	return model.Some(c.port.Ethernet[i].Value)
}
