// Package filestorage is contrib's extension file_storage, with the same name and
// settings, and with guards so that a bad store cannot stop the collector.
//
// Contrib's extension keeps the collector from starting if its directory cannot be
// made. With create_directory, this one reports that to each component that asks
// for storage instead. The RDMA receiver then goes on without storage, while an
// exporter with a persistent queue still refuses to start.
//
// Contrib's extension also crashes on some damaged files. This one rewrites a
// receiver's file before that extension opens it. With recreate, it replaces a
// damaged one with an empty one. Exporters' queues can be large, and are left alone.
//
//	extensions:
//	  file_storage:
//	    directory: /var/lib/otelcol-rdma/verdicts
//	    create_directory: true
//	    recreate: true
//	    fsync: true
package filestorage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// Config has the settings of contrib's extension.
type Config contrib.Config

// Validate reports bad settings. It does not look at a directory that the extension is to make.
func (c *Config) Validate() error {
	settings := contrib.Config(*c)
	if settings.CreateDirectory {
		settings.Directory = string(filepath.Separator)
	}
	return settings.Validate()
}

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	factory := contrib.NewFactory()
	return extension.NewFactory(
		factory.Type(),
		func() component.Config { return (*Config)(factory.CreateDefaultConfig().(*contrib.Config)) },
		func(_ context.Context, set extension.Settings, cfg component.Config) (extension.Extension, error) {
			return &guard{factory: factory, settings: set, cfg: contrib.Config(*cfg.(*Config))}, nil
		},
		factory.Stability(),
	)
}

// guard stands between the collector and contrib's extension.
type guard struct {
	factory  extension.Factory
	settings extension.Settings
	cfg      contrib.Config
	host     component.Host

	// starting is held while inner is started, which may hang on a bad disk.
	starting sync.Mutex
	// inner holds contrib's extension, once its directory could be used.
	inner atomic.Value
}

var _ storage.Extension = (*guard)(nil)

// Start leaves the disk alone until a component asks for storage.
func (g *guard) Start(_ context.Context, host component.Host) error {
	g.host = host
	return nil
}

func (g *guard) Shutdown(ctx context.Context) error {
	if inner, started := g.inner.Load().(storage.Extension); started {
		return inner.Shutdown(ctx)
	}
	return nil
}

func (g *guard) GetClient(ctx context.Context, kind component.Kind, id component.ID, name string) (storage.Client, error) {
	inner, err := g.startInner(ctx)
	if err != nil {
		return nil, err
	}
	if kind != component.KindReceiver {
		return inner.GetClient(ctx, kind, id, name)
	}

	path := filepath.Join(g.cfg.Directory, receiverFile(id, name))
	damage := rewrite(path, g.cfg.Timeout)
	err = damage
	if errors.Is(damage, errDamaged) && g.cfg.Recreate {
		err = replace(path, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if damage != nil {
		g.settings.Logger.Warn("A damaged storage file was replaced with an empty one", zap.String("file", path), zap.Error(damage))
	}
	return inner.GetClient(ctx, kind, id, name)
}

// startInner returns contrib's extension. After a failure, the next call tries again.
func (g *guard) startInner(ctx context.Context) (storage.Extension, error) {
	g.starting.Lock()
	defer g.starting.Unlock()
	if inner, started := g.inner.Load().(storage.Extension); started {
		return inner, nil
	}
	cfg := g.cfg
	if err := cfg.Validate(); err != nil { // This also parses the directory's permissions.
		return nil, err
	}
	inner, err := g.factory.Create(ctx, g.settings, &cfg)
	if err != nil {
		return nil, err
	}
	if err := inner.Start(ctx, g.host); err != nil {
		return nil, err
	}
	g.inner.Store(inner)
	return inner.(storage.Extension), nil
}

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// receiverFile returns the name that contrib's extension gives to a receiver's file.
func receiverFile(id component.ID, name string) string {
	file := fmt.Sprintf("receiver_%s_%s", id.Type(), id.Name())
	if name != "" {
		file += "_" + name
	}
	return unsafeInFileName.ReplaceAllStringFunc(file, func(char string) string { return fmt.Sprintf("~%04X", []rune(char)[0]) })
}
