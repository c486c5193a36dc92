// Package check reduces a status to one answer that a scheduler can act on.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// maxLine is the most bytes in the first line, which is all that
// node-problem-detector keeps by default.
const maxLine = 80

// Failures are the conditions that make a host faulty by default.
var Failures = []model.Condition{status.Missing, model.Unresponsive, model.Down, model.Flapping, model.Degraded}

// Level says how a host is.
type Level string

// The levels.
const (
	OK      Level = "OK"
	Warning Level = "WARNING"
	Fault   Level = "FAULT"
	Unknown Level = "UNKNOWN"
)

// ExitCode returns the code that node-problem-detector and the Slurm script expect.
func (l Level) ExitCode() int {
	switch l {
	case OK, Warning:
		return 0
	case Fault:
		return 1
	default:
		return 2
	}
}

// Result is a level with its cause.
type Result struct {
	Level  Level
	Reason string
	// Others is how many faults there are besides the one in Reason.
	Others int
}

// Judge calls a host healthy only on evidence. While a link cannot be read, or a
// fault is waiting to be confirmed, the answer is unknown, so that a drained node
// does not return to service for a minute.
func Judge(s *status.Status, failOn []model.Condition) Result {
	fails := func(f status.Fault) bool { return slices.Contains(failOn, f.Condition) }
	if i := slices.IndexFunc(s.Faults, fails); i >= 0 {
		return Result{Fault, describe(&s.Faults[i], "is"), len(s.Faults) - 1}
	}
	if i := slices.IndexFunc(s.Suspicions, fails); i >= 0 {
		return Result{Unknown, describe(&s.Suspicions[i], "may be"), len(s.Faults)}
	}
	// A link that health.ignore names is not judged, and is no evidence for the others.
	var up, judgedUp, judgedNotUp int
	for i := range s.Links {
		switch link := &s.Links[i]; {
		case link.Ignored && link.State == status.StateActive:
			up++
		case link.Ignored:
			continue
		case link.State == status.StateActive:
			up, judgedUp = up+1, judgedUp+1
		case link.State == status.StateUnknown:
			return Result{Unknown, "the state of " + link.Device + " cannot be read", len(s.Faults)}
		default:
			judgedNotUp++
		}
	}
	switch {
	case len(s.Faults) > 0:
		return Result{Warning, describe(&s.Faults[0], "is"), len(s.Faults) - 1}
	case len(s.Links) == 0:
		return Result{Level: Unknown, Reason: "no RDMA device was found"}
	case judgedUp+judgedNotUp == 0:
		return Result{Level: OK, Reason: "health.ignore names every link"}
	case up == 0: // A host that has lost its memory takes dead links for spare ports.
		return Result{Level: Unknown, Reason: "no link is up, and none is known to be needed"}
	case judgedUp == 0:
		return Result{Level: Unknown, Reason: "only ignored links are up, and no other is known to be needed"}
	case len(s.Links) == 1:
		return Result{Level: OK, Reason: "the link is up and has no fault"}
	default:
		return Result{Level: OK, Reason: fmt.Sprintf("%d of %d links are up, and none has a fault", up, len(s.Links))}
	}
}

// Require turns a healthy result into an unknown one unless the subject works or is ignored.
// A subject is written as in a fault: "mlx5_0" must be present, and "mlx5_0 port 1"
// must also be active. A virtual function may be down while nothing uses
// it, so the state that counts is that of its link.
func (r Result) Require(s *status.Status, subject string) Result {
	if r.Level != OK && r.Level != Warning {
		return r
	}
	device, number, isPort := strings.Cut(subject, " port ")
	named := func(p status.Port) bool {
		return p.Device == device && (!isPort || strconv.Itoa(p.Number) == number)
	}
	i := slices.IndexFunc(s.Links, func(l status.Link) bool { return named(l.Port) || slices.ContainsFunc(l.Functions, named) })
	switch {
	case s.Ignores(device, 0):
		return r
	case i < 0:
		return Result{Unknown, subject + " is required, but is absent", len(s.Faults)}
	case isPort && s.Links[i].State != status.StateActive:
		return Result{Unknown, subject + " is required, but is not active", len(s.Faults)}
	default:
		return r
	}
}

func describe(f *status.Fault, verb string) string {
	return fmt.Sprintf("%s %s %s: %s", f.Subject(), verb, f.Condition, f.Detail)
}

// Suffix counts the other faults. It is empty if there are none.
func (r Result) Suffix() string {
	if r.Others == 0 {
		return ""
	}
	return fmt.Sprintf(" (+%d more)", r.Others)
}

// String returns one line of at most 80 bytes. If the reason had to be cut, the
// whole of it follows on a second line.
func (r Result) String() string {
	const ellipsis = "..."
	prefix, reason, suffix := string(r.Level)+": ", model.OneLine(r.Reason), r.Suffix()
	room := maxLine - len(prefix) - len(suffix)
	if len(reason) <= room {
		return prefix + reason + suffix
	}
	return prefix + strings.ToValidUTF8(reason[:room-len(ellipsis)], "") + ellipsis + suffix + "\n" + reason
}

// ParseConditions reads the names of conditions, in any case.
func ParseConditions(names []string) ([]model.Condition, error) {
	choices := strings.Join(Names(status.Conditions), ", ")
	var conditions []model.Condition
	for name := range strings.FieldsSeq(strings.Join(names, " ")) {
		c := model.Condition(strings.ToLower(name))
		if !slices.Contains(status.Conditions, c) {
			return nil, fmt.Errorf("%q is no condition: choose from %s", name, choices)
		}
		conditions = append(conditions, c)
	}
	if conditions == nil {
		return nil, errors.New("the list is empty: choose from " + choices)
	}
	return conditions, nil
}

// Names returns the names of conditions.
func Names(conditions []model.Condition) (names []string) {
	for _, c := range conditions {
		names = append(names, string(c))
	}
	return names
}
