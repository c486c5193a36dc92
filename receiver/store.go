package receiver

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	storageKey = "verdicts"
	// maxStorePause is the longest wait before a store that has failed is tried again.
	maxStorePause = 30 * time.Second
)

// store is the receiver's part of a storage extension. It reads that until it succeeds,
// and then writes to it. It does both on a goroutine of its own, so that a store that
// fails or hangs costs nothing but the memory.
type store struct {
	// stored is what the extension held. It is nil until that has been read.
	stored atomic.Pointer[[]byte]
	// failure is nil while the last read or write has succeeded.
	failure atomic.Pointer[error]
	// unsaved holds the latest verdicts until the goroutine takes them.
	unsaved chan []byte
	// tried is closed after the first read, and done when the goroutine has ended.
	tried, done chan struct{}

	// The rest is the goroutine's. client is nil until it could be opened.
	extension storage.Extension
	id        component.ID
	client    storage.Client
	// panicked says that the client may hold its own locks, and must be left alone.
	panicked bool
}

func openStore(extension storage.Extension, id component.ID) *store {
	s := &store{extension: extension, id: id, unsaved: make(chan []byte, 1), tried: make(chan struct{}), done: make(chan struct{})}
	s.failure.Store(new(errors.New("the store does not answer")))
	go s.run()
	return s
}

func (s *store) awaitFirstRead(timeout time.Duration) {
	select {
	case <-s.tried:
	case <-time.After(timeout):
	}
}

// content returns what the extension held, if that has been read. It is nil for a new store.
func (s *store) content() (data []byte, read bool) {
	if stored := s.stored.Load(); stored != nil {
		return *stored, true
	}
	return nil, false
}

// put has data written in place of any that still waits.
func (s *store) put(data []byte) {
	select {
	case <-s.unsaved:
	default:
	}
	s.unsaved <- data
}

func (s *store) problems() []model.Problem {
	err := s.failure.Load()
	if err == nil {
		return nil
	}
	message := "The storage of verdicts cannot be written, so a restart may forget a fault or report it again"
	if s.stored.Load() == nil {
		message = "The storage of verdicts cannot be read, so faults from before the start are not known; it is tried again"
	}
	return []model.Problem{{
		Message: message, Remedy: "check the storage extension's directory and its disk; if the file there is damaged, remove it",
		Details: model.ErrorDetails(*err), Advisory: true,
	}}
}

// close waits for the last write until ctx ends.
func (s *store) close(ctx context.Context) {
	close(s.unsaved)
	select {
	case <-s.done:
	case <-ctx.Done():
	}
}

func (s *store) run() {
	defer close(s.done)
	defer s.closeClient()
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = maxStorePause
	worked := s.sync(nil)
	close(s.tried)
	var data []byte
	for {
		var retry <-chan time.Time
		if worked {
			pauses.Reset()
		} else {
			retry = time.After(pauses.NextBackOff())
		}
		select {
		case latest, open := <-s.unsaved:
			if !open {
				return
			}
			data = latest
		case <-retry:
		}
		worked = s.sync(data)
	}
}

// sync writes data, or reads the store if there is none yet. It reports whether that worked.
func (s *store) sync(data []byte) bool {
	var stored []byte
	err := s.use(func(client storage.Client) (err error) {
		if data != nil {
			return client.Set(context.Background(), storageKey, data)
		}
		stored, err = client.Get(context.Background(), storageKey)
		return err
	})
	if err != nil {
		s.failure.Store(&err)
		return false
	}
	s.failure.Store(nil)
	s.stored.CompareAndSwap(nil, &stored)
	return true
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

func (s *store) closeClient() {
	if s.client != nil {
		_ = s.use(func(client storage.Client) error { return client.Close(context.Background()) }) // All has been written or reported.
	}
}
