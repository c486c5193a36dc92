// Rdmactl shows the RDMA links of a host, their faults and their users, and gives
// a scheduler a verdict to act on. docs/rdmactl.md is its manual.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/direct"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// version is set by the linker.
var version = "unknown"

func main() {
	os.Exit(run())
}

// run returns the exit code. Every error gives that of "unknown", so that no
// mistake can be taken for a fault and drain a node.
func run() (exitCode int) {
	root := &cobra.Command{
		Use:           "rdmactl",
		Short:         "Show the RDMA links of this host, their faults and their users",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	var from reader
	from.addFlags(root)
	root.AddCommand(statusCommand(&from), topCommand(&from), checkCommand(&from, &exitCode), slurmCommand(&from), direct.ChildCommand())
	root.AddCommand(auditCommand(&from, &exitCode), captureCommand(&from))
	root.AddCommand(fleetCommand(), jobCommand(), cablesCommand())

	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "rdmactl:", model.OneLine(strings.Join(strings.Fields(err.Error()), " ")))
		return check.Unknown.ExitCode()
	}
	return exitCode
}
