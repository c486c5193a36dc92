package harness

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It suits an emulated guest on a busy machine, and
// a passing test never spends it.
const Patience = 3 * time.Minute

// Eventually polls until done reports true.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	if !poll(done) {
		tb.Fatalf("gave up waiting for %s", what)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// FreeAddress returns a loopback address that nothing listens on. Until the test
// ends, the kernel gives its port to no program that asks for any free one.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	defer listener.Close()
	address := listener.Addr().String()
	// A connection keeps the port in use, but a server can still listen on it, as after a restart.
	dialed, err := net.Dial("tcp", address)
	require.NoError(tb, err)
	accepted, err := listener.Accept()
	require.NoError(tb, err)
	tb.Cleanup(func() { _, _ = accepted.Close(), dialed.Close() })
	return address
}

// Path returns the absolute path of a file given relative to the repository's root.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	require.NoError(tb, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "builder-config.yaml")); err == nil {
			return filepath.Join(dir, name)
		}
		require.NotEqual(tb, dir, filepath.Dir(dir), "the test runs outside the repository")
		dir = filepath.Dir(dir)
	}
}

// Tool returns the path of a program that the Makefile builds into .tools.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	path := Path(tb, filepath.Join(".tools", name))
	if _, err := os.Stat(path); err != nil {
		missing(tb, "run `make "+path+"` first")
	}
	return path
}

// Binary returns the path of the built collector.
func Binary(tb testing.TB) string {
	tb.Helper()
	path := os.Getenv("OTELCOL_RDMA")
	if path == "" {
		missing(tb, "OTELCOL_RDMA does not name a built collector: run `make test`")
	}
	// go test records this call, and so drops its cached result after a rebuild.
	_, err := os.Stat(path)
	require.NoError(tb, err, "run `make build`")
	return path
}

func missing(tb testing.TB, remedy string) {
	tb.Helper()
	if programsRequired {
		tb.Fatal(remedy)
	}
	tb.Skip(remedy)
}

// PublicDir is like tb.TempDir, but other users can enter it, and its path is
// short enough for a Unix socket.
func PublicDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "rdma") //nolint:usetesting // See above.
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(tb, os.Chmod(dir, 0o755))
	return dir
}
