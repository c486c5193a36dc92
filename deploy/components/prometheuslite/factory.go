package prometheuslite

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
)

const defaultEndpoint = "127.0.0.1:9464"

// NewFactory returns the exporter's factory.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(component.MustNewType("prometheus_lite"), createDefaultConfig,
		exporter.WithMetrics(createMetrics, component.StabilityLevelAlpha))
}

func createDefaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = defaultEndpoint
	return &Config{Server: server, MetricExpiration: 5 * time.Minute}
}

func createMetrics(ctx context.Context, set exporter.Settings, config component.Config) (exporter.Metrics, error) {
	cfg := config.(*Config)
	s := newServer(cfg, set.TelemetrySettings)
	return exporterhelper.NewMetrics(ctx, set, cfg, s.consume,
		exporterhelper.WithStart(s.start),
		exporterhelper.WithShutdown(s.shutdown),
		// Taking a batch waits for no network, so it needs no timer.
		exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{}))
}
