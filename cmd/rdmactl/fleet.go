package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/fleet"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/screen"
)

const (
	day = 24 * time.Hour
	// queryTimeout bounds all the queries of one command.
	queryTimeout = 30 * time.Second
)

// fleetFlags are the flags of a command that asks Prometheus.
type fleetFlags struct {
	address, configFile string
	since               model.Duration
	asJSON, all         bool
}

// fleetRun answers a command.
type fleetRun func(ctx context.Context, prometheus *fleet.Prometheus, since time.Duration, args []string) error

// command gives cmd the flags, and makes it call run.
func (f *fleetFlags) command(cmd *cobra.Command, since time.Duration, run fleetRun) *cobra.Command {
	f.since = model.Duration(since)
	cmd.Flags().StringVar(&f.address, "prometheus", "", "the `URL` of the Prometheus that runs the rules (default $RDMACTL_PROMETHEUS)")
	cmd.Flags().StringVar(&f.configFile, "http-config-file", "", "a `file` with a token or TLS settings, as promtool takes it (default $RDMACTL_HTTP_CONFIG_FILE)")
	cmd.Flags().Var(&f.since, "since", "how far to look back, such as 12h or 7d")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the whole answer as JSON")
	cmd.Flags().BoolVarP(&f.all, "all", "a", false, "cut no list short")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.since <= 0 {
			return fmt.Errorf("--since must be more than 0; see %s --help", cmd.CommandPath())
		}
		prometheus, err := fleet.Open(cmp.Or(f.address, os.Getenv("RDMACTL_PROMETHEUS")), cmp.Or(f.configFile, os.Getenv("RDMACTL_HTTP_CONFIG_FILE")))
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), queryTimeout)
		defer cancel()
		return run(ctx, prometheus, time.Duration(f.since), args)
	}
	return cmd
}

// show prints an answer as JSON, or as its screen.
func show[T any](f *fleetFlags, answer T, layOut func(T, screen.Options) []string) error {
	if f.asJSON {
		return printJSON(answer)
	}
	return printLines(layOut(answer, screen.Options{Width: outputWidth(), Now: time.Now(), All: f.all}))
}

func fleetCommand() *cobra.Command {
	var flags fleetFlags
	cmd := &cobra.Command{Use: "fleet", Short: "Show the cluster's incidents, its other faults and its silent hosts", Args: cobra.NoArgs}
	return flags.command(cmd, day, func(ctx context.Context, prometheus *fleet.Prometheus, since time.Duration, _ []string) error {
		overview, err := prometheus.Overview(ctx, since)
		if err != nil {
			return err
		}
		return show(&flags, overview, screen.Fleet)
	})
}

func jobCommand() *cobra.Command {
	var flags fleetFlags
	cmd := &cobra.Command{Use: "job ID", Short: "Show what happened to a job, or to an owner of pods such as ml/train", Args: cobra.ExactArgs(1)}
	return flags.command(cmd, day, func(ctx context.Context, prometheus *fleet.Prometheus, since time.Duration, args []string) error {
		jobs, err := prometheus.Jobs(ctx, args[0], since)
		if err != nil {
			return err
		}
		return show(&flags, jobs, screen.Jobs)
	})
}

func cablesCommand() *cobra.Command {
	var flags fleetFlags
	var asCSV bool
	cmd := &cobra.Command{Use: "cables", Short: "List the cluster's cables that should be replaced, the worst first", Args: cobra.NoArgs}
	flags.command(cmd, 7*day, func(ctx context.Context, prometheus *fleet.Prometheus, since time.Duration, _ []string) error {
		bad, err := prometheus.Cables(ctx, since)
		if err != nil {
			return err
		}
		if asCSV {
			return fleet.WriteCSV(os.Stdout, bad.Cables)
		}
		return show(&flags, bad, screen.BadCables)
	})
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print the whole list as CSV")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}
