package receiver

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/emit"
)

// nameHost returns what the host is called.
func nameHost(cfg *Config) emit.Host {
	// A live procfs gives the reader's own name, which in a container is not the
	// host's. A copied one says which host it came from.
	name, _ := os.Hostname()
	if root := filepath.Clean(cmp.Or(cfg.RootPath, "/")); root != "/" {
		name = cmp.Or(firstLine(root+"/etc/hostname"), firstLine(root+"/proc/sys/kernel/hostname"), name)
	}
	name = strings.ToValidUTF8(cmp.Or(name, "localhost"), "\uFFFD")

	node := cfg.Kubernetes.Node()
	if node == "" && cfg.Kubernetes.Enabled {
		node = strings.ToLower(name) // As the kubelet does.
	}
	if override := cfg.ResourceAttributes.HostName.OverrideValue; override != nil {
		return emit.Host{Name: *override, Node: node}
	}
	return emit.Host{Name: cmp.Or(node, name), Node: node}
}

func firstLine(path string) string {
	data, _ := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}
