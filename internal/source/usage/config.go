package usage

import (
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/confmap"
)

// Config is the receiver's `workloads` section.
type Config struct {
	Enabled bool `mapstructure:"enabled"`
	// Limit is the most workloads to report by name. The rest are one, "other".
	Limit int `mapstructure:"limit"`
	// ListObjects says when to list queue pairs and the other verbs objects.
	// Otherwise workloads are found from their contexts alone. Empty means Auto.
	ListObjects ListObjects `mapstructure:"list_objects"`

	// prevent unkeyed literal initialization
	_ struct{}
}

// ListObjects is a value of the key list_objects.
type ListObjects string

// The values of list_objects.
const (
	// Auto lists objects only on a kernel that is known not to crash of it.
	Auto   ListObjects = "auto"
	Always ListObjects = "always"
	Never  ListObjects = "never"
)

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{Enabled: true, Limit: 256, ListObjects: Auto}
}

// Unmarshal explains a list_objects of true or false.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	if value, isBool := conf.Get("list_objects").(bool); isBool {
		return fmt.Errorf("list_objects is %v: write auto, always or never", value)
	}
	return conf.Unmarshal(c)
}

// Validate reports bad values.
func (c Config) Validate() error {
	var errs []error
	if c.Limit < 1 {
		errs = append(errs, fmt.Errorf("limit is %d: make it at least 1, or set enabled to false", c.Limit))
	}
	if !slices.Contains([]ListObjects{"", Auto, Always, Never}, c.ListObjects) {
		errs = append(errs, fmt.Errorf("list_objects is %q: write auto, always or never", c.ListObjects))
	}
	return errors.Join(errs...)
}
