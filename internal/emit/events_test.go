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
