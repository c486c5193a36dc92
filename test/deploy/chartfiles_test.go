package deploy

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	chart = "deploy/helm/otelcol-rdma"
	rules = "deploy/prometheus/rules.yaml"
)

func TestChartsCopyOfTheRulesIsCurrent(t *testing.T) {
	_, copied, _ := strings.Cut(read(t, harness.Path(t, chart+"/generated-rules.yaml")), "\n")
	assert.Equal(t, read(t, harness.Path(t, rules)), copied, "run `make generate`")
}

func TestChartsCopyOfTheDashboardsIsCurrent(t *testing.T) {
	output, err := exec.Command("diff", "-rq", harness.Path(t, "deploy/grafana/dashboards"), harness.Path(t, chart+"/generated-dashboards")).CombinedOutput()
	assert.NoError(t, err, "run `make generate`: %s", output)
}

func TestChartHasTheProjectsVersion(t *testing.T) {
	version, metadata := strings.TrimSpace(read(t, harness.Path(t, "VERSION"))), read(t, harness.Path(t, chart+"/Chart.yaml"))
	assert.Contains(t, metadata, "\nversion: "+version+"\n")
	assert.Contains(t, metadata, "\nappVersion: "+version+"\n")
}
