package emit

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestEventNamesWorkloadsAsText(t *testing.T) {
	options := defaultOptions()
	options.Events.RdmaPortUp.Enabled = false
	users := []string{"process/a\n\x1b[2J", "pod/ns/p"}
	for i := range 5 {
		users = append(users, fmt.Sprint("slurm_job/", i))
	}
	logs := NewEventWriter(options, settings()).Write(t.Context(), []model.Event{
		{Name: model.PortUp, Device: "mlx5_0", Port: 1},
		{Name: model.Down.Event(), Device: "mlx5_0", Port: 1, Detail: "mlx5_0 port 1 is down", Workloads: users},
	})
	require.Equal(t, 1, logs.LogRecordCount())
	record := logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
	assert.Equal(t, `mlx5_0 port 1 is down. Used by process/a\n\x1b[2J, pod/ns/p, slurm_job/0, slurm_job/1, slurm_job/2 and 2 more`, record.Body().Str())
	assert.Len(t, record.Attributes().AsRaw()["rdma.workloads"], 7)
}

func TestEveryConditionBeginsAndEndsWithAnEvent(t *testing.T) {
	writer := NewEventWriter(defaultOptions(), settings())
	for _, c := range model.Conditions {
		begins := model.Event{Name: c.Event(), Device: "mlx5_0", Port: 1, Condition: c, Reason: model.ReasonNoLink, Scope: model.ScopeFabric}
		ends := begins
		ends.Name = model.PortRecovered
		logs := writer.Write(t.Context(), []model.Event{begins, ends})
		require.Equal(t, 2, logs.LogRecordCount(), c)

		first := logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
		assert.Equal(t, "rdma.port."+string(c), first.EventName())
		assert.Contains(t, []string{"WARN", "ERROR"}, first.SeverityText(), c)
		assert.Equal(t, "fabric", first.Attributes().AsRaw()["rdma.fault.scope"], c)
		last := logs.ResourceLogs().At(1).ScopeLogs().At(0).LogRecords().At(0)
		assert.Equal(t, "INFO", last.SeverityText())
		assert.Equal(t, string(c), last.Attributes().AsRaw()["rdma.port.condition"], "metadata.yaml must list the condition")
	}
}
