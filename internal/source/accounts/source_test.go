//go:build linux

package accounts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/proc"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const jobFile = "uid=1200\nuser=from-ldap\naccount=ml\npartition=gpu\narray_id=3_1\nlater=key\n"

var (
	fromFile    = model.Account{UserID: "1200", UserName: "from-ldap", SlurmAccount: "ml", Partition: "gpu", ArrayID: "3_1"}
	fromProcess = model.Account{UserID: "1200", UserName: "local"}
)

type rig struct {
	*hosttest.Host
	t        *testing.T
	source   *Source
	resolver *proc.Resolver
	jobs     string
	now      time.Time
	problems []model.Problem
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{Host: hosttest.New(t), t: t, now: time.Now()}
	r.Set("etc/passwd", "root:x:0:0::/root:/bin/sh\n# gone:x:1200:\nlocal:x:1200:100::/:/bin/sh\nalias:x:1200:100::/:/bin/sh")
	r.jobs, r.resolver = r.Mkdir("jobs").Path, proc.NewResolver(filepath.Join(r.Root, "proc"))
	r.source = New(Config{JobDirectory: r.jobs}, r.Root, r.resolver, r.resolver, nil)
	return r
}

// account scrapes one workload that has a process for each uid.
func (r *rig) account(cgroup string, uids ...int) model.Account {
	r.t.Helper()
	var w model.Workload
	for i, uid := range uids {
		r.Process(100+i, cgroup).Set("status", fmt.Sprintf("Name:\ttest\nTgid:\t%d\nUid:\t%d\t0\t0\t0", 100+i, uid))
		var err error
		w, err = r.resolver.Begin().Of(100 + i)
		require.NoError(r.t, err)
	}
	snap := &model.Snapshot{Time: r.now, Agents: []model.Agent{{Workload: w}}}
	r.problems = r.source.Collect(r.t.Context(), snap).Problems
	assert.Equal(r.t, snap.Accounts[w], r.source.Account(w))
	return snap.Accounts[w]
}

func (r *rig) writeJob(text string) string {
	r.t.Helper()
	if os.Getuid() != 0 {
		r.t.Skip("only root can write a file that is trusted")
	}
	path := filepath.Join(r.jobs, "4")
	require.NoError(r.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestAccountIsKnownBeforeTheFirstScrape(t *testing.T) {
	r := newRig(t)
	r.Process(100, hosttest.JobCgroup(4)).Set("status", "Name:\ttest\nTgid:\t100\nUid:\t1200\t0\t0\t0")
	job, err := r.resolver.Begin().Of(100)
	require.NoError(t, err)
	assert.Equal(t, fromProcess, r.source.Account(job))
	assert.Zero(t, r.source.Account(model.Host))
}

func TestUserComesFromTheProcesses(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, fromProcess, r.account(hosttest.JobCgroup(4), 0, 1200), "slurmstepd is root")
	assert.Equal(t, fromProcess, r.account(hosttest.JobCgroup(4), 0), "the user's processes have ended first")
	assert.Equal(t, model.Account{UserID: "1300"}, r.account("/pbs_jobs.service/jobid/7.head", 1300))
	assert.Equal(t, fromProcess, r.account("/user.slice", 1200))
	assert.Zero(t, r.account("/user.slice", 1200, 1300), "two users run one command")
	assert.Zero(t, r.account("/system.slice/docker-"+strings.Repeat("a", 64)+".scope", 1200))
	assert.Empty(t, r.problems)

	r.now = r.now.Add(2 * memoryTime)
	r.account("/user.slice", 1200)
	assert.Len(t, r.source.known, 1)
}

func TestJobFileSaysMoreAlsoAfterTheEpilog(t *testing.T) {
	r := newRig(t)
	path := r.writeJob(jobFile)
	assert.Equal(t, fromFile, r.account(hosttest.JobCgroup(4), 0))
	assert.Equal(t, fromFile, r.account(hosttest.JobCgroup(4), 1200))
	require.NoError(t, os.Remove(path))
	assert.Equal(t, fromFile, r.account(hosttest.JobCgroup(4), 1200))
	assert.Empty(t, r.problems)
}

func TestJobFileOfAnotherJobIsNotUsed(t *testing.T) {
	r := newRig(t)
	r.writeJob(jobFile)
	assert.Equal(t, model.Account{UserID: "1300"}, r.account(hosttest.JobCgroup(4), 1300), "the file is left over")
	assert.Equal(t, fromProcess, r.account("/kubepods/pod"+strings.Repeat("a", 32)+hosttest.JobCgroup(4), 1200), "a pod has made the job up")
}

func TestUntrustedOrBadJobFileCostsOnlyItsOwnValues(t *testing.T) {
	for cause, spoil := range map[string]func(path string) error{
		"others than root can write to .*/4$":   func(path string) error { return os.Chown(path, 1200, 0) },
		"others than root can write to .*s/4$":  func(path string) error { return os.Chmod(path, 0o664) },
		"others than root can write to .*jobs$": func(path string) error { return os.Chmod(filepath.Dir(path), 0o1777) },
		"not a regular file": func(path string) error {
			return errors.Join(os.Rename(path, path+"x"), os.Symlink(path+"x", path))
		},
		"at most 4096 bytes": func(path string) error { return os.Truncate(path, 5000) },
		"not a user's id":    func(path string) error { return os.Truncate(path, 0) },
	} {
		r := newRig(t)
		require.NoError(t, spoil(r.writeJob(jobFile)))
		assert.Equal(t, fromProcess, r.account(hosttest.JobCgroup(4), 1200), cause)
		require.Len(t, r.problems, 1, cause)
		assert.Regexp(t, cause, r.problems[0].Details[0].Value)
	}
}

func TestOddAccountCostsNoOtherValue(t *testing.T) {
	// The prolog cuts a value after 128 bytes, which may be within a character.
	account, err := parseJobFile(jobFile + "account=" + strings.Repeat("€", 50)[:maxValue])
	require.NoError(t, err)
	want := fromFile
	want.SlurmAccount = strings.Repeat("€", 42)
	assert.Equal(t, want, account)
}

func FuzzParseJobFile(f *testing.F) {
	f.Add(jobFile)
	f.Add("uid = 1\r\naccount=a\x1b[2J\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if account, err := parseJobFile(text); err == nil {
			assert.NotEmpty(t, account.UserID)
			assert.False(t, strings.ContainsFunc(account.String(), unicode.IsControl))
			assert.Less(t, len(account.String()), 6*maxValue)
		}
	})
}
