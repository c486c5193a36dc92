package nixl

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
)

// Config is the receiver's nixl section.
type Config struct {
	// Directories hold the ring files. Any part of a path may be a pattern.
	Directories []string `mapstructure:"directories"`
	// PollInterval is how often each ring is emptied.
	PollInterval time.Duration `mapstructure:"poll_interval"`
	// MinDuration is the shortest transfer that gets a record of its own.
	MinDuration time.Duration `mapstructure:"min_duration"`
	// IdleTimeout is how long an agent is reported after its last event.
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
	// HoldTime is the least time for which a new agent is reported at zero, and
	// an ending agent at its last totals. Both always last for one scrape.
	HoldTime time.Duration `mapstructure:"hold_time"`
}

// ScrapedEvery returns c with a HoldTime of about one interval at least. A scrape that a
// link's change brings forward then replaces no value before Prometheus can have seen it.
func (c Config) ScrapedEvery(interval time.Duration) Config {
	const jitter = time.Second // so that the next timed scrape is not too early
	c.HoldTime = max(c.HoldTime, interval-jitter)
	return c
}

// DefaultConfig polls twice in each of NIXL's default flush intervals.
func DefaultConfig() Config {
	return Config{PollInterval: 50 * time.Millisecond, IdleTimeout: 10 * time.Minute}
}

// Validate reports every setting that cannot work.
func (c Config) Validate() error {
	var errs []error
	for _, dir := range c.Directories {
		if err := validateDirectory(dir); err != nil {
			errs = append(errs, fmt.Errorf("directories: %w", err))
		}
	}
	if c.PollInterval < time.Millisecond {
		errs = append(errs, fmt.Errorf("poll_interval is %v, but must be at least 1ms: give it a unit, as in 50ms", c.PollInterval))
	}
	if c.MinDuration < 0 {
		errs = append(errs, fmt.Errorf("min_duration is %v, but must not be negative", c.MinDuration))
	}
	if c.IdleTimeout <= max(c.PollInterval, 0) {
		errs = append(errs, fmt.Errorf("idle_timeout is %v, but must be longer than poll_interval", c.IdleTimeout))
	}
	if c.HoldTime != 0 && c.HoldTime < time.Millisecond {
		errs = append(errs, fmt.Errorf("hold_time is %v, but must be 0 or at least 1ms: give it a unit, as in 1m", c.HoldTime))
	}
	return errors.Join(errs...)
}

func validateDirectory(dir string) error {
	parts := strings.Split(dir, "/")
	switch {
	case dir == "":
		return errors.New("a path is empty: remove it, or name a directory such as /run/nixl")
	case slices.Contains(parts, "**"):
		return fmt.Errorf(`%q: "**" is not supported: write one "*" for each level`, dir)
	case slices.Contains(strings.Split(strings.TrimLeft(dir, "./"), "/"), ".."):
		return fmt.Errorf(`%q has ".." inside it: write it as %q`, dir, path.Clean(dir))
	}
	for _, part := range parts {
		if err := glob.Pattern(part).Validate(); part != "" && err != nil {
			return fmt.Errorf("%q: %w", dir, err)
		}
	}
	return nil
}
