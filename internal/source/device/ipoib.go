package device

import (
	"errors"
	"syscall"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// planIPoIB makes the step for the bit errors and falls of an InfiniBand link, which
// only its IPoIB interface gives. That interface need not be up.
func (p *port) planIPoIB() {
	h, name := p.handle, p.interfaces.Value.carrier.Name
	if !p.config.Ethtool.Enabled || h.Ethtool == nil || h.Kind.Virtual() || h.Tree != h.Host || name == "" {
		return
	}
	p.ipoibStep = p.statisticsStep(name, unlessAbsent).Cached(addressPeriod)
	p.ethtoolReads = []*step{p.ipoibStep}
}

// unlessAbsent drops the error for an interface that our namespace does not have.
// InfiniBand works without IPoIB, and netlink does not say where that interface is.
func unlessAbsent(err error) error {
	if errors.Is(err, syscall.ENODEV) {
		return nil
	}
	return err
}

// ipoibSign changes with the port's own counts of what IPoIB's statistics count too.
// Both then rise in one scrape, so that an error or a fall is counted once.
func ipoibSign(p *model.Port) model.Optional[int64] {
	// A link that comes up has errors of its own. The state has the low bits, so that it cancels no rise.
	const states = 8
	sign := int64(p.State.Value)
	for i := range p.Counters {
		if c := &p.Counters[i]; c.Name == model.LinkDowned || c.Terms != nil && c.Terms[0].Sum == model.SymbolErrors {
			sign += states * c.Value
		}
	}
	return model.Some(sign)
}
