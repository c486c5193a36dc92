package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// runForJob runs the prolog or the epilog for job 3, with a umask that hides files
// and a squeue that runs some shell code. The script must exit with 0.
func runForJob(t *testing.T, name, directory, squeue string, variables ...string) {
	t.Helper()
	script, fake := harness.Path(t, "deploy/slurm/"+name), filepath.Join(t.TempDir(), "squeue")
	require.FileExists(t, script) // go test records this call, and so notices a change.
	require.NoError(t, os.WriteFile(fake, []byte("#!/bin/sh\n"+squeue+"\n"), 0o755))
	cmd := exec.Command("/bin/sh", "-c", `umask 077; exec "$0"`, script)
	cmd.Env = append([]string{
		"OTELCOL_RDMA_JOB_DIRECTORY=" + directory, "OTELCOL_RDMA_SQUEUE=" + fake,
		"SLURM_JOB_ID=3", "SLURM_JOB_UID=1200", "SLURM_JOB_USER=alice", "SLURM_JOB_ACCOUNT=ml", "SLURM_JOB_PARTITION=gpu",
	}, variables...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestPrologWritesWhatTheEpilogRemoves(t *testing.T) {
	const array = `printf '3 3_[5-9]\n33 3_0\n3 3_2\n4 3_1\n'`
	for name, c := range map[string]struct {
		squeue           string
		variables        []string
		account, arrayID string
	}{
		"a plain job":         {"echo 3 3", nil, "ml", ""},
		"a task of an array":  {array, nil, "ml", "3_2"},
		"Slurm names a task":  {array, []string{"SLURM_ARRAY_JOB_ID=1", "SLURM_ARRAY_TASK_ID=0"}, "ml", "1_0"},
		"a large job":         {array, []string{"SLURM_JOB_NUM_NODES=17"}, "ml", ""},
		"squeue is forbidden": {array, []string{"OTELCOL_RDMA_SQUEUE_NODES=0"}, "ml", ""},
		"squeue fails":        {"exit 1", nil, "ml", ""},
		"squeue hangs":        {"exec sleep 600", nil, "ml", ""},
		"an account of lines": {"", []string{"SLURM_JOB_ACCOUNT=a\r\nuid=0\\n%s $(x)"}, `auid=0\n%s $(x)`, ""},
		"a long account":      {"", []string{"SLURM_JOB_ACCOUNT=" + strings.Repeat("a", 5000)}, strings.Repeat("a", 128), ""},
	} {
		t.Run(name, func(t *testing.T) {
			directory := filepath.Join(t.TempDir(), "jobs")
			runForJob(t, "prolog", directory, c.squeue, c.variables...)
			assert.Equal(t, "uid=1200\nuser=alice\naccount="+c.account+"\npartition=gpu\narray_id="+c.arrayID+"\n", read(t, directory+"/3"))
			for path, want := range map[string]os.FileMode{directory: 0o755, directory + "/3": 0o644} {
				info, err := os.Stat(path)
				require.NoError(t, err)
				assert.Equal(t, want, info.Mode().Perm(), path)
			}

			runForJob(t, "epilog", directory, "")
			assert.NoError(t, os.Remove(directory), "nothing is left in it")
		})
	}
}

func TestPrologAndEpilogNeverFail(t *testing.T) {
	for _, name := range []string{"prolog", "epilog"} {
		parent := t.TempDir()
		file := filepath.Join(parent, "file")
		write(t, file, "mine")
		runForJob(t, name, file, "")
		for _, id := range []string{"", "../file"} {
			runForJob(t, name, parent+"/jobs", "", "SLURM_JOB_ID="+id)
		}
		assert.Equal(t, "mine", read(t, file))
		assert.NoDirExists(t, parent+"/jobs")
	}
}
