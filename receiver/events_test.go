//go:build linux

package receiver

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/health"
	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
	"github.com/otel-rdma/rdmareceiver/internal/workload"
)

func records(batches ...plog.Logs) (all []plog.LogRecord) {
	for _, logs := range batches {
		for _, rl := range logs.ResourceLogs().All() {
			for _, record := range rl.ScopeLogs().At(0).LogRecords().All() {
				all = append(all, record)
			}
		}
	}
	return all
}

func TestEachChangeGivesOneEvent(t *testing.T) {
	host := hosttest.New(t)
	d := host.MLX5("mlx5_0")
	host.MLX5("unused").Set("ports/1/state", "1: DOWN")
	r := newRig(t, host.Root, "{tags: {cluster: east}, device_tags: [{devices: [mlx5_0], tags: {rail: 3}}], health: {flap_count: 2}}")
	var other *hosttest.Device
	for _, change := range []func(){
		func() {},
		func() { d.Set("ports/1/state", "") }, // A failed read is no change.
		func() { d.Replace("ports/1/state", "1: DOWN").Set("ports/1/counters/link_downed", "1") },
		func() { d.Set("ports/1/state", "4: ACTIVE") },
		func() { d.Set("ports/1/counters/link_downed", "2") },
		func() { d.Set("ports/1/rate", "100 Gb/sec (1X NDR)") },
		func() { d.Set("ports/1/rate", "400 Gb/sec (4X NDR)") },
		func() { d.Set("ports/1/counters/symbol_error", "65535") },
		func() { other = host.MLX5("mlx5_1") },
		func() { other.Unregister() },
	} {
		change()
		r.scrape()
		r.scrape()
	}
	want := []string{
		"ERROR rdma.port.down", "INFO rdma.port.up", "WARN rdma.port.flapping", "WARN rdma.port.degraded",
		"INFO rdma.port.recovered", "WARN rdma.counter.saturated", "INFO rdma.device.added", "WARN rdma.device.removed",
	}
	await(t, func() bool { return r.events.LogRecordCount() >= len(want) })
	all := records(r.events.AllLogs()...)
	var got []string
	for _, record := range all {
		got = append(got, record.SeverityText()+" "+record.EventName())
		assert.Contains(t, record.Body().Str(), text(record.Attributes())["rdma.device.name"])
	}
	require.Equal(t, want, got)
	assert.Equal(t, map[string]string{"rdma.device.name": "mlx5_0", "rdma.port.number": "1", "rdma.workloads": "[]", "rail": "3"}, text(all[0].Attributes()))
	assert.Equal(t, "east", text(r.events.AllLogs()[0].ResourceLogs().At(0).Resource().Attributes())["cluster"])
}

func TestBodyOfAnEventFromTheMonitor(t *testing.T) {
	set, _ := observedSettings()
	cfg := configFor(t, "/", "{}")
	w := newEventWriter(cfg, set, newResources(cfg, hostNames{host: "n1"}, nil, zap.NewNop()), workload.NewLimiter(1))
	monitor := health.NewMonitor(cfg.Health)
	var report health.Report
	for _, state := range []snapshot.PortState{snapshot.PortActive, 1} {
		report = monitor.Observe(&snapshot.Snapshot{Devices: []snapshot.Device{{
			Name:  "mlx5_0",
			Ports: []snapshot.Port{{Number: 1, State: snapshot.Some(state)}},
			Users: []workload.Usage{{Workload: workload.ID{Kind: workload.KindSlurmJob, Key: "1"}}},
		}}})
	}
	all := records(w.health(t.Context(), time.Now(), report.Events))
	require.Len(t, all, 1)
	assert.Equal(t, "mlx5_0 port 1 is down: check the cable and the switch port. Used by slurm_job/1", all[0].Body().Str())
}

func TestExpectationThatMatchesNothingIsLoggedOnce(t *testing.T) {
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	r := newRig(t, host.Root, "health: {expect: [{devices: [mlx5_0]}, {devices: ['ib*']}]}")
	r.scrape()
	r.scrape()
	host.MLX5("ib0")
	r.scrape()
	r.scrape()
	logged := r.log.FilterFieldKey("devices").FilterMessageSnippet("health.expect").All()
	require.Len(t, logged, 1)
	assert.Equal(t, "[ib*]", fmt.Sprint(logged[0].ContextMap()["devices"]))
	assert.Equal(t, 1, r.log.FilterField(zap.String("problem", logged[0].Message)).Len())
}

func TestEventNamesWorkloadsAsText(t *testing.T) {
	set, _ := observedSettings()
	cfg := configFor(t, "/", "events: {rdma.port.up: {enabled: false}}")
	w := newEventWriter(cfg, set, newResources(cfg, hostNames{host: "n1"}, nil, zap.NewNop()), workload.NewLimiter(1))
	users := []workload.ID{{Kind: workload.KindProcess, Key: "a\n\x1b[2J"}}
	for i := range 6 {
		users = append(users, workload.ID{Kind: workload.KindSlurmJob, Key: fmt.Sprint(i)})
	}
	all := records(w.health(t.Context(), time.Now(), []health.Event{
		{Kind: health.PortUp, Device: "mlx5_0", Port: 1},
		{Kind: health.PortDown, Device: "mlx5_0", Port: 1, Detail: "mlx5_0 port 1 is down", Workloads: users},
	}))
	require.Len(t, all, 1)
	assert.Equal(t, `mlx5_0 port 1 is down. Used by process/a\n\x1b[2J, slurm_job/0, slurm_job/1, slurm_job/2, slurm_job/3 and 2 more`, all[0].Body().Str())
	assert.Len(t, all[0].Attributes().AsRaw()["rdma.workloads"], 7)
}
