package harness

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// isolate gives cmd its own process group, and has it killed if the test crashes.
func isolate(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // It may have just ended.
}

// Pause returns once every thread of the process has stopped.
func (p *Process) Pause() {
	p.tb.Helper()
	p.Signal(syscall.SIGSTOP)
	require.NoError(p.tb, unix.Waitid(unix.P_PID, p.PID(), &unix.Siginfo{}, unix.WSTOPPED|unix.WNOWAIT, nil))
}

// Resume undoes [Process.Pause].
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }
