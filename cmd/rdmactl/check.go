package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func checkCommand(from *reader, exitCode *int) *cobra.Command {
	var names, required []string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Exit with 0 if the links are healthy, 1 if one is faulty, and 2 if that is unknown",
		Long: "Exit with 0 if the links are healthy, 1 if one is faulty, and 2 if that is unknown.\n" +
			"The first line of the output is the reason, in at most 80 characters.\n" +
			"Without a running collector the answer is 2, unless --direct or --root is given.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			failOn, err := check.ParseConditions(names)
			if err != nil {
				return fmt.Errorf("--fail-on: %w", err)
			}
			defer from.close()
			var result check.Result
			if s, err := from.verdicts(); err != nil {
				result = check.Result{Level: check.Unknown, Reason: err.Error()}
			} else {
				result = check.Judge(s, failOn)
				for _, subject := range required {
					result = result.Require(s, subject)
				}
			}
			*exitCode = result.Level.ExitCode()
			_, err = fmt.Println(result)
			return err
		},
	}
	cmd.Flags().StringSliceVar(&names, "fail-on", check.Names(check.Failures), "the `conditions` that count as faulty; the others only warn")
	cmd.Flags().StringSliceVar(&required, "require", nil, "exit with 2 rather than 0 while these `names`, such as mlx5_0 or 'mlx5_0 port 1', are absent or name an inactive port")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(check.Names(status.Conditions), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
