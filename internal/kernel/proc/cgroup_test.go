package proc

import (
	"strings"
	"testing"
	"unicode/utf8"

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
	pod       = Place{Pod: uid}
	job       = Place{Job: "42"}
	container = Place{Container: id}
)

var forms = []struct {
	path string
	want Place
}{
	{"/kubepods/burstable/podUID/ID", pod},
	{"/kubepods/podUID/ID", pod},
	{"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-podU_D.slice/cri-containerd-ID.scope", pod},
	{"/kubepods.slice/kubepods-podU_D.slice/crio-ID.scope/container", pod},
	{"/kubepods.slice/kubepods-podU_D.slice/crio-conmon-ID.scope", pod},
	{"/kubepods.slice/kubepods-podU_D.slice/docker-ID.scope (deleted)", pod},
	{"/kubepods/podUID/crio-ID", pod},
	{"/kubepods/burstable/podHASH/ID", Place{Pod: hash}},
	{"/kubepods.slice/kubepods-podHASH.slice/cri-containerd-ID.scope", Place{Pod: hash}},
	{"/system.slice/containerd.service/kubepods-burstable-podU_D.slice:cri-containerd:ID", pod},
	{"/system.slice/k3s.service/kubepods/besteffort/podUID/ID", pod},
	{"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-kubepods-burstable-podU_D.slice/cri-containerd-ID.scope", pod},
	{"/docker/NODE/kubelet/kubepods/burstable/podUID/ID", pod},
	{"/system.slice/docker-NODE.scope/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podU_D.slice/cri-containerd-ID.scope", pod},
	{"/../../podUID/ID", pod},
	{"/../../../burstable/podUID/ID", pod},
	{"/../../../kubepods-besteffort.slice/kubepods-besteffort-podU_D.slice/cri-containerd-ID.scope", pod},

	{"/system.slice/slurmstepd.scope/job_42/step_0/user/task_3", job},
	{"/system.slice/gpu-07_slurmstepd.scope/job_42/step_batch/user/task_special", job},
	{"/system.slice/slurmstepd.scope/SLUID/step_extern/slurm", Place{Job: someSLUID, StepDaemon: true}},
	{"/system.slice/slurmstepd.scope/SLUID/step_0/user/task_0", Place{Job: someSLUID}},
	{"/../../../../system.slice/slurmstepd.scope/job_42/step_0/user/task_0", job},
	{"/slurm/uid_1000/job_42/step_0", job},
	{"/slurm_gpu-07/uid_1000/job_42/step_0/task_1", job},
	{"/kubepods.slice/kubepods-podU_D.slice/cri-containerd-ID.scope/system.slice/slurmstepd.scope/job_42/step_0/user/task_0", Place{Job: "42", Pod: uid}},

	{"/docker/ID", container},
	{"/system.slice/docker-ID.scope", container},
	{"/machine.slice/libpod-ID.scope/container", container},
	{"/libpod_parent/libpod-ID", container},
	{"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-ID.scope", container},
	{"/../ID", container},

	{"/system.slice/slurmd.service", Place{Unit: "slurmd.service"}},
	{`/system.slice/system-serve.slice/serve@llama\x2d3.service/workers`, Place{Unit: `serve@llama\x2d3.service`}},
	{"/docker/NODE/system.slice/kubelet.service", Place{Unit: "kubelet.service"}},

	{"/user.slice/user-1000.slice/session-7.scope", Place{}},
	{"/user.slice/user-1000.slice/user@1000.service/app.slice/train.service", Place{}},
	{"/machine.slice/libpod-conmon-ID.scope", Place{}},
	{"/system.slice/slurmstepd.scope/system", Place{}},
	{"/lxc.payload.guest", Place{}},
	{"/../../../../init.scope", Place{}},
}

func TestForms(t *testing.T) {
	for _, form := range forms {
		assert.Equal(t, form.want, Parse(expand("0::"+form.path+"\n"), node), form.path)
		assert.Equal(t, form.want, Parse(expand("2:rdma:/\n1:name=systemd:"+form.path+"\n0::/\n"), node), form.path)
	}
}

func TestVersion1TakesTheMostTellingLine(t *testing.T) {
	assert.Equal(t, job, Parse("3:name=systemd:/system.slice/slurmd.service\n2:cpu,cpuacct:/slurm/uid_7/job_42/step_0\n1:pids:/\n0::/\n", ""))
	assert.Zero(t, Parse("2:blkio:/system.slice/ssh.service\n1:name=systemd:/user.slice/user-7.slice/session-1.scope\n", ""))
}

func TestNothingKnown(t *testing.T) {
	for _, text := range []string{"", "0::/\n", "junk", "0::/kubepods/pod123/x", "0::/job_42", "0::/slurm/uid_1/job_42x", "0::/\xff.service"} {
		assert.Zero(t, Parse(text, ""), text)
	}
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
		was, is := Parse("0::"+expand(home), node), Parse("0::"+expand(home)+other(expand(below)), node)
		require.Equal(t, was.Pod, is.Pod, home+below)
		require.False(t, is.StepDaemon && was.Job != "", home+below)
		if was.Pod == "" || was.Job != "" { // A pod may run a slurmd.
			require.Equal(t, was.Job, is.Job, home+below)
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

func FuzzParse(f *testing.F) {
	for _, form := range forms {
		f.Add(expand("0::" + form.path + "\n"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := Parse(text, node)
		for _, field := range []string{p.Job, p.Pod, p.Container, p.Unit} {
			require.True(t, utf8.ValidString(field))
			require.LessOrEqual(t, len(field), 255)
			require.NotContains(t, field, "/")
		}
		require.NotEqual(t, node, p.Container)
		require.Equal(t, Place{Container: id}, Parse("0::/docker/"+id+"/"+strings.ReplaceAll(text, "\n", ""), node))
	})
}
