package nixl

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
