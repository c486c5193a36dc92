package proc

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// BootTime returns when the host under root booted. For a copied tree without
// proc/stat it returns this machine's boot time, which a restart of the
// collector does not change either. Failing that, it returns the present time.
func BootTime(root string) time.Time {
	for _, dir := range []string{filepath.Join(root, "proc"), procfs.DefaultMountPoint} {
		proc, err := procfs.NewFS(dir)
		if err != nil {
			continue
		}
		if stat, err := proc.Stat(); err == nil && stat.BootTime != 0 {
			return time.Unix(int64(stat.BootTime), 0)
		}
	}
	return time.Now()
}

// SeesAllProcesses reports whether we are in the host's pid namespace, and may
// look at other users' processes.
func SeesAllProcesses() bool {
	const hostNamespace = "pid:[4026531836]" // The kernel gives it a fixed inode.
	own, _ := os.Readlink("/proc/self/ns/pid")
	_, err := os.ReadFile("/proc/1/cgroup")
	return own == hostNamespace && err == nil
}

// BootID returns the kernel's name for the present boot of the host under root, or nothing.
func BootID(root string) string {
	id, _ := os.ReadFile(filepath.Join(root, "proc/sys/kernel/random/boot_id")) // A copy may lack it.
	return strings.TrimSpace(string(id))
}
