package slurm

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// A command has less than 10 s in all. A run has at most five, and Slurm kills it
	// after 60 s. slurmd also runs the check before it registers, when sinfo may hang.
	commandTimeout = 9 * time.Second
	// pipeTimeout is how long the children of a killed command may hold its output open.
	pipeTimeout = 200 * time.Millisecond
)

// Commands is the Controller that runs sinfo and scontrol.
type Commands struct{}

// Nodes implements Controller.
func (Commands) Nodes(ctx context.Context, only string) ([]Node, error) {
	args := []string{"--all", "--noheader", "--Node", "--Format=NodeList:|,StateComplete:|,TimeStamp:|,Reason:"}
	if only != "" {
		args = append(args, "--nodes="+only)
	}
	output, err := run(ctx, "sinfo", args...)
	if err != nil {
		return nil, err
	}
	return parseNodes(output), nil
}

// Update implements Controller.
func (Commands) Update(ctx context.Context, node, state, reason string) error {
	args := []string{"update", "NodeName=" + node, "State=" + state}
	if reason != "" {
		args = append(args, "Reason="+reason)
	}
	_, err := run(ctx, "scontrol", args...)
	return err
}

// run returns a command's output. An error has the last line of its complaints.
func run(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	// All nodes must put the drains in the same order, so times must sort as text.
	cmd.Env = append(os.Environ(), "TZ=UTC0", "LC_ALL=C", "SLURM_TIME_FORMAT=standard")
	cmd.Stderr = &stderr
	cmd.WaitDelay = pipeTimeout
	output, err := cmd.Output()
	complaints := strings.TrimSpace(stderr.String())
	switch {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("no answer within %v", commandTimeout)
	case complaints != "":
		return "", fmt.Errorf("%s (%w)", complaints[strings.LastIndexByte(complaints, '\n')+1:], err)
	default:
		return "", err
	}
}

// parseNodes reads sinfo's lines, which list a node once for each of its partitions.
func parseNodes(output string) (nodes []Node) {
	seen := map[string]bool{}
	for line := range strings.Lines(output) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 4)
		if len(fields) < 4 || seen[fields[0]] {
			continue
		}
		seen[fields[0]] = true
		nodes = append(nodes, Node{Name: fields[0], States: strings.Split(fields[1], "+"), Changed: fields[2], Reason: fields[3]})
	}
	return nodes
}
