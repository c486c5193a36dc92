package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/audit"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/direct"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/screen"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
)

func auditCommand(from *reader, exitCode *int) *cobra.Command {
	var asJSON bool
	var ignore []string
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Say whether this node is ready for GPU jobs: exit with 0 for yes, 1 for no, and 2 for unknown",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if from.namedFile {
				return fmt.Errorf("audit reads the host or --root, and no status file such as %s", from.statusFile)
			}
			ignored := glob.Ports(ignore)
			for _, pattern := range ignored {
				if err := pattern.Validate(); err != nil {
					return fmt.Errorf("--ignore: %w", err)
				}
			}
			host := direct.NewReader(from.root)
			defer host.Close()
			node, err := host.Describe()
			if err != nil {
				return err
			}
			report := audit.Judge(node, ignored)
			*exitCode = report.Answer.ExitCode()
			if asJSON {
				return printJSON(report)
			}
			return printLines(screen.Audit(report, screen.Options{Width: outputWidth(), Now: time.Now()}))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().StringSliceVar(&ignore, "ignore", nil, "leave out these `ports`, such as mlx5_8 or 'mlx4_0:2'")
	return cmd
}
