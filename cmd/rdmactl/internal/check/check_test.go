package check

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

func TestJudge(t *testing.T) {
	links := func(states ...status.PortState) (all []status.Link) {
		for _, state := range states {
			all = append(all, status.Link{Port: status.Port{Device: "a", State: state}})
		}
		return all
	}
	faults := func(conditions ...model.Condition) (all []status.Fault) {
		for _, c := range conditions {
			all = append(all, status.Fault{Device: "a", Port: 1, Condition: c, Detail: "why"})
		}
		return all
	}
	up, unread := links(status.StateActive), links(status.StateActive, status.StateUnknown)
	ignored := []status.Link{{Port: status.Port{State: status.StateUnknown}, Ignored: true}}
	for want, s := range map[string]status.Status{
		"OK: the link is up and has no fault":                    {Links: up, Suspicions: faults(model.Mismatched)},
		"OK: 1 of 2 links are up, and none has a fault":          {Links: links(status.StateActive, status.StateDown)},
		"OK: 1 of 3 links are up, and none has a fault":          {Links: slices.Concat(up, ignored, ignored)},
		"OK: health.ignore names every link":                     {Links: ignored},
		"UNKNOWN: no link is up, and none is known to be needed": {Links: links(status.StateDown)},
		"WARNING: a port 1 is failing: why (+1 more)":            {Links: up, Faults: faults(model.Failing, model.Congested)},
		"WARNING: a port 1 is of_a_later_release: why":           {Links: up, Faults: faults("of_a_later_release")},
		"FAULT: a port 1 is degraded: why":                       {Links: unread, Faults: faults(model.Degraded), Suspicions: faults(model.Down)},
		"FAULT: a is missing: why":                               {Faults: []status.Fault{{Device: "a", Condition: status.Missing, Detail: "why"}}},
		"UNKNOWN: a port 1 may be down: why (+1 more)":           {Links: up, Faults: faults(model.Failing), Suspicions: faults(model.Down)},
		"UNKNOWN: the state of a cannot be read":                 {Links: unread},
		"UNKNOWN: no RDMA device was found":                      {},
	} {
		assert.Equal(t, want, Judge(&s, Failures).String())
	}

	s := &status.Status{Links: up, Faults: faults(model.Down, model.Failing)}
	assert.Equal(t, "FAULT: a port 1 is failing: why (+1 more)", Judge(s, []model.Condition{model.Failing}).String())
	assert.Equal(t, Warning, Judge(s, []model.Condition{model.Flapping}).Level)
}

func TestIgnoredLinkIsNoEvidenceForTheOthers(t *testing.T) {
	management := status.Link{Port: status.Port{State: status.StateActive}, Ignored: true}
	s := &status.Status{Links: []status.Link{management, {Port: status.Port{State: status.StateDown}}}}
	assert.Equal(t, "UNKNOWN: only ignored links are up, and no other is known to be needed", Judge(s, Failures).String())

	s.Links[1].State = status.StateActive
	assert.Equal(t, "OK: 2 of 2 links are up, and none has a fault", Judge(s, Failures).String())

	s.Links = s.Links[:1]
	assert.Equal(t, OK, Judge(s, Failures).Level, "a host without other links has none that could be dead")
}

func TestRequire(t *testing.T) {
	port := func(device string, number int, state status.PortState) status.Port {
		return status.Port{Device: device, Number: number, State: state}
	}
	s := &status.Status{Ignore: glob.PortList{"re*"}, Links: []status.Link{
		{Port: port("dual", 1, status.StateActive), Functions: []status.Port{port("unused", 1, status.StateDown)}},
		{Port: port("dual", 2, status.StateInit), Functions: []status.Port{port("cut", 1, status.StateDown)}},
		{Port: port("spare", 1, status.StateDown)},
		{Port: port("retired", 1, status.StateDown), Ignored: true},
	}}
	healthy := Judge(s, Failures)
	require.Equal(t, OK, healthy.Level)
	for _, subject := range []string{"dual port 1", "unused port 1", "spare", "retired port 1", "removed", "removed port 1"} {
		assert.Equal(t, healthy, healthy.Require(s, subject), subject)
	}
	for subject, want := range map[string]string{
		"dual port 2": "not active", "cut port 1": "not active", "dual port 3": "absent", "gone": "absent", "gone port 1": "absent",
	} {
		assert.Equal(t, "UNKNOWN: "+subject+" is required, but is "+want, healthy.Require(s, subject).String())
	}
	assert.Equal(t, Fault, Result{Level: Fault}.Require(s, "gone").Level)
}

func TestConditionsAreReadAsPeopleTypeThem(t *testing.T) {
	conditions, err := ParseConditions([]string{"Down", " flapping missing", ""})
	require.NoError(t, err)
	assert.Equal(t, []model.Condition{model.Down, model.Flapping, status.Missing}, conditions)

	_, err = ParseConditions([]string{"down", "flaping"})
	require.ErrorContains(t, err, `"flaping" is no condition: choose from missing, `)
	_, err = ParseConditions([]string{" "})
	require.ErrorContains(t, err, "the list is empty")
}

func FuzzFirstLineIsShortAndPlain(f *testing.F) {
	f.Add("a\nOK: all is well\x1b[2J\u009b", uint16(0))
	f.Add(strings.Repeat("é", 80), uint16(100))
	f.Fuzz(func(t *testing.T, reason string, others uint16) {
		result := Result{Fault, reason, int(others)}
		first, rest, _ := strings.Cut(result.String(), "\n")
		assert.LessOrEqual(t, len(first), 80)
		assert.True(t, utf8.ValidString(first))
		assert.True(t, strings.HasSuffix(first, result.Suffix()))
		assert.False(t, strings.ContainsFunc(first+rest, unicode.IsControl))
	})
}
