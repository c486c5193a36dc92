package device

import (
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// knownRate is the last reading of a port's rate. On an adapter that file costs as
// many firmware commands as the state does, and a link keeps its rate until it trains
// again. So a port whose counters show that it has not is asked only once a minute.
type knownRate struct {
	value sysfs.Rate
	// trainings is what the port had counted before the read.
	trainings model.Optional[int64]
	// asked is when the read began, and answered says that it succeeded.
	asked    time.Time
	answered bool
}

// rateSteps comes after the state and the errors. A new state often brings new GIDs,
// and ends what made other reads fail: the rate is refused while a link has no width.
func (p *port) rateSteps(run *run) []*step {
	if p.stateChanged {
		p.stateChanged, p.rate, p.speeds = false, knownRate{}, knownSpeeds{}
		p.gidStep.Expire()
		run.Retry()
	}
	trainings := p.trainings()
	if p.rate.answered && run.Now.Sub(p.rate.asked) < addressPeriod && p.keepsRate(trainings) {
		p.keepRate(p.rate.value)
		return nil
	}
	p.rate = knownRate{trainings: trainings, asked: run.Now}
	return []*step{p.rateStep}
}

// keepsRate reports whether a change of the link's speed would show without the rate.
func (p *port) keepsRate(trainings model.Optional[int64]) bool {
	switch {
	case !p.handle.Tree.Live() || !p.values.State.Valid:
		return false
	case p.layer == model.LinkEthernet:
		return p.readsSpeed()
	default:
		return trainings.Valid && trainings == p.rate.trainings
	}
}

// trainings returns how often the link has fallen or recovered. That is not known
// unless this scrape has read both counters, and neither is stuck at its maximum.
func (p *port) trainings() model.Optional[int64] {
	var total, read int64
	for i := range p.values.Counters {
		if c := &p.values.Counters[i]; (c.Name == model.LinkDowned || c.Name == model.LinkRecovered) && !c.Saturated() {
			total, read = total+c.Value, read+1
		}
	}
	return model.Optional[int64]{Value: total, Valid: read == 2}
}

func (p *port) keepRate(rate sysfs.Rate) {
	p.rate.value, p.rate.answered = rate, true
	if rate.BitsPerSecond != 0 {
		p.values.BitsPerSecond = model.Some(rate.BitsPerSecond)
		p.values.Lanes = model.Optional[int]{Value: rate.Lanes, Valid: rate.Lanes != 0}
	}
}

// knownSpeeds is the last reading of the speed of each interface of an Ethernet port.
// On mlx5 one such read is seven firmware commands, under the lock for all network
// configuration. The reading stands until a carrier falls, or until the interfaces are
// found again, which is once a minute.
type knownSpeeds struct {
	values []int64
	// falls is what the carriers had counted before the read.
	falls model.Optional[int64]
}

// speedSteps comes after the carriers.
func (p *port) speedSteps() []*step {
	if !p.readsSpeed() {
		return nil
	}
	falls := fallsWhileUp(p.values, p.readings.links)
	if p.handle.Tree.Live() && p.speeds.stand(falls) {
		p.readings.speeds = p.speeds.values
		return nil
	}
	p.speeds = knownSpeeds{falls: falls}
	return []*step{p.speedStep}
}

// stand reports whether every speed is known, and no link has fallen since it was read.
func (k knownSpeeds) stand(falls model.Optional[int64]) bool {
	return k.values != nil && !slices.Contains(k.values, 0) && falls.Valid && falls == k.falls
}

// fallsWhileUp adds up the falls of a port's links, if all of them were read and are up.
// No fall is counted when a link comes up, and until then bnxt gives the speed that
// was asked for. So a speed that was read on a link that was down must not stand.
func fallsWhileUp(port *model.Port, links []model.Link) model.Optional[int64] {
	var total int64
	for i := range links {
		if !port.IsUp(&links[i]) || !links[i].CarrierFalls.Valid {
			return model.Optional[int64]{}
		}
		total += links[i].CarrierFalls.Value
	}
	return model.Optional[int64]{Value: total, Valid: links != nil}
}
