// Package emit is the only writer of pdata. It turns snapshots into metrics and
// events into log records, each on the resource of its host or workload.
package emit

import (
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

// Options is the part of the configuration that shapes the output.
type Options struct {
	Host               Host
	Metrics            metadata.MetricsConfig
	Events             metadata.EventsConfig
	ResourceAttributes metadata.ResourceAttributesConfig

	Tags       tags.Set
	DeviceTags []DeviceTags
	// DeviceAttributes are those of the info metrics to repeat on every point.
	DeviceAttributes []string
	// Counters selects the counters of workloads' counter sets.
	Counters glob.Filter
}

// Host is what the host is called.
type Host struct {
	Name string
	// Node is its name in Kubernetes, if it is known to be a node.
	Node string
}

// DeviceTags are the tags of the devices that match.
type DeviceTags struct {
	Devices glob.List
	Tags    tags.Set
}
