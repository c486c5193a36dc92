package receiver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func settingsOf(key string, patterns glob.List) (settings []glob.Setting) {
	for _, pattern := range patterns {
		settings = append(settings, glob.Setting{Key: key, Pattern: pattern})
	}
	return settings
}

// devicePatterns leaves out those of health.expect, whose misses are missing devices.
func (c *Config) devicePatterns() []glob.Setting {
	all := slices.Concat(settingsOf("devices::include", c.Devices.Include), settingsOf("devices::exclude", c.Devices.Exclude.Devices()),
		settingsOf("health::ignore", c.Health.Ignore.Devices()))
	for i, d := range c.DeviceTags {
		all = append(all, settingsOf(fmt.Sprintf("device_tags::%d::devices", i), d.Devices)...)
	}
	return all
}

func (c *Config) counterPatterns() []glob.Setting {
	return slices.Concat(settingsOf("counters::include", c.Counters.Include), settingsOf("counters::exclude", c.Counters.Exclude))
}

// validatePatterns leaves out ethtool's statistics, whose names can have dots, as port.rx_bytes does.
func (c *Config) validatePatterns() error {
	all := slices.Concat(c.devicePatterns(), c.counterPatterns())
	for i, e := range c.Health.Expect {
		all = append(all, settingsOf(fmt.Sprintf("health::expect::%d::devices", i), e.Devices.Devices())...)
	}
	errs := c.validateWholeDevices()
	for _, s := range all {
		if err := s.Pattern.ValidateForNames(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.Key, err))
		}
	}
	return errors.Join(errs...)
}

// validateWholeDevices refuses a port, a GUID or an address where it would not mean what it says.
func (c *Config) validateWholeDevices() (errs []error) {
	const onlyIgnore = "only health::ignore takes a GUID or a PCI address"
	for _, p := range c.Devices.Exclude {
		switch device, port := p.Split(); {
		case p.IsID():
			errs = append(errs, fmt.Errorf("devices::exclude: %q is no device's name: %s", p, onlyIgnore))
		case port != 0:
			errs = append(errs, fmt.Errorf("devices::exclude: %q names a port, but devices are selected whole: write %s, or move it to health::ignore", p, device))
		}
	}
	for i, e := range c.Health.Expect {
		if j := slices.IndexFunc(e.Devices, glob.PortPattern.IsID); j >= 0 {
			errs = append(errs, fmt.Errorf("health::expect::%d::devices: %q is no device's name: %s", i, e.Devices[j], onlyIgnore))
		}
	}
	return errs
}

// selection is what the sources read. It notices the patterns that match nothing.
type selection struct {
	devices, counters                         glob.Filter
	deviceWatch, counterWatch, statisticWatch *glob.Watch
}

func newSelection(c *Config) *selection {
	s := &selection{
		deviceWatch: glob.NewWatch(c.devicePatterns()), counterWatch: glob.NewWatch(c.counterPatterns()),
		statisticWatch: glob.NewWatch(settingsOf("ethtool::extra_statistics", c.Ethtool.ExtraStatistics)),
	}
	s.devices, s.counters = c.deviceFilter().WatchedBy(s.deviceWatch), c.Counters.WatchedBy(s.counterWatch)
	return s
}

// Problems implements scrape.Reporter. One configuration may serve hosts that differ,
// so a pattern without a match is no fault of the receiver.
func (s *selection) Problems() (problems []model.Problem) {
	for _, setting := range slices.Concat(s.deviceWatch.Unmatched(), s.counterWatch.Unmatched(), s.statisticWatch.Unmatched()) {
		problems = append(problems, model.Problem{
			Message: "A pattern of the configuration matches nothing on this host",
			Remedy:  "compare it with the names under /sys/class/infiniband, or those of ethtool -S; a pattern must match a whole name, as mlx5_* does",
			Subject: []model.Field{{Key: "pattern", Value: string(setting.Pattern)}, {Key: "key", Value: setting.Key}}, Advisory: true,
		})
	}
	return problems
}
