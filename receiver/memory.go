package receiver

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// loadTimeout is how long the start waits for the store.
const loadTimeout = 5 * time.Second

// handedOver has what each stopped receiver has left, by its handoverKey. A reload
// makes new factories, so only the process outlasts it.
var handedOver sync.Map

type handoverKey struct {
	id   component.ID
	root string
}

type handover struct {
	verdicts []byte
	// hasStored says that they include those that the store had.
	hasStored bool
}

// memory keeps a monitor's verdicts across reloads and, with a storage extension,
// across restarts. It never writes to a store that it has not read.
type memory struct {
	monitor *health.Monitor
	key     handoverKey
	// store is nil without a storage extension.
	store *store
	// hasStored says that the monitor has been given what the store held.
	hasStored bool
	// unusable is why the monitor has refused that.
	unusable error
	// last is what the store was last given.
	last []byte
}

// openMemory restores the verdicts that an earlier receiver has left.
func openMemory(cfg *Config, id component.ID, host component.Host, monitor *health.Monitor) (*memory, error) {
	m := &memory{monitor: monitor, key: handoverKey{id, cfg.RootPath}}
	if left, ok := handedOver.LoadAndDelete(m.key); ok {
		m.unusable = monitor.Restore(left.(handover).verdicts)
		m.hasStored = left.(handover).hasStored
	}
	if cfg.Storage == nil {
		return m, nil
	}
	extension, ok := host.GetExtensions()[*cfg.Storage].(storage.Extension)
	if !ok {
		return nil, fmt.Errorf("storage: %q is not a storage extension that runs: define it under extensions, and list it in service::extensions", cfg.Storage)
	}
	m.store = openStore(extension, id)
	m.store.awaitFirstRead(loadTimeout)
	m.load()
	return m, nil
}

// load gives the monitor what the store held, once that could be read. It never waits.
func (m *memory) load() {
	if m.store == nil || m.hasStored {
		return
	}
	var stored []byte
	stored, m.hasStored = m.store.content()
	if stored != nil {
		m.unusable = m.monitor.Restore(stored)
	}
}

// save has the verdicts stored if they have changed. It never waits.
func (m *memory) save() {
	if m.store == nil || !m.hasStored {
		return
	}
	if verdicts := m.monitor.Save(time.Now()); !bytes.Equal(verdicts, m.last) {
		m.last = verdicts
		m.store.put(verdicts)
	}
}

// Problems implements scrape.Reporter.
func (m *memory) Problems() (problems []model.Problem) {
	if m.unusable != nil {
		problems = append(problems, model.Problem{
			Message: "The saved verdicts cannot be used, so faults from before the start may be forgotten or reported again",
			Remedy:  "none; they are replaced", Details: model.ErrorDetails(m.unusable), Advisory: true,
		})
	}
	if m.store != nil {
		problems = append(problems, m.store.problems()...)
	}
	return problems
}

// close hands the verdicts over, and waits for the store until ctx ends.
func (m *memory) close(ctx context.Context) {
	handedOver.Store(m.key, handover{m.monitor.Save(time.Now()), m.hasStored})
	if m.last != nil { // The clock may have been set since the last scrape.
		m.save()
	}
	if m.store != nil {
		m.store.close(ctx)
	}
}
