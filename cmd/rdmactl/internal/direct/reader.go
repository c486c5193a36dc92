// Package direct reads a host without a collector, with the receiver's own sources
// and its default settings. It touches no NIXL ring.
//
// The reading is done by a child process. A thread that waits for dead firmware
// cannot be interrupted, and its process cannot exit until the wait is over. So the
// command leaves that process behind, and exits itself.
//
// The child reads the host once for each line on its input, answers with one line
// of JSON, and exits at the end of its input.
package direct

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// answerTimeout allows for one scrape, and for a child that is slow to start.
const answerTimeout = scrapeTimeout + 5*time.Second

// Reader takes statuses of one host. Rates are known from the second one on.
type Reader struct {
	root string

	// child is nil until the first Read, and after one that has failed.
	child    *exec.Cmd
	requests io.Writer
	output   *os.File
	answers  *bufio.Reader
}

// NewReader returns a Reader for the sys and proc under root, or for this host if
// root is empty.
func NewReader(root string) *Reader {
	return &Reader{root: cmp.Or(root, "/")}
}

// Read returns the host's status within a few seconds, whatever its adapters do.
func (r *Reader) Read() (*status.Status, error) {
	if r.child == nil {
		if err := r.start(); err != nil {
			return nil, fmt.Errorf("start the process that reads the host: %w", err)
		}
	}
	s, err := r.ask()
	if err != nil {
		r.Close()
	}
	return s, err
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
	child := exec.Command(self, childName, "--", r.root)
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

func (r *Reader) ask() (*status.Status, error) {
	_, _ = fmt.Fprintln(r.requests) // A child that has exited has left its error to be read.
	if err := r.output.SetReadDeadline(time.Now().Add(answerTimeout)); err != nil {
		return nil, err
	}
	line, err := r.answers.ReadString('\n')
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("the host could not be read within %v", answerTimeout)
	case err != nil:
		return nil, fmt.Errorf("the process that reads the host has ended: %w", err)
	case !strings.HasPrefix(line, "{"):
		return nil, errors.New(strings.TrimSpace(strings.TrimPrefix(line, "rdmactl:")))
	}
	return status.Parse([]byte(line))
}

// Close ends the child, but does not wait for it.
func (r *Reader) Close() {
	if child := r.child; child != nil {
		_ = child.Process.Kill() // It may have exited already.
		_ = r.output.Close()
		go func() { _ = child.Wait() }()
		r.child = nil
	}
}
