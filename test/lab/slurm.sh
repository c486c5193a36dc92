# shellcheck shell=bash
# A real one-node Slurm without systemd, as bash functions.
# Source this file as root in a throwaway rdma-vm guest, call start_slurm, then use srun.
# It uses cgroup v2 unless use_cgroup_v1 is called first. PMIx errors in the logs are harmless.
start_slurm() { # [LINE-OF-slurm.conf...]
  [[ -d /run/rdma-vm ]] || { echo "start_slurm: only inside an rdma-vm guest" >&2; return 1; }
  local d=/run/slurm-test end=$((SECONDS + 170))
  export SLURM_CONF=$d/slurm.conf
  hostname node1
  echo '127.0.0.1 localhost node1' >/etc/hosts
  # Slurm's address look-ups fail unless some interface other than lo has an address.
  ip link add slurm0 type dummy; ip addr add 10.9.1.1/32 dev slurm0; ip link set slurm0 up
  mkdir -p $d/{state,spool} /run/munge
  (umask 077; head -c 128 /dev/urandom >$d/munge.key)
  munged --force --key-file $d/munge.key --log-file $d/munged.log --seed-file $d/munge.seed
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
StateSaveLocation=$d/state
SlurmdSpoolDir=$d/spool
SlurmctldLogFile=$d/slurmctld.log
SlurmdLogFile=$d/slurmd.log
MailProg=/bin/true
# A busy machine can take longer than the default 10 s to launch a task in a guest.
MessageTimeout=60
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/cgroup
PrologFlags=Contain
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=node1 CPUs=4
PartitionName=all Nodes=node1 Default=YES
END
  printf '%s\n' "$@" >>"$SLURM_CONF"
  printf '%s\n' IgnoreSystemd=yes CgroupAutomount=yes >$d/cgroup.conf
  slurmctld
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    # Do what systemd would. Without +pids, Slurm 22.05 reports memory as not enabled.
    mkdir -p /sys/fs/cgroup/system.slice/slurmd.service
    echo +cpuset +cpu +memory +pids | tee /sys/fs/cgroup/{,system.slice/}cgroup.subtree_control >/dev/null
    (echo $BASHPID >/sys/fs/cgroup/system.slice/slurmd.service/cgroup.procs; exec slurmd)
  else
    slurmd
  fi
  until [[ $(sinfo -n node1 -ho %t) == idle ]]; do
    ((SECONDS < end)) || { tail -n 20 $d/*.log >&2; return 1; }
    sleep 1
  done
}

# Call before anything uses cgroups; works for a kubelet too. Needs the 6.1 kernel:
# Debian's 6.12 has no v1 memory or cpuset controller.
use_cgroup_v1() {
  [[ -d /run/rdma-vm ]] || { echo "use_cgroup_v1: only inside an rdma-vm guest" >&2; return 1; }
  local c
  umount /sys/fs/cgroup
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for c in cpu,cpuacct cpuset memory devices freezer pids hugetlb blkio; do
    mkdir /sys/fs/cgroup/$c
    mount -t cgroup -o $c cgroup /sys/fs/cgroup/$c
  done
  mkdir /sys/fs/cgroup/systemd # Slurm looks for it to detect v1
  mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
  for c in cpu cpuacct; do ln -s cpu,cpuacct /sys/fs/cgroup/$c; done
}
