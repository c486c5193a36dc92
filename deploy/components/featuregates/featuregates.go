// Package featuregates turns on the feature gates that otelcol-rdma ships with,
// so that nobody has to remember a flag.
//
// It has the form of a configuration converter, because ocb's main function calls
// a converter's NewFactory before it reads the command line. The flag
// --feature-gates=-NAME therefore still turns a gate off.
package featuregates

import (
	"context"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/featuregate"
)

// Without this gate, remote write drops what a store refuses with 429 (Too Many
// Requests). The exporter has no setting for it. The spelling is the exporter's.
const retryOn429 = "exporter.prometheusremotewritexporter.RetryOn429"

// NewFactory turns the gates on, and returns a converter that changes nothing.
func NewFactory() confmap.ConverterFactory {
	// This fails only if the distribution lacks the exporter or the exporter has
	// retired the gate. In both cases there is nothing to turn on.
	_ = featuregate.GlobalRegistry().Set(retryOn429, true)
	return confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return unchanged{} })
}

type unchanged struct{}

func (unchanged) Convert(context.Context, *confmap.Conf) error { return nil }
