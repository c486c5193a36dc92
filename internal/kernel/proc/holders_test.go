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
	dir := newProc(t, tasks{1: inJob(1), 2: inJob(2), 3: inJob(3), 4: inJob(4)})
	for pid, targets := range map[string][]string{
		"1": {"/dev/infiniband/uverbs0", "/dev/infiniband/uverbs0", "/jail/dev/infiniband/uverbs1", "/dev/infiniband/rdma_cm"},
		"2": {"/tmp/uverbs0"},
		"3": nil, // A kernel thread has no descriptors, and process 4 has exited.
	} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, pid, "fd"), 0o755))
		for fd, target := range targets {
			require.NoError(t, os.Symlink(target, filepath.Join(dir, pid, "fd", strconv.Itoa(fd))))
		}
	}
	want := Holders{Open: map[string]map[model.Workload]int{"uverbs0": {job(1): 2}, "uverbs1": {job(1): 1}}}
	holders, err := NewResolver(dir).Begin().Holders()
	require.NoError(t, err)
	assert.Equal(t, want, holders)

	require.NoError(t, os.MkdirAll(filepath.Join(dir, "4/fd/0"), 0o755)) // That is no link that can be read.
	want.Partial = true
	holders, err = NewResolver(dir).Begin().Holders()
	require.NoError(t, err)
	assert.Equal(t, want, holders)
}
