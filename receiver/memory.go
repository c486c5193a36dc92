package receiver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
)

const (
	storageKey = "verdicts"
	// loadTimeout is how long the start waits for the store.
	loadTimeout = 5 * time.Second
	// storeRetry is how soon a store that has failed is tried again.
	storeRetry = time.Minute
)

// handedOver has the verdicts that each stopped receiver has left, by its
// handoverKey. A reload makes new factories, so only the process outlasts it.
var handedOver sync.Map

type handoverKey struct {
	id   component.ID
	root string
}

// memory keeps a monitor's verdicts across reloads and, with a storage extension,
// across restarts. The store is used on a goroutine of its own, so that one that
// fails or hangs costs nothing but the memory.
type memory struct {
	monitor *health.Monitor
	key     handoverKey
	// warn logs only the first failure.
	warn func(error)

	// unsaved holds the latest verdicts until the store takes them. It is nil
	// without a store.
	unsaved chan []byte
	last    []byte
	done    chan struct{}
}

// openMemory restores the verdicts that an earlier receiver has left.
func openMemory(cfg *Config, set receiver.Settings, host component.Host, monitor *health.Monitor) (*memory, error) {
	var once sync.Once
	m := &memory{monitor: monitor, key: handoverKey{set.ID, cfg.RootPath}, warn: func(err error) {
		once.Do(func() {
			set.Logger.Warn("The storage of verdicts cannot be used as it is, so a restart may forget a fault or report it again",
				zap.String("remedy", "check the storage extension's directory; if the file there is damaged, remove it"), zap.Error(err))
		})
	}}

	var saved []byte
	if cfg.Storage != nil {
		extension, ok := host.GetExtensions()[*cfg.Storage].(storage.Extension)
		if !ok {
			return nil, fmt.Errorf("storage: %q is not a storage extension that runs: define it under extensions, and list it in service::extensions", cfg.Storage)
		}
		saved = m.openStore(&store{extension: extension, id: set.ID})
	}
	if left, ok := handedOver.LoadAndDelete(m.key); ok && monitor.Restore(left.([]byte), time.Now()) == nil {
		return m, nil
	}
	if saved != nil {
		if err := monitor.Restore(saved, time.Now()); err != nil {
			m.warn(err)
		}
	}
	return m, nil
}

// openStore returns what the store holds, and goes on to write to it.
func (m *memory) openStore(s *store) []byte {
	m.unsaved, m.done = make(chan []byte, 1), make(chan struct{})
	loaded := make(chan []byte, 1)
	go func() {
		defer close(m.done)
		defer s.close()
		var saved []byte
		if err := s.use(func(client storage.Client) (err error) {
			saved, err = client.Get(context.Background(), storageKey)
			return err
		}); err != nil {
			m.warn(err)
		}
		loaded <- saved
		m.write(s)
	}()
	select {
	case saved := <-loaded:
		return saved
	case <-time.After(loadTimeout):
		m.warn(errors.New("the store does not answer"))
		return nil
	}
}

// write stores each new memory, until unsaved is closed.
func (m *memory) write(s *store) {
	var data []byte
	var retry <-chan time.Time
	for {
		select {
		case latest, open := <-m.unsaved:
			if !open {
				return
			}
			data = latest
		case <-retry:
		}
		retry = nil
		if err := s.use(func(client storage.Client) error { return client.Set(context.Background(), storageKey, data) }); err != nil {
			m.warn(err)
			retry = time.After(storeRetry)
		}
	}
}

// save has the verdicts stored if they have changed. It never waits.
func (m *memory) save() {
	if m.unsaved == nil {
		return
	}
	if data := m.monitor.Save(); !bytes.Equal(data, m.last) {
		select {
		case <-m.unsaved: // The store has not taken the last ones yet.
		default:
		}
		m.last = data
		m.unsaved <- data
	}
}

// close hands the verdicts over, and waits for the store until ctx ends.
func (m *memory) close(ctx context.Context) {
	handedOver.Store(m.key, m.monitor.Save())
	if m.unsaved != nil {
		close(m.unsaved)
		select {
		case <-m.done:
		case <-ctx.Done():
		}
	}
}

// store is the receiver's part of a storage extension.
type store struct {
	extension storage.Extension
	id        component.ID
	// client is nil until it could be opened.
	client storage.Client
	// panicked says that the client may hold its own locks, and must be left alone.
	panicked bool
}

// use calls the client. The database of file_storage may panic on a damaged file,
// or fault in its mapping. If it does so during the call, that becomes an error.
func (s *store) use(call func(storage.Client) error) (err error) {
	if s.panicked {
		return errors.New("the store is damaged")
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			s.panicked, err = true, fmt.Errorf("the store is damaged: %v", cause)
		}
	}()
	if s.client == nil {
		client, err := s.extension.GetClient(context.Background(), component.KindReceiver, s.id, "")
		if err != nil {
			return err
		}
		s.client = client
	}
	return call(s.client)
}

func (s *store) close() {
	if s.client != nil {
		_ = s.use(func(client storage.Client) error { return client.Close(context.Background()) }) // All has been written or logged.
	}
}
