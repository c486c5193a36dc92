package prometheuslite

import (
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
)

func load(settings map[string]any) (*Config, error) {
	cfg := createDefaultConfig().(*Config)
	err := confmap.NewFromStringMap(settings).Unmarshal(cfg)
	if err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

func TestDefaultsListenOnLoopback(t *testing.T) {
	require.NoError(t, componenttest.CheckConfigStruct(createDefaultConfig()))
	cfg, err := load(nil)
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:9464", cfg.Server.NetAddr.Endpoint)
	assert.Equal(t, 5*time.Minute, cfg.MetricExpiration)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, settings := range map[string]map[string]any{
		"endpoint must be an address": {"endpoint": " "},
		"must be at least 1s":         {"metric_expiration": "0s"},
		"metric_expiration is 45ns":   {"metric_expiration": 45},
		"invalid keys: metric_expiry": {"metric_expiry": "1m"},
		"invalid keys: enabled":       {"resource_constant_labels": map[string]any{"enabled": true}},

		`prometheus_lite has no setting namespace: use contrib's exporter "prometheus"`: {"namespace": "x"},
	} {
		_, err := load(settings)
		assert.ErrorContains(t, err, want)
	}
}

// This fails when an upgrade gives contrib's exporter another setting.
func TestEverySettingOfContribIsTakenOrRefused(t *testing.T) {
	keysOf := func(cfg component.Config) (keys []string) {
		conf := confmap.New()
		require.NoError(t, conf.Marshal(cfg))
		for key := range conf.ToStringMap() {
			keys = append(keys, key)
		}
		return keys
	}
	theirs := prometheusexporter.NewFactory().CreateDefaultConfig().(*prometheusexporter.Config)
	theirs.ServerConfig.NetAddr.Endpoint = defaultEndpoint
	assert.ElementsMatch(t, keysOf(theirs), append(keysOf(createDefaultConfig()), contribSettings...))
}
