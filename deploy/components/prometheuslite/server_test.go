package prometheuslite

import (
	"compress/gzip"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

var withoutScope = map[string]any{"without_scope_info": true}

func TestNegotiation(t *testing.T) {
	e := start(t, NewFactory(), withoutScope)
	require.NoError(t, e.ConsumeMetrics(t.Context(), gauge(t, "up", 7, nil, nil)))
	for accept, want := range map[string]expfmt.FormatType{
		"":          expfmt.TypeTextPlain,
		"*/*":       expfmt.TypeTextPlain,
		"text/html": expfmt.TypeTextPlain,
		"application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.4": expfmt.TypeTextPlain,
		string(expfmt.FmtProtoDelim) + ";q=0.6,text/plain;version=0.0.4;q=0.4":            expfmt.TypeProtoDelim,
	} {
		for codings, compressed := range map[string]bool{"": false, "gzip": true, "br, GZIP;q=0.5": true, "gzip;q=0, zstd": false} {
			header, page := e.get(t, http.Header{"Accept": {accept}, "Accept-Encoding": {codings}})
			require.Equal(t, compressed, header.Get("Content-Encoding") == "gzip", codings)
			if compressed {
				reader, err := gzip.NewReader(strings.NewReader(page))
				require.NoError(t, err)
				plain, err := io.ReadAll(reader)
				require.NoError(t, err)
				page = string(plain)
			}
			format := expfmt.ResponseFormat(header)
			require.Equal(t, want, format.FormatType(), accept)
			assert.InDelta(t, 7, decode(t, page, format)[0].GetMetric()[0].GetGauge().GetValue(), 0)
		}
	}
}

func TestAPageExpiresWithoutANewBatch(t *testing.T) {
	s := newServer(&Config{MetricExpiration: time.Hour, WithoutScopeInfo: true}, component.TelemetrySettings{})
	text := encoding{format: expfmt.FmtText}
	s.pages[text] = []byte("up 1\n")
	require.NoError(t, s.store.add(gauge(t, "up", 1, nil, nil), time.Now().Add(-2*time.Hour)))
	page, err := s.page(text)
	require.NoError(t, err)
	assert.Empty(t, page)
}

func TestARefusalIsNotRetried(t *testing.T) {
	err := start(t, NewFactory(), nil).ConsumeMetrics(t.Context(), gauge(t, "", 1, nil, nil))
	assert.True(t, consumererror.IsPermanent(err), err)
}

func TestASlowOrVanishedClientDelaysNothing(t *testing.T) {
	// With these timeouts, anything that waits for a client hangs the test.
	e := start(t, NewFactory(), map[string]any{"without_scope_info": true, "write_timeout": "24h", "read_header_timeout": "24h"})
	large := attributes{"text": strings.Repeat("x", 16<<20)} // This is more than the sockets' buffers hold.
	require.NoError(t, e.ConsumeMetrics(t.Context(), gauge(t, "large", 1, nil, large)))
	stall := func() net.Conn {
		conn, err := net.Dial("tcp", e.address)
		require.NoError(t, err)
		_, err = fmt.Fprint(conn, "GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n")
		require.NoError(t, err)
		_, err = conn.Read(make([]byte, 1))
		require.NoError(t, err)
		return conn
	}
	slow := stall()
	defer slow.Close()
	require.NoError(t, stall().Close())

	require.NoError(t, e.ConsumeMetrics(t.Context(), gauge(t, "small", 2, nil, nil)))
	_, page := e.get(t, nil)
	assert.True(t, strings.HasSuffix(page, "\nsmall 2\n"))

	require.NoError(t, e.Shutdown(t.Context()))
	received, _ := io.Copy(io.Discard, slow) // It ends with EOF or a reset.
	assert.Less(t, received, int64(16<<20), "the slow client's answer was still under way")
}

func TestAPageNeverShowsHalfABatch(t *testing.T) {
	e := start(t, NewFactory(), withoutScope)
	var writers sync.WaitGroup
	for writer := range int64(2) {
		batch := pmetric.NewMetrics()
		for port := range 50 {
			addGauge(t, batch, "up", writer, nil, attributes{"port": port})
		}
		require.NoError(t, e.ConsumeMetrics(t.Context(), batch))
		writers.Go(func() {
			for range 500 {
				assert.NoError(t, e.ConsumeMetrics(t.Context(), batch))
			}
		})
	}
	for range 50 {
		_, page := e.get(t, nil)
		assert.Contains(t, []int{0, 50}, strings.Count(page, "} 1\n"))
	}
	writers.Wait()
}

func TestThePortIsFreeAfterShutdownAndRefusedBefore(t *testing.T) {
	first := start(t, NewFactory(), nil)
	same := map[string]any{"endpoint": first.address}
	require.ErrorContains(t, create(t, NewFactory(), same).Start(t.Context(), extensions{}), first.address)
	require.NoError(t, first.Shutdown(t.Context()))
	start(t, NewFactory(), same).get(t, nil)
}

func TestShutdownWithoutStart(t *testing.T) {
	assert.NoError(t, create(t, NewFactory(), nil).Shutdown(t.Context()))
}

type tokenAuth struct {
	component.StartFunc
	component.ShutdownFunc
	extensionauth.ServerAuthenticateFunc
}

func TestTLSAndToken(t *testing.T) {
	// This server lends its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	e := create(t, NewFactory(), map[string]any{
		"auth": map[string]any{"authenticator": "token"},
		"tls": map[string]any{
			"cert_pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
			"key_pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
		},
	})
	auth := tokenAuth{ServerAuthenticateFunc: func(ctx context.Context, header map[string][]string) (context.Context, error) {
		if !slices.Contains(header["Authorization"], "Bearer right") {
			return ctx, errors.New("wrong token")
		}
		return ctx, nil
	}}
	require.NoError(t, e.Start(t.Context(), extensions{component.MustNewID("token"): auth}))

	for token, want := range map[string]int{"Bearer right": http.StatusOK, "Bearer wrong": http.StatusUnauthorized, "": http.StatusUnauthorized} {
		request, err := http.NewRequest(http.MethodGet, "https://"+e.address+"/metrics", http.NoBody)
		require.NoError(t, err)
		request.Header.Set("Authorization", token)
		response, err := lender.Client().Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode, token)
	}
}
