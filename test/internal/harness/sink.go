package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // The exporter's default compression.
)

// Sink is an OTLP/gRPC backend that keeps all that it receives. Without a batch
// processor, each request is one scrape.
type Sink struct {
	// Endpoint is the sink's loopback address.
	Endpoint string
	// Socket is its unix:// address, which any user in any network namespace can reach.
	Socket string

	tb     testing.TB
	server *grpc.Server

	mu      sync.Mutex
	scrapes []pmetric.Metrics
	events  Events
}

// NewSink starts a sink.
func NewSink(tb testing.TB) *Sink {
	tb.Helper()
	s := &Sink{tb: tb, Endpoint: FreeAddress(tb), Socket: "unix://" + filepath.Join(PublicDir(tb), "otlp")}
	s.Up()
	tb.Cleanup(s.Down)
	return s
}

// Down closes the sink's listeners and connections.
func (s *Sink) Down() { s.server.Stop() }

// Up listens again, on the same addresses, after Down.
func (s *Sink) Up() {
	s.tb.Helper()
	tcp, err := net.Listen("tcp", s.Endpoint)
	require.NoError(s.tb, err)
	path := strings.TrimPrefix(s.Socket, "unix://")
	unix, err := net.Listen("unix", path)
	require.NoError(s.tb, err)
	require.NoError(s.tb, os.Chmod(path, 0o666))

	server := grpc.NewServer(grpc.MaxRecvMsgSize(1 << 30))
	pmetricotlp.RegisterGRPCServer(server, &metricsServer{sink: s})
	plogotlp.RegisterGRPCServer(server, &logsServer{sink: s})
	for _, listener := range []net.Listener{tcp, unix} {
		go func() { _ = server.Serve(listener) }() // Down ends it.
	}
	s.server = server
}

// Config returns a configuration that sends the receiver's metrics and events
// to the sink's Socket, in order. receiver holds the receiver's settings as
// unindented YAML, one key to a line. Unless it sets collection_interval, that
// is 250ms, and the first scrape is at once.
func (s *Sink) Config(receiver string) string {
	if !strings.Contains(receiver, "collection_interval:") {
		receiver += "\ncollection_interval: 250ms"
	}
	if !strings.Contains(receiver, "initial_delay:") {
		receiver += "\ninitial_delay: 0s"
	}
	return fmt.Sprintf(`
receivers:
  rdma:
    %s
exporters:
  otlp_grpc:
    endpoint: %s
    tls: {insecure: true}
    compression: none
    timeout: 1m
    sending_queue: {num_consumers: 1}
service:
  pipelines:
    metrics: {receivers: [rdma], exporters: [otlp_grpc]}
    logs: {receivers: [rdma], exporters: [otlp_grpc]}
`, strings.ReplaceAll(receiver, "\n", "\n    "), s.Socket)
}

// Count returns the number of scrapes received.
func (s *Sink) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.scrapes)
}

// At waits for the scrape with the given index and returns it. The first is 0.
// Like every method that returns a scrape, it leaves out the points that only
// end a series. [Sink.EndedAt] and [Sink.Ended] return those.
func (s *Sink) At(index int) Points {
	s.tb.Helper()
	return Flatten(s.scrape(index))
}

// EndedAt waits for the scrape with the given index, and returns its points that
// end a series.
func (s *Sink) EndedAt(index int) Points {
	s.tb.Helper()
	return FlattenEnded(s.scrape(index))
}

// Ended returns the points that have ended a series, in all scrapes received.
func (s *Sink) Ended() Points {
	s.tb.Helper()
	var points Points
	for index := range s.Count() {
		points = append(points, s.EndedAt(index)...)
	}
	return points
}

func (s *Sink) scrape(index int) pmetric.Metrics {
	s.tb.Helper()
	Eventually(s.tb, "a scrape", func() bool { return s.Count() > index })
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scrapes[index]
}

// Next returns a scrape that began after the call, and so shows all that the
// test has done until now.
func (s *Sink) Next() Points {
	s.tb.Helper()
	// The first scrape that is stamped later may have begun its reads earlier.
	now, later := time.Now(), 0
	return s.Wait("a new scrape", func(points Points) bool {
		if len(points) > 0 && points[0].Time.After(now) {
			later++
		}
		return later == 2
	})
}

// Wait returns the first scrape to arrive from now on that done accepts.
func (s *Sink) Wait(what string, done func(Points) bool) Points {
	s.tb.Helper()
	var points Points
	next := s.Count()
	found := poll(func() bool {
		for count := s.Count(); next < count; next++ {
			points = s.At(next)
			if done(points) {
				return true
			}
		}
		return false
	})
	if !found {
		s.tb.Fatalf("gave up waiting for %s; the last scrape began with:\n%v", what, points[:min(len(points), 200)])
	}
	return points
}

// WaitPoint returns the first point to arrive from now on that [Points.Find] selects.
func (s *Sink) WaitPoint(name string, conditions ...string) Point {
	s.tb.Helper()
	return s.Wait(fmt.Sprint(name, conditions), func(points Points) bool {
		return len(points.Find(name, conditions...)) > 0
	}).Find(name, conditions...)[0]
}

// WaitValue returns the first scrape to arrive from now on in which such a point has the value.
func (s *Sink) WaitValue(value float64, name string, conditions ...string) Points {
	s.tb.Helper()
	return s.Wait(fmt.Sprint(name, conditions, " = ", value), func(points Points) bool {
		return slices.ContainsFunc(points.Find(name, conditions...), func(p Point) bool { return p.Value == value })
	})
}

// Events returns all events received.
func (s *Sink) Events() Events {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

// WaitEvent returns the first event, past or future, that [Events.Find] selects.
func (s *Sink) WaitEvent(name string, conditions ...string) Event {
	s.tb.Helper()
	if !poll(func() bool { return len(s.Events().Find(name, conditions...)) > 0 }) {
		s.tb.Fatalf("gave up waiting for %s %v among: %+v", name, conditions, s.Events())
	}
	return s.Events().Find(name, conditions...)[0]
}

type metricsServer struct {
	pmetricotlp.UnimplementedGRPCServer
	sink *Sink
}

func (m *metricsServer) Export(_ context.Context, request pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	m.sink.mu.Lock()
	defer m.sink.mu.Unlock()
	m.sink.scrapes = append(m.sink.scrapes, request.Metrics())
	return pmetricotlp.NewExportResponse(), nil
}

type logsServer struct {
	plogotlp.UnimplementedGRPCServer
	sink *Sink
}

func (l *logsServer) Export(_ context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	l.sink.mu.Lock()
	defer l.sink.mu.Unlock()
	l.sink.events = append(l.sink.events, flattenLogs(request.Logs())...)
	return plogotlp.NewExportResponse(), nil
}
