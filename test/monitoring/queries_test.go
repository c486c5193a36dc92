// Package monitoring_test checks the Prometheus rules and Grafana dashboards in deploy/.
package monitoring_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

const (
	rulesFile     = "deploy/prometheus/rules.yaml"
	ruleCasesFile = "deploy/prometheus/rules_test.yaml"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(harness.Path(t, name))
	require.NoError(t, err)
	return text
}

type rule struct {
	Record, Alert, Expr string
	Annotations         map[string]string
}

func rules(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal(read(t, rulesFile), &file))
	var all []rule
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	require.NotEmpty(t, all)
	return all
}

// query is one query of a dashboard, named "dashboard/panel/A" or "dashboard/$variable".
type query struct {
	name, expr, legend string
	// graph says that the query runs over a range of time.
	graph bool
}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

func dashboardQueries(t *testing.T) []query {
	t.Helper()
	files, err := filepath.Glob(harness.Path(t, "deploy/grafana/dashboards/*.json"))
	require.NoError(t, err)
	require.Len(t, files, 5)

	var queries []query
	for _, file := range files {
		var d struct {
			UID    string
			Panels []struct {
				Title   string
				Targets []struct {
					RefID, Expr, LegendFormat string
					Range                     bool
				}
			}
			Templating struct {
				List []struct{ Type, Name, Query string }
			}
		}
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &d))
		for _, panel := range d.Panels {
			for _, target := range panel.Targets {
				queries = append(queries, query{d.UID + "/" + panel.Title + "/" + target.RefID, target.Expr, target.LegendFormat, target.Range})
			}
		}
		for _, v := range d.Templating.List {
			if v.Type == "query" {
				require.Regexp(t, labelValues, v.Query)
				queries = append(queries, query{d.UID + "/$" + v.Name, labelValues.ReplaceAllString(v.Query, "group by ($2) ($1)"), labelValues.ReplaceAllString(v.Query, "{{$2}}"), false})
			}
		}
	}
	return queries
}
