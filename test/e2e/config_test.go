//go:build linux

package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// withReceiver returns a whole configuration around the receiver's settings.
func withReceiver(settings string) string {
	return "receivers: {rdma: {" + settings + `}}
exporters: {debug: {}}
service: {pipelines: {metrics: {receivers: [rdma], exporters: [debug]}}}`
}

func TestValidateAcceptsNoSettings(t *testing.T) {
	output, valid := harness.Validate(t, withReceiver(""))
	assert.True(t, valid, output)
}

func TestValidateNamesTheKeyAndTheRemedy(t *testing.T) {
	for _, test := range []struct{ settings, key, remedy string }{
		{"tag: {a: b}", "tag", "invalid keys"},
		{"tags: {version: 1.10}", "version", "quote"},
		{"tags: {since: 2024-01-01}", "since", "quote"},
		{"tags: {job: train}", "job", "rename"},
		{"tags: {host_name: a}", "host_name", "rename"},
		{"tags: {a.b: x, a_b: y}", "a_b", "rename"},
		{"tags: 9lives=x", "9lives", "letter"},
		{"device_tags: [{tags: {rail: 0}}]", "device_tags", "list the devices"},
		{"devices: {include: ['mlx5_[']}", "devices::include", "close each"},
		{"counters: {exclude: ['[']}", "counters::exclude", "close each"},
		{"collection_interval: 0s", "collection_interval", "positive"},
		{"workloads: {limit: -1}", "limit", "at least 1"},
		{"health: {flap_count: 0}", "flap_count", "from 1 to"},
		{"kubernetes: {enabled: true, auth_type: password}", "auth_type", "serviceAccount"},
		{"nixl: {poll_interval: 0s}", "poll_interval", "at least 1ms"},
		{"resource_attributes: {service.instance.id: {enabled: false}}", "service.instance.id", "override host.name"},
	} {
		t.Run(test.settings, func(t *testing.T) {
			output, valid := harness.Validate(t, withReceiver(test.settings))
			assert.False(t, valid)
			assert.Contains(t, output, test.key)
			assert.Contains(t, output, test.remedy)
		})
	}
}

func TestMissingRootPathIsAnErrorAtStart(t *testing.T) {
	root := filepath.Join(t.TempDir(), "hostfs")
	config := withReceiver("root_path: " + root)
	output, valid := harness.Validate(t, config)
	assert.True(t, valid, "a configuration can be validated on another machine: %s", output)

	output = harness.Refuse(t, config)
	assert.Contains(t, output, "root_path")
	assert.Contains(t, output, root)
}
