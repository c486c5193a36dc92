package health

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health/evidence"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	// maxFlapCount bounds the times that are remembered for each port.
	maxFlapCount = 1000
	// maxSpeedGbps is far above any link, and catches a speed given in Mb/s or b/s.
	maxSpeedGbps = 9999
	giga         = 1e9
)

// Config is the receiver's `health` section.
type Config struct {
	// A port is flapping once it went down FlapCount times within FlapWindow,
	// and until it has not gone down for a whole FlapWindow.
	FlapWindow time.Duration `mapstructure:"flap_window"`
	FlapCount  int           `mapstructure:"flap_count"`
	// A port is failing once its errors have risen by more than ErrorLimit within FlapWindow.
	ErrorLimit int `mapstructure:"error_limit"`
	// A port is congested while it is paused for more than this share of a minute.
	PauseLimit float64       `mapstructure:"pause_limit"`
	Expect     []Expectation `mapstructure:"expect"`
	// Ignore names devices or ports that get counters but no verdicts.
	Ignore glob.PortList `mapstructure:"ignore"`
}

// Expectation says that the matching ports should be up.
type Expectation struct {
	Devices glob.PortList `mapstructure:"devices"`
	// Count is how many devices should match, or 0 for any number.
	Count int `mapstructure:"count"`
	// SpeedGbps is the lowest speed that is not degraded, or 0 for any speed.
	SpeedGbps float64 `mapstructure:"speed_gbps"`
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{FlapWindow: 10 * time.Minute, FlapCount: 3, ErrorLimit: 20, PauseLimit: 0.1}
}

// Validate reports bad values. The Collector validates each Expectation itself.
func (c Config) Validate() error {
	var errs []error
	if c.FlapWindow < time.Second {
		errs = append(errs, fmt.Errorf("flap_window is %v: it must be at least 1s, with a unit, as in 10m", c.FlapWindow))
	}
	if c.FlapCount < 1 || c.FlapCount > maxFlapCount {
		errs = append(errs, fmt.Errorf("flap_count is %d: it must be from 1 to %d", c.FlapCount, maxFlapCount))
	}
	if c.ErrorLimit < 0 {
		errs = append(errs, fmt.Errorf("error_limit is %d: it must not be negative", c.ErrorLimit))
	}
	if !(c.PauseLimit > 0 && c.PauseLimit <= 1) {
		errs = append(errs, fmt.Errorf("pause_limit is %v: it is a share of the time, above 0 and at most 1, as in 0.1 for 10%%", c.PauseLimit))
	}
	return errors.Join(errs...)
}

// Validate reports bad values.
func (e Expectation) Validate() error {
	var errs []error
	if len(e.Devices) == 0 {
		errs = append(errs, errors.New(`devices is empty: name the expected devices, as in ["mlx5_[0-7]"]`))
	}
	if e.Count < 0 {
		errs = append(errs, fmt.Errorf("count is %d: it must not be negative", e.Count))
	}
	if math.IsNaN(e.SpeedGbps) || e.SpeedGbps < 0 || e.SpeedGbps > maxSpeedGbps {
		errs = append(errs, fmt.Errorf("speed_gbps is %v: it must be from 0 to %d gigabits per second, as in 400", e.SpeedGbps, maxSpeedGbps))
	}
	return errors.Join(errs...)
}

// lacking returns how many devices the entry lacks. Without a count, it needs each
// device that it names, and at least one.
func (e Expectation) lacking(present []string, ignore glob.PortList) int {
	patterns := e.Devices.Devices()
	found := count(present, patterns.Match)
	switch {
	case e.Count > 0:
		return max(0, e.Count-found)
	case found == 0 && !slices.ContainsFunc(patterns, glob.Pattern.IsName):
		return 1
	}
	return count(patterns, func(p glob.Pattern) bool {
		return p.IsName() && !slices.Contains(present, string(p)) && !ignore.Devices().Match(string(p))
	})
}

func count[S ~[]T, T any](items S, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// expectedOf takes the highest speed if several entries match.
func (c Config) expectedOf(device *model.Device, port int) (want evidence.Expected) {
	for _, e := range c.Expect {
		if e.Devices.Match(device.Name, port) {
			want.Up = true
			want.BitsPerSecond = max(want.BitsPerSecond, int64(math.Round(e.SpeedGbps*giga)))
		}
	}
	return want
}
