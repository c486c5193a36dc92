package device

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
)

// A link keeps its speed until it trains again, and asking for it is costly: the rate
// takes as many firmware commands as the state, and an mlx5 interface's speed takes
// seven under RTNL. So both are cached until a sign shows that the link has trained.

// rateSteps comes after the state and the errors. A new state often brings new GIDs,
// and ends what made other reads fail: the rate is refused while a link has no width.
func (p *port) rateSteps(run *run) []*step {
	if p.stateChanged {
		p.stateChanged = false
		p.rateStep.Expire()
		p.speedStep.Expire()
		p.gidStep.Expire()
		run.Retry()
	}
	p.rateStep.ExpireOnChange(p.rateSign())
	return []*step{p.rateStep}
}

// rateSign is valid if a change of the link's speed would show without the rate.
func (p *port) rateSign() model.Optional[int64] {
	if !p.handle.Tree.Live() || !p.values.State.Valid {
		return model.Optional[int64]{}
	}
	if p.layer == model.LinkEthernet {
		return model.Optional[int64]{Valid: p.readsSpeed()}
	}
	// An InfiniBand link can also train again without falling.
	i := slices.IndexFunc(p.values.Counters, func(c model.Counter) bool { return c.Name == model.LinkRecovered })
	if i < 0 || p.values.Counters[i].Saturated() {
		return model.Optional[int64]{}
	}
	sign := source.FallSign(p.values, nil)
	sign.Value += p.values.Counters[i].Value
	return sign
}

func (p *port) keepRate(rate sysfs.Rate) {
	if rate.BitsPerSecond != 0 {
		p.values.BitsPerSecond = model.Some(rate.BitsPerSecond)
		p.values.Lanes = model.Optional[int]{Value: rate.Lanes, Valid: rate.Lanes != 0}
	}
}

// speedSteps comes after the carriers. While a link is down its sign is not valid, which
// matters on bnxt: until the link is up, that driver gives the speed that was asked for.
func (p *port) speedSteps() []*step {
	if !p.readsSpeed() {
		return nil
	}
	sign := source.FallSign(p.values, p.readings.links)
	sign.Valid = sign.Valid && p.readings.links != nil && p.handle.Tree.Live()
	p.speedStep.ExpireOnChange(sign)
	return []*step{p.speedStep}
}

func (p *port) keepSpeeds(speeds []int64) {
	p.readings.speeds = speeds
	if slices.Contains(speeds, 0) { // The driver may know it in the next scrape.
		p.speedStep.Expire()
	}
}
