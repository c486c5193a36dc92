package main

import (
	"fmt"
	"strings"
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
			ignored, err := parsePorts(ignore)
			if err != nil {
				return fmt.Errorf("--ignore: %w", err)
			}
			host := direct.NewReader(from.root, ignored.Strings()...)
			defer host.Close()
			node, err := host.Describe()
			if err != nil {
				return err
			}
			report := audit.Judge(node)
			*exitCode = report.Answer.ExitCode()
			if asJSON {
				return printJSON(report)
			}
			return printLines(screen.Audit(report, screen.Options{Width: outputWidth(), Now: time.Now()}))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().StringSliceVar(&ignore, "ignore", nil, "leave out these `ports`, as health.ignore names them: mlx5_8, 'mlx4_0:2', a node GUID or a PCI address")
	return cmd
}

// parsePorts reads each entry as the collector's configuration does.
func parsePorts(entries []string) (glob.PortList, error) {
	ports := make(glob.PortList, len(entries))
	for i, entry := range entries {
		if err := ports[i].UnmarshalText([]byte(strings.TrimSpace(entry))); err != nil {
			return nil, err
		}
		if err := ports[i].Validate(); err != nil {
			return nil, err
		}
	}
	return ports, nil
}
