package prometheuslite

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// server joins the pipeline to the HTTP clients. A page is encoded under the lock
// and sent without it, so a slow client delays neither batches nor other clients.
type server struct {
	config    confighttp.ServerConfig
	telemetry component.TelemetrySettings
	http      *http.Server
	serving   sync.WaitGroup

	mu      sync.Mutex
	store   *store
	encoder encoder
	// pages has what was encoded since the store last changed. However many
	// clients ask, they share one encoding and one copy.
	pages map[encoding][]byte
}

func newServer(cfg *Config, telemetry component.TelemetrySettings) *server {
	return &server{config: cfg.Server, telemetry: telemetry, store: newStore(cfg), pages: map[encoding][]byte{}}
}

func (s *server) start(ctx context.Context, host component.Host) error {
	mux := http.NewServeMux()
	mux.Handle("/metrics", s)
	var err error
	s.http, err = s.config.ToServer(ctx, host.GetExtensions(), s.telemetry, mux)
	if err != nil {
		return err
	}
	listener, err := s.config.ToListener(ctx)
	if err != nil {
		return err
	}
	s.serving.Go(func() {
		err := s.http.Serve(listener)
		if !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		}
	})
	return nil
}

// shutdown does not wait for answers under way, since a client that has stopped
// reading would hold up the collector's stop or reload.
func (s *server) shutdown(context.Context) error {
	if s.http == nil {
		return nil
	}
	defer s.serving.Wait()
	return s.http.Close()
}

func (s *server) consume(_ context.Context, metrics pmetric.Metrics) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.pages)
	err := s.store.add(metrics, time.Now())
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	return nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	contentType, e := negotiate(r.Header)
	page, err := s.page(e)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", string(contentType))
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	if e.gzip {
		w.Header().Set("Content-Encoding", "gzip")
	}
	_, _ = w.Write(page) // If this fails, the client has gone and nobody can be told.
}

func (s *server) page(e encoding) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store.expire(time.Now()) {
		clear(s.pages)
	}
	page, ok := s.pages[e]
	if ok {
		return page, nil
	}
	page, err := s.encoder.encode(s.store.gather(), e)
	if err != nil {
		return nil, err
	}
	s.pages[e] = page
	return page, nil
}
