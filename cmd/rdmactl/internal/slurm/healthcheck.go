// Package slurm takes a faulty node out of Slurm's service, and returns it afterwards.
//
// Slurm's list of nodes is the only record of who took out what. So a run may be
// killed at any point, and the next one carries on.
//
// Slurm ignores its own cause to drain a node that is already drained, such as a
// failed epilog. So a node is first set to FAIL, which also lets its jobs go on and
// starts no new one, and becomes DRAIN only when its last job has ended. A node
// that has both flags has a cause of Slurm's, and is left to an administrator.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// quietTime is how long a node that is not faulty, and is not ours, asks Slurm nothing.
const quietTime = time.Hour

// Controller is slurmctld.
type Controller interface {
	// Nodes lists one node, or all of them if only is empty.
	Nodes(ctx context.Context, only string) ([]Node, error)
	// Update sets a node's state, and its reason unless that is empty.
	Update(ctx context.Context, node, state, reason string) error
}

// HealthCheck is Slurm's HealthCheckProgram on one node.
type HealthCheck struct {
	Node string
	// MaxPercent is the share of the nodes that may be kept out of service.
	MaxPercent int
	Controller Controller
	// Stamp names a file whose time is when Slurm last said that the node is not ours.
	Stamp string
	// Log gets a line for each thing that an administrator should know.
	Log io.Writer
}

// Run acts on one answer of the check. The status may be nil if the answer is unknown.
func (h *HealthCheck) Run(ctx context.Context, result check.Result, s *status.Status) error {
	if err := h.noteUnknown(result); err != nil {
		return err
	}
	if result.Level != check.Fault {
		ours, err := h.isOurs(ctx)
		if err != nil || !ours {
			return err
		}
	}
	if err := remove(h.Stamp); err != nil {
		return err
	}
	c, err := h.survey(ctx, "")
	if err != nil {
		return err
	}
	if result.Level == check.Fault && !c.self.is("drain", "fail", "down") {
		return h.takeOut(ctx, c, result)
	}
	return h.review(ctx, c, result, s)
}

// takeOut takes a faulty node out of service, if the limit allows.
func (h *HealthCheck) takeOut(ctx context.Context, c census, result check.Result) error {
	fault := model.OneLine(result.Reason) + result.Suffix()
	if c.ours >= c.limit {
		h.logf("not draining %s, because %s: %s", h.Node, limitText(c), fault)
		return nil
	}
	if err := h.update(ctx, "FAIL", prefix+fault); err != nil {
		return err
	}
	h.logf("drained %s: %s", h.Node, fault)
	// Other nodes may have counted at the same moment. Slurm dates reasons to the
	// second, so after one second every node that ranks before this one is listed.
	time.Sleep(time.Second)
	c, err := h.survey(ctx, "")
	if err != nil {
		return err
	}
	return h.review(ctx, c, result, nil)
}

// review decides whether a node that we have taken out stays out, whatever the answer.
func (h *HealthCheck) review(ctx context.Context, c census, result check.Result, s *status.Status) error {
	self := c.self
	if subject := self.subject(); subject != "" {
		result = result.Require(s, subject).RequireSpeed(s, subject, self.formerSpeed())
	}
	switch {
	case !self.isOurs():
		return nil
	case self.is("reboot_requested", "reboot_issued", "power_down", "powering_down", "invalid_reg"):
		// Slurm relies on the flags until it has dealt with these.
		h.logf("%s stays drained while its state is %s", h.Node, strings.Join(self.States, "+"))
		return nil
	case self.is("fail") && self.is("drain"):
		reason := "Slurm drained the node, as for a failed epilog: see slurmctld's log. Before that, " + strings.TrimPrefix(self.Reason, prefix)
		h.logf("%s is left to an administrator: %s", h.Node, reason)
		return h.update(ctx, "DRAIN", reason)
	case result.Level.Passes():
		return h.release(ctx, self, answerText(result))
	case c.ahead >= c.limit:
		return h.release(ctx, self, limitText(c))
	}
	if result.Level == check.Unknown {
		h.logf("%s stays drained: %s", h.Node, answerText(result))
	}
	// This dates the reason anew, so it must wait until no node's rank matters.
	if self.is("fail") && !self.is("allocated", "mixed", "completing") && c.ours <= c.limit {
		return h.update(ctx, "DRAIN", self.Reason)
	}
	return nil
}

// release returns a node to service. Only RESUME ends FAIL, but it also ends DOWN,
// which is for ReturnToService or an administrator to do.
func (h *HealthCheck) release(ctx context.Context, self Node, why string) error {
	if self.is("down") {
		return h.releaseDown(ctx, self, why)
	}
	state := "UNDRAIN"
	if self.is("fail") {
		state = "RESUME"
	}
	if err := h.update(ctx, state, ""); err != nil {
		return err
	}
	h.logf("undrained %s: %s", h.Node, why)
	return nil
}

func (h *HealthCheck) releaseDown(ctx context.Context, self Node, why string) error {
	if self.is("fail") {
		if err := h.update(ctx, "DRAIN", self.Reason); err != nil {
			return err
		}
	}
	if err := h.update(ctx, "UNDRAIN", "Slurm set the node down while it was drained for an RDMA fault"); err != nil {
		return err
	}
	h.logf("undrained %s, which stays down: %s", h.Node, why)
	return nil
}

// isOurs asks Slurm once after a boot or a fault, and then once in each quietTime.
func (h *HealthCheck) isOurs(ctx context.Context) (bool, error) {
	info, err := os.Stat(h.Stamp)
	if err == nil && time.Since(info.ModTime()).Abs() < quietTime {
		return false, nil
	}
	c, err := h.survey(ctx, h.Node)
	switch {
	case err != nil:
		return false, err
	case c.self.isOurs():
		return true, nil
	default:
		return false, touch(h.Stamp)
	}
}

// noteUnknown logs the first of a series of unknown answers, during which a fault drains nothing.
func (h *HealthCheck) noteUnknown(result check.Result) error {
	marker := h.Stamp + ".unknown"
	if result.Level != check.Unknown {
		return remove(marker)
	}
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	h.logf("%s", answerText(result))
	return touch(marker)
}

func (h *HealthCheck) survey(ctx context.Context, only string) (census, error) {
	nodes, err := h.Controller.Nodes(ctx, only)
	if err != nil {
		return census{}, fmt.Errorf("sinfo failed, so nothing more is done to %s: %w", h.Node, err)
	}
	c, listed := takeCensus(nodes, h.Node, h.MaxPercent)
	if !listed {
		return census{}, fmt.Errorf("sinfo does not list %s, so nothing more is done to it", h.Node)
	}
	return c, nil
}

func (h *HealthCheck) update(ctx context.Context, state, reason string) error {
	if err := h.Controller.Update(ctx, h.Node, state, reason); err != nil {
		return fmt.Errorf("scontrol could not set State=%s on %s: %w", state, h.Node, err)
	}
	return nil
}

func (h *HealthCheck) logf(format string, args ...any) {
	_, _ = fmt.Fprintln(h.Log, model.OneLine(fmt.Sprintf(format, args...))) // A failure has nowhere to go.
}

func answerText(result check.Result) string {
	return string(result.Level) + ": " + result.Reason + result.Suffix()
}

func limitText(c census) string {
	return fmt.Sprintf("the limit of %d drained out of %d nodes is reached", c.limit, c.total)
}

func touch(path string) error {
	return os.WriteFile(path, nil, 0o600)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
