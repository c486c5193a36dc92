package prometheuslite

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/confmap"
)

// useContrib ends the message of each refusal that contrib's exporter would not make.
const useContrib = `use contrib's exporter "prometheus" for that`

// contribSettings are the settings that only contrib's exporter has.
var contribSettings = []string{
	"add_metric_suffixes", "const_labels", "enable_open_metrics", "namespace",
	"resource_to_telemetry_conversion", "send_timestamps", "sending_queue", "translation_strategy",
}

// Config is the exporter's configuration. Each setting means what it does in
// contrib's exporter, so changing the exporter's name is enough to move there.
type Config struct {
	// Server has the endpoint, TLS and authentication.
	Server confighttp.ServerConfig `mapstructure:",squash"`
	// MetricExpiration is how long a series is served after its last point.
	MetricExpiration time.Duration `mapstructure:"metric_expiration"`
	// WithoutScopeInfo leaves out the labels otel_scope_*.
	WithoutScopeInfo bool `mapstructure:"without_scope_info"`
	// ResourceConstantLabels chooses the resource attributes that label every series.
	ResourceConstantLabels Selection `mapstructure:"resource_constant_labels"`
}

// Unmarshal tells contrib's settings from misspelt ones.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	for _, key := range contribSettings {
		if conf.IsSet(key) {
			return fmt.Errorf("prometheus_lite has no setting %s: %s", key, useContrib)
		}
	}
	return conf.Unmarshal(c)
}

// Validate reports settings with which nothing could be served.
func (c *Config) Validate() error {
	if strings.TrimSpace(c.Server.NetAddr.Endpoint) == "" {
		return errors.New("endpoint must be an address, such as " + defaultEndpoint)
	}
	// A number without a unit is read as nanoseconds, which would leave the page empty.
	if c.MetricExpiration < time.Second {
		return fmt.Errorf("metric_expiration is %v: it must be at least 1s and have a unit, such as 45s", c.MetricExpiration)
	}
	return nil
}

// Selection chooses attributes by patterns, in which * is any text and ? is any
// character. Without patterns it chooses none.
type Selection struct {
	// Included stands for every attribute if only Excluded is set.
	Included []string `mapstructure:"included"`
	// Excluded wins over Included.
	Excluded []string `mapstructure:"excluded"`
}

func (s Selection) matcher() func(key string) bool {
	if len(s.Included) == 0 && len(s.Excluded) > 0 {
		s.Included = []string{"*"}
	}
	included, excluded := anyOf(s.Included), anyOf(s.Excluded)
	return func(key string) bool { return included(key) && !excluded(key) }
}

func anyOf(patterns []string) func(key string) bool {
	if len(patterns) == 0 {
		return func(string) bool { return false }
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	var expressions []string
	for _, pattern := range patterns {
		expressions = append(expressions, wildcards.Replace(regexp.QuoteMeta(validUTF8(pattern))))
	}
	return regexp.MustCompile("(?s)^(?:" + strings.Join(expressions, "|") + ")$").MatchString
}
