package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/slurm"
)

// slurmCommand is the work of deploy/slurm/health-check. That script is what users
// see: it reads the settings, and sends this command's output to the journal.
func slurmCommand(from *reader) *cobra.Command {
	var flags checkFlags
	var percentText, stampDirectory string
	cmd := &cobra.Command{
		Use:    "slurm-health-check",
		Short:  "Take this node out of Slurm's service while it is faulty, and return it afterwards",
		Hidden: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("CHECK_OPTIONS has %q, which is no option of rdmactl check", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			node := os.Getenv("SLURMD_NODENAME")
			if node == "" {
				return errors.New("SLURMD_NODENAME is not set: set it to the name that Slurm has for this node")
			}
			percent, err := strconv.Atoi(percentText)
			if err != nil || percent < 0 || percent > 100 {
				return fmt.Errorf("MAX_DRAINED_PERCENT is '%s': set it to a whole number from 0 to 100", percentText)
			}
			result, s, err := flags.judge(from)
			if err != nil {
				return err
			}
			healthCheck := slurm.HealthCheck{
				Node: node, MaxPercent: percent, Controller: slurm.Commands{}, Log: os.Stdout,
				Stamp: filepath.Join(stampDirectory, "otelcol-rdma-health-check."+node),
			}
			return healthCheck.Run(cmd.Context(), result, s)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&percentText, "max-drained-percent", "10", "the `share` of the cluster's nodes that may be kept out of service")
	cmd.Flags().StringVar(&stampDirectory, "stamp-directory", "/run", "the `directory` for what one run leaves to the next")
	return cmd
}
