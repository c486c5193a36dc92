//go:build lab && linux

package monitoring_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/internal/samplefleet"
)

// surveyMinutes is how long the group rdma-survey can take to record something.
const surveyMinutes = 13

// site is what all clusters share, as one cluster's test sees it.
type site struct {
	t            *testing.T
	cluster      string
	prometheus   *harness.Prometheus
	alertmanager *harness.Alertmanager
}

// TestFleet follows each incident from many hosts' files, through built collectors, Prometheus and
// Alertmanager, to the text of its notification, and then asks rdmactl and the dashboards about it.
// The clusters run at once and have the same names for switches, so they must also stay apart.
func TestFleet(t *testing.T) {
	harness.Binary(t)
	alertmanager := harness.StartAlertmanager(t, 3*samplefleet.RuleInterval)
	prometheus := harness.StartAlerting(t, samplefleet.RuleInterval, alertmanager.Alerting)

	var running sync.WaitGroup
	for cluster, incident := range map[string]func(site){
		"manager": managerIsAway,
		"leaf":    leafDies,
		"blind":   leafDiesWithoutFarEnds,
		"dead":    hostOfAJobDies,
		"cables":  cablesGoBad,
		"quiet":   healthyRails,
		"racks":   healthyRacksOfTwoKinds,
	} {
		running.Go(func() {
			t.Run(cluster, func(t *testing.T) { incident(site{t, cluster, prometheus.AlertsOf(t, "").Prometheus, alertmanager}) })
		})
	}
	running.Wait()
}

func (s site) fleet(hosts, adapters int, switchOf func(host, adapter int) string) *samplefleet.Fleet {
	return samplefleet.New(s.t, s.prometheus, samplefleet.Layout{Cluster: s.cluster, Hosts: hosts, Adapters: adapters, Switch: switchOf})
}

// notified waits for the cluster's first notification.
func (s site) notified() harness.Notification {
	s.t.Helper()
	harness.Eventually(s.t, "a notification", func() bool { return len(s.alertmanager.Sent(s.cluster)) > 0 })
	return s.alertmanager.Sent(s.cluster)[0]
}

// fired returns each alert that has ever fired in the cluster, with its host if it has one.
func (s site) fired() (alerts []string) {
	s.t.Helper()
	for _, p := range s.prometheus.Query(fmt.Sprintf(`present_over_time(ALERTS{cluster=%q, alertstate="firing"}[1h])`, s.cluster)) {
		alerts = append(alerts, strings.TrimSpace(p.Attrs["alertname"]+" "+p.Attrs["host_name"]))
	}
	slices.Sort(alerts)
	return alerts
}

func (s site) rdmactl(args ...string) string {
	s.t.Helper()
	output, code := harness.Rdmactl(s.t, append(args, "--prometheus", s.prometheus.URL)...)
	require.Zero(s.t, code, output)
	if !slices.Contains(args, "--csv") && !slices.Contains(args, "--json") {
		for line := range strings.SplitSeq(output, "\n") {
			assert.LessOrEqual(s.t, len(line), 80, line)
		}
	}
	return output
}

// table returns one label of the rows of a dashboard's table, for the cluster and a job. A host is silent sooner, as in the rules.
func (s site) table(name, job, label string) []string {
	s.t.Helper()
	queries := dashboardQueries(s.t)
	i := slices.IndexFunc(queries, func(q query) bool { return q.name == name+"/A" })
	require.GreaterOrEqual(s.t, i, 0, name)
	choices := strings.NewReplacer("$namespace", ".*", "$workload", job, "$hosts", s.cluster+".*", "[3m]", "[12s]")
	return s.prometheus.Query(variables.Replace(choices.Replace(queries[i].expr))).Values(label)
}

func managerIsAway(s site) {
	f := s.fleet(4, 2, samplefleet.Rails).Start()
	setState := func(state string) {
		for _, h := range f.Hosts {
			for _, adapter := range h.Adapters {
				adapter.Set("ports/1/state", state)
			}
		}
	}
	setState("2: INIT")
	n := s.notified()
	assert.Equal(s.t, "rdma-fabric", n.Receiver)
	assert.Equal(s.t, "FIRING in manager: No subnet manager answers in manager: 4 hosts wait for one.", n.Title)
	assert.Contains(s.t, s.rdmactl("fleet"), "The subnet manager is away in manager: 4 hosts\n")

	setState("4: ACTIVE")
	f.Outlast(4)
	assert.Equal(s.t, []string{"RDMASubnetManagerDown"}, s.fired())
	assert.Len(s.t, s.alertmanager.Sent(s.cluster), 1)
	assert.Contains(s.t, s.rdmactl("fleet"), "The subnet manager was away in manager: 4 hosts\n")
}

// Hosts 1 to 4 are on leaf-07. The job's other hosts stall.
func leafDies(s site) {
	f := s.fleet(7, 1, func(host, _ int) string { return fmt.Sprintf("leaf-%02d", 7+host/4) }).Start()
	f.RunJob("4711", "alice", f.Hosts)
	f.Unplug(f.Hosts[:4], 0)
	f.Stall(f.Hosts[4:])
	n := s.notified()
	assert.Equal(s.t, harness.Notification{
		Receiver: "rdma-fabric", Title: "FIRING in leaf: leaf-07 is down: 4 hosts, job 4711.",
		Text: "Their links to this switch are down or flapping. What to do: check the switch's power and its log.",
	}, n)
	f.Await(`count(rdma:port_fault:info{cluster="leaf", rdma_port_condition="stalled"}) == 3`)
	f.Outlast(2)
	now := s.rdmactl("fleet")
	assert.Regexp(s.t, `leaf-07 is down in leaf: 4 hosts\n  When .*\n  Jobs     4711\n`, now)
	assert.NotContains(s.t, now, "leaf01", "a symptom")
	assert.Contains(s.t, s.rdmactl("fleet", "--since", "1ms"), "leaf-07 is down in leaf", "an incident that lasts shows for any --since")
	assert.Contains(s.t, s.table("rdma-cluster/Incidents over time", "", "rdma_neighbor_name"), "leaf-07")

	// The morning after, the job is gone and the switch is back.
	f.EndJob(f.Hosts)
	for _, h := range f.Hosts[:4] {
		h.Adapters[0].Port(1)
	}
	f.Await(`absent(rdma:port_fault:info{cluster="leaf", rdma_port_condition="down"})`)
	f.Outlast(surveyMinutes)
	story := s.rdmactl("job", "4711")
	assert.Contains(s.t, story, "Job 4711 of alice in leaf\n")
	assert.Contains(s.t, story, "leaf-07 was down in leaf: 4 hosts\n")
	assert.Regexp(s.t, `\d\d:\d\d:\d\d  4 links down: it has no link\n  leaf01:mlx5_0/1, leaf02:mlx5_0/1, leaf03:mlx5_0/1, leaf04:mlx5_0/1\n`, story)
	var jobs []struct {
		Lost float64 `json:"lost_node_seconds"`
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.rdmactl("job", "4711", "--json")), &jobs))
	assert.Positive(s.t, jobs[0].Lost)

	assert.Equal(s.t, []string{"leaf-07"}, s.table("rdma-workload/Incidents", "4711", "rdma_neighbor_name"))
	assert.Contains(s.t, s.table("rdma-cluster/Incidents", "", "rdma_neighbor_name"), "leaf-07")
	assert.Contains(s.t, s.table("rdma-workload/Faults on its hosts", "4711", "rdma_port_condition"), "down")
	assert.Len(s.t, s.table("rdma-cluster/Links by falls", "", "host_name"), 4)
	assert.Empty(s.t, s.prometheus.Query(`present_over_time(rdma:cable_falls:rise{cluster="leaf"}[1h])`), "the switch was to blame")
	assert.Equal(s.t, []string{"RDMASwitchDown"}, s.fired())
	assert.Len(s.t, s.alertmanager.Sent(s.cluster), 1)
}

func leafDiesWithoutFarEnds(s site) {
	f := s.fleet(4, 1, nil).Start()
	f.Unplug(f.Hosts, 0)
	n := s.notified()
	assert.Equal(s.t, "rdma-nodes", n.Receiver)
	assert.Equal(s.t, "FIRING in blind: RDMAPortDown, 4 firing and 0 resolved", n.Title)
	assert.Contains(s.t, n.Text, "mlx5_0 port 1 on blind03 is down.\n")
	f.Outlast(2)
	assert.Len(s.t, s.alertmanager.Sent(s.cluster), 1)
	assert.Regexp(s.t, `blind03:mlx5_0/1 +down +node +it has no link\n`, s.rdmactl("fleet"))
}

func hostOfAJobDies(s site) {
	f := s.fleet(5, 1, samplefleet.Rails).Start()
	f.RunJob("4713", "bob", f.Hosts)
	f.KillLastHost()
	f.Outlast(1) // The first timeout takes a while.
	f.Stall(f.Hosts[:4])
	n := s.notified()
	assert.Equal(s.t, "rdma-fabric", n.Receiver)
	assert.Regexp(s.t, `^FIRING in dead: Job 4713 of bob is stalled on 4 hosts; dead05 fell silent at \d\d:\d\d:\d\d UTC\.$`, n.Title)
	assert.Regexp(s.t, `Suspect  dead05 fell silent at \d\d:`, s.rdmactl("job", "4713"))
	assert.Regexp(s.t, `(?m)^dead05 +\d\d:\d\d:\d\d$`, s.rdmactl("fleet", "--all"))
	assert.Equal(s.t, []string{"dead05"}, s.table("rdma-workload/Suspects", "4713", "host_name"))
	f.Outlast(2)
	assert.Equal(s.t, []string{"dead05"}, s.table("rdma-cluster/Silent hosts by name", "", "host_name"))
	assert.Contains(s.t, s.table("rdma-workload/Silent hosts by name", "4713", "host_name"), "dead05")
	assert.Equal(s.t, []string{"RDMAJobStalled"}, s.fired())
}

// One link bounces twice, one counts errors, one falls once, one has always been slow, and two are swapped.
func cablesGoBad(s site) {
	f := s.fleet(6, 2, func(host, adapter int) string {
		if host == 5 {
			adapter = 1 - adapter
		}
		return "=leaf" + strconv.Itoa(adapter)
	})
	f.Hosts[4].Adapters[1].Set("ports/1/rate", halfSpeed)
	f.Start().Outlast(2)
	f.Hosts[1].Bounce(0, 2)
	f.Hosts[2].Bounce(0, 1)
	for step := range 8 { // The rules estimate errors, and miss those between two of their ranges.
		f.Hosts[3].Adapters[1].Set("ports/1/counters/symbol_error", strconv.Itoa(500*(step+1)))
		f.Outlast(0)
	}
	f.Await(`count(present_over_time(rdma:cable_falls:rise{cluster="cables"}[1h])) == 2 and on () present_over_time(rdma:cable_errors:rise{cluster="cables"}[1h])`)
	assert.Regexp(s.t, `^2 cables did badly since [-\d: ]+, the worst first\n\n.*\n`+
		`cables02:mlx5_0/1 +=leaf0 port 2 +2 +0\ncables04:mlx5_1/1 +=leaf1 port 4 +0 +\d.*\n$`, s.rdmactl("cables"))
	var answer struct{ From time.Time }
	require.NoError(s.t, json.Unmarshal([]byte(s.rdmactl("cables", "--json")), &answer))
	assert.WithinDuration(s.t, time.Now(), answer.From, time.Hour, "the rules have not watched for the whole week")
	assert.Contains(s.t, s.rdmactl("cables", "--csv"), "\ncables,cables02,mlx5_0,1,'=leaf0,2,,2,0,\n")

	unlike := func(host, device string) string {
		return s.prometheus.AlertsOf(s.t, host).Firing("RDMAPortUnlikeFleet", "rdma_device_name="+device).Annotations.Summary
	}
	assert.Equal(s.t, "mlx5_1 port 1 on cables05 runs at 200 Gb/s, while that slot runs at 400 Gb/s on like hosts.", unlike("cables05", "mlx5_1"))
	assert.Equal(s.t, "mlx5_0 port 1 on cables06 is on =leaf1, where like hosts have their adapter at 0001:01:00.0.", unlike("cables06", "mlx5_0"))
	// Whether the errors have lasted long enough for a verdict depends on the machine's pace.
	fired := slices.DeleteFunc(s.fired(), func(alert string) bool { return alert == "RDMASymbolErrors cables04" })
	assert.Equal(s.t, []string{"RDMAPortUnlikeFleet cables05", "RDMAPortUnlikeFleet cables06", "RDMAPortUnlikeFleet cables06"}, fired)
}

// staysQuiet waits until the slowest rules have run. No alert may even have begun to wait.
func (s site) staysQuiet(f *samplefleet.Fleet) {
	s.t.Helper()
	f.Outlast(surveyMinutes)
	require.NotEmpty(s.t, s.prometheus.Query(fmt.Sprintf("rdma:slot_usual:bytes_per_second{cluster=%q}", s.cluster)))
	assert.Empty(s.t, s.prometheus.Query(fmt.Sprintf("present_over_time(rdma:port_unlike_fleet:info{cluster=%q}[1h])", s.cluster)))
	assert.Empty(s.t, s.prometheus.Query(fmt.Sprintf("present_over_time(ALERTS{cluster=%q}[1h])", s.cluster)))
	assert.Empty(s.t, s.alertmanager.Sent(s.cluster))
}

// The job ends on one host after the other, as jobs do. It has the id of a stalled job in another cluster.
func healthyRails(s site) {
	f := s.fleet(5, 2, samplefleet.Rails).Start()
	f.RunJob("4713", "carol", f.Hosts)
	f.RestartCollectors()
	f.EndJob(f.Hosts[:1])
	f.Outlast(1)
	f.EndJob(f.Hosts)
	s.staysQuiet(f)
	assert.NotEmpty(s.t, s.prometheus.Query(`rdma:rail_usual:ports{cluster="quiet"}`))
	assert.Contains(s.t, s.rdmactl("job", "4713"), "on bad links\n\nNo link of its hosts had a fault")
}

// All of a host's ports are on one switch. The last host has other adapters, which are slower.
func healthyRacksOfTwoKinds(s site) {
	f := s.fleet(6, 2, func(int, int) string { return "leaf-01" })
	for _, adapter := range f.Hosts[5].Adapters {
		adapter.Set("board_id", "MT_0000000223").Set("ports/1/rate", halfSpeed)
	}
	s.staysQuiet(f.Start())
}
