package receiver

import (
	"cmp"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/emit"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
)

// nameHost returns what the host is called.
func nameHost(cfg *Config) emit.Host {
	name, node := machine.Hostname(cfg.RootPath), cfg.Kubernetes.Node()
	if node == "" && cfg.Kubernetes.Enabled {
		node = strings.ToLower(name) // As the kubelet does.
	}
	if override := cfg.ResourceAttributes.HostName.OverrideValue; override != nil {
		return emit.Host{Name: *override, Node: node}
	}
	return emit.Host{Name: cmp.Or(node, name), Node: node}
}
