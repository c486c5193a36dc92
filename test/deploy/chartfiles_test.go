package deploy

import (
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

func TestChartHasTheProjectsVersion(t *testing.T) {
	version, metadata := strings.TrimSpace(read(t, harness.Path(t, "VERSION"))), read(t, harness.Path(t, chart+"/Chart.yaml"))
	assert.Contains(t, metadata, "\nversion: "+version+"\n")
	assert.Contains(t, metadata, "\nappVersion: "+version+"\n")
}
