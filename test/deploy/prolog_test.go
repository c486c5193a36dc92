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
	conf := filepath.Join(t.TempDir(), "slurm.conf")
	write(t, conf, "ClusterName=test\n")
	cmd := exec.Command("/bin/sh", "-c", `umask 077; exec "$0"`, script)
	cmd.Env = append([]string{
		"OTELCOL_RDMA_JOB_DIRECTORY=" + directory, "OTELCOL_RDMA_SQUEUE=" + fake, "SLURM_CONF=" + conf,
		"SLURM_JOB_ID=3", "SLURM_JOB_UID=1200", "SLURM_JOB_USER=alice", "SLURM_JOB_ACCOUNT=ml", "SLURM_JOB_PARTITION=gpu",
	}, variables...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestPrologWritesWhatTheEpilogRemoves(t *testing.T) {
	const ask = "OTELCOL_RDMA_SQUEUE_NODES=16"
	const array = `printf '3 3_[5-9]\n33 3_0\n3 3_2\n4 3_1\n'`
	for name, c := range map[string]struct {
		squeue           string
		variables        []string
		account, arrayID string
	}{
		"squeue is not asked": {array, nil, "ml", ""},
		"a plain job":         {"echo 3 3", []string{ask}, "ml", ""},
		"a task of an array":  {array, []string{ask}, "ml", "3_2"},
		"a large job":         {array, []string{ask, "SLURM_JOB_NUM_NODES=17"}, "ml", ""},
		"squeue fails":        {"exit 1", []string{ask}, "ml", ""},
		"squeue hangs":        {"exec sleep 600", []string{ask}, "ml", ""},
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

func TestPrologHidesWhatSlurmHides(t *testing.T) {
	const user = "uid=1200\nuser=alice\n"
	const everything = user + "account=ml\npartition=gpu\narray_id=3_2\n"
	dir := t.TempDir()
	write(t, dir+"/private.conf", "PrivateData=jobs\n")
	write(t, dir+"/nested.conf", "Include private.conf\n")
	write(t, dir+"/nodes.conf", "NodeName=gpu[1-8]")
	written := func(variables ...string) string {
		runForJob(t, "prolog", dir+"/jobs", "echo 3 3_2", append(variables, "OTELCOL_RDMA_SQUEUE_NODES=16")...)
		return read(t, dir+"/jobs/3")
	}
	for conf, want := range map[string]string{
		"PrivateData=jobs":                      user,
		" privatedata = Usage,JOBS\r\n":         user,
		"PrivateData=all":                       user,
		"PrivateData=usage,\\\n  jobs\n":        user,
		"include nested.conf\r\n":               user,
		"Include " + dir + "/private.conf":      user,
		"Include absent.%c\nInclude nodes.conf": user,
		"Include slurm.conf":                    user,
		"#PrivateData=jobs":                     everything,
		"PrivateData=usage # but not jobs":      everything,
		"PrivateData=users\nJobRequeue=1":       everything,
		"Include nodes.conf\r\n":                everything,
	} {
		write(t, dir+"/slurm.conf", conf)
		assert.Equal(t, want, written("SLURM_CONF="+dir+"/slurm.conf"), conf)
	}
	assert.Equal(t, user, written("SLURM_CONF="))
	assert.Equal(t, everything, written("SLURM_CONF="+dir+"/private.conf", "OTELCOL_RDMA_PUBLISH_PRIVATE_DATA=yes"))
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
