// Package ethtool reads the Ethernet side of a RoCE port: the statistics that
// `ethtool -S` prints, reduced to kinds that mean the same on every driver.
package ethtool

import "github.com/otel-rdma/rdmareceiver/internal/glob"

// Config is the receiver's `ethtool` section.
type Config struct {
	Enabled bool `mapstructure:"enabled"`
	// VirtualFunctions also reads virtual functions. It is off by default
	// because that call can block while a job runs.
	VirtualFunctions bool `mapstructure:"virtual_functions"`
	// ExtraStatistics selects statistics to report under the driver's own names.
	ExtraStatistics glob.List `mapstructure:"extra_statistics"`
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{Enabled: true}
}
