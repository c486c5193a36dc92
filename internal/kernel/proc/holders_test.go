package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestHolders(t *testing.T) {
	zombie, tooNew := inJob(6), inJob(7)
	zombie.state, tooNew.started = "Z", 200_000
	dir := newProc(t, tasks{1: inJob(1), 2: inJob(2), 3: inJob(3), 4: inJob(4), 5: inJob(5), 6: zombie, 7: tooNew})
	for pid, targets := range map[string][]string{
		"1": {"/dev/infiniband/uverbs0", "/dev/infiniband/uverbs0", "/jail/dev/infiniband/uverbs1", "/dev/infiniband/rdma_cm"},
		"2": {"/tmp/uverbs0"},
	} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, pid, "fd"), 0o755))
		for fd, target := range targets {
			require.NoError(t, os.Symlink(target, filepath.Join(dir, pid, "fd", strconv.Itoa(fd))))
		}
	}
	// Process 3 has no directory that can be listed, and process 4 no link that can be read.
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "4/fd/0"), 0o755))
	for _, pid := range []string{"1", "2", "3", "4", "6", "7"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, pid, "status"), []byte("VmPin:\t4 kB\n"), 0o644))
	}

	holders, err := NewResolver(dir).Begin().Holders()
	require.NoError(t, err)
	assert.Equal(t, Holders{
		Open:   map[string]map[model.Workload]int{"uverbs0": {job(1): 2}, "uverbs1": {job(1): 1}},
		Pinned: map[model.Workload]int{job(3): 1, job(4): 1, model.Host: 1},
	}, holders)
}
