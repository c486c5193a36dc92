// Package check reduces a status to one answer that a scheduler can act on.
package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// maxLine is the most bytes in the first line, which is all that
// node-problem-detector keeps by default.
const maxLine = 80

// Level says how a host is.
type Level string

// The levels.
const (
	OK      Level = "OK"
	Warning Level = "WARNING"
	Fault   Level = "FAULT"
	Unknown Level = "UNKNOWN"
)

// Passes reports whether the host is known to be fit for jobs.
func (l Level) Passes() bool {
	return l == OK || l == Warning
}

// ExitCode returns the code that node-problem-detector expects.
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
// fault is waiting to be confirmed or to outlast its grace, the answer is unknown,
// so that a drained node does not return to service for a minute.
func Judge(s *status.Status, policy Policy) Result {
	others := len(s.Faults) - 1
	isDue := func(f status.Fault) bool { return policy.counts(f) && !policy.waits(s, f) }
	if i := slices.IndexFunc(s.Faults, isDue); i >= 0 {
		return Result{Fault, describe(&s.Faults[i], "is"), others}
	}
	if i := slices.IndexFunc(s.Faults, policy.counts); i >= 0 {
		f := &s.Faults[i]
		return Result{Unknown, fmt.Sprintf("%s is %s, but not yet for %v: %s", f.Subject(), f.Condition, model.Spell(policy.graceOf(*f)), f.Detail), others}
	}
	if i := slices.IndexFunc(s.Suspicions, policy.counts); i >= 0 {
		return Result{Unknown, describe(&s.Suspicions[i], "may be"), len(s.Faults)}
	}
	if i := slices.IndexFunc(s.Links, isUnread); i >= 0 {
		return Result{Unknown, whyUnread(s, s.Links[i].Device), len(s.Faults)}
	}
	// A warning must not make a host with dead rails pass, unless dead links are allowed.
	rails := deadRails(s.Links)
	switch {
	case len(rails) > 0 && (len(s.Faults) == 0 || slices.Contains(policy.FailOn, model.Down)):
		return Result{Unknown, fmt.Sprintf("no link like %s port %d is up (0 of %d)", rails[0].Device, rails[0].Number, len(rails)), len(s.Faults)}
	case len(s.Faults) > 0:
		return Result{Warning, describe(&s.Faults[0], "is"), others}
	default:
		return judgeLinks(s.Links)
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

// whyUnread gives a suspicion of any scope, since an adapter that has never answered
// cannot show that jobs depend on it.
func whyUnread(s *status.Status, device string) string {
	i := slices.IndexFunc(s.Suspicions, func(f status.Fault) bool { return f.Device == device && f.Condition == model.Unresponsive })
	if i >= 0 {
		return describe(&s.Suspicions[i], "may be")
	}
	return "the state of " + device + " cannot be read"
}
