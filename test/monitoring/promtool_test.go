//go:build lab

package monitoring_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// variables are the choices of someone who looks at the dashboards.
var variables = strings.NewReplacer(
	"$__rate_interval", "2m", "$__range", "10m", "$__interval", "15s", "$hosts", ".*", "$agents", ".*", "$kind", ".*",
	"$host", "node1", "$namespace", "default", "$workload", "train-0", "$owner", "train",
)

// hardwareOnly matches the metrics that neither Soft-RoCE nor a copied sysfs can give.
var hardwareOnly = regexp.MustCompile(`rdma_pfc_|rdma_global_pause_|rdma_phy_|rdma_workload_io_|rdma_module_|rdma_port_(neighbor|mtu)_|rdma_device_temperature_`)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.Command(harness.Tool(t, "promtool"), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestRules(t *testing.T) {
	promtool(t, "check", "rules", "--lint-fatal", harness.Path(t, rulesFile))
	promtool(t, "test", "rules", harness.Path(t, ruleCasesFile))
}

func TestDashboardsOnHardwareSeries(t *testing.T) {
	checkDashboards(t, "hardware.yaml", hardwareOnly.MatchString)
}

func TestDashboardsFindWorkloadsFromContextsAlone(t *testing.T) {
	checkDashboards(t, "contexts.yaml", func(string) bool { return false })
}

// checkDashboards runs the dashboards' queries on the series in a file of testdata. Queries that
// the file names must give its sums, and others that needsData accepts must give more than 0.
func checkDashboards(t *testing.T, name string, needsData func(expr string) bool) {
	t.Helper()
	const pod = `host_name="node1", k8s_namespace_name="default", rdma_workload_kind="pod", rdma_workload_name="train-0", rdma_workload_owner_name="train"`
	var data struct {
		Series []map[string]string
		Sums   map[string]float64
	}
	text := strings.ReplaceAll(string(read(t, "test/monitoring/testdata/"+name)), "POD", pod)
	require.NoError(t, yaml.Unmarshal([]byte(text), &data))

	type object = map[string]any
	var cases []object
	want := func(format string, q query, value float64) {
		cases = append(cases, object{
			"expr": fmt.Sprintf(format, variables.Replace(q.expr)), "eval_time": "10m",
			"exp_samples": []object{{"labels": "{}", "value": value}},
		})
	}
	for _, q := range dashboardQueries(t) {
		if sum, ok := data.Sums[q.name]; ok {
			want("sum(%s)", q, sum)
			delete(data.Sums, q.name)
		} else if needsData(q.expr) {
			want("sum(%s) > bool 0", q, 1)
		}
	}
	require.Empty(t, data.Sums, "no such queries")

	file := filepath.Join(t.TempDir(), "cases.yaml")
	out, err := yaml.Marshal(object{"tests": []object{{"input_series": data.Series, "promql_expr_test": cases}}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, out, 0o644))
	promtool(t, "test", "rules", file)
}
