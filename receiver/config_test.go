//go:build linux

package receiver

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/emit"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

func TestDefaults(t *testing.T) {
	cfg, err := loadConfig("")
	require.NoError(t, err)
	require.NoError(t, componenttest.CheckConfigStruct(cfg))
	assert.Equal(t, 15*time.Second, cfg.CollectionInterval)
	assert.Equal(t, 5*time.Second, cfg.Timeout)
	assert.Equal(t, "/", cfg.RootPath)
	assert.Equal(t, 256, cfg.Workloads.Limit)
	assert.False(t, cfg.Kubernetes.Enabled)
	assert.False(t, cfg.Events.NixlTransfer.Enabled)
}

// The manual's "An example of every section" must load.
func TestDocumentedConfiguration(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	require.NoError(t, err)
	_, block, _ := strings.Cut(string(page), "```yaml\nreceivers:\n  rdma:\n")
	block, _, _ = strings.Cut(block, "```")
	cfg, err := loadConfig(block)
	require.NoError(t, err)
	assert.Equal(t, tags.Set{"cluster": "east", "rack": "12"}, cfg.Tags)
}

func TestTagForms(t *testing.T) {
	for yaml, want := range map[string]tags.Set{
		`tags: {cluster: east, rack: 12, spot: true, bare: }`: {"cluster": "east", "rack": "12", "spot": "true", "bare": ""},
		`tags: {version: "1.10", team.name: a, row: 012}`:     {"version": "1.10", "team.name": "a", "row": "10"},
		`tags: " a = 1 ,,b=x=y, c,a=2"`:                       {"a": "2", "b": "x=y", "c": ""},
		`tags: ""`:                                            {},
		`tags:`:                                               {},
	} {
		cfg, err := loadConfig(yaml)
		require.NoError(t, err, yaml)
		assert.Equal(t, want.Keys(), cfg.Tags.Keys(), yaml)
		for key, value := range want {
			assert.Equal(t, value, cfg.Tags[key], yaml)
		}
	}
}

// variables is a confmap provider with a fixed environment.
type variables map[string]string

func (v variables) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return confmap.NewRetrievedFromYAML([]byte(v[strings.TrimPrefix(uri, "env:")]))
}
func (variables) Scheme() string                 { return "env" }
func (variables) Shutdown(context.Context) error { return nil }

func TestTagsFromTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		yaml, value string
		want        tags.Set
	}{
		{"tags: ${env:V}", "a=1,b=2", tags.Set{"a": "1", "b": "2"}},
		{"tags: ${env:V}", "", nil},
		{"tags: ${env:V}", "note=step: two #2", tags.Set{"note": "step: two #2"}},
		{"tags: ${env:V}", "true", tags.Set{"true": ""}},
		{"tags:\n  v: ${env:V}", "1.10", tags.Set{"v": "1.10"}},
		{"tags:\n  v: ${env:V}\n  w: 3", "012", tags.Set{"v": "012", "w": "3"}},
		{"device_tags:\n- devices: [a]\n  tags: ${env:V},", "note=step: two", tags.Set{"note": "step: two"}},
		{"tags: ${env:V}", "{a: b, c: d}", tags.Set{"a": "b", "c": "d"}},
		{"tags: ${env:V}", "a=b #c", tags.Set{"a": "b #c"}},
	} {
		env := variables{"CONFIG": c.yaml, "V": c.value}
		resolver, err := confmap.NewResolver(confmap.ResolverSettings{
			URIs:              []string{"env:CONFIG"},
			ProviderFactories: []confmap.ProviderFactory{confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider { return env })},
		})
		require.NoError(t, err)
		conf, err := resolver.Resolve(t.Context())
		require.NoError(t, err)
		cfg := defaultConfig()
		if assert.NoError(t, conf.Unmarshal(cfg), "%s with %s", c.yaml, c.value) {
			got := cfg.Tags
			if cfg.DeviceTags != nil {
				got = cfg.DeviceTags[0].Tags
			}
			assert.Equal(t, map[string]string(c.want), nilIfEmpty(got), "%s with %s", c.yaml, c.value)
		}
	}
}

func nilIfEmpty(set tags.Set) map[string]string {
	if len(set) == 0 {
		return nil
	}
	return set
}

func TestBadConfigurationNamesKeyAndRemedy(t *testing.T) {
	// Each row is a configuration, and then what its error must say.
	for _, row := range [][]string{
		{`tags: {version: 1.10}`, "tags", `"version"`, "quotes"},
		{`tags: {day: 2026-01-02}`, `"day"`, "date", "quotes"},
		{`tags: {a: [1]}`, `"a"`, "one string"},
		{`tags: {a=b: c}`, `"a=b"`, "quotes"},
		{`tags: 12`, "tags is 12", "map"},
		{`device_tags: [{devices: [a], tags: [b]}]`, "device_tags[0]", "write a map"},
		{`tags: [a=1]`, "tags", "map"},
		{`tags: {9lives: x}`, "tags", `"9lives"`, "start with a letter"},
		{`tags: "=x"`, "tags", "start with a letter"},
		{`tags: {job: x}`, `"job"`, "reserved", "rename"},
		{`tags: {host_name: x}`, `"host_name"`, `"host.name"`},
		{`tags: {service_tier: x}`, `"service_tier"`, `"service."`},
		{`tags: {k8s.pod.label.app: x}`, "k8s.pod.label.app", "reserved"},
		{`tags: {a.b: x, a_b: y}`, `"a.b"`, `"a_b"`, "Prometheus"},
		{`kubernetes: {pod_tags: [instance]}`, "kubernetes::pod_tags", `"instance"`},
		{`device_tags: [{tags: {rail: 0}}]`, "device_tags", "devices is empty"},
		{`devices: {include: ["mlx5_["]}`, "devices", "include", `"mlx5_["`, "close each"},
		{`counters: {exclude: [""]}`, "counters", "exclude", "remove it"},
		{`devices: {attributes: [node_guid]}`, "devices::attributes", "rdma.device.node_guid"},
		{`workloads: {limit: 0}`, "workloads", "at least 1"},
		{`workloads: {limit: 2.5}`, "workloads", "whole number"},
		{`workloads: {list_objects: sometimes}`, "list_objects", "auto, always or never"},
		{`workloads: {list_objects: true}`, "list_objects", "auto, always or never"},
		{`collection_interval: 0s`, "collection_interval"},
		{`timeout: -1s`, "timeout"},
		{`collection_interval: 15`, "collection_interval", "15s"},
		{`timeout: 5`, "timeout", "5s"},
		{`rootpath: /`, "rootpath"},
		{`metrics: {rdma.nothing: {enabled: true}}`, "rdma.nothing"},
		{"tags: {a-b: x}\ndevice_tags: [{devices: [x], tags: {a.b: y}}]", "device_tags::0::tags", `"a-b"`},
		{`resource_attributes: {service.instance.id: {override_value: x}}`, "service.instance.id", "host.name"},
		{`resource_attributes: {service.instance.id: {enabled: false}}`, "service.instance.id", "cannot be disabled"},
		{"devices: {attributes: [rdma.port.lid]}\nmetrics: {rdma.port.info: {enabled: false}}", "rdma.port.info", "enable"},
	} {
		_, err := loadConfig(row[0])
		for _, part := range row[1:] {
			assert.ErrorContains(t, err, part, row[0])
		}
	}
}

func TestTimeoutMayExceedInterval(t *testing.T) {
	_, err := loadConfig("{collection_interval: 1s, timeout: 1m}")
	assert.NoError(t, err)
}

type schema struct {
	ResourceAttributes map[string]struct{} `yaml:"resource_attributes"`
	Attributes         map[string]struct {
		NameOverride string `yaml:"name_override"`
	}
	Metrics map[string]struct{ Attributes []string }
	Events  map[string]struct{}
}

func loadSchema(t *testing.T) (s schema) {
	t.Helper()
	data, err := os.ReadFile("../metadata.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, &s))
	return s
}

func TestEveryAttributeIsReserved(t *testing.T) {
	s := loadSchema(t)
	var names []string
	for name := range s.ResourceAttributes {
		names = append(names, name)
	}
	for name, a := range s.Attributes {
		names = append(names, cmp.Or(a.NameOverride, name))
	}
	slices.Sort(names)
	assert.ElementsMatch(t, slices.Compact(names), emit.OwnAttributes)
}

func TestEveryNamedCounterHasItsOwnSwitch(t *testing.T) {
	for i, name := range drivers.NamedCounters {
		var metrics metadata.MetricsConfig
		conf := confmap.NewFromStringMap(map[string]any{"rdma." + strings.ToLower(name): map[string]any{"enabled": true}})
		require.NoError(t, conf.Unmarshal(&metrics))
		for j, enabled := range emit.NamedCountersEnabled(&metrics) {
			assert.Equal(t, i == j, enabled, "%s and %s", name, drivers.NamedCounters[j])
		}
	}
}
