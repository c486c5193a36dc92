// Package receiver is the rdma receiver: its configuration and its life cycle.
package receiver

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
)

var errNotLinux = errors.New("the rdma receiver runs only on Linux")

// NewFactory returns the factory of the rdma receiver.
func NewFactory() receiver.Factory {
	f := &factory{receivers: map[*Config]*rdmaReceiver{}}
	return receiver.NewFactory(
		metadata.Type,
		func() component.Config { return defaultConfig() },
		receiver.WithMetrics(f.createMetrics, metadata.MetricsStability),
		receiver.WithLogs(f.createLogs, metadata.LogsStability),
	)
}

// factory gives the metrics and the logs pipeline of one configuration the same
// receiver, so that the hardware is read once and NIXL's rings have one reader.
type factory struct {
	mu        sync.Mutex
	receivers map[*Config]*rdmaReceiver
}

func (f *factory) createMetrics(_ context.Context, set receiver.Settings, cfg component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	return f.create(set, cfg.(*Config), func(r *rdmaReceiver) { r.nextMetrics = next })
}

func (f *factory) createLogs(_ context.Context, set receiver.Settings, cfg component.Config, next consumer.Logs) (receiver.Logs, error) {
	return f.create(set, cfg.(*Config), func(r *rdmaReceiver) { r.nextLogs = next })
}

func (f *factory) create(set receiver.Settings, cfg *Config, connect func(*rdmaReceiver)) (component.Component, error) {
	if runtime.GOOS != "linux" {
		return nil, errNotLinux
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.receivers[cfg]
	if r == nil {
		r = &rdmaReceiver{cfg: cfg, settings: set, forget: func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.receivers, cfg)
		}}
		f.receivers[cfg] = r
	}
	connect(r)
	return r, nil
}
