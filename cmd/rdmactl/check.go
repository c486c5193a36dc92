package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func checkCommand(from *reader, exitCode *int) *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Exit with 0 if the host is fit for jobs, 1 if it is faulty, and 2 if that is unknown",
		Long: "Exit with 0 if the host is fit for jobs, 1 if it is faulty, and 2 if that is unknown.\n" +
			"The first line of the output is the reason, in at most 80 characters.\n" +
			"Without a running collector the answer is 2, unless --direct or --root is given.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			result, _, err := flags.judge(from)
			if err != nil {
				return err
			}
			*exitCode = result.Level.ExitCode()
			_, err = fmt.Println(result)
			return err
		},
	}
	flags.addTo(cmd)
	return cmd
}

// checkFlags are those of the commands that decide whether the host is fit.
type checkFlags struct {
	failOn   []string
	grace    time.Duration
	required []string
}

func (c *checkFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&c.failOn, "fail-on", check.Names(check.Default.FailOn), "the `conditions` that count as faulty; the others only warn")
	flags.DurationVar(&c.grace, "grace", check.Default.Grace, "how long a fault must have lasted; one of the fabric must last ten times as long")
	flags.StringSliceVar(&c.required, "require", nil, "exit with 2 rather than 0 while these `names`, such as mlx5_0 or 'mlx5_0 port 1', are absent, inactive or have any fault")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(check.Names(model.AllConditions[:]), cobra.ShellCompDirectiveNoFileComp))
}

// judge returns the answer, and the status behind it if one could be read. Only a
// wrong flag is an error.
func (c *checkFlags) judge(from *reader) (check.Result, *status.Status, error) {
	failOn, err := check.ParseConditions(c.failOn)
	if err != nil {
		return check.Result{}, nil, fmt.Errorf("--fail-on: %w", err)
	}
	if c.grace < 0 || c.grace > check.MaxGrace {
		return check.Result{}, nil, fmt.Errorf("--grace is %v: it must be from 0s to %v", c.grace, check.MaxGrace)
	}
	defer from.close()
	s, err := from.verdicts()
	if err != nil {
		return check.Result{Level: check.Unknown, Reason: err.Error()}, nil, nil //nolint:nilerr // It is the answer.
	}
	result := check.Judge(s, check.Policy{FailOn: failOn, Grace: c.grace})
	for _, subject := range c.required {
		result = result.Require(s, subject)
	}
	return result, s, nil
}
