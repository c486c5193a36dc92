package device

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/ethtool"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// EthtoolConfig is the receiver's `ethtool` section.
type EthtoolConfig struct {
	Enabled bool `mapstructure:"enabled"`
	// VirtualFunctions also reads virtual functions. It is off by default
	// because that call can block while a job runs.
	VirtualFunctions bool `mapstructure:"virtual_functions"`
	// ExtraStatistics selects statistics to report under the driver's own names.
	ExtraStatistics glob.List `mapstructure:"extra_statistics"`
}

// DefaultEthtoolConfig returns the defaults.
func DefaultEthtoolConfig() EthtoolConfig {
	return EthtoolConfig{Enabled: true}
}

// mayUseEthtool reports whether the configuration lets us ask the port's Ethernet side.
func (p *port) mayUseEthtool() bool {
	cfg := &p.config.Ethtool
	return cfg.Enabled && (cfg.VirtualFunctions || !p.handle.Kind.Virtual())
}

func (p *port) usesEthtool() bool {
	return p.mayUseEthtool() && p.handle.Ethtool != nil && p.layer == model.LinkEthernet
}

func (p *port) interfaceIsElsewhere() bool {
	return p.interfaces.Value.carrier.Name != "" && p.mayBeElsewhere()
}

func (p *port) planEthtool() {
	p.ethtoolReads, p.ipoibStep = nil, nil
	if p.layer == model.LinkInfiniBand {
		p.planIPoIB()
	}
	if !p.usesEthtool() || p.interfaceIsElsewhere() {
		return
	}
	for _, member := range p.interfaces.Value.members {
		p.ethtoolReads = append(p.ethtoolReads, p.statisticsStep(member.Name, func(err error) error { return err }))
	}
}

// statisticsStep returns the step that reads one interface. What filter leaves of an error is the step's.
func (p *port) statisticsStep(name string, filter func(error) error) *step {
	statistics := ethtool.NewReader(name, p.config.Ethtool.ExtraStatistics)
	statistics.Watch = p.config.StatisticWatch
	if p.handle.ParentIsRead {
		statistics.SkipPhysical()
	}
	return steps.New(p.dir+" ethtool statistics of "+name,
		func(h *handle) ([]model.EthernetCounter, error) {
			counters, err := inventory.Ask(h.Ethtool, func(socket ethtool.Socket) ([]model.EthernetCounter, error) { return statistics.Read(socket, nil) })
			return counters, filter(err)
		},
		func(counters []model.EthernetCounter) {
			p.ethtool.answered = true
			p.values.Ethernet = append(p.values.Ethernet, counters...)
		})
}

// ethtoolSteps gives no step unless the adapter has just answered. An ethtool
// call holds RTNL, the lock for all network configuration, so one that hangs stops
// `ip link set` on the whole host. And when its firmware fails, mlx5 returns
// the previous values and no error.
func (p *port) ethtoolSteps(run *run) []*step {
	if run.Hanging() || p.refuses(run) || !p.values.State.Valid && p.handle.Ethtool != nil {
		run.Postpone(p.speedStep)
		run.Postpone(p.ethtoolReads...)
		return nil
	}
	if p.ipoibStep != nil {
		p.ipoibStep.ExpireOnChange(ipoibSign(p.values))
		return p.ethtoolReads
	}
	all := p.speedSteps()
	if !p.interfaceIsElsewhere() {
		all = append(all, p.ethtoolReads...)
	}
	return all
}

// refuses reports whether the driver has refused a whole group of reads.
func (r *reader) refuses(run *run) bool {
	return r.refusesHardware || slices.ContainsFunc([]steps.Group{stateGroup, trafficGroup, errorsGroup}, run.Refused)
}
