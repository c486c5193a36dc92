package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const readyLine = "Everything is ready"

// Option changes how the collector is run.
type Option func(*launch)

type launch struct {
	wrapper, files, env []string
}

// Env adds variables, given as KEY=value, to the collector's environment.
func Env(variables ...string) Option {
	return func(l *launch) { l.env = append(l.env, variables...) }
}

// AsService gives the collector the variables and the timer slack that the packaged systemd unit sets.
func AsService(tb testing.TB) Option {
	tb.Helper()
	unit, err := os.ReadFile(Path(tb, "deploy/linux/otelcol-rdma.service"))
	require.NoError(tb, err)
	setting := regexp.MustCompile(`(?m)^Environment=(.*)`).FindSubmatch(unit)
	require.NotNil(tb, setting, "the unit's Environment=")
	slack := regexp.MustCompile(`(?m)^TimerSlackNSec=(\d+)us$`).FindSubmatch(unit)
	require.NotNil(tb, slack, "the unit's TimerSlackNSec=")
	return func(l *launch) {
		Env(strings.Fields(string(setting[1]))...)(l)
		Under("sh", "-c", `echo "$0" >/proc/self/timerslack_ns && exec "$@"`, string(slack[1])+"000")(l)
	}
}

// Under runs the collector through a command such as `ip netns exec pod`,
// `setpriv` or `prlimit`. PID is the collector's only if that command does not fork.
func Under(command ...string) Option {
	return func(l *launch) { l.wrapper = append(l.wrapper, command...) }
}

// Base loads a configuration file, such as a shipped example, first. The test's
// own configuration is merged over it: maps key by key, while lists are replaced.
func Base(path string) Option {
	return func(l *launch) { l.files = append(l.files, path) }
}

// Collector is a running otelcol-rdma.
type Collector struct {
	*Process
	config string
	killed bool
}

// Run starts a collector that sends the receiver's metrics and events to a new
// sink. The receiver's settings are given in YAML; see [Sink.Config].
func Run(tb testing.TB, receiver string, options ...Option) (*Collector, *Sink) {
	tb.Helper()
	Binary(tb)
	sink := NewSink(tb)
	return Start(tb, sink.Config(receiver), options...), sink
}

// Start runs the collector with a whole configuration, with its own metrics
// endpoint off, and waits until it is ready. It must exit with status 0 when it
// is stopped. Its STATE_DIRECTORY and RUNTIME_DIRECTORY are new, unless [Env] sets them.
func Start(tb testing.TB, config string, options ...Option) *Collector {
	tb.Helper()
	c := launchCollector(tb, nil, config, options)
	c.WaitLog(readyLine)
	tb.Cleanup(func() {
		if !c.killed {
			assert.Zero(tb, c.Stop(), "the collector's exit status")
		}
	})
	return c
}

// Refuse runs the collector with a configuration that must not start, and
// returns its output.
func Refuse(tb testing.TB, config string, options ...Option) string {
	tb.Helper()
	c := launchCollector(tb, nil, config, options)
	Eventually(tb, "the collector to exit", func() bool { return c.Exited() || len(c.Lines(readyLine)) > 0 })
	require.Empty(tb, c.Lines(readyLine), "the collector started")
	require.Equal(tb, 1, c.Wait(), "the collector's exit status")
	return c.Log()
}

// Validate runs `otelcol-rdma validate`, and returns its output and verdict.
func Validate(tb testing.TB, config string, options ...Option) (output string, valid bool) {
	tb.Helper()
	c := launchCollector(tb, []string{"validate"}, config, options)
	valid = c.Wait() == 0
	return c.Log(), valid
}

func launchCollector(tb testing.TB, subcommand []string, config string, options []Option) *Collector {
	tb.Helper()
	var l launch
	for _, option := range options {
		option(&l)
	}
	args := slices.Concat(l.wrapper, []string{Binary(tb)}, subcommand)
	path := filepath.Join(PublicDir(tb), "config.yaml")
	require.NoError(tb, os.WriteFile(path, []byte(config), 0o644))
	for _, file := range append(l.files, path) {
		// go test records this call, and so runs the test again when the file changes.
		require.FileExists(tb, file)
		args = append(args, "--config", file)
	}
	args = append(args, "--set", "service.telemetry.metrics.level=none")
	cmd := exec.Command(args[0], args[1:]...)
	// The shipped configurations would otherwise share a store in /var/lib, and a status file in /run.
	cmd.Env = os.Environ()
	for _, variable := range []string{"STATE_DIRECTORY", "RUNTIME_DIRECTORY"} {
		dir := PublicDir(tb)
		require.NoError(tb, os.Chmod(dir, 0o777))
		cmd.Env = append(cmd.Env, variable+"="+dir)
	}
	cmd.Env = append(cmd.Env, l.env...)
	return &Collector{Process: StartProcess(tb, cmd), config: path}
}

// Reload replaces the configuration, sends SIGHUP and waits until the collector
// is ready again.
func (c *Collector) Reload(config string) {
	c.tb.Helper()
	before := len(c.Lines(readyLine))
	require.NoError(c.tb, os.WriteFile(c.config, []byte(config), 0o644))
	c.Signal(syscall.SIGHUP)
	c.Await("the reload", func() bool { return len(c.Lines(readyLine)) > before })
}

// Kill ends the collector with SIGKILL, so that it cannot save anything.
func (c *Collector) Kill() {
	c.tb.Helper()
	c.killed = true
	c.Signal(syscall.SIGKILL)
	c.Wait()
}

// Warnings returns the log's lines of level warn or error.
func (c *Collector) Warnings() []string {
	c.tb.Helper()
	return append(c.Lines("\twarn\t"), c.Lines("\terror\t")...)
}
