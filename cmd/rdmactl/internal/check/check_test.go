package check

import (
	"slices"
	"strings"
	"testing"
	"time"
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
	hung := status.Fault{Device: "a", Port: 1, Condition: model.Unresponsive, Scope: model.ScopePort, Detail: "why"}
	for want, s := range map[string]status.Status{
		"OK: the link is up and has no fault":                    {Links: up, Suspicions: faults(model.Mismatched)},
		"OK: 1 of 2 links are up, and none has a fault":          {Links: links(status.StateActive, status.StateDown)},
		"OK: 1 of 3 links are up, and none has a fault":          {Links: slices.Concat(up, ignored, ignored)},
		"OK: health.ignore names every link":                     {Links: ignored},
		"UNKNOWN: no link is up, and none is known to be needed": {Links: links(status.StateDown)},
		"WARNING: a port 1 is failing: why (+1 more)":            {Links: up, Faults: faults(model.Failing, model.Congested)},
		"WARNING: a port 1 is of_a_later_release: why":           {Links: up, Faults: faults("of_a_later_release")},
		"FAULT: a port 1 is degraded: why":                       {Links: unread, Faults: faults(model.Degraded), Suspicions: faults(model.Down)},
		"FAULT: a is missing: why":                               {Faults: []status.Fault{{Device: "a", Condition: model.Missing, Detail: "why"}}},
		"UNKNOWN: a port 1 may be down: why (+1 more)":           {Links: up, Faults: faults(model.Failing), Suspicions: faults(model.Down)},
		"UNKNOWN: the state of a cannot be read":                 {Links: unread},
		"UNKNOWN: a port 1 may be unresponsive: why":             {Links: unread, Suspicions: []status.Fault{hung}},
		"UNKNOWN: no RDMA device was found":                      {},
	} {
		assert.Equal(t, want, Judge(&s, Default).String())
	}

	s := &status.Status{Links: up, Faults: faults(model.Down, model.Failing)}
	assert.Equal(t, "FAULT: a port 1 is failing: why (+1 more)", Judge(s, Policy{FailOn: []model.Condition{model.Failing}}).String())
	assert.Equal(t, Warning, Judge(s, Policy{FailOn: []model.Condition{model.Flapping}}).Level)
}

func TestScopeAndAgeDecide(t *testing.T) {
	now := time.Now()
	aged := func(scope model.Scope, age time.Duration) status.Fault {
		return status.Fault{Device: "a", Port: 1, Condition: model.Down, Scope: scope, Detail: "why", Since: now.Add(-age)}
	}
	host := func(faults ...status.Fault) *status.Status {
		return &status.Status{Origin: status.FromCollector, Time: now, Faults: faults, Links: []status.Link{{Port: status.Port{State: status.StateActive}}}}
	}
	for name, c := range map[string]struct {
		fault status.Fault
		want  Level
	}{
		"a driver reload has taken 1.5 s":       {aged(model.ScopeNode, 1500*time.Millisecond), Unknown},
		"a cable has been out for the grace":    {aged(model.ScopeNode, time.Minute), Fault},
		"the subnet manager is away for 90 s":   {aged(model.ScopeFabric, 90*time.Second), Unknown},
		"it is away for nearly ten graces":      {aged(model.ScopeFabric, 599*time.Second), Unknown},
		"it is away for ten graces":             {aged(model.ScopeFabric, 600*time.Second), Fault},
		"a pod has set its function down":       {aged(model.ScopePort, 1000*time.Hour), Warning},
		"an older collector's young fault":      {aged("", 59*time.Second), Unknown},
		"an older collector's lasting fault":    {aged("", time.Minute), Fault},
		"a later collector's scope":             {aged("rack", time.Minute), Fault},
		"the clock was set back a little":       {aged(model.ScopeNode, -time.Second), Unknown},
		"the clock was set back by a long time": {aged(model.ScopeNode, -24*time.Hour), Fault},
	} {
		assert.Equal(t, c.want, Judge(host(c.fault), Default).Level, name)

		atOnce := Fault
		if c.fault.Scope == model.ScopePort {
			atOnce = Warning
		}
		assert.Equal(t, atOnce, Judge(host(c.fault), Policy{FailOn: Default.FailOn}).Level, "%s, without a grace", name)
		direct := host(c.fault)
		direct.Origin = status.FromHost
		assert.Equal(t, atOnce, Judge(direct, Default).Level, "%s, read directly", name)
	}

	waiting, due := aged(model.ScopeFabric, time.Minute), aged(model.ScopeNode, time.Minute)
	due.Device = "b"
	assert.Equal(t, "UNKNOWN: a port 1 is down, but not yet for 10m: why", Judge(host(waiting), Default).String())
	assert.Equal(t, "FAULT: b port 1 is down: why (+2 more)", Judge(host(aged(model.ScopePort, time.Hour), waiting, due), Default).String())

	rebooted := host(aged(model.ScopeNode, time.Hour))
	rebooted.BackFromBoot = now.Add(-59 * time.Second)
	assert.Equal(t, Unknown, Judge(rebooted, Default).Level, "its link may still be coming up")
	rebooted.BackFromBoot = now.Add(-time.Minute)
	assert.Equal(t, Fault, Judge(rebooted, Default).Level)

	suspect := host()
	suspect.Suspicions = []status.Fault{aged(model.ScopePort, 0)}
	assert.Equal(t, OK, Judge(suspect, Default).Level)
}

func TestHostWithDeadRailsIsNotOK(t *testing.T) {
	group := func(name string, size int, state status.PortState) []status.Link {
		return slices.Repeat([]status.Link{{Port: status.Port{Device: name, Number: 1, State: state}, Group: name}}, size)
	}
	management := group("nvlink", 4, status.StateActive)
	b200 := &status.Status{Links: slices.Concat(management, group("rail", 8, status.StateDown))}
	assert.Equal(t, "UNKNOWN: no link like rail port 1 is up (0 of 8)", Judge(b200, Default).String())

	b200.Faults = []status.Fault{{Device: "rail", Port: 1, Condition: model.Down, Scope: model.ScopePort}}
	assert.Equal(t, Unknown, Judge(b200, Default).Level, "a warning does not make it fit")
	assert.Equal(t, Warning, Judge(b200, Policy{FailOn: []model.Condition{model.Flapping}}).Level)

	ignored := group("rail", 8, status.StateDown)
	for i := range ignored {
		ignored[i].Ignored = true
	}
	for name, others := range map[string][]status.Link{
		"one rail is up":             slices.Concat(group("rail", 7, status.StateDown), group("rail", 1, status.StateActive)),
		"each second port is spare":  group("spare", 4, status.StateDown),
		"the dead links are ignored": ignored,
		"they cannot be compared":    group("", 8, status.StateDown),
	} {
		assert.Equal(t, OK, Judge(&status.Status{Links: slices.Concat(others, management)}, Default).Level, name)
	}
}

func TestIgnoredLinkIsNoEvidenceForTheOthers(t *testing.T) {
	management := status.Link{Port: status.Port{State: status.StateActive}, Ignored: true}
	s := &status.Status{Links: []status.Link{management, {Port: status.Port{State: status.StateDown}}}}
	assert.Equal(t, "UNKNOWN: only ignored links are up, and no other is known to be needed", Judge(s, Default).String())

	s.Links[1].State = status.StateActive
	assert.Equal(t, "OK: 2 of 2 links are up, and none has a fault", Judge(s, Default).String())

	s.Links = s.Links[:1]
	assert.Equal(t, OK, Judge(s, Default).Level, "a host without other links has none that could be dead")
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
	healthy := Judge(s, Default)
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

func TestRequireObjectsToAnyFaultThatMatters(t *testing.T) {
	fault := func(device string, condition model.Condition, scope model.Scope) []status.Fault {
		return []status.Fault{{Device: device, Port: 1, Condition: condition, Scope: scope}}
	}
	up, down := status.Link{Port: status.Port{State: status.StateActive}}, status.Link{Port: status.Port{State: status.StateDown}}
	setDown, inSlowSlot := down, up
	setDown.SetDown = true
	inSlowSlot.Conditions = []model.Condition{model.Degraded}
	for name, c := range map[string]struct {
		link               status.Link
		faults, suspicions []status.Fault
		subject, want      string
	}{
		"slow after a diskless reboot":   {up, fault("a", model.Mismatched, model.ScopeNode), nil, "a port 1", "is mismatched"},
		"and not yet for long":           {up, nil, fault("a", model.Mismatched, model.ScopeNode), "a port 1", "may be mismatched"},
		"dead after a diskless reboot":   {down, fault("a", model.Down, model.ScopePort), nil, "a port 1", "is down"},
		"an adapter that is back, ill":   {up, fault("a", model.Failing, model.ScopeNode), nil, "a", "is failing"},
		"another port reports the fault": {inSlowSlot, nil, nil, "a port 1", "is degraded"},
		"set down, but expected":         {setDown, fault("a", model.Down, model.ScopeNode), nil, "a port 1", "is down"},
		"a spare port that is set down":  {setDown, nil, nil, "a port 1", ""},
		"and that a job has opened":      {setDown, fault("a", model.Down, model.ScopePort), nil, "a port 1", ""},
		"a tenant's function":            {up, fault("vf", model.Down, model.ScopePort), nil, "vf port 1", ""},
		"a function without a driver":    {up, fault("0000:17:00.0", model.Missing, model.ScopePort), nil, "0000:17:00.0", "is absent"},
		"its driver has loaded":          {up, nil, nil, "0000:17:00.0", ""},
		"a fault elsewhere":              {up, fault("b", model.Failing, model.ScopeNode), nil, "a port 1", ""},
	} {
		c.link.Device, c.link.Number, c.link.Functions = "a", 1, []status.Port{{Device: "vf", Number: 1}}
		s := &status.Status{Links: []status.Link{c.link}, Faults: c.faults, Suspicions: c.suspicions}
		assert.Equal(t, c.want, objectionTo(s, c.subject), name)
	}
}

func TestConditionsAreReadAsPeopleTypeThem(t *testing.T) {
	conditions, err := ParseConditions([]string{"Down", " flapping missing", ""})
	require.NoError(t, err)
	assert.Equal(t, []model.Condition{model.Down, model.Flapping, model.Missing}, conditions)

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
