package direct

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/audit"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/capture"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
)

const childName = "read-host"

// request asks for a status, unless one of its fields is set.
type request struct {
	Describe bool             `json:",omitempty"`
	Capture  *capture.Options `json:",omitempty"`
}

// ChildCommand returns the hidden command that a Reader runs.
func ChildCommand() *cobra.Command {
	return &cobra.Command{
		Use: childName + " ROOT [IGNORED...]", Hidden: true, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := args[0]
			if info, err := os.Stat(root); err == nil && info.Mode().IsRegular() {
				// The requests end however the command ends, so this process outlasts the
				// signals that both get, and removes the capture's files.
				signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
				root, err = os.MkdirTemp("", "rdmactl-")
				if err != nil {
					return fmt.Errorf("--root: unpack the capture: %w", err)
				}
				defer os.RemoveAll(root)
				if err := capture.Extract(args[0], root); err != nil {
					return fmt.Errorf("--root: %w", err)
				}
			}
			h, err := openHost(root, glob.Ports(args[1:]))
			if err != nil {
				return err
			}
			defer h.scraper.Shutdown()
			return h.serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}

func (h *host) serve(ctx context.Context, requests io.Reader, answers io.Writer) error {
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		var asked request
		if err := json.Unmarshal(lines.Bytes(), &asked); err != nil {
			return err
		}
		answer, err := h.answer(ctx, asked)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(answers).Encode(answer); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) answer(ctx context.Context, asked request) (any, error) {
	snap, late := h.scrape(ctx)
	// A hung adapter has left no time for the others' cables. The next scrape does not wait for it again.
	if late && asked != (request{}) {
		snap, _ = h.scrape(ctx)
	}
	switch {
	case asked.Describe:
		return audit.Describe(snap, h.statusOf(snap), h.machine.Tree, h.devices.Handles(), h.logRead), nil
	case asked.Capture != nil:
		reading := capture.Reading{Machine: h.machine, Snapshot: snap, Handles: h.devices.Handles(), LogRead: h.logRead, ReadModule: h.readModule}
		return capture.Make(reading, *asked.Capture)
	default:
		return h.statusOf(snap), nil
	}
}
