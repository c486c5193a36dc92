package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a program that runs, in a process group of its own, until it is
// stopped or the test ends.
type Process struct {
	tb   testing.TB
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// StartProcess starts cmd and captures its output. The end of that is shown if
// the test fails.
func StartProcess(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	// With a pipe, waiting would last until the program's own children exit.
	log, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	require.NoError(tb, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	isolate(cmd)

	p := &Process{tb: tb, cmd: cmd, log: log.Name(), done: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.done)
		// The child is killed when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Wait reports the status.
		}
	}()
	require.NoError(tb, <-started)
	tb.Cleanup(func() {
		p.Stop()
		if output := p.Log(); tb.Failed() && output != "" {
			tb.Logf("output of %s:\n%s", filepath.Base(cmd.Path), output[max(0, len(output)-8000):])
		}
	})
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns everything that the process has printed.
func (p *Process) Log() string {
	p.tb.Helper()
	output, err := os.ReadFile(p.log)
	require.NoError(p.tb, err)
	return string(output)
}

// Lines returns the lines of the log that contain text.
func (p *Process) Lines(text string) []string {
	p.tb.Helper()
	var lines []string
	for line := range strings.Lines(p.Log()) {
		if strings.Contains(line, text) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// WaitLog waits for a line that contains text, and returns the first.
func (p *Process) WaitLog(text string) string {
	p.tb.Helper()
	p.Await("the line "+text, func() bool { return len(p.Lines(text)) > 0 })
	return p.Lines(text)[0]
}

// Await is like [Eventually], but gives up at once if the process exits.
func (p *Process) Await(what string, done func() bool) {
	p.tb.Helper()
	Eventually(p.tb, what, func() bool {
		p.tb.Helper()
		exited := p.Exited()
		if done() {
			return true
		}
		require.False(p.tb, exited, "%s exited before %s", p.cmd.Path, what)
		return false
	})
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal to the process's group, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) {
	if !p.Exited() {
		signalGroup(p.cmd.Process, signal)
	}
}

// Wait waits for the process to end and returns its exit status, which is -1
// after a signal. One that outlasts [Patience] is killed and fails the test.
func (p *Process) Wait() int {
	p.tb.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.tb.Errorf("%s did not exit", p.cmd.Path)
		p.Signal(syscall.SIGKILL)
		<-p.done
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop asks the process to end, and returns its exit status.
func (p *Process) Stop() int {
	p.tb.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Descriptors returns what each of the process's open descriptors refers to.
func (p *Process) Descriptors() []string {
	p.tb.Helper()
	return Descriptors(p.tb, filepath.Join("/proc", strconv.Itoa(p.PID())))
}

// Descriptors is [Process.Descriptors] for any process, given its directory in /proc.
// It leaves out a descriptor that is closed meanwhile.
func Descriptors(tb testing.TB, process string) []string {
	tb.Helper()
	dir := filepath.Join(process, "fd")
	entries, err := os.ReadDir(dir)
	require.NoError(tb, err)
	var targets []string
	for _, entry := range entries {
		if target, err := os.Readlink(filepath.Join(dir, entry.Name())); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}
