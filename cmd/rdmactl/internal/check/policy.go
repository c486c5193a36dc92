package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// fabricFactor lengthens the grace of a fault that many hosts share. Draining
// them all for a subnet manager's restart would cost more than the fault.
const fabricFactor = 10

// MaxGrace is the longest grace.
const MaxGrace = 30 * 24 * time.Hour

// Policy says which faults make a host faulty, and after how long.
type Policy struct {
	FailOn []model.Condition
	// Grace is how long a fault of the scope node must have lasted.
	Grace time.Duration
}

// Default is the policy without flags.
var Default = Policy{
	FailOn: slices.DeleteFunc(slices.Clone(model.AllConditions[:]), func(c model.Condition) bool { return !c.FailsCheck() }),
	Grace:  time.Minute,
}

// counts reports whether a fault makes the host faulty if it lasts. A scope that
// this release does not know counts as node.
func (p Policy) counts(f status.Fault) bool {
	return f.Scope != model.ScopePort && slices.Contains(p.FailOn, f.Condition)
}

func (p Policy) graceOf(f status.Fault) time.Duration {
	if f.Scope == model.ScopeFabric {
		return fabricFactor * p.Grace
	}
	return p.Grace
}

// waits reports whether a fault is known to be younger than its grace. The age ends
// at the reading, since the fault may have ended after that. A clock that was set
// far back must not hold the answer up, hence the absolute value.
//
// A boot starts the grace anew. The shutdown may have caused the fault, or it may have
// been repaired since, and neither shows until the driver has loaded and the link is up.
func (p Policy) waits(s *status.Status, f status.Fault) bool {
	isRecent := func(t time.Time) bool { return !t.IsZero() && s.Time.Sub(t).Abs() < p.graceOf(f) }
	return s.Origin != status.FromHost && (isRecent(f.Since) || isRecent(s.BackFromBoot))
}

// ParseConditions reads the names of conditions, in any case.
func ParseConditions(names []string) ([]model.Condition, error) {
	choices := strings.Join(Names(model.AllConditions[:]), ", ")
	var conditions []model.Condition
	for name := range strings.FieldsSeq(strings.Join(names, " ")) {
		c := model.Condition(strings.ToLower(name))
		if !slices.Contains(model.AllConditions[:], c) {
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
