package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const (
	uid       = "0b9c6f2e-51d4-4a7e-9c03-7d1e8f2a6b45"
	hash      = "5e1f0c7a9b3d42e68f7a0c1d2b3e4f56"
	id        = "3f8a1c5e7b9d02468ace13579bdf02468ace13579bdf02468ace13579bdf0246"
	node      = "aa8a1c5e7b9d02468ace13579bdf02468ace13579bdf02468ace13579bdf02ff"
	someSLUID = "sEKNKTV3WPV500"
)

var expand = strings.NewReplacer("SLUID", someSLUID, "UID", uid, "U_D", strings.ReplaceAll(uid, "-", "_"),
	"HASH", hash, "ID", id, "NODE", node).Replace

var (
	aPod       = membership{pod: uid}
	aJob       = membership{job: "42"}
	aContainer = membership{container: id}
)

var forms = []struct {
	path string
	want membership
}{
	{"/kubepods/burstable/podUID/ID", aPod},
	{"/kubepods/podUID/ID", aPod},
	{"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-podU_D.slice/cri-containerd-ID.scope", aPod},
	{"/kubepods.slice/kubepods-podU_D.slice/crio-ID.scope/container", aPod},
	{"/kubepods.slice/kubepods-podU_D.slice/crio-conmon-ID.scope", aPod},
	{"/kubepods.slice/kubepods-podU_D.slice/docker-ID.scope (deleted)", aPod},
	{"/kubepods/podUID/crio-ID", aPod},
	{"/kubepods/burstable/podHASH/ID", membership{pod: hash}},
	{"/kubepods.slice/kubepods-podHASH.slice/cri-containerd-ID.scope", membership{pod: hash}},
	{"/system.slice/containerd.service/kubepods-burstable-podU_D.slice:cri-containerd:ID", aPod},
	{"/system.slice/k3s.service/kubepods/besteffort/podUID/ID", aPod},
	{"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-kubepods-burstable-podU_D.slice/cri-containerd-ID.scope", aPod},
	{"/docker/NODE/kubelet/kubepods/burstable/podUID/ID", aPod},
	{"/system.slice/docker-NODE.scope/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podU_D.slice/cri-containerd-ID.scope", aPod},
	{"/../../podUID/ID", aPod},
	{"/../../../burstable/podUID/ID", aPod},
	{"/../../../kubepods-besteffort.slice/kubepods-besteffort-podU_D.slice/cri-containerd-ID.scope", aPod},

	{"/system.slice/slurmstepd.scope/job_42/step_0/user/task_3", aJob},
	{"/system.slice/gpu-07_slurmstepd.scope/job_42/step_batch/user/task_special", aJob},
	{"/system.slice/slurmstepd.scope/SLUID/step_extern/slurm", membership{job: someSLUID, stepDaemon: true}},
	{"/system.slice/slurmstepd.scope/SLUID/step_0/user/task_0", membership{job: someSLUID}},
	{"/../../../../system.slice/slurmstepd.scope/job_42/step_0/user/task_0", aJob},
	{"/slurm/uid_1000/job_42/step_0", aJob},
	{"/slurm_gpu-07/uid_1000/job_42/step_0/task_1", aJob},
	{"/kubepods.slice/kubepods-podU_D.slice/cri-containerd-ID.scope/system.slice/slurmstepd.scope/job_42/step_0/user/task_0", membership{job: "42", pod: uid}},

	{"/pbs_jobs.service/jobid/123.head-1.example", membership{pbsJob: "123.head-1.example"}},
	{"/pbs_jobs.service/jobid/123[4].head/below", membership{pbsJob: "123[4].head"}},
	{"/system.slice/pbs_jobs.service/jobs/123", membership{pbsJob: "123"}},
	{"/pbs_jobs.service/jobid/" + strings.Repeat("1", 256), membership{unit: "pbs_jobs.service"}},
	{"/system.slice/" + strings.Repeat("a", 248) + ".service", membership{}},
	{"/pbs_jobs.service/jobid", membership{unit: "pbs_jobs.service"}},
	{"/user.slice/user-7.slice/user@7.service/pbs_jobs.service/jobid/123.head", membership{}},

	{"/docker/ID", aContainer},
	{"/system.slice/docker-ID.scope", aContainer},
	{"/machine.slice/libpod-ID.scope/container", aContainer},
	{"/libpod_parent/libpod-ID", aContainer},
	{"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-ID.scope", aContainer},
	{"/../ID", aContainer},

	{"/system.slice/a:b.service (deleted)", membership{unit: "a:b.service"}},
	{"/system.slice/slurmd.service", membership{unit: "slurmd.service"}},
	{`/system.slice/system-serve.slice/serve@llama\x2d3.service/workers`, membership{unit: `serve@llama\x2d3.service`}},
	{"/docker/NODE/system.slice/kubelet.service", membership{unit: "kubelet.service"}},

	{"/user.slice/user-1000.slice/session-7.scope", membership{}},
	{"/user.slice/user-1000.slice/user@1000.service/app.slice/train.service", membership{}},
	{"/machine.slice/libpod-conmon-ID.scope", membership{}},
	{"/system.slice/slurmstepd.scope/system", membership{}},
	{"/lxc.payload.guest", membership{}},
	{"/../../../../init.scope", membership{}},
}

// read returns what a process belongs to if its cgroup file has the given text.
func read(t *testing.T, text string) (membership, error) {
	t.Helper()
	dir := newProc(t, tasks{1: {cgroup: "/docker/" + node}, 10: {}})
	require.NoError(t, os.WriteFile(filepath.Join(dir, "10/cgroup"), []byte(text), 0o644))
	resolver := NewResolver(dir)
	process, err := resolver.process(10)
	require.NoError(t, err)
	return resolver.membership(process)
}

func assertMember(t *testing.T, want membership, text string) {
	t.Helper()
	got, err := read(t, text)
	if assert.NoError(t, err, text) {
		assert.Equal(t, want, got, text)
	}
}

// inCgroup returns what a process in one cgroup of version 2 belongs to.
func inCgroup(path string) membership {
	return memberOf([]procfs.Cgroup{{Path: path}}, node)
}

func TestForms(t *testing.T) {
	for _, form := range forms {
		assertMember(t, form.want, expand("0::"+form.path+"\n"))
		assertMember(t, form.want, expand("2:rdma:/\n1:name=systemd:"+form.path+"\n0::/\n"))
	}
}

func TestVersion1TakesTheMostTellingLine(t *testing.T) {
	assertMember(t, aJob, "3:name=systemd:/system.slice/slurmd.service\n2:cpu,cpuacct:/slurm/uid_7/job_42/step_0\n1:pids:/\n0::/\n")
	assertMember(t, membership{}, "2:blkio:/system.slice/ssh.service\n1:name=systemd:/user.slice/user-7.slice/session-1.scope\n")
}

func TestNothingKnown(t *testing.T) {
	for _, text := range []string{"", "0::/\n", "0::/kubepods/pod123/x", "0::/job_42", "0::/slurm/uid_1/job_42x", "0::/\xff.service"} {
		assertMember(t, membership{}, text)
	}
	got, err := read(t, "junk")
	require.ErrorIs(t, err, procfs.ErrFileParse)
	assert.Zero(t, got)
}

// Whoever controls a cgroup can make any of the known forms below it.
func TestTenantCannotPoseAsAnotherPodOrJob(t *testing.T) {
	other := strings.NewReplacer("0b9c", "1111", "5e1f", "2222", "3f8a", "3333", "job_42", "job_666", "sEKN", "sXXX").Replace
	homes := []string{
		"/kubepods/podUID/ID", "/../../podUID/ID", "/../ID", "/docker/ID", "/system.slice/docker-ID.scope",
		"/system.slice/slurmstepd.scope/job_42/step_0/user", "/slurm/uid_7/job_42/step_0",
		"/system.slice/slurmstepd.scope/SLUID/step_0/user",
		"/kubepods/podUID/ID/system.slice/slurmstepd.scope/job_42/step_0/user",
		"/user.slice/user-7.slice/user@7.service", "/../../user@7.service", "/system.slice/delegated.service",
		"/lxc.payload.guest", "/machine.slice/machine-guest.scope",
	}
	check := func(t require.TestingT, home, below string) {
		was, is := inCgroup(expand(home)), inCgroup(expand(home)+other(expand(below)))
		require.Equal(t, was.pod, is.pod, home+below)
		require.False(t, is.stepDaemon && was.job != "", home+below)
		if was.pod == "" || was.job != "" { // A pod may run a slurmd.
			require.Equal(t, was.job, is.job, home+below)
		}
	}
	var names []string
	for _, form := range forms {
		for _, home := range homes {
			check(t, home, form.path)
		}
		names = append(names, strings.Split(form.path, "/")[1:]...)
	}
	rapid.Check(t, func(t *rapid.T) {
		below := rapid.SliceOf(rapid.SampledFrom(names)).Draw(t, "below")
		check(t, rapid.SampledFrom(homes).Draw(t, "home"), "/"+strings.Join(below, "/"))
	})
}

func FuzzCgroupPath(f *testing.F) {
	for _, form := range forms {
		f.Add(expand(form.path))
	}
	f.Fuzz(func(t *testing.T, path string) {
		p := inCgroup(path)
		for _, field := range []string{p.job, p.pod, p.container, p.unit} {
			require.True(t, utf8.ValidString(field))
			require.LessOrEqual(t, len(field), 255)
			require.NotContains(t, field, "/")
		}
		require.NotEqual(t, node, p.container)
		require.Equal(t, membership{container: id}, inCgroup("/docker/"+id+"/"+path))
	})
}
