// Package stopdeadline is the extension stop_deadline, which bounds how long
// exporters can hold up a stop or a reload of the collector.
//
// The collector stops its exporters one after another and with no deadline. Each
// exporter first tries every request in its queue once, so a backend that accepts
// connections and never answers costs one timeout for each queued request.
//
// This extension is a middleware for HTTP and gRPC clients. Once the collector has
// been stopping for the extension's timeout, requests in flight are cancelled and
// later requests fail at once. Until then, healthy backends get what is queued.
//
//	extensions:
//	  stop_deadline: {timeout: 15s}
//	exporters:
//	  otlp_grpc:
//	    middlewares: [{id: stop_deadline}]
//	service:
//	  extensions: [stop_deadline]
package stopdeadline

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"google.golang.org/grpc"
)

// Config is the extension's configuration.
type Config struct {
	// Timeout is how long exporters may go on sending after a stop or a reload has begun.
	Timeout time.Duration `mapstructure:"timeout"`
}

// Validate reports a timeout that would leave no time to send anything.
func (c *Config) Validate() error {
	if c.Timeout <= 0 {
		return errors.New("timeout must be positive, such as 15s")
	}
	return nil
}

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	return extension.NewFactory(
		component.MustNewType("stop_deadline"),
		// Kubernetes and the packaged service kill a collector that takes 30 s to stop.
		func() component.Config { return &Config{Timeout: 15 * time.Second} },
		func(_ context.Context, set extension.Settings, cfg component.Config) (extension.Extension, error) {
			d := &deadline{settings: set, timeout: cfg.(*Config).Timeout}
			d.passed, d.pass = context.WithCancel(context.Background())
			return d, nil
		},
		component.StabilityLevelAlpha,
	)
}

var errPassed = errors.New("the collector is stopping, and the timeout of stop_deadline has passed")

type deadline struct {
	component.StartFunc
	settings extension.Settings
	timeout  time.Duration

	// timer runs while the collector stops, and ends passed when it fires.
	timer  *time.Timer
	passed context.Context
	pass   context.CancelFunc
}

var (
	_ extensioncapabilities.PipelineWatcher = (*deadline)(nil)
	_ extensionmiddleware.HTTPClient        = (*deadline)(nil)
	_ extensionmiddleware.GRPCClient        = (*deadline)(nil)
)

func (*deadline) Ready() error { return nil }

// NotReady is called at the beginning of a stop or a reload, before any pipeline stops.
func (d *deadline) NotReady() error {
	d.timer = time.AfterFunc(d.timeout, func() {
		d.settings.Logger.Warn("A backend has not answered in time for the stop. What is queued for it in memory is dropped")
		d.pass()
	})
	return nil
}

// Shutdown is called after all pipelines have stopped.
func (d *deadline) Shutdown(context.Context) error {
	if d.timer != nil {
		d.timer.Stop()
	}
	return nil
}

// bound returns a context for one request, which also ends when the deadline
// passes. Call release when the request is over.
func (d *deadline) bound(parent context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(d.passed, func() { cancel(errPassed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (d *deadline) GetGRPCClientOptions(context.Context) ([]grpc.DialOption, error) {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(d.intercept)}, nil
}

func (d *deadline) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx, release := d.bound(ctx)
	defer release()
	return invoke(ctx, method, request, reply, conn, options...)
}

func (d *deadline) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(_ context.Context, next http.RoundTripper) (http.RoundTripper, error) {
		return roundTripper{deadline: d, next: next}, nil
	}, nil
}

type roundTripper struct {
	deadline *deadline
	next     http.RoundTripper
}

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, release := r.deadline.bound(request.Context())
	response, err := r.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	// A backend can also hang in the middle of its answer.
	response.Body = body{ReadCloser: response.Body, release: release}
	return response, nil
}

// body is a response's body that releases the request's context when it is closed.
type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
