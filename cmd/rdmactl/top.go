package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/top"
)

// minInterval protects the adapters, since a direct reading sends commands to their firmware.
const minInterval = 500 * time.Millisecond

func topCommand(from *reader) *cobra.Command {
	var interval time.Duration
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch links, workloads and events, with a graph of each link's traffic",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			switch {
			case interval < minInterval:
				return fmt.Errorf("--interval is %v: it must be at least %v", interval, minInterval)
			case !term.IsTerminal(os.Stdout.Fd()):
				return errors.New("top needs a terminal; in a pipe, use rdmactl status")
			}
			// A host that cannot be read is reported before the screen is taken over.
			// The process that reads the host ends with this one.
			first, err := from.latest()
			if err != nil {
				return err
			}
			_, err = tea.NewProgram(top.New(first, from.latest, interval), tea.WithColorProfile(outputColors())).Run()
			if errors.Is(err, tea.ErrInterrupted) {
				return nil
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&interval, "interval", 2*time.Second, "how often to read the status file or the host")
	return cmd
}
