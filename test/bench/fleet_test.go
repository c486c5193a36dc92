//go:build lab && linux

package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.yaml.in/yaml/v3"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	fleetPorts, leafHosts = 8, 32
	fleetInterval         = 15 * time.Second
)

// TestFleet times the rules on healthy hosts beside an earlier release's, and then rdmactl while a leaf is down.
// One job runs on all hosts. The series are made up, since no machine could run this many collectors.
func TestFleet(t *testing.T) {
	hosts, _ := strconv.Atoi(os.Getenv("RDMA_BENCH_HOSTS"))
	if hosts == 0 {
		t.Skip("run `make bench-fleet`")
	}
	f := &bigFleet{t: t, hosts: hosts, rules: filepath.Join(t.TempDir(), "rules.yaml")}
	require.NoError(t, os.WriteFile(f.rules, nil, 0o644))
	// The long blocks keep compaction out of the CPU time.
	f.Prometheus = harness.StartPrometheus(t, fmt.Sprintf("{global: {evaluation_interval: 1s}, rule_files: [%q]}", f.rules),
		"--storage.tsdb.min-block-duration=14d", "--storage.tsdb.max-block-duration=14d")
	f.pushHistory()
	for ago := 6 * time.Minute; ago > 0; ago -= fleetInterval {
		f.report(time.Now().Add(-ago))
	}

	fmt.Printf("\n| Rules on %d hosts | Interval | CPU for a run | CPU for each minute |\n|---|---|---|---|\n", hosts)
	// The old rules get other names, or Prometheus would mark the new rules' series as stale when it unloads the old.
	before := f.timeRules(strings.NewReplacer("rdma:", "old:", "name: rdma", "name: old").Replace(f.read(os.Getenv("RDMA_BENCH_OLD_RULES"))))
	after := f.timeRules(f.read(harness.Path(t, "deploy/prometheus/rules.yaml")))
	fmt.Printf("\nThe rules take %.3f s for each minute, which is %.0f%% of the old rules' time.\n", after, 100*after/before)
	assert.LessOrEqual(t, after, before/3)

	f.leafDied = time.Now().Add(-fleetInterval)
	f.report(time.Now())
	f.WaitQuery("rdma:incident_job:info", 1)
	fmt.Printf("\n| Command | Slowest of 5 runs |\n|---|---|\n")
	for _, c := range []struct{ command, want string }{
		{"fleet", "leaf-0-0 is down: 32 hosts"}, {"job 4711", "32 links down"}, {"cables", "500 cables"},
	} {
		f.report(time.Now())
		var slowest time.Duration
		for range 5 {
			began := time.Now()
			output, _ := harness.Rdmactl(t, append(strings.Fields(c.command), "--prometheus", f.URL)...)
			slowest = max(slowest, time.Since(began))
			require.Contains(t, output, c.want)
		}
		fmt.Printf("| `rdmactl %s` | %.2f s |\n", c.command, slowest.Seconds())
		assert.Less(t, slowest, 2*time.Second, c.command)
	}
	assert.Empty(t, f.Lines("Evaluating rule failed"))
	assert.Empty(t, f.Lines("Error on ingesting"))
}

type bigFleet struct {
	*harness.Prometheus
	t     *testing.T
	hosts int
	rules string
	// leafDied is zero while all is well.
	leafDied time.Time
}

func (f *bigFleet) read(file string) string {
	text, err := os.ReadFile(file)
	require.NoError(f.t, err)
	return string(text)
}

// ruleGroup is a group of a file of rules.
type ruleGroup struct {
	Name     string
	Interval time.Duration `yaml:",omitempty"`
	Rules    []map[string]any
}

// timeRules returns the CPU seconds that some rules take for each minute. It leaves their first group running.
func (f *bigFleet) timeRules(text string) (total float64) {
	var file struct{ Groups []ruleGroup }
	require.NoError(f.t, yaml.Unmarshal([]byte(text), &file))
	for _, group := range slices.Backward(file.Groups) {
		interval := cmp.Or(group.Interval, time.Minute)
		group.Interval = 0
		seconds := f.timeGroup(group)
		fmt.Printf("| `%s` | %.0f min | %.3f s | %.3f s |\n", group.Name, interval.Minutes(), seconds, seconds/interval.Minutes())
		total += seconds / interval.Minutes()
	}
	return total
}

// timeGroup runs a group alone, and returns the CPU seconds that Prometheus spends on a run. Unlike the
// time that passes, those include the collection of garbage, and hardly depend on the machine's other work.
func (f *bigFleet) timeGroup(group ruleGroup) float64 {
	// The first runs create their series. An average of ten runs varies by a quarter, hence thirty.
	const warmUp, runs = 3, 30
	// A last rule counts the runs, because it is cheap to ask for.
	counter := fmt.Sprintf("runs{group=%q}", group.Name)
	group.Rules = append(group.Rules, map[string]any{"record": "runs", "expr": "vector(1)", "labels": map[string]string{"group": group.Name}})
	text, err := yaml.Marshal(map[string][]ruleGroup{"groups": {group}})
	require.NoError(f.t, err)
	f.report(time.Now())
	require.NoError(f.t, os.WriteFile(f.rules, text, 0o644))
	f.Signal(syscall.SIGHUP)
	awaitRuns := func(n int) float64 {
		return f.WaitQuery(fmt.Sprintf("count_over_time(%s[1h]) >= %d", counter, n), 1)[0].Value
	}
	first := awaitRuns(warmUp)
	began := processCPU(f.t, f.PID())
	last := awaitRuns(warmUp + runs)
	return (processCPU(f.t, f.PID()) - began).Seconds() / (last - first)
}

// pushHistory stores what the rules would have recorded of the job in a day, and in a week of 500 cables that have errors in every hour.
func (f *bigFleet) pushHistory() {
	const day, job = 24 * time.Hour, "job_kind=slurm_job job_name=4711"
	now := time.Now()
	for ago := 7 * day; ago > 0; ago -= time.Minute {
		f.push(now.Add(-ago), func(add func(string, string, float64)) {
			if ago%time.Hour == 0 {
				for i := range 500 {
					add("rdma:cable_errors:rise", fmt.Sprintf("host_name=node%d rdma_device_name=mlx5_%d rdma_port_number=1", i%f.hosts, i/f.hosts), float64(i+1))
				}
			}
			if ago <= day {
				add("rdma:job:hosts", job, float64(f.hosts))
				for h := range f.hosts {
					add("rdma:job_host:info", fmt.Sprint(job, " user_name=alice host_name=node", h), 1)
				}
			}
		})
	}
}

// isOnDeadLeaf reports whether a host's first adapter has lost its link.
func (f *bigFleet) isOnDeadLeaf(host int) bool { return !f.leafDied.IsZero() && host < leafHosts }

func (f *bigFleet) report(at time.Time) {
	f.push(at, func(add func(string, string, float64)) {
		for h := range f.hosts {
			host := fmt.Sprintf("host_name=node%[1]d job=rdma instance=node%[1]d", h)
			job := host + "/4711 rdma_workload_kind=slurm_job rdma_workload_name=4711 slurm_job_id=4711 user_id=1200 user_name=alice"
			for source := range strings.FieldsSeq("sysfs netlink ethtool namespaces workloads") {
				add("rdma_source_up", host+" rdma_source_name="+source, 1)
			}
			add("rdma_device_missing", host, 0)
			for _, condition := range model.Conditions {
				var lost time.Duration
				if condition == model.Down && f.isOnDeadLeaf(h) {
					lost = at.Sub(f.leafDied)
				}
				add("rdma_workload_impaired_time_seconds_total", job+" rdma_port_condition="+string(condition), lost.Seconds())
			}
			for d := range fleetPorts {
				add("rdma_workload_object_count", fmt.Sprint(job, " rdma_object_type=ctx rdma_device_name=mlx5_", d), 1)
				f.addAdapter(add, host, h, d, float64(at.Unix()))
			}
		}
	})
}

func (f *bigFleet) addAdapter(add func(string, string, float64), host string, h, d int, seconds float64) {
	oneIf := map[bool]float64{true: 1}
	down := f.isOnDeadLeaf(h) && d == 0
	device := fmt.Sprint(host, " rdma_device_name=mlx5_", d)
	port := device + " rdma_port_number=1"
	add("rdma_device_info", fmt.Sprintf("%s rdma_device_virtual=false rdma_device_board_id=MT_838 rdma_device_pci_address=0000:%02x:00.0", device, d), 1)
	add("rdma_device_read_errors_total", device, 0)
	add("rdma_port_up", port, oneIf[!down])
	add("rdma_port_speed_bytes_per_second", port, 50e9)
	add("rdma_port_retransmits_total", port, 0)
	add("rdma_port_falls_total", port, oneIf[down])
	add("rdma_port_neighbor_info", fmt.Sprintf("%s rdma_neighbor_name=leaf-%[2]d-%[3]d rdma_neighbor_chassis_id=%[2]d.%[3]d rdma_neighbor_port=%d", port, h/leafHosts, d, h%leafHosts), 1)
	for _, direction := range []string{"receive", "transmit"} {
		add("rdma_port_packets_total", port+" network_io_direction="+direction, 1e6*seconds)
	}
	for kind := range strings.FieldsSeq("symbol receive link_recovery") {
		add("rdma_port_errors_total", port+" error_type="+kind, 0)
	}
	for _, condition := range model.Conditions {
		if condition != model.Congested { // InfiniBand has no pauses.
			add("rdma_port_status", port+" rdma_port_condition="+string(condition), oneIf[down && condition == model.Down])
		}
	}
	if down {
		add("rdma_port_fault", port+" rdma_port_condition=down rdma_fault_reason=no_link rdma_fault_scope=node", 1)
	}
}

// push sends the points that fill adds. Their labels are written as "name=value name=value".
func (f *bigFleet) push(at time.Time, fill func(add func(name, labels string, value float64))) {
	all := pmetric.NewMetrics()
	metrics := all.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	send := func() {
		if metrics.Len() == 0 {
			return
		}
		body, err := new(pmetric.ProtoMarshaler).MarshalMetrics(all)
		require.NoError(f.t, err)
		response, err := http.Post(f.OTLP+"/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
		require.NoError(f.t, err)
		require.NoError(f.t, response.Body.Close())
		require.Equal(f.t, http.StatusOK, response.StatusCode)
		metrics.RemoveIf(func(pmetric.Metric) bool { return true })
	}
	fill(func(name, labels string, value float64) {
		if metrics.Len() == 10_000 {
			send()
		}
		m := metrics.AppendEmpty()
		m.SetName(name)
		point := m.SetEmptyGauge().DataPoints().AppendEmpty()
		point.SetTimestamp(pcommon.NewTimestampFromTime(at))
		point.SetDoubleValue(value)
		for label := range strings.FieldsSeq(labels) {
			key, text, _ := strings.Cut(label, "=")
			point.Attributes().PutStr(key, text)
		}
	})
	send()
}
