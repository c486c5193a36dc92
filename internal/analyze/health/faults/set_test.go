package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// rig steps a Set once a second, with a condition that no rule has.
type rig struct {
	*Set
	now time.Time
}

func (r *rig) step(findings ...Finding) (told []string) {
	r.now = r.now.Add(time.Second)
	for _, c := range r.Step(findings, r.now) {
		told = append(told, fmt.Sprint(c.Reporter().Place, map[bool]string{false: " begins", true: " ends"}[c.Ended]))
	}
	return told
}

func says(observer string, outcome Outcome, subject string) Finding {
	return Finding{Observer: Subject{Place: observer}, Condition: "haunted", Outcome: outcome, Subject: Subject{Place: subject}, Scope: model.ScopeNode}
}

func TestFaultIsRaisedAfterItsWaitAndKeepsItsFirstTime(t *testing.T) {
	r, waiting := &rig{Set: NewSet()}, says("a", Faulty, "a")
	waiting.Wait = 2 * time.Second
	require.Empty(t, r.step(waiting))
	since := r.now
	require.Empty(t, r.step(says("a", Unknown, "")))
	require.Equal(t, []string{"a begins"}, r.step(waiting))
	assert.Equal(t, since, r.ShownBy(waiting.Observer, "haunted").Since)
	assert.Equal(t, []string{"a ends"}, r.step(says("a", Expired, "")))

	require.Empty(t, r.step(waiting))
	assert.Empty(t, r.step(says("a", Healthy, "")), "a suspicion ends silently")
}

func TestFindingsOnOneSubjectAreOneFault(t *testing.T) {
	r := &rig{Set: NewSet()}
	require.Equal(t, []string{"a begins"}, r.step(says("a", Faulty, "hop"), says("b", Faulty, "hop")))
	require.Empty(t, r.step(says("a", Faulty, "renumbered hop"), says("b", Faulty, "renumbered hop")))
	require.Empty(t, r.step(says("a", Faulty, "renumbered hop"), says("b", Healthy, "")))
	assert.Equal(t, []string{"a ends"}, r.step(says("a", Healthy, "")))
}

func TestFaultsFollowSubjectsThatShift(t *testing.T) {
	r := &rig{Set: NewSet()}
	r.step(says("a", Faulty, "1"), says("b", Faulty, "2"))
	assert.Empty(t, r.step(says("a", Faulty, "2"), says("b", Faulty, "3")))
}

func TestAnotherObserverTakesOverFromAReporter(t *testing.T) {
	for name, findings := range map[string][]Finding{
		"that is healthy": {says("a", Healthy, ""), says("b", Faulty, "hop")},
		"that is away":    {says("b", Faulty, "hop")},
	} {
		r := &rig{Set: NewSet()}
		r.step(says("a", Faulty, "hop"), says("b", Faulty, "hop"))
		require.Empty(t, r.step(), "while all are away, the fault waits")
		assert.Equal(t, []string{"a ends", "b begins"}, r.step(findings...), name)
	}
}
