package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// BootTime returns when the host under root booted. A copy without proc/stat
// takes this machine's time, which is as stable across our restarts.
func BootTime(root string) time.Time {
	for _, path := range []string{filepath.Join(root, "proc/stat"), "/proc/stat"} {
		stat, _ := os.ReadFile(path)
		for line := range strings.Lines(string(stat)) {
			if text, ok := strings.CutPrefix(line, "btime "); ok {
				if seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
					return time.Unix(seconds, 0)
				}
			}
		}
	}
	return time.Now()
}

// SeesAllProcesses reports whether we are in the host's pid namespace, which
// the kernel gives a fixed inode, and may look at other users' processes.
func SeesAllProcesses() bool {
	const initial = "pid:[4026531836]"
	own, _ := os.Readlink("/proc/self/ns/pid")
	_, err := os.ReadFile("/proc/1/cgroup")
	return own == initial && err == nil
}
