//go:build !linux

package harness

import (
	"os"
	"os/exec"
	"syscall"
)

func isolate(*exec.Cmd) {}

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = leader.Signal(signal) // It may have just ended.
}
