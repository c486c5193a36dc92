package monitoring_test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/otlptranslator"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// knownNames returns every metric and attribute of metadata.yaml as Prometheus
// spells it, and the names that the rules record.
func knownNames(t *testing.T) map[string]bool {
	t.Helper()
	type attributes map[string]struct {
		NameOverride string `yaml:"name_override"`
	}
	var metadata struct {
		Attributes         attributes
		ResourceAttributes attributes `yaml:"resource_attributes"`
		Metrics            map[string]struct {
			Description, Unit string
			Sum               struct{ Monotonic bool }
		}
	}
	require.NoError(t, yaml.Unmarshal(read(t, "metadata.yaml"), &metadata))

	known := map[string]bool{}
	for _, set := range []attributes{metadata.Attributes, metadata.ResourceAttributes} {
		for name, attribute := range set {
			known[strings.ReplaceAll(cmp.Or(attribute.NameOverride, name), ".", "_")] = true
		}
	}
	namer := otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	for name, m := range metadata.Metrics {
		metric, suffixes := otlptranslator.Metric{Name: name, Unit: m.Unit, Type: otlptranslator.MetricTypeGauge}, []string{""}
		if m.Sum.Monotonic {
			metric.Type = otlptranslator.MetricTypeMonotonicCounter
		} else if strings.HasPrefix(m.Description, "Histogram") {
			metric.Type, suffixes = otlptranslator.MetricTypeHistogram, []string{"_bucket", "_sum", "_count"}
		}
		spelt, err := namer.Build(metric)
		require.NoError(t, err)
		for _, suffix := range suffixes {
			known[spelt+suffix] = true
		}
	}
	for _, r := range rules(t) {
		known[r.Record] = true
	}
	return known
}

func TestEveryMetricAndLabelExists(t *testing.T) {
	texts := map[string]string{}
	for _, file := range []string{rulesFile, ruleCasesFile, "test/monitoring/testdata/hardware.yaml", "test/monitoring/testdata/contexts.yaml", "docs/troubleshooting.md", "docs/dashboards.md"} {
		texts[file] = string(read(t, file))
	}
	for _, q := range dashboardQueries(t) {
		texts[q.name] = q.expr + " " + q.legend
	}

	known := knownNames(t)
	names := regexp.MustCompile(`\b(rdma|nixl|k8s|slurm|pbs|user|host|network|error)[_:]\w[\w:]*\w`)
	// A setting, a kind of workload and a pod's own label only look like such names.
	lookalikes := regexp.MustCompile(`health\.error_limit|(slurm|pbs)_job[/"|)]|k8s_pod_label_\w+`)
	for where, text := range texts {
		found := names.FindAllString(lookalikes.ReplaceAllString(text, ""), -1)
		assert.NotEmpty(t, found, where)
		for _, name := range found {
			assert.True(t, known[name], "%s: %s is not in metadata.yaml", where, name)
		}
	}
}

func TestEveryAlertIsExplainedAndTested(t *testing.T) {
	var cases struct {
		Tests []struct {
			Alerts []struct {
				Alertname string
				Expected  []yaml.Node `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	require.NoError(t, yaml.Unmarshal(read(t, ruleCasesFile), &cases))
	fires, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range cases.Tests {
		for _, a := range test.Alerts {
			fires[a.Alertname] = fires[a.Alertname] || len(a.Expected) > 0
			quiet[a.Alertname] = quiet[a.Alertname] || len(a.Expected) == 0
		}
	}

	headings := regexp.MustCompile(`(?m)^#.*`).FindAllString(string(read(t, "docs/troubleshooting.md")), -1)
	for _, r := range rules(t) {
		if r.Alert != "" {
			assert.Equal(t, "docs/troubleshooting.md#"+strings.ToLower(r.Alert), r.Annotations["runbook_url"])
			assert.Contains(t, headings, "### "+r.Alert)
			assert.NotEmpty(t, r.Annotations["threshold"], r.Alert)
			assert.Contains(t, r.Annotations["description"], "What to do: ", r.Alert)
			assert.True(t, fires[r.Alert] && quiet[r.Alert], "%s needs a case that fires and one that does not", r.Alert)
		}
	}
}

// An alert that kept one of these would end and fire again when its device changes hands.
func TestAlertsDropEveryLabelOfAWorkload(t *testing.T) {
	var metadata struct {
		ResourceAttributes map[string]yaml.Node `yaml:"resource_attributes"`
	}
	require.NoError(t, yaml.Unmarshal(read(t, "metadata.yaml"), &metadata))
	labels := []string{"instance"}
	for name := range metadata.ResourceAttributes {
		if !slices.Contains([]string{"host.name", "k8s.node.name", "service.name", "service.instance.id"}, name) {
			labels = append(labels, strings.ReplaceAll(name, ".", "_"))
		}
	}

	lists := regexp.MustCompile(`without \(([^)]*k8s_pod_name[^)]*)\)`).FindAllStringSubmatch(string(read(t, rulesFile)), -1)
	require.NotEmpty(t, lists)
	for _, list := range lists {
		assert.Subset(t, strings.Fields(strings.ReplaceAll(list[1], ",", " ")), labels)
	}
}
