//go:build lab

package deploy

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// usualValues returns the manual's example of the values that most charts have.
func usualValues(t *testing.T) string {
	t.Helper()
	return yamlBlock(t, "docs/kubernetes.md", "fullnameOverride")
}

func TestChartNamesAndLabelsEveryObject(t *testing.T) {
	output, err := helmTemplate(t, "test", usualValues(t))
	require.NoError(t, err, output)
	dashboards := map[string]string{}
	for document := range strings.SplitSeq(output, "\n---\n") {
		var object metav1.PartialObjectMetadata
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		assert.Regexp(t, `^(default:)?rdma(-|$)`, object.Name, object.Kind)
		assert.Subset(t, object.Labels, map[string]string{"team": "network", "app.kubernetes.io/instance": "test"}, object.Kind)
		if object.Labels["grafana_dashboard"] == "1" {
			assert.Equal(t, "monitoring", object.Namespace)
			assert.Equal(t, "RDMA", object.Annotations["grafana_folder"])
			assert.Less(t, len(document), 200<<10, "kubectl apply records an object in an annotation of at most 256 KiB")
			maps.Copy(dashboards, decode[corev1.ConfigMap](t, document).Data)
		}
	}

	files, err := filepath.Glob(harness.Path(t, "deploy/grafana/dashboards/*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		assert.JSONEq(t, read(t, file), dashboards[filepath.Base(file)], file)
	}
	assert.NotContains(t, render(t, "test", "")["ConfigMap"], "grafana_dashboard")
}

func TestChartsCommonLabelsYieldToOthersAndStayOutOfTheSelector(t *testing.T) {
	m := render(t, "test", `
commonLabels: {team: network, release: a, app.kubernetes.io/name: other}
podMonitor: {enabled: true, labels: {release: b}}`)
	daemonSet := decode[appsv1.DaemonSet](t, m["DaemonSet"])
	selector := map[string]string{"app.kubernetes.io/name": "otelcol-rdma", "app.kubernetes.io/instance": "test"}
	assert.Equal(t, selector, daemonSet.Spec.Selector.MatchLabels)
	assert.Subset(t, daemonSet.Spec.Template.Labels, selector)
	assert.Equal(t, "network", daemonSet.Spec.Template.Labels["team"])
	assert.Contains(t, m["PodMonitor"], "release: b\n")
}

func TestChartPassesOnVariablesAndScrapeSettings(t *testing.T) {
	m := render(t, "test", usualValues(t))
	from := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template.Spec.Containers[0].EnvFrom
	require.Len(t, from, 1)
	assert.Equal(t, "backend-credentials", from[0].SecretRef.Name)

	var monitor struct {
		Spec struct {
			PodMetricsEndpoints []struct {
				ScrapeTimeout                  string
				Relabelings, MetricRelabelings []struct{ Action, TargetLabel string }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(m["PodMonitor"]), &monitor))
	endpoint := monitor.Spec.PodMetricsEndpoints[0]
	assert.Equal(t, "10s", endpoint.ScrapeTimeout)
	require.Len(t, endpoint.Relabelings, 4)
	assert.Equal(t, "cluster", endpoint.Relabelings[3].TargetLabel)
	require.Len(t, endpoint.MetricRelabelings, 1)
	assert.Equal(t, "drop", endpoint.MetricRelabelings[0].Action)
}

func TestChartChangesSingleAlerts(t *testing.T) {
	type rule struct {
		Alert, Record, Expr, For string
		Labels                   map[string]string
	}
	var shipped, got struct {
		Groups []struct {
			Name, Interval string
			Rules          []rule
		}
	}
	spec, err := yaml.Marshal(decode[map[string]any](t, render(t, "test", usualValues(t))["PrometheusRule"])["spec"])
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(spec, &got))
	require.NoError(t, yaml.Unmarshal([]byte(read(t, harness.Path(t, rules))), &shipped))

	for i, group := range shipped.Groups {
		var want []rule
		for _, r := range group.Rules {
			switch r.Alert {
			case "RDMACounterSaturated":
				continue
			case "RDMAPortDown":
				r.For, r.Labels["severity"] = "5m", "warning"
			}
			if r.Alert != "" {
				r.Labels["team"] = "network"
			}
			want = append(want, r)
		}
		shipped.Groups[i].Rules = want
	}
	assert.Equal(t, shipped, got)

	file := write(t, filepath.Join(t.TempDir(), "rules.yaml"), string(spec))
	output, err := exec.Command(harness.Tool(t, "promtool"), "check", "rules", file).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestChartRefusesBadUsualValuesByName(t *testing.T) {
	for values, want := range map[string]string{
		`fullnameOverride: My_Name`:                                    "'/fullnameOverride'",
		`podMonitor: {enabled: true, scrapeTimeout: 1m}`:               "must not be longer than podMonitor.interval",
		`prometheusRule: {enabled: true, alerts: {PortDown: {}}}`:      `"PortDown", which is not one of RDMASubnetManagerDown, `,
		`prometheusRule: {alerts: {RDMAPortDown: {for: 5}}}`:           "'/prometheusRule/alerts/RDMAPortDown/for'",
		`prometheusRule: {alerts: {RDMAPortDown: {disabled: true}}}`:   "'disabled' not allowed",
		`prometheusRule: {alertLabels: {app.kubernetes.io/name: one}}`: "app.kubernetes.io/name",
	} {
		output, err := helmTemplate(t, "test", values)
		require.Error(t, err, values)
		assert.Contains(t, output, want, values)
	}
}

func TestChartTakesTheManualsFirstValues(t *testing.T) {
	config := render(t, "test", yamlBlock(t, "docs/kubernetes.md", "REGISTRY/otelcol-rdma")).config(t)
	output, valid := harness.Validate(t, config, nodeEnv)
	assert.True(t, valid, output)
	assert.Contains(t, config, `"speed_gbps": 400`)
}
