package nixltest

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec" //nolint:depguard // Only tests import this package.
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const childVariable = "RDMA_TEST_NIXL_WRITER"

// Any test binary that imports this package can serve as the writer.
func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	if err := serve(); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, "NIXL test writer:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

type setup struct {
	Path, Command     string
	Version, Capacity int
}

// Process is a Writer in a process of its own.
type Process struct {
	// PID is the process's id.
	PID int
	// Stop ends the process and waits for it. The test's end does so too.
	Stop func()

	tb       testing.TB
	requests *gob.Encoder
	replies  *gob.Decoder
}

// Spawn is Create in a new process with the given command name.
func Spawn(tb testing.TB, command, path string, version, capacity int) *Process {
	tb.Helper()
	executable, err := os.Executable()
	require.NoError(tb, err)
	cmd := exec.Command(executable)
	cmd.Env = append(os.Environ(), childVariable+"=1")
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	require.NoError(tb, err)
	out, err := cmd.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, cmd.Start())

	p := &Process{PID: cmd.Process.Pid, tb: tb, requests: gob.NewEncoder(in), replies: gob.NewDecoder(out)}
	p.Stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // NIXL does nothing at exit either.
		_ = cmd.Wait()
	})
	tb.Cleanup(p.Stop)
	p.call(setup{path, command, version, capacity})
	return p
}

// Push publishes every event. Unlike NIXL it waits for room, for up to a minute.
func (p *Process) Push(events ...Event) {
	p.tb.Helper()
	p.call(events)
}

func (p *Process) call(request any) {
	p.tb.Helper()
	require.NoError(p.tb, p.requests.Encode(request))
	require.NoError(p.tb, p.replies.Decode(new(bool)), "the writer has failed")
}

func serve() error {
	requests, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var s setup
	if err := requests.Decode(&s); err != nil {
		return err
	}
	if err := os.WriteFile("/proc/self/comm", []byte(s.Command), 0); err != nil {
		return err
	}
	w, err := create(s.Path, s.Version, s.Capacity)
	if err != nil {
		return err
	}
	for {
		var events []Event
		if err := replies.Encode(true); err != nil {
			return err
		}
		if err := requests.Decode(&events); err != nil {
			return err
		}
		for _, e := range events {
			for began := time.Now(); w.Push(e) == 0; time.Sleep(100 * time.Microsecond) {
				if time.Since(began) > time.Minute {
					return errors.New("nothing is reading the ring")
				}
			}
		}
	}
}
