package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	// waits matches the times that the rules wait: `for`, a group's interval, and a range or an offset in seconds.
	waits         = regexp.MustCompile(`(for: |interval: )\d+m\b|(\[|offset )\d+s\b`)
	groupInterval = regexp.MustCompile(`(?m)^ +interval: .*\n`)
)

// EagerRules returns a file of the shipped rules in which every group runs at Prometheus's own interval.
func EagerRules(tb testing.TB) string {
	tb.Helper()
	return changedRules(tb, groupInterval, func(string) string { return "" })
}

func changedRules(tb testing.TB, pattern *regexp.Regexp, change func(string) string) string {
	tb.Helper()
	rules, err := os.ReadFile(Path(tb, "deploy/prometheus/rules.yaml"))
	require.NoError(tb, err)
	file := filepath.Join(tb.TempDir(), "rules.yaml")
	require.NoError(tb, os.WriteFile(file, []byte(pattern.ReplaceAllStringFunc(string(rules), change)), 0o644))
	return file
}

// StartAlerting runs Prometheus with the shipped rules, and evaluates them at an
// interval. The rules wait two intervals for each minute that they give. config is
// the rest of prometheus.yml, and may be empty.
func StartAlerting(tb testing.TB, interval time.Duration, config string) *Prometheus {
	tb.Helper()
	file := changedRules(tb, waits, func(match string) string {
		digits := strings.IndexAny(match, "0123456789")
		wait, err := time.ParseDuration(match[digits:])
		require.NoError(tb, err)
		return fmt.Sprintf("%s%.0fms", match[:digits], 2*wait.Minutes()*float64(interval.Milliseconds()))
	})
	p := StartPrometheus(tb, fmt.Sprintf("global: {evaluation_interval: %dms}\nrule_files: [%q]\n%s", interval.Milliseconds(), file, config))
	tb.Cleanup(func() {
		assert.Empty(tb, p.Lines("Evaluating rule failed"))
		assert.Empty(tb, p.Lines("Expanding alert template failed"))
	})
	return p
}

// Alert is an alert that is pending or firing.
type Alert struct {
	Labels      Attrs
	Annotations struct{ Summary, Description string }
	State       string
	// ActiveAt is when it began to wait. An alert that ends and returns has a new one.
	ActiveAt time.Time
}

// Alerts watches the alerts about one host.
type Alerts struct {
	*Prometheus
	host string
}

// AlertsOf returns the alerts whose host_name is host. Several tests can share one
// server in this way, since it is tb that fails.
func (p *Prometheus) AlertsOf(tb testing.TB, host string) Alerts {
	tb.Helper()
	server, process := *p, *p.Process
	server.Process, process.tb = &process, tb
	return Alerts{&server, host}
}

// Series returns a PromQL selector for the host's series of a metric.
func (a Alerts) Series(metric string) string {
	return metric + "{host_name=" + strconv.Quote(a.host) + "}"
}

// Active returns the alerts that are pending or firing.
func (a Alerts) Active() []Alert {
	a.tb.Helper()
	body, err := Get(a.URL + "/api/v1/alerts")
	require.NoError(a.tb, err)
	var reply struct{ Data struct{ Alerts []Alert } }
	require.NoError(a.tb, json.Unmarshal(body, &reply))
	return slices.DeleteFunc(reply.Data.Alerts, func(alert Alert) bool { return alert.Labels["host_name"] != a.host })
}

// Firing waits for an alert to fire, and returns it. Conditions on its labels are
// as in [Points.Find].
func (a Alerts) Firing(name string, conditions ...string) (found Alert) {
	a.tb.Helper()
	a.Await(fmt.Sprint(name, conditions, " on ", a.host), func() bool {
		return slices.ContainsFunc(a.Active(), func(alert Alert) bool {
			found = alert
			return alert.State == "firing" && alert.Labels["alertname"] == name && meets(alert.Labels, nil, conditions)
		})
	})
	return found
}

// Resolved waits until no alert is pending or firing.
func (a Alerts) Resolved() {
	a.tb.Helper()
	a.Await("the alerts on "+a.host+" to end", func() bool { return len(a.Active()) == 0 })
}

// Outlast waits until the rules have been evaluated on a report that the host
// makes at least d from now.
func (a Alerts) Outlast(d time.Duration) {
	a.tb.Helper()
	reported := a.Series("rdma:host_last_report:timestamp_seconds")
	// The offset makes sure that the later rules of that evaluation have run too.
	a.WaitQuery(fmt.Sprintf("%s offset 1s > %.3f", reported, float64(time.Now().Add(d).UnixMilli())/1000), 1)
}

// History returns the name and the device of each alert that has ever fired, sorted.
func (a Alerts) History() []string {
	a.tb.Helper()
	a.Outlast(0)
	var fired []string
	for _, p := range a.Query("present_over_time("+a.Series("ALERTS")+"[1h])").Find("", "alertstate=firing") {
		fired = append(fired, p.Attrs["alertname"]+" "+p.Attrs["rdma_device_name"])
	}
	slices.Sort(fired)
	return fired
}
