//go:build lab && linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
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

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	fleetPorts, leafHosts = 8, 32
	fleetInterval         = 15 * time.Second
	// slowGroupMinutes is the interval of the group rdma-slow.
	slowGroupMinutes = 4
)

// TestFleet times the rules on healthy hosts beside an earlier release's, and then rdmactl while a leaf is down.
// One job runs on all hosts. The series are made up, since no machine could run this many collectors.
func TestFleet(t *testing.T) {
	hosts, _ := strconv.Atoi(os.Getenv("RDMA_BENCH_HOSTS"))
	if hosts == 0 {
		t.Skip("run `make bench-fleet`")
	}
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(rules, nil, 0o644))
	f := &bigFleet{t: t, hosts: hosts, rules: rules}
	f.Prometheus = harness.StartPrometheus(t, fmt.Sprintf("{global: {evaluation_interval: 5s}, rule_files: [%q]}", rules))
	f.pushWeekOfBadCables()
	for ago := 6 * time.Minute; ago > 0; ago -= fleetInterval {
		f.report(time.Now().Add(-ago))
	}

	before := f.timeRules(os.Getenv("RDMA_BENCH_OLD_RULES"))["rdma"]
	groups := f.timeRules(harness.EagerRules(t))
	after := groups["rdma"] + groups["rdma-slow"]/slowGroupMinutes
	fmt.Printf("\n| Rules, on %d hosts | Seconds for each minute |\n|---|---|\n| Before | %.3f |\n| Now | %.3f (%.0f%%): %.3f, and %.3f every %d minutes |\n",
		hosts, before, after, 100*after/before, groups["rdma"], groups["rdma-slow"], slowGroupMinutes)
	assert.LessOrEqual(t, after, before/3)

	f.leafIsDown = true
	f.report(time.Now())
	f.WaitQuery("rdma:incident_job:info", 1)
	fmt.Printf("\n| Command | Slowest of 5 runs |\n|---|---|\n")
	for _, c := range []struct{ command, want string }{
		{"fleet", "leaf-0-0 is down: 32 hosts"}, {"job 4711", "32 links down"}, {"cables", "500 cables"},
	} {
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
}

type bigFleet struct {
	*harness.Prometheus
	t          *testing.T
	hosts      int
	rules      string
	leafIsDown bool
	reported   time.Time
}

// timeRules loads a file of rules, and returns the seconds of each group's fastest run, which other work has disturbed least.
func (f *bigFleet) timeRules(file string) map[string]float64 {
	const runs = 7
	text, err := os.ReadFile(file)
	require.NoError(f.t, err)
	require.NoError(f.t, os.WriteFile(f.rules, text, 0o644))
	f.Signal(syscall.SIGHUP)
	// The first runs create their series.
	warm, seen := time.Now().Add(10*time.Second), map[string]map[time.Time]float64{}
	f.Await("the rules to run", func() bool {
		if time.Since(f.reported) > fleetInterval {
			f.report(time.Now())
		}
		body, err := harness.Get(f.URL + "/api/v1/rules")
		require.NoError(f.t, err)
		var reply struct {
			Data struct {
				Groups []struct {
					Name           string
					EvaluationTime float64
					LastEvaluation time.Time
				}
			}
		}
		require.NoError(f.t, json.Unmarshal(body, &reply))
		done := len(reply.Data.Groups) > 0
		for _, group := range reply.Data.Groups {
			if seen[group.Name] == nil {
				seen[group.Name] = map[time.Time]float64{}
			}
			if group.LastEvaluation.After(warm) {
				seen[group.Name][group.LastEvaluation] = group.EvaluationTime
			}
			done = done && len(seen[group.Name]) >= runs
		}
		return done
	})
	fastest := map[string]float64{}
	for name, times := range seen {
		fastest[name] = slices.Min(slices.Collect(maps.Values(times)))
	}
	return fastest
}

// pushWeekOfBadCables stores what the rules would have recorded of 500 cables that have errors in every hour.
func (f *bigFleet) pushWeekOfBadCables() {
	for ago := 7 * 24 * time.Hour; ago > 0; ago -= time.Hour {
		f.push(time.Now().Add(-ago), func(add func(string, string, float64)) {
			for i := range 500 {
				add("rdma:cable_errors:rise", fmt.Sprintf("host_name=node%d rdma_device_name=mlx5_%d rdma_port_number=1", i%f.hosts, i/f.hosts), float64(i+1))
			}
		})
	}
}

func (f *bigFleet) report(at time.Time) {
	f.reported = at
	f.push(at, func(add func(string, string, float64)) {
		for h := range f.hosts {
			host := fmt.Sprintf("host_name=node%[1]d job=rdma instance=node%[1]d", h)
			job := host + "/4711 rdma_workload_kind=slurm_job rdma_workload_name=4711 slurm_job_id=4711 user_id=1200 user_name=alice"
			for source := range strings.FieldsSeq("sysfs netlink ethtool namespaces workloads") {
				add("rdma_source_up", host+" rdma_source_name="+source, 1)
			}
			add("rdma_device_missing", host, 0)
			for _, condition := range model.Conditions {
				add("rdma_workload_impaired_time_seconds_total", job+" rdma_port_condition="+string(condition), 0)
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
	down := f.leafIsDown && h < leafHosts && d == 0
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
