// Package direct reads a host without a collector, with the receiver's own sources
// and its default settings. It touches no NIXL ring.
//
// The reading is done by a child process. A thread that waits for dead firmware
// cannot be interrupted, and its process cannot exit until the wait is over. So the
// command leaves that process behind, and exits itself.
//
// The child reads the host once for each request on its input, answers with one line
// of JSON, and exits at the end of its input.
package direct

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/audit"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/capture"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// replayTime is enough to unpack and read the largest capture on a busy disk.
const replayTime = 10 * time.Minute

// Reader takes statuses of one host. Rates are known from the second one on.
type Reader struct {
	root string
	// ignore is the reading's health.ignore.
	ignore []string
	// replays says that root is a capture, which the child unpacks.
	replays bool

	// child is nil until the first Read, and after one that has failed.
	child    *exec.Cmd
	requests io.WriteCloser
	output   *os.File
	answers  *bufio.Reader
}

// NewReader returns a Reader for a capture, for the sys and proc under a directory, or
// for this host if root is empty. It does not judge the ports that ignore names.
func NewReader(root string, ignore ...string) *Reader {
	return &Reader{root: cmp.Or(root, "/"), ignore: ignore}
}

// Read returns the host's status within a bounded time, whatever its adapters do.
func (r *Reader) Read() (*status.Status, error) {
	answer, err := r.ask(request{}, 1, 0)
	if err != nil {
		return nil, err
	}
	return status.Parse(answer)
}

// Describe returns what an audit looks at.
func (r *Reader) Describe() (*audit.Node, error) {
	return decode[audit.Node](r.ask(request{Describe: true}, 3, 0))
}

// Capture returns the host's evidence.
func (r *Reader) Capture(options capture.Options) (*capture.Capture, error) {
	return decode[capture.Capture](r.ask(request{Capture: &options}, 2, capture.MaxDuration+startTime))
}

func decode[T any](answer []byte, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	value := new(T)
	return value, json.Unmarshal(answer, value)
}

// ask waits for as long as some passes over the devices can take, and for a further time.
func (r *Reader) ask(asked request, passes int, further time.Duration) (answer []byte, err error) {
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if r.child == nil {
		info, err := os.Stat(r.root)
		if err != nil {
			return nil, fmt.Errorf("--root: %w", err)
		}
		r.replays = info.Mode().IsRegular()
		if err := r.start(); err != nil {
			return nil, fmt.Errorf("start the process that reads the host: %w", err)
		}
	}
	if r.replays {
		further += replayTime
	}
	return r.exchange(asked, startTime+time.Duration(passes)*scrapeTimeout(r.root)+further)
}

func (r *Reader) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	output, childOutput, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childOutput.Close()
	// The child shares none of our streams, or a pipeline would wait for it.
	child := exec.Command(self, append([]string{childName, "--", r.root}, r.ignore...)...)
	child.Stdout, child.Stderr = childOutput, childOutput
	r.requests, err = child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return errors.Join(err, output.Close())
	}
	r.child, r.output, r.answers = child, output, bufio.NewReader(output)
	return nil
}

func (r *Reader) exchange(asked request, timeout time.Duration) ([]byte, error) {
	_ = json.NewEncoder(r.requests).Encode(asked) // A child that has exited has left its error to be read.
	if err := r.output.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	line, err := r.answers.ReadString('\n')
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("the host could not be read within %v", timeout)
	case err != nil:
		return nil, fmt.Errorf("the process that reads the host has ended: %w", err)
	case !strings.HasPrefix(line, "{"):
		return nil, errors.New(strings.TrimSpace(strings.TrimPrefix(line, "rdmactl:")))
	}
	return []byte(line), nil
}

// Close ends the child. It waits only for one that replays a capture, which no
// firmware can hold up and which has files to remove.
func (r *Reader) Close() {
	child := r.child
	if child == nil {
		return
	}
	r.child = nil
	_ = r.output.Close()
	if r.replays {
		_ = r.requests.Close()
		_ = child.Wait() // Its error has been read already.
		return
	}
	_ = child.Process.Kill() // It may have exited already.
	go func() { _ = child.Wait() }()
}
