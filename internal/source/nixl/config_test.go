package nixl

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func TestMinDurationNeedsAUnit(t *testing.T) {
	read := func(value any) (Config, error) {
		section := struct {
			NIXL Config `mapstructure:"nixl"`
		}{DefaultConfig()}
		err := confmap.NewFromStringMap(map[string]any{"nixl::min_duration": value}).Unmarshal(&section)
		return section.NIXL, err
	}
	for _, value := range []any{100, 5000, 0.5} {
		_, err := read(value)
		require.ErrorContains(t, err, "give it a unit", value)
	}
	for value, duration := range map[any]time.Duration{0: 0, "5us": 5 * time.Microsecond} {
		want := DefaultConfig()
		want.MinDuration = duration
		config, err := read(value)
		require.NoError(t, err)
		assert.Equal(t, want, config)
	}
}

func TestValidate(t *testing.T) {
	config := DefaultConfig()
	config.Directories = []string{"/run/nixl/", "/var/lib/kubelet/pods/*/volumes/kubernetes.io~empty-dir/nixl", "../rings"}
	require.NoError(t, config.Validate())

	for want, change := range map[string]func(*Config){
		"a path is empty":         func(c *Config) { c.Directories = []string{""} },
		"not a valid pattern":     func(c *Config) { c.Directories = []string{"/run/[a/b]"} },
		`"**" is not supported`:   func(c *Config) { c.Directories = []string{"/run/**/nixl"} },
		`write it as "/run/nixl"`: func(c *Config) { c.Directories = []string{"/run/*/../nixl"} },
		"poll_interval is 50ns":   func(c *Config) { c.PollInterval = 50 },
		"min_duration is -1s":     func(c *Config) { c.MinDuration = -time.Second },
		"hold_time is 60ns":       func(c *Config) { c.HoldTime = 60 },
		"idle_timeout is 0s":      func(c *Config) { c.IdleTimeout = 0 },
	} {
		config := DefaultConfig()
		change(&config)
		assert.ErrorContains(t, config.Validate(), want)
	}
}
